package members

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/kube/podrules"
)

// Hold goes on unless something keeps voluntary work away from an instance. It is then
// blocked, and names that. The node is nil when the instance has none.
func Hold(d *draft.Draft, member asg.Member, node *corev1.Node) result.Result {
	machine := podrules.Machine{Instance: member.ID, Protected: member.Protected, Node: node}
	if node != nil {
		// Both are asked for before either is checked, so that they are read side by side.
		pods, podsKnown := d.Read.Pods(node)
		volumes, volumesKnown := d.Read.Volumes()
		if !podsKnown || !volumesKnown {
			return result.Unread()
		}
		machine.Pods = pods
		machine.Volumes = volumes
	}
	if hold := machine.Hold(d.Now); hold != "" {
		return result.Block(result.NodeHeld, "%s", hold)
	}
	return result.GoOn()
}
