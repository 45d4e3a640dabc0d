// Package reservation finds the groups that cannot replace a node, because they have
// filled the capacity reservation that they launch into.
package reservation

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/template/existing"
)

// Fix is the way out of a full reservation.
const Fix = "set rollout.strategy to terminate-first, or reserve one more instance"

// Problem says what a full reservation means for its group.
func Problem(id string) string {
	return "capacity reservation " + id + " has no room for a replacement, so no node can be replaced"
}

// Matters reports whether the group launches a replacement before the old node has gone.
func Matters(spec *config.NodeGroup) bool { return spec.Rollout.Strategy != config.TerminateFirst }

// Full returns the ids of the reservations that a live group needs room in, and that have none.
func Full(ctx context.Context, api ec2.DescribeCapacityReservationsAPIClient, versions *existing.Reader, g *asg.Group) ([]string, error) {
	if !Matters(g.Spec) {
		return nil, nil
	}
	ids, err := targets(ctx, versions, g)
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	out, err := api.DescribeCapacityReservations(ctx, &ec2.DescribeCapacityReservationsInput{CapacityReservationIds: ids})
	if err != nil {
		return nil, fmt.Errorf("describe the capacity reservations of %s: %w", g.Name, err)
	}
	var full []string
	for _, r := range out.CapacityReservations {
		if aws.ToInt32(r.AvailableInstanceCount) == 0 {
			full = append(full, aws.ToString(r.CapacityReservationId))
		}
	}
	return full, nil
}

// targets returns the reservations that the group names, or else those that its templates do.
func targets(ctx context.Context, versions *existing.Reader, g *asg.Group) ([]string, error) {
	if spec := g.ASG.CapacityReservationSpecification; spec != nil && spec.CapacityReservationTarget != nil {
		if spec.CapacityReservationPreference == "capacity-reservations-first" {
			return nil, nil // The group goes on to launch on demand.
		}
		return spec.CapacityReservationTarget.CapacityReservationIds, nil
	}
	var ids []string
	for _, ref := range g.Refs() {
		v, _, err := versions.Find(ctx, ref)
		if err != nil {
			return nil, err
		}
		spec := v.Data.CapacityReservationSpecification
		if spec != nil && spec.CapacityReservationTarget != nil && spec.CapacityReservationTarget.CapacityReservationId != nil {
			ids = append(ids, *spec.CapacityReservationTarget.CapacityReservationId)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}
