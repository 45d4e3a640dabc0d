package trial_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/functions/groups/internal/planner/trial"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/kube/workload"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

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
		{Name: "a pod that had proved the change is still watched", Want: begins, Given: func(w *world) {
			crashing(w, func(r *groupstate.Workload) { r.Back = true })
		}},
		{Name: "and so is one that drover did not move", Want: begins, Given: func(w *world) {
			crashing(w)
			clear(w.Workloads)
		}},
		{Name: "one that it moved to another group's node with the image", Want: "i-1 waiting; Fence i-4; Fence i-api; CancelDrain i-1",
			Given: func(w *world) {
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

func TestAWorkloadIsInOneExperimentAtATime(t *testing.T) {
	beside := func(w *world, other *groupstate.Trial) {
		recalled(w, 10*time.Second)
		w.Stored.Trial.Experiment = groupstate.Experiment{}
		w.Others = []facts.Peer{{Group: &asg.Group{Name: "prod-api"}, State: groupstate.State{Trial: other}}}
	}
	began := func(at time.Time) *groupstate.Trial {
		return &groupstate.Trial{Experiment: groupstate.Experiment{Began: at}}
	}
	check(t, trial.Watch, experimenting, []row[bool]{
		{"it is left to the group that has sent it back", false, func(w *world) { beside(w, began(w.Ago(10*time.Second))) }},
		{"another group's experiment on other workloads is no obstacle", true, func(w *world) { beside(w, began(w.Ago(time.Minute))) }},
		{"a group with no trial is no obstacle", true, func(w *world) { beside(w, nil) }},
	})
}

func TestAPodThatWillNotMove(t *testing.T) {
	missedThrice := func(w *world, ago time.Duration) {
		recalled(w, ago, func(r *groupstate.Workload) {
			r.Failure.Verdict = groupstate.NotMoved
			r.Misses = 3
		})
		w.Stored.Trial.Experiment = groupstate.Experiment{}
	}
	check(t, trial.Watch, actions, []row[string]{
		{"is left alone for the recovery timeout", "", func(w *world) { missedThrice(w, 15*time.Minute-time.Second) }},
		{"is then tried again", "taint i-4", func(w *world) { missedThrice(w, 15*time.Minute) }},
	})
	check(t, trial.Watch, has(result.CannotCompare), []row[bool]{
		{"stays named while it is tried again", true, func(w *world) { missedThrice(w, 15*time.Minute) }},
	})
}

func TestAPauseIsNamedOnlyIfItHoldsAnExperimentUp(t *testing.T) {
	check(t, trial.Watch, has(result.Paused), []row[bool]{
		{"a pod fails", true, func(w *world) {
			crashing(w)
			w.Stored.Paused = true
		}},
		{"no pod fails", false, func(w *world) {
			moved(w, time.Minute)
			w.Stored.Paused = true
		}},
	})
}

func TestHowSoonAnExperimentIsLookedAtAgain(t *testing.T) {
	again := func(d decision) time.Duration { return d.Result.Again }
	check(t, trial.Watch, again, []row[time.Duration]{
		{"soon while the taint is on", draft.QuickPoll, func(w *world) { fenced(w, time.Second) }},
		{"later while the pod starts on an old node", 10 * time.Second, func(w *world) { replaced(w, time.Minute, "i-3") }},
	})
}

func TestAnotherWorkloadJoinsAnExperiment(t *testing.T) {
	joined := func(d decision) bool { return !failureOf(d, "mail").Recalled.IsZero() }
	failsAfter := func(w *world, d time.Duration) {
		fenced(w, d)
		alsoCrashing(w, "mail")
	}
	check(t, trial.Watch, joined, []row[bool]{
		{"while its replacement would still meet the taint", true, func(w *world) { failsAfter(w, 25*time.Second) }},
		{"and no later", false, func(w *world) { failsAfter(w, 26*time.Second) }},
	})
}

func TestManyWorkloadsFailAtOnce(t *testing.T) {
	many := func(w *world, n int) {
		w.Trying(groupstate.Waiting)
		w.Nodes["i-2"].Status.Allocatable[corev1.ResourcePods] = resource.MustParse("1000")
		for i := range n {
			alsoCrashing(w, fmt.Sprint("app", i))
		}
	}
	check(t, trial.Watch, logged("moving it back"), []row[int]{
		{"only the first five are logged", 5, func(w *world) { many(w, 6) }},
	})
	check(t, trial.Watch, countRecords, []row[int]{
		{"one decision sends back no more than it can record", 500, func(w *world) { many(w, 501) }},
	})
}

func TestWhatIsRecordedOfAFailure(t *testing.T) {
	node := func(d decision) string { return failureOf(d, "shop").Node }
	check(t, trial.Watch, node, []row[string]{
		{"a pod on another node than the last failure's is preferred", "i-5", func(w *world) {
			crashing(w, struck(w, func(f *groupstate.Failure) { f.Node = "i-4" }))
			w.Crash(w.StartPod("shop", w.Launch(), time.Minute), 3)
		}},
	})
	worked := func(d decision) time.Duration { return failureOf(d, "shop").Worked }
	check(t, trial.Watch, worked, []row[time.Duration]{
		{"a pod worked until it ceased to be ready", 4 * time.Minute, func(w *world) { w.Lapse(moved(w, 20*time.Minute), 16*time.Minute) }},
		{"one that was unready before it ran has not worked", 0, func(w *world) {
			pod := moved(w, 20*time.Minute)
			w.Lapse(pod, 18*time.Minute)
			pod.Status.ContainerStatuses[0].State.Running.StartedAt.Time = w.Ago(17 * time.Minute)
		}},
	})
}
