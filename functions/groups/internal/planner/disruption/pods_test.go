package disruption_test

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/kube/workload"
)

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
