package workloads_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/kube/workload"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

type world = plannertest.World

var times = plannertest.Times

// draining has i-1 in a drain, with that many of shop's pods on it and as many again elsewhere.
func draining(w *world, here, elsewhere int) []*corev1.Pod {
	w.Trying(groupstate.Draining)
	return w.Deploy("shop", slices.Concat(times(here, "i-1"), times(elsewhere, "i-2"))...)
}

// proved is draining, with one more pod that has long been ready on the new node.
func proved(w *world, here, elsewhere int) []*corev1.Pod {
	pods := draining(w, here, elsewhere)
	w.Deploy("shop", "i-4")
	return pods
}

// oneMoved has shop-1 on i-1 and shop-2 elsewhere. A third pod has just moved, and its replacement is returned.
func oneMoved(w *world, to string, age time.Duration) *corev1.Pod {
	draining(w, 1, 1)
	w.Moved("shop", 3, age+time.Second)
	return w.StartPod("shop", to, age)
}

// lateAfterAll has three of four pods ready, as before its move. One is ready only since then, and the one that moved is not.
func lateAfterAll(w *world, unwell int) {
	draining(w, 1, 1)
	w.Ready(w.StartPod("shop", "i-2", time.Hour), 10*time.Minute)
	w.Running(w.StartPod("shop", "i-3", 16*time.Minute), 16*time.Minute)
	w.Moved("shop", 3, 17*time.Minute, func(r *groupstate.Workload) {
		r.Before.Pods = 4
		r.Unwell = unwell
	})
}

func hangsBesideASibling(w *world) {
	draining(w, 1, 1)
	w.Moved("shop", 3, time.Hour)
	w.Running(w.StartPod("shop", "i-1", time.Hour), time.Hour)
}

// failedTwice has a workload that is back, after it recovered from a failure on each of two nodes.
func failedTwice(w *world, first, second string) {
	draining(w, 1, 1)
	w.Moved("shop", 2, 10*time.Minute, func(r *groupstate.Workload) {
		r.Back = true
		r.Strike = groupstate.Failure{Experiment: w.Ago(20 * time.Minute), Node: first, Verdict: groupstate.Recovered}
		r.Failure = groupstate.Failure{Experiment: w.Ago(10 * time.Minute), Recalled: w.Ago(10 * time.Minute), Node: second, Verdict: groupstate.Recovered}
	})
}

const backToWork = "i-1 waiting; CancelDrain i-1"

