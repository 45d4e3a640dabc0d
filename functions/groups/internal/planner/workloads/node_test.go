package workloads_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/functions/groups/internal/planner/workloads"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

func TestNothingIsJudgedWithoutTheFacts(t *testing.T) {
	for _, need := range []facts.Need{facts.NeedCensus, facts.NeedNodes, facts.NeedVolumes} {
		w := plannertest.New(t, "")
		w.Unreadable = []facts.Need{need}
		if _, known := workloads.NewJudge(draft.New(w.Informed())); known {
			t.Errorf("got a judge without the %s, want none", need)
		}
	}
}

func TestWhichNodesOfferRoom(t *testing.T) {
	ask(t, func(s scene) bool { return s.Open(s.w.Nodes["i-2"]) }, []situation[bool]{
		{"a sound old node does", true, asItIs},
		{"not one that is about to leave", false, func(w *world) { w.Disrupt("i-2", groupstate.Outdated, groupstate.Waiting) }},
		{"one that is returning does", true, func(w *world) { w.Disrupt("i-2", groupstate.Outdated, groupstate.Returning) }},
		{"not one on which alone a DaemonSet fails", false, func(w *world) {
			w.AddDaemon("i-2", "agent", false)
			w.AddDaemon("i-3", "agent", true)
			w.AddDaemon("i-4", "agent", true)
		}},
	})
	ask(t, func(s scene) bool { return s.Open(s.w.Nodes["i-api"]) }, []situation[bool]{
		{"not one that another group is replacing", false, func(w *world) {
			w.AddPeer("i-api", plannertest.Template(1))
			w.Others[0].State.Disruptions = []groupstate.Disruption{{Instance: "i-api", Stage: groupstate.Waiting}}
		}},
	})
}

func TestWhichNodesAreWithoutTheChange(t *testing.T) {
	without := func(s scene) string {
		var ids []string
		for _, id := range []string{"i-2", "i-4"} {
			if s.WithoutChange(s.w.Nodes[id]) {
				ids = append(ids, id)
			}
		}
		return strings.Join(ids, " ")
	}
	ask(t, without, []situation[string]{
		{"the old one in a trial", "i-2", asItIs},
		{"and in a rollback", "i-2", rollingBack},
		{"both once the trial is over", "i-2 i-4", func(w *world) { w.Stored.Trial = nil }},
	})
}

func TestAPodHasTheGroupsRecoveryTimeout(t *testing.T) {
	ask(t, func(s scene) time.Duration { return s.Timeout() }, []situation[time.Duration]{
		{"as the manifest gives it", time.Minute, func(w *world) { w.Spec.Rollout.RecoveryTimeout = time.Minute }},
	})
}

func TestWhichNodesRunAPodThatCouldShowAChange(t *testing.T) {
	ask(t, func(s scene) bool { return s.Runs(s.w.Nodes["i-2"]) }, []situation[bool]{
		{"one with a workload's ready pod", true, func(w *world) { w.Deploy("shop", "i-2") }},
		{"not one with an unready pod", false, func(w *world) { hanging(w, "i-2", time.Hour) }},
		{"not one with only a DaemonSet", false, func(w *world) { w.AddDaemon("i-2", "agent", true) }},
	})
}

func TestThePodsOfANodeThatIsDownNeedNoPlace(t *testing.T) {
	tooLarge := func(id string, down ...string) func(*world) {
		return func(w *world) {
			request("1", w.Deploy("shop", id)...)
			w.NotReady(down...)
		}
	}
	ask(t, func(s scene) bool { return s.Reserve(s.w.Nodes["i-2"], false).Stops() }, []situation[bool]{
		{"a working node's drain waits for one", true, tooLarge("i-2")},
		{"its drain begins without", false, tooLarge("i-2", "i-2")},
	})
	ask(t, func(s scene) bool { return s.StillPlaced(s.w.Nodes["i-1"]).Stops() }, []situation[bool]{
		{"a working node's drain stops without one", true, tooLarge("i-1")},
		{"its drain goes on without", false, tooLarge("i-1", "i-1")},
	})
}

