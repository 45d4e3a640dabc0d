package trial_test

import (
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/kube/podrules"
	"github.com/nodedrover/drover/shared/kube/workload"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
	"github.com/nodedrover/drover/shared/template/built"
)

type world = plannertest.World

const (
	// begins is the start of an experiment: the kept node is uncordoned, and the new one tainted.
	begins   = "i-1 waiting; Fence i-4; CancelDrain i-1"
	rollback = "quarantine template hash-2; quarantine image ami-2; step restore; i-1 returning; ExitStandby i-1"
)

// moved has shop-1 on an old node, and shop-2 on the new one since that long ago. It returns shop-2.
func moved(w *world, age time.Duration, changes ...func(*groupstate.Workload)) *corev1.Pod {
	w.Trying(groupstate.Kept)
	w.Left("i-1", "shop")
	w.Deploy("shop", "i-2")
	w.Moved("shop", 2, age, changes...)
	return w.StartPod("shop", "i-4", age)
}

func crashing(w *world, changes ...func(*groupstate.Workload)) *corev1.Pod {
	pod := moved(w, time.Minute, changes...)
	w.Crash(pod, 3)
	return pod
}

// crashingInAPI is crashing, but for a pod that has landed on i-api, the only node of another group.
func crashingInAPI(w *world, template built.Template, changes ...func(*groupstate.Workload)) {
	w.Delete(moved(w, time.Minute, changes...))
	w.AddPeer("i-api", template)
	w.Crash(w.StartPod("shop", "i-api", time.Minute), 3)
}

func recovered(w *world) func(*groupstate.Workload) {
	return func(r *groupstate.Workload) {
		r.Failure = groupstate.Failure{Experiment: w.Ago(10 * time.Minute), Verdict: groupstate.Recovered}
	}
}

func acquitted(w *world, ago time.Duration) func(*groupstate.Workload) {
	return func(r *groupstate.Workload) {
		r.Acquittals = 2
		r.Failure.Experiment = w.Ago(ago)
	}
}

func lone(w *world) {
	w.Trying(groupstate.Kept)
	w.Stored.Run.Baked = false
	w.Crash(w.StartPod("shop", "i-4", time.Minute), 3)
}