func TestAWorkloadsFirstPodGoesAlone(t *testing.T) {
	plannertest.Run(t, []plannertest.Case{
		{Name: "one pod of each workload", Want: "Permit shop-1 mail-1", Code: result.PodsWait, Given: func(w *world) {
			draining(w, 4, 8)
			w.Deploy("mail", "i-1", "i-1")
		}},
		{Name: "even with a budget", Want: "Permit shop-1", Given: func(w *world) {
			draining(w, 4, 8)
			w.AddBudget("shop", 3)
		}},
		{Name: "no second while it has its permit", Given: func(w *world) { w.Permit(2*time.Minute, draining(w, 2, 8)[0]) }},
		{Name: "nor while another node's pod has one", Given: func(w *world) { w.Permit(time.Minute, draining(w, 1, 8)[1]) }},
		{Name: "or had one a moment ago", Given: func(w *world) { w.Permit(-29*time.Second, draining(w, 1, 8)[1]) }},
		{Name: "but once that has long expired", Want: "Permit shop-1", Given: func(w *world) { w.Permit(-30*time.Second, draining(w, 1, 8)[1]) }},
		{Name: "two drains of one decision share it", Want: "Permit shop-1", Given: func(w *world) {
			draining(w, 1, 8)
			w.Standby("i-2")
			w.Disrupt("i-2", groupstate.Outdated, groupstate.Draining)
			w.SetDrain("i-2", drain.Status{Phase: drain.Draining, Order: drain.Order{Paced: true}})
		}},
		{Name: "none while the replacement starts", Given: func(w *world) { oneMoved(w, "i-4", 3*time.Minute) }},
		{Name: "nor while it has been ready for less than a minute", Given: func(w *world) { w.Ready(oneMoved(w, "i-4", time.Minute), 59*time.Second) }},
		{Name: "but then", Want: "Permit shop-1", Given: func(w *world) { w.Ready(oneMoved(w, "i-4", time.Minute), time.Minute) }},
		{Name: "one that is ready elsewhere holds nothing", Want: "Permit shop-1", Given: func(w *world) { w.Ready(oneMoved(w, "i-3", time.Minute), 10*time.Second) }},
		{Name: "unless that is another group's node with the same image", Given: func(w *world) {
			w.AddPeer("i-api", plannertest.Template(2))
			w.Ready(oneMoved(w, "i-api", time.Minute), 10*time.Second)
		}},
		{Name: "a pod on a node of an overtaken change is no proof, though the new node has yet to join", Want: "Permit shop-1", Given: func(w *world) {
			draining(w, 4, 7)
			w.Member("i-3").Template = plannertest.Template(3).Ref()
			w.Deploy("shop", "i-3")
			delete(w.Nodes, "i-4")
		}},
		{Name: "a pod that crashes after its workload was back does", Given: func(w *world) {
			w.Crash(oneMoved(w, "i-4", 3*time.Minute), 1)
			w.Moved("shop", 3, time.Hour, func(r *groupstate.Workload) { r.Back = true })
		}},
		{Name: "a small workload waits for a pod that is starting", Given: func(w *world) {
			draining(w, 1, 0)
			w.StartPod("shop", "i-2", time.Minute)
		}},
		{Name: "its last ready pod waits for as long as a start may take", Given: func(w *world) {
			draining(w, 1, 0)
			w.Running(w.StartPod("shop", "i-2", 14*time.Minute), 14*time.Minute)
		}},
		{Name: "also after a crash or two", Given: func(w *world) {
			draining(w, 1, 0)
			w.Crash(w.StartPod("shop", "i-2", 5*time.Minute), 2)
		}},
		{Name: "but not for a crash loop", Want: "Permit shop-1", Given: func(w *world) {
			draining(w, 1, 0)
			w.Crash(w.StartPod("shop", "i-2", 5*time.Minute), 3)
		}},
		{Name: "nor for longer", Want: "Permit shop-1", Given: func(w *world) {
			draining(w, 1, 0)
			w.Running(w.StartPod("shop", "i-2", 15*time.Minute), 15*time.Minute)
		}},
		{Name: "nor for a known standby", Want: "Permit shop-1", Given: func(w *world) {
			draining(w, 1, 0)
			w.Running(w.StartPod("shop", "i-2", 5*time.Minute), 5*time.Minute)
			w.Moved("shop", 1, 6*time.Minute, func(r *groupstate.Workload) { r.Led = true })
		}},
		{Name: "one of two ready pods waits only a moment", Want: "Permit shop-1", Given: func(w *world) {
			draining(w, 1, 1)
			w.StartPod("shop", "i-2", 2*time.Minute)
		}},
		{Name: "a standby moves like any pod", Want: "Permit shop-1", Given: func(w *world) {
			for _, pod := range draining(w, 3, 0)[:2] {
				w.Running(pod, time.Hour)
			}
		}},
		{Name: "and is back once it runs", Want: "Permit shop-1", Given: func(w *world) {
			w.Running(oneMoved(w, "i-4", 3*time.Minute), 3*time.Minute)
			w.Moved("shop", 3, 4*time.Minute, func(r *groupstate.Workload) {
				r.Before.Ready = 2
				r.Standbys = 1
			})
		}},
		{Name: "a standby's old restarts are no crash loop", Want: "Permit shop-1", Given: func(w *world) {
			for _, pod := range draining(w, 3, 0)[:2] {
				w.Running(pod, time.Hour)
				status := &pod.Status.ContainerStatuses[0]
				status.RestartCount = 3
				status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{}
			}
		}},
		{Name: "a pod that was failing before it moved has to last too, once it is ready", Given: func(w *world) {
			w.Ready(oneMoved(w, "i-4", time.Minute), 30*time.Second)
			w.Moved("shop", 3, 2*time.Minute, func(r *groupstate.Workload) { r.Unwell = 1 })
		}},
		{Name: "a late starter does not pass for the pod that moved", Given: func(w *world) {
			w.Running(oneMoved(w, "i-4", 3*time.Minute), 3*time.Minute)
			w.Deploy("shop", "i-3")
		}},
		{Name: "nor does one that had been given up on", Want: backToWork, Code: result.WorkloadNotBack, Given: func(w *world) { lateAfterAll(w, 0) }},
		{Name: "unless the pod that moved was failing too", Want: "Permit shop-1", Given: func(w *world) { lateAfterAll(w, 1) }},
		{Name: "none while pods that proved the change cease to be ready", Given: func(w *world) {
			proved(w, 4, 8)
			w.Lapse(w.Deploy("shop", "i-4")[0], time.Minute)
		}},
		{Name: "the permit of a pod that crashed is void once it is ready", Want: "Permit shop-2? shop-1", Given: func(w *world) {
			pods := draining(w, 2, 8)
			permit := drain.Permit{Until: w.Now.Add(2 * time.Minute), IfUnready: true}
			permits := drain.Permits{Pods: []drain.Permit{permit, permit}}
			permits.Pods[0].Pod = pods[0].UID
			permits.Pods[1].Pod = pods[1].UID
			permits.Write(w.Nodes["i-1"])
		}},
		{Name: "pods that are lost anyway go together", Want: "Permit shop-1? shop-2? shop-3", Given: func(w *world) {
			for _, pod := range draining(w, 4, 0)[:2] {
				w.Crash(pod, 9)
			}
		}},
		{Name: "a critical pod waits for the others", Want: "Permit shop-1", Given: func(w *world) {
			draining(w, 1, 0)
			w.Deploy("dns", "i-1")[0].Spec.Priority = new(int32(2_000_000_000))
		}},
		{Name: "none while the pods cannot be read", Code: result.FactUnread, Given: func(w *world) {
			draining(w, 1, 1)
			w.Unreadable = []facts.Need{facts.NeedCensus}
		}},
	})
}

