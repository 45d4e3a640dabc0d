package disruption_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/kube/workload"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

func TestAStuckDrainIsTriedAgainOnceItsPodHasGone(t *testing.T) {
	stuck := func(w *world) *corev1.Pod {
		replaced(w, "i-1", groupstate.Stuck)
		w.SetDrain("i-1", drain.Status{Phase: drain.TimedOut, Blocker: drain.Blocker{Cause: drain.Unfinished, Pod: "default/report"}})
		return w.AddPod("i-1", "report")
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "it still runs", Code: result.DrainRetryDue, Given: func(w *world) { stuck(w) }},
		{Name: "it has finished", Want: "i-1 waiting; CancelDrain i-1", Given: func(w *world) { stuck(w).Status.Phase = corev1.PodSucceeded }},
		{Name: "the pods cannot be read", Code: result.DrainRetryDue, Given: func(w *world) {
			stuck(w)
			w.UnreadablePods = []string{"i-1"}
		}},
	})
}

// homeless puts a pod on a node that no other node would take.
func homeless(w *world, id string) *corev1.Pod {
	pod := w.AddPod(id, "pinned")
	pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: id}
	return pod
}

// emptied has a node that the only pod of shop has left a moment ago, and returns that pod's replacement.
func emptied(w *world, id string) *corev1.Pod {
	w.SetDrain(id, drain.Status{Phase: drain.Drained})
	drain.Permits{Left: []workload.ID{plannertest.WorkloadID("shop")}}.Write(w.Nodes[id])
	w.Moved("shop", 1, 30*time.Second)
	return w.StartPod("shop", "i-3", 20*time.Second)
}
