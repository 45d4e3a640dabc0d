package selectors

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/platform/awserr"
)

func (r *Resolver) findPlacementGroup(ctx context.Context, class *config.NodeClass, into *Resolved) (err error) {
	if t := class.PlacementGroupSelector; t != nil {
		into.PlacementGroup, err = r.placementGroups.get(t.ID+"/"+t.Name, func() (*PlacementGroup, error) { return r.placementGroup(ctx, *t) })
	}
	return err
}

func (r *Resolver) placementGroup(ctx context.Context, t config.PlacementGroupTerm) (*PlacementGroup, error) {
	in := &ec2.DescribePlacementGroupsInput{GroupNames: []string{t.Name}}
	if t.ID != "" {
		in = &ec2.DescribePlacementGroupsInput{GroupIds: []string{t.ID}}
	}
	out, err := r.ec2.DescribePlacementGroups(ctx, in)
	if err == nil {
		for _, g := range out.PlacementGroups {
			if g.State == types.PlacementGroupStateAvailable {
				return &PlacementGroup{Name: aws.ToString(g.GroupName), Strategy: string(g.Strategy)}, nil
			}
		}
	} else if !awserr.Is(err, "InvalidPlacementGroup.Unknown") {
		return nil, fmt.Errorf("describe placement group %s: %w", cmp.Or(t.ID, t.Name), err)
	}
	return nil, fmt.Errorf("there is no available placement group %s", cmp.Or(t.ID, t.Name))
}

// findReservations reads the active reservations once and matches them here,
// since EC2 has no filter for their ids and documents none for their tags.
func (r *Resolver) findReservations(ctx context.Context, class *config.NodeClass, into *Resolved) error {
	active, err := r.reservations.get("", func() ([]types.CapacityReservation, error) {
		pages := ec2.NewDescribeCapacityReservationsPaginator(r.ec2, &ec2.DescribeCapacityReservationsInput{
			Filters: []types.Filter{filter("state", "active")}, MaxResults: aws.Int32(pageSize),
		})
		return collect(ctx, "capacity reservations", pages, func(page *ec2.DescribeCapacityReservationsOutput) []types.CapacityReservation {
			return page.CapacityReservations
		})
	})
	for _, c := range active {
		if !slices.ContainsFunc(class.CapacityReservationSelectorTerms, func(t config.ReservationTerm) bool { return selects(t, c) }) {
			continue
		}
		id := aws.ToString(c.CapacityReservationId)
		if aws.ToBool(c.Interruptible) {
			into.Warnings = append(into.Warnings, fmt.Sprintf("capacity reservation %s is not used: it is interruptible, and a mixed instances policy cannot target those", id))
			continue
		}
		into.Reservations = append(into.Reservations, Reservation{
			ID: id, InstanceType: aws.ToString(c.InstanceType), Zone: aws.ToString(c.AvailabilityZone),
			Free: aws.ToInt32(c.AvailableInstanceCount), Ends: aws.ToTime(c.EndDate),
			Block: c.ReservationType == types.CapacityReservationTypeCapacityBlock,
		})
	}
	slices.SortFunc(into.Reservations, func(a, b Reservation) int { return cmp.Compare(a.ID, b.ID) })
	return err
}

func selects(t config.ReservationTerm, c types.CapacityReservation) bool {
	for key, value := range t.Tags {
		if !slices.ContainsFunc(c.Tags, func(tag types.Tag) bool {
			if value == "*" {
				return matches(key, aws.ToString(tag.Key))
			}
			return key == aws.ToString(tag.Key) && matches(value, aws.ToString(tag.Value))
		}) {
			return false
		}
	}
	return (t.ID == "" || t.ID == aws.ToString(c.CapacityReservationId)) &&
		(t.OwnerID == "" || t.OwnerID == aws.ToString(c.OwnerId)) &&
		(t.InstanceMatchCriteria == "" || t.InstanceMatchCriteria == string(c.InstanceMatchCriteria))
}

// matches reads * and ? as an EC2 filter does, so that tags select reservations
// as they do subnets.
func matches(pattern, text string) bool {
	expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
	matched, _ := regexp.MatchString("(?s)^"+expression+"$", text) // It is quoted, so it compiles.
	return matched
}
