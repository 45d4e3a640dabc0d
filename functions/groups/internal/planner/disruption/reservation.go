package disruption

import (
	"strings"

	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/shared/config"
)

// explainLaunchFailure adds the cause and the way out to Auto Scaling's message, when
// the group has no room for a replacement in its capacity reservation.
func explainLaunchFailure(d *draft.Draft, message string) string {
	text := strings.ToLower(message)
	// A group that is bound to a reservation may be told only that there is no capacity.
	bound := d.Group.ASG.CapacityReservationSpecification
	reserved := strings.Contains(text, "reservation") || (bound != nil && bound.CapacityReservationTarget != nil)
	full := reserved && (strings.Contains(text, "available capacity") || strings.Contains(text, "sufficient") || strings.Contains(text, "fulfill"))
	if !full || d.Spec == nil || d.Spec.Rollout.Strategy == config.TerminateFirst {
		return message
	}
	return "the group's capacity reservation is full: set rollout.strategy to terminate-first, or reserve one more instance. AWS says: " + message
}