func TestThreeQuartersStayReady(t *testing.T) {
	plannertest.Run(t, []plannertest.Case{
		{Name: "a quarter of twelve", Want: "Permit shop-1 shop-2 shop-3", Given: func(w *world) { proved(w, 5, 6) }},
		{Name: "rounds down", Want: "Permit shop-1 shop-2", Given: func(w *world) { proved(w, 5, 5) }},
		{Name: "but one may always go", Want: "Permit shop-1", Given: func(w *world) { proved(w, 2, 0) }},
		{Name: "those that are down count", Want: "Permit shop-1", Given: func(w *world) {
			proved(w, 5, 4)
			w.Moved("shop", 12, time.Minute)
			w.StartPod("shop", "i-4", time.Second)
			w.StartPod("shop", "i-4", time.Second)
		}},
		{Name: "and so do those that are missing", Want: "Permit shop-1", Given: func(w *world) {
			proved(w, 5, 4)
			w.Moved("shop", 12, time.Minute)
		}},
		{Name: "unless their owner scaled them away", Want: "Permit shop-1 shop-2", Given: func(w *world) {
			proved(w, 5, 4)
			w.Moved("shop", 12, time.Minute)
			w.Replicas["shop"] = 10
		}},
		{Name: "a bad release is its owner's affair", Want: "Permit shop-1 shop-2", Given: func(w *world) {
			proved(w, 5, 3)
			w.Moved("shop", 12, time.Minute)
			w.Replicas["shop"] = 9
			for _, pod := range slices.Concat(w.Pods["i-1"], w.Pods["i-2"], w.Pods["i-4"]) {
				pod.OwnerReferences[0].Name = "shop-v1"
				pod.Labels["pod-template-hash"] = "v1"
			}
			release := w.StartPod("shop", "i-4", time.Second)
			release.OwnerReferences[0].Name = "shop-v2"
			release.Labels["pod-template-hash"] = "v2"
			w.Crash(release, 5)
			record := w.Workloads[plannertest.WorkloadID("shop")]
			record.ID = "default/Deployment/shop"
			record.Controller = "ReplicaSet/shop-v1"
			w.Workloads = map[workload.ID]groupstate.Workload{"default/Deployment/shop": record}
		}},
		{Name: "a budget takes the place of the quarter", Want: "Permit shop-1 shop-2 shop-3", Given: func(w *world) {
			proved(w, 3, 0)
			w.AddBudget("shop", 1)
		}},
		{Name: "a removal has no change to prove", Want: "Permit shop-1 shop-2", Given: func(w *world) {
			w.Disrupt("i-1", groupstate.Removed, groupstate.Draining)
			w.SetDrain("i-1", drain.Status{Phase: drain.Draining, Order: drain.Order{Paced: true}})
			clear(w.Pods)
			w.Deploy("shop", times(8, "i-1")...)
		}},
		{Name: "unless its pods may land on one", Want: "Permit shop-1", Given: func(w *world) {
			draining(w, 0, 0)
			w.Disrupt("i-2", groupstate.Removed, groupstate.Draining)
			w.SetDrain("i-2", drain.Status{Phase: drain.Draining, Order: drain.Order{Paced: true}})
			w.Deploy("shop", times(8, "i-2")...)
		}},
		{Name: "nor does a proof here let pods follow one that tries another group's change", Given: func(w *world) {
			proved(w, 5, 6)
			w.Moved("shop", 13, time.Minute, func(r *groupstate.Workload) {
				r.Group = "prod-api"
				r.Alone = true
			})
		}},
		{Name: "a permit is renewed before it expires", Want: "Permit shop-1", Given: func(w *world) { w.Permit(75*time.Second, proved(w, 2, 0)[0]) }},
		{Name: "and withdrawn when other pods have gone down", Want: "Permit (shop-1)", Given: func(w *world) {
			w.Permit(time.Minute, proved(w, 1, 0)[0])
			w.Moved("shop", 3, time.Minute)
		}},
	})
}

