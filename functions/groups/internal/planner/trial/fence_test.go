package trial_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/trial"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
)

func TestSendingPodsBack(t *testing.T) {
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

func TestWhenFailingPodsAreAskedToMove(t *testing.T) {
	cordon := func(w *world, id string) { w.SetDrain(id, drain.Status{Phase: drain.Draining, Cordoned: true}) }
	check(t, trial.Watch, actions, []row[string]{
		{"they wait for the old node to be uncordoned", "", func(w *world) {
			fenced(w, 14*time.Second)
			cordon(w, "i-1")
		}},
		{"they wait for 15 seconds at most", "move [shop-2]", func(w *world) {
			fenced(w, 15*time.Second)
			cordon(w, "i-1")
		}},
		{"they do not wait for a node that is drained for another reason", "move [shop-2]", func(w *world) {
			fenced(w, time.Second)
			w.Disrupt("i-3", groupstate.Suspect, groupstate.Draining)
			cordon(w, "i-3")
		}},
		{"they do not wait for a node that has gone", "move [shop-2]", func(w *world) {
			fenced(w, time.Second)
			w.Remove("i-1")
		}},
		{"the request is repeated after 10 seconds", "move [shop-2]", func(w *world) {
			fenced(w, 12*time.Second)
			w.Stored.Trial.Experiment.Asked = w.Ago(10 * time.Second)
		}},
		{"all of a workload's failing pods go together", "move [shop-2 shop-3]", func(w *world) {
			fenced(w, time.Second)
			w.Crash(w.StartPod("shop", "i-4", time.Minute), 3)
		}},
	})
}

func TestHowLongTheTaintIsNeeded(t *testing.T) {
	needed := func(d decision) bool { return !d.State.Trial.Experiment.Fence.IsZero() }
	check(t, trial.Watch, needed, []row[bool]{
		{"until every workload has landed", true, func(w *world) {
			w.Delete(fenced(w, 10*time.Second))
			w.StartPod("shop", "i-3", time.Second)
			alsoRecalled(w, "mail")
		}},
		{"until every replacement has a node, though one has failed already", true, func(w *world) {
			w.Delete(fenced(w, 40*time.Second))
			w.Crash(w.StartPod("shop", "i-3", 39*time.Second), 3)
			w.StartPod("shop", "", time.Second)
		}},
		{"no longer once a replacement of the same name has landed", false, func(w *world) {
			w.Delete(fenced(w, 10*time.Second))
			w.StartPod("shop", "i-3", time.Second).Name = "shop-2"
		}},
	})
}

func TestWhichNodesAreTainted(t *testing.T) {
	check(t, trial.Watch, actions, []row[string]{
		{"all of the group's new nodes are, whether or not they suit the pod", "taint i-4; taint i-5", func(w *world) {
			crashing(w)
			dedicate(w.Nodes[w.Launch()])
		}},
		{"another group's node is spared if the pod could not land on it", "taint i-4", func(w *world) {
			crashing(w)
			w.AddPeer("i-api", plannertest.Template(2))
			dedicate(w.Nodes["i-api"])
		}},
	})
	check(t, trial.Watch, countActions, []row[int]{
		{"one decision taints no more than fit an invocation", 500, func(w *world) {
			crashing(w)
			w.Grow(500)
		}},
	})
}

func TestWhichNodesGoWithoutTheirHostname(t *testing.T) {
	onEveryOldNode := func(w *world, pod *corev1.Pod) {
		spread(pod, corev1.LabelHostname, corev1.DoNotSchedule)
		w.Deploy("shop", "i-1", "i-3")
	}
	check(t, trial.Watch, actions, []row[string]{
		{"one that has only the taint does", "hide i-4", func(w *world) { onEveryOldNode(w, fenced(w, time.Second)) }},
		{"one that is hidden already is not written again", "move [shop-2]", func(w *world) {
			onEveryOldNode(w, fenced(w, time.Second))
			action.Fence{On: true, Hide: true}.Apply(w.Nodes["i-4"])
		}},
		{"one that is hidden already is not written again with the next", "hide i-5", func(w *world) {
			onEveryOldNode(w, fenced(w, time.Second))
			action.Fence{On: true, Hide: true}.Apply(w.Nodes["i-4"])
			w.Launch()
		}},
		{"another group's does, since it counts in the spread even if it does not suit the pod", "hide i-4; hide i-api", func(w *world) {
			onEveryOldNode(w, crashing(w))
			w.AddPeer("i-api", plannertest.Template(2))
			dedicate(w.Nodes["i-api"])
		}},
		{"one with a local volume keeps it", "hide i-4; taint i-5", func(w *world) {
			onEveryOldNode(w, crashing(w))
			w.Deploy("shop", w.Launch())
			host := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{"i-5"}}
			term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{host}}
			w.Volumes["default/data"] = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}
		}},
		{"none does if the spread lets the pod go back anyway", "taint i-4", func(w *world) {
			spread(crashing(w), corev1.LabelHostname, corev1.DoNotSchedule)
		}},
		{"none does for a pod that still would fit no old node", "taint i-4", func(w *world) {
			pod := crashing(w)
			onEveryOldNode(w, pod)
			pod.Spec.NodeSelector = map[string]string{"disk": "fast"}
			alsoCrashing(w, "mail")
		}},
	})
}

func TestWhenTheSchedulerIsSteeredToOldNodes(t *testing.T) {
	steers := func(d decision) bool { return d.State.Trial.Experiment.Steers }
	check(t, trial.Watch, steers, []row[bool]{
		{"not while the taint may yet be enough", false, func(w *world) { fenced(w, 24*time.Second) }},
		{"once the pod is too slow for the taint", true, func(w *world) { fenced(w, 25*time.Second) }},
		{"not for a workload that has its verdict", false, func(w *world) {
			replaced(w, time.Minute, "i-3")
			alsoRecalled(w, "mail", func(r *groupstate.Workload) { r.Failure.Verdict = groupstate.NotMoved })
		}},
	})
}

func TestLoweringTheTaint(t *testing.T) {
	lower := blameless(trial.LowerFence)
	check(t, lower, actions, []row[string]{
		{"an experiment's stays though an earlier retry is long past", "", func(w *world) {
			fenced(w, time.Second)
			w.Stored.Trial.Retry = groupstate.Retry{Pods: 1, Since: w.Ago(5 * time.Minute)}
		}},
		{"it comes off if the retry has yet to choose a pod", "untaint i-4", func(w *world) {
			fenced(w, time.Minute)
			w.Stored.Trial.Experiment = groupstate.Experiment{}
			w.Stored.Trial.Retry = groupstate.Retry{Since: w.Now}
		}},
	})
	check(t, lower, countActions, []row[int]{
		{"one decision cleans no more nodes than fit an invocation", 500, func(w *world) {
			fenced(w, time.Minute)
			for i := range 500 {
				action.Fence{On: true}.Apply(w.AddNode(fmt.Sprint("i-api-", i)))
			}
		}},
	})
	remembered := func(d decision) bool { return d.State.Fenced }
	check(t, lower, remembered, []row[bool]{
		{"the group remembers it while a node has it", true, func(w *world) { fenced(w, time.Minute) }},
		{"the group forgets it once no node has it", false, func(w *world) {
			fenced(w, time.Minute)
			action.Fence{}.Apply(w.Nodes["i-4"])
		}},
	})
}