func TestWhatCallsForAnExperiment(t *testing.T) {
	plannertest.Run(t, []plannertest.Case{
		{Name: "a crash loop", Want: begins, Code: result.Experimenting, Given: func(w *world) { crashing(w) }},
		{Name: "not two restarts", Given: func(w *world) { w.Crash(moved(w, time.Minute), 2) }},
		{Name: "a pod that is not ready in time", Want: begins, Given: func(w *world) { w.Running(moved(w, 16*time.Minute), time.Minute) }},
		{Name: "not before then", Given: func(w *world) { w.Running(moved(w, 15*time.Minute), time.Minute) }},
		{Name: "nor where it may be a standby", Code: result.WorkloadNotBack, Given: func(w *world) {
			w.Running(moved(w, 16*time.Minute, func(r *groupstate.Workload) { r.Standbys = 1 }), time.Minute)
		}},
		{Name: "but one that ceased to be ready as long ago", Want: begins, Given: func(w *world) {
			w.Lapse(moved(w, time.Hour, func(r *groupstate.Workload) { r.Back = true }), 16*time.Minute)
		}},
		{Name: "or that has never stayed ready", Want: begins, Given: func(w *world) { w.Lapse(moved(w, time.Hour), 30*time.Second) }},
		{Name: "one that is made again and again is only named", Code: result.WorkloadNotBack, Given: func(w *world) {
			w.Delete(moved(w, time.Hour))
			w.StartPod("shop", "i-4", 30*time.Second)
		}},
		{Name: "a second failure needs a fourth restart", Given: func(w *world) { crashing(w, recovered(w)) }},
		{Name: "and then counts", Want: begins, Given: func(w *world) { w.Crash(moved(w, 2*time.Minute, recovered(w)), 4) }},
		{Name: "a pod that had proved the change is still watched", Want: begins, Given: func(w *world) { crashing(w, func(r *groupstate.Workload) { r.Back = true }) }},
		{Name: "and so is one that drover did not move", Want: begins, Given: func(w *world) {
			crashing(w)
			clear(w.Workloads)
		}},
		{Name: "one that it moved to another group's node with the image", Want: "i-1 waiting; Fence i-4; Fence i-api; CancelDrain i-1", Given: func(w *world) {
			crashingInAPI(w, plannertest.Template(2))
		}},
		{Name: "but not if another group moved it", Given: func(w *world) {
			crashingInAPI(w, plannertest.Template(2), func(r *groupstate.Workload) { r.Group = "prod-api" })
		}},
		{Name: "or that node has another image", Code: result.WorkloadNotBack, Given: func(w *world) { crashingInAPI(w, plannertest.Template(3)) }},
		{Name: "or a trial that watches it", Given: func(w *world) {
			crashingInAPI(w, plannertest.Template(2))
			w.Others[0].State.Trial = &groupstate.Trial{}
		}},
		{Name: "not a revision that has never been ready", Given: func(w *world) { crashing(w).Spec.Containers[0].Image = "v2" }},
		{Name: "nor a pod that was failing before it moved", Given: func(w *world) { crashing(w, func(r *groupstate.Workload) { r.Unwell = 1 }) }},
		{Name: "but a second beside it", Want: begins, Given: func(w *world) {
			crashing(w, func(r *groupstate.Workload) { r.Unwell = 1 })
			w.Crash(w.StartPod("shop", "i-4", time.Minute), 3)
		}},
		{Name: "one straggler on the old nodes excuses no large workload", Want: begins, Given: func(w *world) {
			crashing(w)
			w.Deploy("shop", plannertest.Times(9, "i-2")...)
			w.Crash(w.StartPod("shop", "i-3", time.Minute), 3)
		}},
		{Name: "not a workload that fails on an old node too", Given: func(w *world) {
			crashing(w)
			w.Crash(w.StartPod("shop", "i-3", time.Minute), 3)
		}},
		{Name: "or has done so twice", Given: func(w *world) { crashing(w, acquitted(w, 30*time.Minute)) }},
		{Name: "unless that was in an earlier trial", Want: begins, Given: func(w *world) { crashing(w, acquitted(w, 2*time.Hour)) }},
		{Name: "a pod that serves for minutes between its crashes", Want: begins, Given: func(w *world) {
			pod := moved(w, 10*time.Minute)
			w.Crash(pod, 3)
			pod.Status.ContainerStatuses[0].LastTerminationState.Terminated.StartedAt.Time = w.Ago(3 * time.Minute)
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, LastTransitionTime: metav1.NewTime(w.Now)}}
		}},
		{Name: "a lone pod that came by other means, from an old controller", Want: begins, Given: func(w *world) {
			lone(w)
			w.Created = map[string]time.Time{"shop": w.Ago(2 * time.Hour)}
		}},
		{Name: "not from one that was made during the trial", Given: lone},
		{Name: "nor a pod that opts out", Given: func(w *world) { crashing(w).Annotations[workload.JudgeAnnotation] = "false" }},
		{Name: "or that has not crashed since the last experiment", Given: func(w *world) {
			crashing(w)
			w.Stored.Trial.LastStrike = w.Now
		}},
		{Name: "or whose node is down", Given: func(w *world) {
			crashing(w)
			w.NotReady("i-4")
		}},
		{Name: "or that cannot pull its image where its neighbours can", Given: func(w *world) {
			waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}
			moved(w, time.Hour).Status.ContainerStatuses = []corev1.ContainerStatus{{State: waiting}}
			w.AddPod("i-4", "mail")
		}},
		{Name: "but one whose only neighbours are DaemonSets", Want: begins, Given: func(w *world) {
			waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}
			moved(w, time.Hour).Status.ContainerStatuses = []corev1.ContainerStatus{{State: waiting}}
			w.AddDaemon("i-4", "agent", true)
		}},
		{Name: "a hard spread over hosts must not count the new node", Want: "i-1 waiting; Fence i-4 and hide it; CancelDrain i-1", Given: func(w *world) {
			crashing(w).Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
				MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.DoNotSchedule,
				LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "shop"}},
			}}
			w.Deploy("shop", "i-1", "i-3")
		}},
		{Name: "none begins during a pause", Code: result.Paused, Given: func(w *world) {
			crashing(w)
			w.Stored.Paused = true
		}},
		{Name: "one group's taint waits for another's", Want: "i-1 waiting; CancelDrain i-1", Given: func(w *world) {
			crashing(w)
			w.Others = []facts.Peer{{Group: &asg.Group{Name: "prod-api"}, State: groupstate.State{Fenced: true}}}
		}},
		{Name: "another group's nodes with the image are tainted too", Want: "i-1 waiting; Fence i-4; Fence i-api; CancelDrain i-1", Given: func(w *world) {
			crashing(w)
			w.AddNode("i-api")
			api := &asg.Group{Name: "prod-api", Members: []asg.Member{{ID: "i-api", Template: plannertest.Template(2).Ref()}}}
			w.Others = []facts.Peer{{Group: api, State: groupstate.State{Live: w.Stored.Live}}}
			// A crash there is no failure without the change.
			w.Crash(w.StartPod("shop", "i-api", time.Minute), 3)
		}},
	})
}

