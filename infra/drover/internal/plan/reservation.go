package plan

import (
	"context"

	"github.com/nodedrover/drover/infra/drover/internal/reservation"
	"github.com/nodedrover/drover/shared/platform/awserr"
	"github.com/nodedrover/drover/shared/template/desired"
)

// reservationWarnings names the reservations that the group has filled, or will once it exists.
func (p planner) reservationWarnings(ctx context.Context, target desired.Target, b desired.Blueprint) []string {
	var full []string
	if target.Live != nil {
		var err error
		full, err = reservation.Full(ctx, p.ec2, p.versions, target.Live)
		if err != nil {
			return []string{"its capacity reservation was not checked for room: " + awserr.Message(err)}
		}
	} else if reservation.Matters(target.Spec) {
		for _, t := range b.Templates {
			if t.Reservation != nil && t.Reservation.Free <= target.Spec.Size.Desired {
				full = append(full, t.Reservation.ID)
			}
		}
	}
	var warnings []string
	for _, id := range full {
		warnings = append(warnings, reservation.Problem(id)+": "+reservation.Fix)
	}
	return warnings
}