func TestAWorkloadThatIsNotBackHoldsItsNodes(t *testing.T) {
	plannertest.Run(t, []plannertest.Case{
		{Name: "its replacement crashes on an old node", Want: backToWork, Code: result.WorkloadNotBack, Given: func(w *world) { w.Crash(oneMoved(w, "i-3", time.Minute), 3) }},
		{Name: "or is not ready in time", Want: backToWork, Code: result.WorkloadNotBack, Given: func(w *world) { oneMoved(w, "i-3", 16*time.Minute) }},
		{Name: "or was never made", Want: backToWork, Code: result.WorkloadNotBack, Given: func(w *world) { w.Delete(oneMoved(w, "i-3", 18*time.Minute)) }},
		{Name: "not before then", Code: result.PodsWait, Given: func(w *world) { w.Delete(oneMoved(w, "i-3", 14*time.Minute)) }},
		{Name: "a placeholder may stay pending", Want: "Permit shop-1", Given: func(w *world) {
			oneMoved(w, "", time.Hour).Spec.Priority = new(int32(-100))
			w.Left("i-1", "shop")
		}},
		{Name: "a pod that hangs does not hold its own node", Want: "Permit shop-2?", Given: func(w *world) {
			draining(w, 0, 1)
			w.Moved("shop", 2, time.Hour)
			w.Running(w.StartPod("shop", "i-1", time.Hour), time.Hour)
		}},
		{Name: "its working sibling does", Want: backToWork, Code: result.WorkloadNotBack, Given: hangsBesideASibling},
		{Name: "but not in a rollback, whose drain is the cure", Want: "Permit shop-3?", Given: func(w *world) {
			hangsBesideASibling(w)
			w.Stored.Trial = nil
			w.Stored.Run.RollbackCause = "an alarm"
		}},
		{Name: "it has twice failed on a node that stays", Want: backToWork, Code: result.WorkloadNotBack, Given: func(w *world) { failedTwice(w, "i-4", "i-4") }},
		{Name: "until a resume", Want: "Permit shop-1", Given: func(w *world) {
			failedTwice(w, "i-4", "i-4")
			w.Stored.Resumed = w.Now
		}},
		{Name: "not on one that has gone", Want: "Permit shop-1", Given: func(w *world) { failedTwice(w, "i-9", "i-9") }},
		{Name: "nor on two of its group's own", Want: "Permit shop-1", Given: func(w *world) { failedTwice(w, "i-9", "i-4") }},
		{Name: "but the second time on another group's", Want: backToWork, Code: result.WorkloadNotBack, Given: func(w *world) {
			failedTwice(w, "i-9", "i-api")
			w.AddPeer("i-api", plannertest.Template(2))
		}},
		{Name: "--force overrides the hold", Want: "Permit shop-1", Given: func(w *world) {
			w.Crash(oneMoved(w, "i-3", time.Minute), 3)
			w.Stored.Disruptions[0].Force = true
		}},
		{Name: "an operator's missing pod is accepted with a resume", Want: "Permit shop-1", Given: func(w *world) {
			draining(w, 1, 1)
			w.Moved("shop", 3, time.Hour, func(r *groupstate.Workload) { r.Controller = "Cluster/shop" })
			w.Stored.Resumed = w.Now
		}},
		{Name: "and not without", Want: backToWork, Given: func(w *world) {
			draining(w, 1, 1)
			w.Moved("shop", 3, time.Hour, func(r *groupstate.Workload) { r.Controller = "Cluster/shop" })
		}},
		{Name: "a pod that found no node gets its old one back", Want: "i-1 stuck; CancelDrain i-1", Code: result.DrainRefused, Given: func(w *world) {
			oneMoved(w, "", 3*time.Minute)
			w.Left("i-1", "shop")
		}},
		{Name: "unless that would not take it either", Code: result.PodsWait, Given: func(w *world) {
			oneMoved(w, "", 3*time.Minute).Spec.NodeSelector = map[string]string{corev1.LabelTopologyZone: "elsewhere"}
			w.Left("i-1", "shop")
		}},
	})
}