// recalled has an experiment that sent shop-2 back that long ago, with i-1 at work again. It returns shop-2.
func recalled(w *world, ago time.Duration, changes ...func(*groupstate.Workload)) *corev1.Pod {
	w.Trying(groupstate.Waiting)
	w.Stored.Trial.Experiment.Began = w.Ago(ago)
	w.Deploy("shop", "i-2")
	failure := func(r *groupstate.Workload) {
		r.Failure = groupstate.Failure{
			Experiment: w.Ago(ago), Recalled: w.Ago(ago), Onset: w.Ago(ago),
			Pod: "default/shop-2", Revision: "v1", Symptom: "CrashLoopBackOff", Node: "i-4", Instance: "i-4",
		}
	}
	w.Moved("shop", 2, ago+time.Minute, slices.Insert(changes, 0, failure)...)
	pod := w.StartPod("shop", "i-4", ago+time.Minute)
	w.Crash(pod, 3)
	return pod
}

func TestSendingPodsBack(t *testing.T) {
	fenced := func(w *world, ago time.Duration) *corev1.Pod {
		pod := recalled(w, ago)
		w.Stored.Trial.Experiment.Fence = w.Ago(ago)
		w.Stored.Fenced = true
		action.Fence{On: true}.Apply(w.Nodes["i-4"])
		return pod
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "once the taint is on", Want: "Move [shop-2]", Given: func(w *world) { fenced(w, time.Second) }},
		{Name: "and not before", Want: "Fence i-4", Given: func(w *world) {
			fenced(w, time.Second)
			w.Nodes["i-4"].Spec.Taints = nil
		}},
		{Name: "even if it is ready between two crashes", Want: "Move [shop-2]", Given: func(w *world) { w.Ready(fenced(w, time.Second), time.Second) }},
		{Name: "of pods that may be standbys, only one", Want: "Move [shop-2]", Given: func(w *world) {
			w.Running(fenced(w, time.Second), time.Hour)
			w.Running(w.StartPod("shop", "i-4", time.Hour), time.Hour)
			w.Pods["i-4"][0].CreationTimestamp.Time = w.Ago(time.Hour)
			record := w.Workloads[plannertest.WorkloadID("shop")]
			record.Several = false
			w.Workloads[plannertest.WorkloadID("shop")] = record
		}},
		{Name: "the request is not repeated at once", Given: func(w *world) {
			fenced(w, 9*time.Second)
			w.Stored.Trial.Experiment.Asked = w.Ago(9 * time.Second)
		}},
		{Name: "the taint stays until the replacement has a node", Given: func(w *world) {
			w.Delete(fenced(w, 10*time.Second))
			w.StartPod("shop", "", time.Second)
		}},
		{Name: "and then comes off", Want: "Fence i-4 no more", Given: func(w *world) {
			w.Delete(fenced(w, 10*time.Second))
			w.StartPod("shop", "i-1", time.Second)
		}},
		{Name: "or within a minute in any case", Want: "Fence i-4 no more", Given: func(w *world) { fenced(w, 45*time.Second) }},
		{Name: "even if the pods cannot be read", Want: "Fence i-4 no more", Given: func(w *world) {
			fenced(w, 45*time.Second)
			w.Unreadable = []facts.Need{facts.NeedCensus}
		}},
		{Name: "or somebody aborts", Want: "accept; no run; i-1 returning; ExitStandby i-1; Fence i-4 no more", Given: func(w *world) {
			fenced(w, time.Second)
			w.Ask(intent.Intent{Kind: intent.Abort})
		}},
	})
}

