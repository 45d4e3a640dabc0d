package members

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/kube/podrules"
)

// Hold goes on unless something keeps voluntary work away from an instance. It is then
// blocked, and names that. The node is nil when the instance has none.
func Hold(d *draft.Draft, _ asg.Member, node *corev1.Node) result.Result {
	if node == nil {
		return result.GoOn()
	}
	pods, known := d.Read.Pods(node)
	if !known {
		return result.Unread()
	}
	if protection := Protection(node, pods); protection != "" {
		return result.Block(result.NodeHeld, "%s", protection)
	}
	return result.GoOn()
}

// Protection says which annotation keeps voluntary work away from a node, or returns "".
func Protection(node *corev1.Node, pods []*corev1.Pod) string {
	if podrules.Annotated(node) {
		return "node " + node.Name + " is annotated " + podrules.DoNotDisruptAnnotation
	}
	i := slices.IndexFunc(pods, podrules.ProtectsNode)
	if i < 0 {
		return ""
	}
	return "pod " + pods[i].Namespace + "/" + pods[i].Name + " on node " + node.Name + " is annotated " + podrules.DoNotDisruptAnnotation
}