func TestAPodThatLeftJustAfterTheCensusIsWaitedFor(t *testing.T) {
	w := plannertest.New(t, "")
	first := draining(w, 2, 8)[0]
	w.Moved("shop", 10, time.Minute)
	w.Permit(time.Minute, first)
	w.CensusAge = 5 * time.Second
	renewal, _ := w.Decide(planner.Decide)
	maps.Copy(w.Workloads, renewal.Claims.Records)

	// The permit was renewed for a pod that had gone three seconds before.
	w.Delete(first)
	w.StartPod("shop", "i-4", 3*time.Second)
	w.CensusAge = 0
	next, _ := w.Decide(planner.Decide)

	if len(renewal.Claims.Permits) != 1 || len(next.Claims.Permits) != 0 {
		t.Errorf("got the permits %+v and then %+v, want a renewal and then none", renewal.Claims.Permits, next.Claims.Permits)
	}
}

func TestWhichPodsCountAsFailingBeforeTheyMoved(t *testing.T) {
	for name, c := range map[string]struct {
		given func(*world)
		want  int
	}{
		"one that fails on its old node": {want: 1, given: func(w *world) { w.Crash(draining(w, 1, 2)[0], 9) }},
		"not the successor of one that moved": {given: func(w *world) {
			draining(w, 0, 2)
			w.Moved("shop", 3, 10*time.Minute)
			w.Crash(w.StartPod("shop", "i-1", 5*time.Minute), 9)
		}},
		"nor one that recovered before it could go": {given: func(w *world) {
			pod := draining(w, 1, 2)[0]
			w.Moved("shop", 4, time.Minute, func(r *groupstate.Workload) { r.Unwell = 1 })
			drain.Permits{Pods: []drain.Permit{{Pod: pod.UID, Until: w.Now.Add(time.Minute), IfUnready: true}}}.Write(w.Nodes["i-1"])
		}},
	} {
		w := plannertest.New(t, "")
		c.given(w)
		plan, _ := w.Decide(planner.Decide)
		record, changed := plan.Claims.Records[plannertest.WorkloadID("shop")]
		if !changed || record.Unwell != c.want {
			t.Errorf("%s: got %+v, want %d unwell", name, plan.Claims.Records, c.want)
		}
	}
}