func TestARollbackMovesCrashingPodsFirst(t *testing.T) {
	// The rollback replaces i-1, i-2 and i-3, and i-4 is a good node.
	crashes := func(w *world) *groupstate.Run {
		run := w.Promote(plannertest.Template(2))
		run.RollbackCause = "an alarm"
		w.Stored.LastGood = groupstate.LaunchSpec{}
		w.Grow(1)
		w.Disrupt("i-1", groupstate.Outdated, groupstate.Waiting)
		w.DrainsAllowed = 0
		w.Crash(w.StartPod("shop", "i-2", time.Minute), 3)
		return run
	}
	for name, c := range map[string]struct {
		given         func(*world)
		fences, moves int
	}{
		"the bad nodes are tainted": {func(w *world) { crashes(w) }, 3, 0},
		"and then the pod is moved": {func(w *world) {
			crashes(w).Rescue = w.Ago(5 * time.Second)
			for _, id := range []string{"i-1", "i-2", "i-3"} {
				action.Fence{On: true}.Apply(w.Nodes[id])
			}
		}, 0, 1},
		"not again so soon": {func(w *world) { crashes(w).Rescue = w.Ago(4 * time.Minute) }, 0, 0},
		"nor with no good node to go to": {func(w *world) {
			crashes(w)
			w.NotReady("i-4")
		}, 0, 0},
	} {
		w := plannertest.New(t, "")
		c.given(w)
		plan, _ := w.Decide(planner.Decide)
		fences, moves := 0, 0
		for _, a := range plan.Actions {
			switch a.(type) {
			case action.Fence:
				fences++
			case action.Move:
				moves++
			}
		}
		if fences != c.fences || moves != c.moves {
			t.Errorf("%s: got %d taints and %d moves, want %d and %d", name, fences, moves, c.fences, c.moves)
		}
	}
}

