package trial_test

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/shared/records/groupstate"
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

// fenced is recalled, with the taint on since then.
func fenced(w *world, ago time.Duration) *corev1.Pod {
	pod := recalled(w, ago)
	w.Stored.Trial.Experiment.Fence = w.Ago(ago)
	w.Stored.Fenced = true
	action.Fence{On: true}.Apply(w.Nodes["i-4"])
	return pod
}

// back has shop-2's replacement on an old node, and returns it.
func back(w *world, changes ...func(*groupstate.Workload)) *corev1.Pod {
	w.Delete(recalled(w, 80*time.Second, changes...))
	pod := w.StartPod("shop", "i-3", 70*time.Second)
	w.Ready(pod, time.Minute)
	return pod
}

// struck records that the workload has recovered once before, from a crash loop on i-0.
func struck(w *world, change func(*groupstate.Failure)) func(*groupstate.Workload) {
	return func(r *groupstate.Workload) {
		r.Strike = groupstate.Failure{Experiment: w.Ago(10 * time.Minute), Pod: "default/shop-0", Symptom: "CrashLoopBackOff", Node: "i-0"}
		change(&r.Strike)
	}
}

func same(*groupstate.Failure) {}

func twoStrikes(w *world, ago time.Duration) {
	w.Stored.Trial.Strikes = 2
	w.Stored.Trial.Struck = []string{"i-0"}
	w.Stored.Trial.LastStrike = w.Ago(ago)
}

// alsoRecalled makes another workload, of one pod, a subject of shop's experiment. It adds no pod.
func alsoRecalled(w *world, name string, changes ...func(*groupstate.Workload)) {
	failure := func(r *groupstate.Workload) {
		r.Failure = w.Workloads[plannertest.WorkloadID("shop")].Failure
		r.Failure.Pod = "default/" + name + "-0"
	}
	w.Moved(name, 1, 10*time.Minute, slices.Insert(changes, 0, failure)...)
}

// alsoCrashing has another workload's only pod crash on i-4.
func alsoCrashing(w *world, name string) {
	w.Moved(name, 1, time.Minute)
	w.Crash(w.StartPod(name, "i-4", time.Minute), 3)
}

// replaced has shop-2 sent back that long ago. It returns the replacement, which was made on a node 10 seconds later.
func replaced(w *world, ago time.Duration, node string, changes ...func(*groupstate.Workload)) *corev1.Pod {
	w.Delete(recalled(w, ago, changes...))
	return w.StartPod("shop", node, ago-10*time.Second)
}

// spread gives one of shop's pods a topology spread.
func spread(pod *corev1.Pod, key string, when corev1.UnsatisfiableConstraintAction) {
	pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
		MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: when, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "shop"}},
	})
}

// dedicate gives a node a taint that no pod tolerates.
func dedicate(node *corev1.Node) {
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule})
}
