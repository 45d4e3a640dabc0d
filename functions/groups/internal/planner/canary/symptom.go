package canary

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/health"
)

// symptomOf says what is wrong with a canary's Node, which may be nil. It returns ""
// for a healthy one.
func symptomOf(d *draft.Draft, node *corev1.Node) (symptom string, known bool) {
	if node != nil {
		// The cordon is drover's own.
		node = new(*node)
		node.Spec.Unschedulable = false
	}
	nodes, _ := d.Read.Nodes() // The canary's own Node came from them.
	fault, known := health.NewExaminer(d, nodes, nil).Examine(node)
	if fault.None() {
		return "", known
	}
	return "did not " + fault.Lack, true
}