func TestWhichPodsFitTheChosenNodes(t *testing.T) {
	named := func(name string) func(*corev1.Node) bool {
		return func(node *corev1.Node) bool { return node.Name == name }
	}
	ask(t, func(s scene) string { return podNames(s.Fitting(s.w.Pods["i-4"], named("i-2"))...) }, []situation[string]{
		{"as many as there is room for", "shop-1", func(w *world) {
			request("1", w.Deploy("shop", "i-4", "i-4")...)
			offer(w, "1", "i-2")
		}},
	})
	ask(t, func(s scene) string {
		return podNames(s.FittingWithout(s.w.Pods["i-4"], named("i-2"), named("i-4"))...)
	}, []situation[string]{
		{"a node that is left out does not count in a spread", "shop-4", func(w *world) { spread(w.Deploy("shop", "i-1", "i-2", "i-3", "i-4")...) }},
	})
}

func TestAnEmptiedNodeAwaitsItsWorkloads(t *testing.T) {
	await := func(s scene) result.Result { return s.AwaitReturn(s.w.Nodes["i-1"]) }
	left := func(then func(*world)) func(*world) {
		return moved(func(w *world) {
			w.Left("i-1", "shop")
			then(w)
		})
	}
	ask(t, func(s scene) bool { return await(s).Stops() }, []situation[bool]{
		{"not one that is back on old nodes", false, left(func(w *world) { w.Deploy("shop", "i-2") })},
		{"one that has proved the change and is short of a pod", true, left(func(w *world) {
			w.Delete(w.Pods["i-2"][0])
			w.Deploy("shop", "i-4")
		})},
	})
	ask(t, func(s scene) string { return s.Stranded(s.w.Nodes["i-1"]) }, []situation[string]{
		{"the scheduler has two minutes to find a place", "", left(func(w *world) { w.StartPod("shop", "", 2*time.Minute) })},
		{"and the pod is then stranded", "the scheduler found no place for pod default/shop-3", left(func(w *world) {
			w.StartPod("shop", "", 121*time.Second)
		})},
	})
}

func TestWhichPodsHoldTheirNode(t *testing.T) {
	held := func(id string) func(scene) bool {
		return func(s scene) bool { return s.Held(s.w.Nodes[id]).Stops() }
	}
	recovered := func(change func(*world, *record)) func(*world) {
		return func(w *world) {
			w.Deploy("shop", "i-1", "i-2")
			wasBack(w, func(r *record) {
				r.Strike = groupstate.Failure{Experiment: w.Ago(20 * time.Minute), Node: "i-4", Verdict: groupstate.Recovered}
				r.Failure = groupstate.Failure{Experiment: w.Ago(time.Minute), Recalled: w.Ago(time.Minute), Node: "i-4", Verdict: groupstate.Recovered}
				change(w, r)
			})
		}
	}
	ask(t, held("i-1"), []situation[bool]{
		{"one of a workload that fails on a new node, though drover never moved it", true, func(w *world) {
			w.Deploy("shop", "i-1")
			crashing(w, "i-4", 3)
		}},
		{"not a DaemonSet's", false, func(w *world) {
			w.AddDaemon("i-1", "agent", true)
			w.AddPod("i-1", "bare").OwnerReferences = nil
		}},
		{"one of a workload that recovered twice from the same node", true, recovered(func(*world, *record) {})},
		{"not once the trial is over", false, recovered(func(w *world, _ *record) { w.Stored.Trial = nil })},
		{"not if the second experiment moved nothing", false, recovered(func(_ *world, r *record) { r.Failure.Verdict = groupstate.NotMoved })},
		{"not if the first was in an earlier trial", false, recovered(func(w *world, r *record) { r.Strike.Experiment = w.Ago(2 * time.Hour) })},
		{"not if that node is being replaced", false, recovered(func(w *world, _ *record) { w.Disrupt("i-4", groupstate.Outdated, groupstate.Waiting) })},
		{"a StatefulSet's, as soon as a pod before it crash-loops", true, func(w *world) {
			crashing(w, "i-2", 3)
			w.Deploy("shop", "i-1")
			ownedBy(w, "StatefulSet")
		}},
	})
	// The workload has a working pod on i-4, which is being rolled back, and has long been short of pods.
	givenUp := func(failsOn string) func(*world) {
		return func(w *world) {
			rollingBack(w)
			w.Deploy("shop", "i-4")
			crashing(w, failsOn, 3)
			w.Moved("shop", 2, 5*time.Minute)
		}
	}
	ask(t, held("i-4"), []situation[bool]{
		{"none in a rollback, if the node's drain is its workload's cure", false, givenUp("i-4")},
		{"but one whose workload fails elsewhere", true, givenUp("i-2")},
	})
}