func TestWhatAnExperimentShows(t *testing.T) {
	const goesOn = "i-1 draining; Drain i-1"
	const oneStrike = "i-4 waiting"
	// back has shop-2's replacement on an old node, and returns it.
	back := func(w *world, changes ...func(*groupstate.Workload)) *corev1.Pod {
		w.Delete(recalled(w, 80*time.Second, changes...))
		pod := w.StartPod("shop", "i-3", 70*time.Second)
		w.Ready(pod, time.Minute)
		return pod
	}
	struck := func(w *world, change func(*groupstate.Failure)) func(*groupstate.Workload) {
		return func(r *groupstate.Workload) {
			r.Strike = groupstate.Failure{Experiment: w.Ago(10 * time.Minute), Pod: "default/shop-0", Symptom: "CrashLoopBackOff", Node: "i-0"}
			change(&r.Strike)
		}
	}
	same := func(*groupstate.Failure) {}
	inAPI := func(w *world) func(*groupstate.Workload) {
		w.AddPeer("i-api", plannertest.Template(2))
		return func(r *groupstate.Workload) {
			r.Failure.Node = "i-api"
			r.Failure.Instance = "i-api"
		}
	}
	twoStrikes := func(w *world, ago time.Duration) {
		w.Stored.Trial.Strikes = 2
		w.Stored.Trial.Struck = []string{"i-0"}
		w.Stored.Trial.LastStrike = w.Ago(ago)
	}
	missed := func(w *world, times int) {
		recalled(w, 3*time.Minute, func(r *groupstate.Workload) {
			r.Failure.Verdict = groupstate.NotMoved
			r.Misses = times
		})
		w.Stored.Trial.Experiment = groupstate.Experiment{}
		w.DrainsAllowed = 0
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "nothing until the pod has lasted", Code: result.Experimenting, Given: func(w *world) { w.Ready(back(w), 59*time.Second) }},
		{Name: "one recovery replaces the new node", Want: oneStrike, Code: result.Retrying, Given: func(w *world) { back(w) }},
		{Name: "a second, on another node, rolls back", Want: rollback, Given: func(w *world) { back(w, struck(w, same)) }},
		{Name: "also on another group's", Want: rollback, Given: func(w *world) { back(w, struck(w, same), inAPI(w)) }},
		{Name: "unless the workload works on this group's own", Code: result.Retrying, Want: "Fence i-api", Given: func(w *world) {
			back(w, struck(w, same), inAPI(w))
			w.Deploy("shop", "i-4")
			w.Stored.Fenced = false
		}},
		{Name: "not on the same node", Want: oneStrike, Given: func(w *world) { back(w, struck(w, func(f *groupstate.Failure) { f.Node = "i-4" })) }},
		{Name: "nor with another symptom", Want: oneStrike, Given: func(w *world) { back(w, struck(w, func(f *groupstate.Failure) { f.Symptom = "OOMKilled" })) }},
		{Name: "nor if the first was in doubt", Want: oneStrike, Given: func(w *world) { back(w, struck(w, func(f *groupstate.Failure) { f.Doubtful = true })) }},
		{Name: "nor after a restart on the old node, as in an outage", Want: oneStrike, Given: func(w *world) {
			back(w, struck(w, same)).Status.ContainerStatuses[0].RestartCount = 1
		}},
		{Name: "nor where a workload that works on other new nodes failed too", Want: oneStrike, Given: func(w *world) {
			back(w, struck(w, same))
			w.Moved("mail", 1, time.Hour, func(r *groupstate.Workload) {
				r.Proved = w.Ago(10 * time.Minute)
				r.Failure = w.Workloads[plannertest.WorkloadID("shop")].Failure
				r.Failure.Verdict = groupstate.Recovered
			})
			w.Deploy("mail", "i-3")
		}},
		{Name: "nor if it was late, and is slow on old nodes too", Want: oneStrike, Given: func(w *world) {
			w.Delete(recalled(w, 10*time.Minute, struck(w, same)))
			w.Ready(w.StartPod("shop", "i-3", 9*time.Minute), time.Minute)
		}},
		{Name: "nor after an earlier trial's", Want: oneStrike, Given: func(w *world) {
			back(w, struck(w, func(f *groupstate.Failure) { f.Experiment = w.Ago(2 * time.Hour) }))
		}},
		{Name: "nor if the workload works on many new nodes", Want: oneStrike, Given: func(w *world) {
			back(w, struck(w, same))
			for range 19 {
				w.Deploy("shop", w.Launch())
			}
		}},
		{Name: "a third rolls back, whatever failed", Want: rollback, Given: func(w *world) {
			back(w)
			twoStrikes(w, 10*time.Minute)
		}},
		{Name: "unless the others were hours ago", Want: oneStrike, Given: func(w *world) {
			back(w)
			twoStrikes(w, 2*time.Hour)
		}},
		{Name: "the pod must outlast the one that failed", Code: result.Experimenting, Given: func(w *world) {
			back(w, struck(w, same), func(r *groupstate.Workload) { r.Failure.Worked = 5 * time.Minute })
		}},
		{Name: "a failure from before the last experiment is no new one", Want: goesOn, Given: func(w *world) {
			back(w, struck(w, same))
			w.Stored.Trial.LastStrike = w.Ago(80 * time.Second)
		}},
		{Name: "a pod that fails there too blames nothing", Want: goesOn, Given: func(w *world) { w.Crash(back(w, struck(w, same)), 3) }},
		{Name: "one crash there decides nothing", Code: result.Experimenting, Given: func(w *world) { w.Crash(back(w), 1) }},
		{Name: "nor does one that is as slow there", Want: goesOn, Given: func(w *world) {
			w.Delete(recalled(w, 18*time.Minute, struck(w, same)))
			w.Ready(w.StartPod("shop", "i-3", 17*time.Minute), time.Minute)
		}},
		{Name: "nor its owner's own cure", Code: result.Experimenting, Given: func(w *world) { back(w, struck(w, same)).Spec.Containers[0].Image = "v2" }},
		{Name: "a pod that could not be moved is named", Code: result.CannotCompare, Given: func(w *world) {
			missed(w, 3)
		}},
		{Name: "but is first tried again", Want: "Fence i-4", Given: func(w *world) { missed(w, 2) }},
		{Name: "as soon as the taint is off", Given: func(w *world) {
			recalled(w, 46*time.Second)
			w.DrainsAllowed = 0
		}},
	})
}

