package ec2

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

// AddPlacementGroup adds a placement group; an empty id or name is made up.
func (e *EC2) AddPlacementGroup(id, name string, strategy types.PlacementStrategy) *types.PlacementGroup {
	id = cmp.Or(id, e.ids.ID("pg"))
	name = cmp.Or(name, "nodes-"+id)
	g := &types.PlacementGroup{
		GroupId: &id, GroupName: &name, GroupArn: new(wire.ARN("ec2", "placement-group/"+name)),
		Strategy: strategy, State: types.PlacementGroupStateAvailable,
	}
	e.placements = append(e.placements, g)
	return g
}

// PlacementGroup returns the placement group of that id or name, or nil.
func (e *EC2) PlacementGroup(idOrName string) *types.PlacementGroup {
	for _, g := range e.placements {
		if *g.GroupId == idOrName || *g.GroupName == idOrName {
			return g
		}
	}
	return nil
}

func (e *EC2) describePlacementGroups(r *wire.Request, in *ec2.DescribePlacementGroupsInput) (*ec2.DescribePlacementGroupsOutput, error) {
	const unknown = "InvalidPlacementGroup.Unknown"
	ids := slices.Clone(in.GroupIds)
	for _, name := range in.GroupNames {
		g := e.PlacementGroup(name)
		if g == nil {
			return nil, wire.Errorf(unknown, "The placement group '%s' is unknown.", name)
		}
		ids = append(ids, *g.GroupId)
	}
	groups, err := listing[types.PlacementGroup]{
		items: e.placements, id: func(g *types.PlacementGroup) string { return *g.GroupId }, notFound: unknown,
		tags: func(g *types.PlacementGroup) map[string]string { return Tags(g.Tags) },
		fields: Fields[*types.PlacementGroup]{
			"group-name": func(g *types.PlacementGroup) string { return *g.GroupName },
			"state":      func(g *types.PlacementGroup) string { return string(g.State) },
			"strategy":   func(g *types.PlacementGroup) string { return string(g.Strategy) },
		},
	}.choose(r, ids, in.Filters)
	return &ec2.DescribePlacementGroupsOutput{PlacementGroups: groups}, err
}

// AddReservation adds an active, targeted capacity reservation; an empty id is made up.
func (e *EC2) AddReservation(id, instanceType, zone string, count int32, tags map[string]string) *types.CapacityReservation {
	id = cmp.Or(id, e.ids.ID("cr"))
	c := &types.CapacityReservation{
		CapacityReservationId: &id, CapacityReservationArn: new(wire.ARN("ec2", "capacity-reservation/"+id)), OwnerId: new(wire.AccountID),
		InstanceType: &instanceType, InstancePlatform: types.CapacityReservationInstancePlatformLinuxUnix,
		AvailabilityZone: &zone, AvailabilityZoneId: zoneID(zone), Tenancy: types.CapacityReservationTenancyDefault,
		TotalInstanceCount: new(count), AvailableInstanceCount: new(count), State: types.CapacityReservationStateActive,
		InstanceMatchCriteria: types.InstanceMatchCriteriaTargeted, ReservationType: types.CapacityReservationTypeDefault,
		EndDateType: types.EndDateTypeUnlimited, CreateDate: new(e.now()), StartDate: new(e.now()), Tags: TagList(tags),
	}
	e.reservations = append(e.reservations, c)
	return c
}

// Reservations returns every capacity reservation.
func (e *EC2) Reservations() []*types.CapacityReservation { return e.reservations }

// Reservation returns the capacity reservation of that id, or nil.
func (e *EC2) Reservation(id string) *types.CapacityReservation {
	return e.reservationListing().find(id)
}

func (e *EC2) reservationListing() listing[types.CapacityReservation] {
	type reservation = types.CapacityReservation
	return listing[reservation]{
		items: e.reservations, id: func(c *reservation) string { return *c.CapacityReservationId },
		notFound: "InvalidCapacityReservationId.NotFound",
		tags:     func(c *reservation) map[string]string { return Tags(c.Tags) },
		fields: Fields[*reservation]{
			"state":                   func(c *reservation) string { return string(c.State) },
			"owner-id":                func(c *reservation) string { return *c.OwnerId },
			"instance-type":           func(c *reservation) string { return *c.InstanceType },
			"availability-zone":       func(c *reservation) string { return *c.AvailabilityZone },
			"instance-match-criteria": func(c *reservation) string { return string(c.InstanceMatchCriteria) },
		},
	}
}

func (e *EC2) describeReservations(r *wire.Request, in *ec2.DescribeCapacityReservationsInput) (*ec2.DescribeCapacityReservationsOutput, error) {
	page, token, err := e.reservationListing().page(r, in.CapacityReservationIds, in.Filters, in.NextToken, in.MaxResults)
	return &ec2.DescribeCapacityReservationsOutput{CapacityReservations: page, NextToken: token}, err
}
