package disruption

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/members"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// Shortfall is how much of its desired capacity the group lacks in serving nodes.
func Shortfall(d *draft.Draft, nodes map[string]*corev1.Node) int32 {
	// An instance that was sent to Standby does not count, though a read may still show it in service.
	beingReplaced := map[string]bool{}
	for disruption, p := range understood(d) {
		beingReplaced[disruption.Instance] = p.capacity == replaceFirst && disruption.Stage != groupstate.Returning
	}
	short := d.Group.Desired
	for _, member := range d.Group.Members {
		if members.Serving(d.Spec, member, nodes[member.ID]) && !beingReplaced[member.ID] {
			short -= member.Weight
		}
	}
	return max(short, 0)
}

// AwaitCapacity waits for a Shortfall that began at the given time. It is blocked once
// Auto Scaling has failed to launch, or new nodes have had their time to join.
func AwaitCapacity(d *draft.Draft, since time.Time) result.Result {
	waiting := result.Wait(result.CapacityShort, "waiting for the group to have its desired capacity Ready")
	if d.Since(since) >= draft.BlockAfter && d.Group.Launched() < d.Group.Desired {
		if failure, _ := d.Read.LaunchFailure(); failure.At.After(since) {
			return waiting.And(result.Block(result.CannotLaunch, "Auto Scaling cannot launch: %s", failure.Message))
		}
	}
	// A group that is being released has no manifest to give a join timeout.
	limit := 15 * time.Minute
	if d.Spec != nil {
		limit = d.Spec.Rollout.JoinTimeout
	}
	if d.Since(since) > limit {
		return waiting.And(result.Block(result.CapacityShort, "the group has had less Ready capacity than it wants for more than %s", limit))
	}
	return waiting.LookAgain(draft.Poll)
}