func TestTheRetry(t *testing.T) {
	due := func(w *world) *groupstate.Retry {
		w.Trying(groupstate.Waiting)
		w.Deploy("shop", "i-2", "i-1")
		w.Deploy("mail", "i-1")
		w.Stored.Trial.Retry = groupstate.Retry{Workload: string(plannertest.WorkloadID("shop")), Since: w.Ago(2 * time.Minute)}
		return &w.Stored.Trial.Retry
	}
	const goesOn = "i-1 draining; Drain i-1"
	plannertest.Run(t, []plannertest.Case{
		{Name: "moves one pod, and nothing else", Want: "Move [shop-2]", Code: result.Retrying, Given: func(w *world) { due(w) }},
		{Name: "not while the suspect takes pods", Code: result.Retrying, Given: func(w *world) {
			due(w)
			w.Disrupt("i-4", groupstate.Suspect, groupstate.Waiting)
		}},
		{Name: "a suspect that stays is tainted first", Want: "Fence i-api", Given: func(w *world) {
			due(w)
			w.AddNode("i-api")
			w.Moved("shop", 2, time.Hour, func(r *groupstate.Workload) { r.Failure.Instance = "i-api" })
		}},
		{Name: "and the pod then moves", Want: "Move [shop-2]", Given: func(w *world) {
			retry := due(w)
			retry.Pods = 1
			retry.Since = w.Ago(5 * time.Second)
			w.AddNode("i-api")
			action.Fence{On: true}.Apply(w.Nodes["i-api"])
			w.Stored.Fenced = true
			w.Moved("shop", 2, 5*time.Second, func(r *groupstate.Workload) {
				r.Failure.Instance = "i-api"
				r.Retried = "shop-2"
			})
		}},
		{Name: "no pod is chosen until a taint is off", Want: "Fence i-4 no more", Code: result.Retrying, Given: func(w *world) {
			due(w).Pods = 1
			action.Fence{On: true}.Apply(w.Nodes["i-4"])
			w.Stored.Fenced = true
		}},
		{Name: "it ends if the suspect is the only new node", Want: goesOn, Given: func(w *world) {
			due(w)
			w.Moved("shop", 2, time.Hour, func(r *groupstate.Workload) { r.Failure.Instance = "i-4" })
		}},
		{Name: "not during a pause", Code: result.Paused, Given: func(w *world) {
			due(w)
			w.Stored.Paused = true
		}},
		{Name: "never a pod that protects itself", Want: "Move [shop-1]", Given: func(w *world) {
			due(w)
			w.Pods["i-1"][0].Annotations[podrules.DoNotDisruptAnnotation] = "true"
		}},
		{Name: "or whose node is held", Want: "Move [shop-1]", Given: func(w *world) {
			due(w)
			w.Protect("i-1")
		}},
		{Name: "it waits for the pod", Code: result.Retrying, Given: func(w *world) {
			due(w).Pods = 1
			w.Moved("shop", 3, 2*time.Minute)
			w.StartPod("shop", "i-4", time.Minute)
		}},
		{Name: "which clears the change by proving it", Want: goesOn, Given: func(w *world) {
			due(w).Pods = 1
			w.Ready(w.StartPod("shop", "i-4", time.Minute), time.Minute)
		}},
		{Name: "it outlasts another workload's experiment", Want: "Move [shop-2]", Code: result.Retrying, Given: func(w *world) {
			due(w)
			w.Stored.Trial.Experiment.Began = w.Ago(time.Minute)
		}},
		{Name: "three that land on old nodes end it", Want: goesOn, Given: func(w *world) { due(w).Pods = 3 }},
	})
}

