package canary_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/platform/names"
)

func TestPreparingItsNode(t *testing.T) {
	const unlabelled, baking = result.CanaryUnlabelled, result.CanaryBaking
	plannertest.Run(t, []plannertest.Case{
		{Name: "a new Node is isolated, and not judged yet", Want: "IsolateCanary", Code: unlabelled, Given: func(w *world) {
			launched(w)
			w.AddNode(id)
		}},
		{Name: "it cannot pass without its labels", Code: unlabelled, Given: func(w *world) {
			joined(w).Healthy.Seen = time.Hour
			delete(w.Nodes[id].Annotations, names.Labelled)
		}},
		{Name: "nor fail, but the labeler becomes a blocker", Code: unlabelled, Given: func(w *world) {
			joined(w).Unhealthy.Seen = time.Hour
			w.NotReady(id)
			w.Nodes[id].CreationTimestamp.Time = w.Ago(6 * time.Minute)
			delete(w.Nodes[id].Annotations, names.Labelled)
		}},
		{Name: "a hostname that kubelet put back comes off again", Want: "IsolateCanary", Code: baking, Given: func(w *world) {
			joined(w)
			w.Nodes[id].Labels[corev1.LabelHostname] = id
		}},
		{Name: "a pod that landed is drained at once", Want: "Drain " + id, Code: unlabelled, Given: func(w *world) {
			joined(w)
			delete(w.Nodes[id].Annotations, names.Labelled)
			w.AddPod(id, "app")
		}},
		{Name: "a drain that is refused does not stop the bake", Code: baking, Given: func(w *world) {
			joined(w)
			w.AddPod(id, "app")
			w.SetDrain(id, drain.Status{Phase: drain.TimedOut, Blocker: plannertest.Budget(w.Now)})
		}},
		{Name: "a pod that tolerates the cordon would only come back", Code: baking, Given: func(w *world) {
			joined(w)
			w.AddPod(id, "app").Spec.Tolerations = []corev1.Toleration{{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists}}
		}},
	})
}