func TestAnEmptiedNodeIsKept(t *testing.T) {
	const ends = "i-1 terminating; Terminate i-1"
	kept := func(w *world, age time.Duration) *corev1.Pod {
		w.Trying(groupstate.Kept)
		w.Left("i-1", "shop")
		w.Moved("shop", 1, age)
		return w.StartPod("shop", "i-4", age)
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "while the pod starts", Code: result.NodeKept, Given: func(w *world) { kept(w, 5*time.Minute) }},
		{Name: "and until it has lasted", Code: result.NodeKept, Given: func(w *world) { w.Ready(kept(w, time.Minute), 30*time.Second) }},
		{Name: "but no longer", Want: ends, Given: func(w *world) { w.Ready(kept(w, time.Minute), time.Minute) }},
		{Name: "after a proof it only has to be ready", Want: ends, Given: func(w *world) {
			w.Ready(kept(w, time.Minute), 30*time.Second)
			w.Deploy("shop", "i-4")
		}},
		{Name: "the first stays for the whole bake", Code: result.FirstNodeBaking, Given: func(w *world) {
			w.Ready(kept(w, time.Minute), time.Minute)
			w.Stored.Run.Baked = false
		}},
		{Name: "any stays during a pause", Code: result.Paused, Given: func(w *world) {
			w.Ready(kept(w, time.Minute), time.Minute)
			w.Stored.Paused = true
		}},
		{Name: "or while a local volume is on it", Code: result.NodeHeld, Given: func(w *world) {
			w.Ready(kept(w, time.Minute), time.Minute)
			here := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{"i-1"}}
			w.Volumes["default/data"] = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{here}}}}
		}},
		{Name: "a workload that never comes back is named", Code: result.WorkloadNotBack, Given: func(w *world) { w.Delete(kept(w, time.Hour)) }},
		{Name: "unless it has failed on an old node too", Want: ends, Given: func(w *world) {
			w.Delete(kept(w, time.Hour))
			w.Moved("shop", 1, time.Hour, func(r *groupstate.Workload) {
				r.Failure = groupstate.Failure{Recalled: w.Ago(time.Minute), Verdict: groupstate.FailedThereToo}
			})
		}},
		{Name: "a node that is down is no way back", Want: ends, Given: func(w *world) {
			kept(w, time.Minute)
			w.NotReady("i-1")
		}},
	})
}

func TestRecordsGoWhenTheWorkIsOver(t *testing.T) {
	for name, c := range map[string]struct {
		ready          int
		ago            time.Duration
		deleted, again bool
	}{
		"it is back":         {ready: 2, ago: time.Minute, deleted: true},
		"it is on its way":   {ready: 3, ago: time.Minute, again: true},
		"it never came back": {ready: 3, ago: time.Hour},
	} {
		w := plannertest.New(t, "")
		w.Deploy("shop", "i-1", "i-2")
		w.Moved("shop", c.ready, c.ago)
		plan, _ := w.Decide(planner.Decide)
		record, changed := plan.Claims.Records[plannertest.WorkloadID("shop")]
		if (changed && record.ID == "") != c.deleted || plan.State.MovedPods != c.again {
			t.Errorf("%s: got %+v, and MovedPods is %t", name, plan.Claims.Records, plan.State.MovedPods)
		}
	}
}