func TestWithNoOldNodeLeft(t *testing.T) {
	failing := func(w *world, since time.Duration, names ...string) {
		w.Trying(groupstate.Waiting)
		w.Stored.Disruptions = nil
		for _, id := range []string{"i-1", "i-2", "i-3"} {
			w.Remove(id)
		}
		w.Group.Desired = 1
		w.Stored.Trial.Uncompared = groupstate.Stopwatch{Seen: since - time.Minute, Last: w.Ago(time.Minute)}
		for _, name := range names {
			w.Moved(name, 1, time.Hour)
			w.Crash(w.StartPod(name, "i-4", time.Hour), 9)
		}
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "several workloads that fail for long roll back", Want: "quarantine template hash-2; quarantine image ami-2; step restore", Given: func(w *world) {
			failing(w, 15*time.Minute, "shop", "mail")
		}},
		{Name: "not as long as an outage may last", Code: result.CannotCompare, Given: func(w *world) { failing(w, 14*time.Minute, "shop", "mail") }},
		{Name: "one alone is only named", Code: result.CannotCompare, Given: func(w *world) { failing(w, time.Hour, "shop") }},
		{Name: "and so is one beside a new revision", Code: result.CannotCompare, Given: func(w *world) {
			failing(w, time.Hour, "shop", "mail")
			w.Pods["i-4"][1].Spec.Containers[0].Image = "v2"
		}},
		{Name: "a workload that also works there does not count", Code: result.OnTrial, Given: func(w *world) {
			failing(w, time.Hour, "shop")
			w.Deploy("shop", "i-4")
		}},
		{Name: "nor do pods that may stand by for a leader elsewhere", Code: result.OnTrial, Given: func(w *world) {
			failing(w, time.Hour)
			w.Running(w.StartPod("vault", "i-4", time.Hour), time.Hour)
			w.AddNode("i-api")
			w.Nodes["i-api"].Spec.Unschedulable = true
			w.Deploy("vault", "i-api")
		}},
		{Name: "a resume accepts it", Code: result.OnTrial, Given: func(w *world) {
			failing(w, time.Hour, "shop")
			w.Stored.Resumed = w.Now
		}},
	})
}

func TestNewNodesThatHaveSomethingWrong(t *testing.T) {
	faulty := func(w *world, since time.Duration) *groupstate.Trial {
		w.Trying(groupstate.Waiting)
		w.AddDaemon("i-2", "agent", true)
		w.AddDaemon("i-4", "agent", false)
		w.Stored.Trial.Faulty = []groupstate.FaultyNode{{Instance: "i-4", For: groupstate.Stopwatch{Seen: since - time.Minute, Last: w.Ago(time.Minute)}}}
		return w.Stored.Trial
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "no drain begins", Code: result.CapacityShort, Given: func(w *world) { faulty(w, 14*time.Minute) }},
		{Name: "one is replaced after joinTimeout", Want: "i-4 waiting", Given: func(w *world) { faulty(w, 15*time.Minute) }},
		{Name: "the second rolls back", Want: rollback, Given: func(w *world) { faulty(w, 15*time.Minute).FaultyNodes = 1 }},
		{Name: "one that is held is not counted twice", Given: func(w *world) {
			faulty(w, 20*time.Minute).FaultyNodes = 1
			w.Protect("i-4")
		}},
		{Name: "a DaemonSet's own bad release blames nothing", Code: result.NewNodeFaulty, Given: func(w *world) {
			faulty(w, 15*time.Minute).FaultyNodes = 1
			w.Pods["i-4"][0].Spec.Containers[0].Image = "v2"
			w.Stored.Disruptions[0].Since = w.Ago(time.Hour)
		}},
	})
}
