package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/shared/aws/selectors"
)

// blockNotice is EC2's 30 minutes, in which it ends a capacity block's
// instances, and 10 more for a node to be of any use.
const blockNotice = 40 * time.Minute

// reservations chooses one reservation per instance type and zone: the one that
// the group already has, else the one with most instances free. Choosing again
// would replace nodes merely because they filled their reservation.
func (in Input) reservations() []selectors.Reservation {
	open := slices.DeleteFunc(slices.Clone(in.Resolved.Reservations), func(r selectors.Reservation) bool {
		reachable := slices.ContainsFunc(in.Resolved.Subnets, func(s selectors.Subnet) bool { return s.Zone == r.Zone })
		ending := r.Block && !r.Ends.IsZero() && !in.Now.Before(r.Ends.Add(-blockNotice))
		return !reachable || ending
	})
	rank := func(r selectors.Reservation) int {
		if slices.Contains(in.Reserved, r.ID) {
			return 0
		}
		return 1
	}
	place := func(a, b selectors.Reservation) int {
		return cmp.Or(cmp.Compare(a.InstanceType, b.InstanceType), cmp.Compare(a.Zone, b.Zone))
	}
	slices.SortFunc(open, func(a, b selectors.Reservation) int {
		return cmp.Or(place(a, b), cmp.Compare(rank(a), rank(b)), cmp.Compare(b.Free, a.Free), cmp.Compare(a.ID, b.ID))
	})
	return slices.CompactFunc(open, func(a, b selectors.Reservation) bool { return place(a, b) == 0 })
}

// checkOneReservation refuses a group that would launch into several. Auto Scaling
// takes one id as a group's target. Leaving the targets to the templates is no way
// round that: an instance type has one override for all zones, and AWS does not
// say that a group moves on to another template when a reservation is full.
func checkOneReservation(parts []part) error {
	var matched []string
	for _, p := range parts {
		if r := p.reservation; r != nil {
			matched = append(matched, fmt.Sprintf("%s (%s in %s)", r.ID, r.InstanceType, r.Zone))
		}
	}
	if len(matched) <= 1 {
		return nil
	}
	return fmt.Errorf("an Auto Scaling group can target one capacity reservation, and this one matches %s: "+
		"make a NodeGroup for each, with a class that selects it by id", strings.Join(matched, ", "))
}

// reserve sets which reservations the template's instances may use.
func (in Input) reserve(data *Data, r *selectors.Reservation) {
	if !in.Settings.CapacityReservations {
		return
	}
	spec := &types.LaunchTemplateCapacityReservationSpecificationRequest{CapacityReservationPreference: types.CapacityReservationPreferenceNone}
	data.CapacityReservationSpecification = spec
	if r == nil {
		return
	}
	spec.CapacityReservationPreference = types.CapacityReservationPreferenceCapacityReservationsOnly
	spec.CapacityReservationTarget = &types.CapacityReservationTarget{CapacityReservationId: &r.ID}
	if r.Block {
		data.InstanceType = types.InstanceType(r.InstanceType) // A block's template has to name it.
		data.InstanceMarketOptions = &types.LaunchTemplateInstanceMarketOptionsRequest{MarketType: types.MarketTypeCapacityBlock}
	}
}
