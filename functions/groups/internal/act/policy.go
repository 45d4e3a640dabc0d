package act

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/template/built"
)

// A policy is a launch spec as Auto Scaling spells it. One of template and mixed is set.
type policy struct {
	template     *types.LaunchTemplateSpecification
	mixed        *types.MixedInstancesPolicy
	reservations *types.CapacityReservationSpecification
}

// policyOf gives each instance type an override with its own template. A reserved
// group names its reservation too; no spec is built with more than one.
func policyOf(l groupstate.LaunchSpec) policy {
	if first := l.Templates[0]; first.Reservation != nil && first.Reservation.Block {
		return policy{template: first.Ref().Specification()} // A mixed policy refuses a capacity block.
	}
	launch := &types.LaunchTemplate{}
	for _, name := range l.InstanceTypes {
		if i := slices.IndexFunc(l.Templates, func(t built.Template) bool { return slices.Contains(t.InstanceTypes, name) }); i >= 0 {
			launch.Overrides = append(launch.Overrides, types.LaunchTemplateOverrides{
				InstanceType: &name, LaunchTemplateSpecification: l.Templates[i].Ref().Specification(),
			})
		}
	}
	launch.LaunchTemplateSpecification = l.Templates[0].Ref().Specification()
	distribution := &types.InstancesDistribution{
		OnDemandAllocationStrategy: &l.OnDemandAllocation, SpotAllocationStrategy: aws.String("price-capacity-optimized"),
		OnDemandBaseCapacity: aws.Int32(0), OnDemandPercentageAboveBaseCapacity: aws.Int32(100),
	}
	if l.CapacityType == config.Spot {
		distribution.OnDemandPercentageAboveBaseCapacity = aws.Int32(0)
	}
	p := policy{mixed: &types.MixedInstancesPolicy{LaunchTemplate: launch, InstancesDistribution: distribution}}
	var ids []string
	for _, t := range l.Templates {
		if t.Reservation != nil {
			ids = append(ids, t.Reservation.ID)
		}
	}
	if len(ids) > 0 {
		p.reservations = &types.CapacityReservationSpecification{
			CapacityReservationPreference: types.CapacityReservationPreferenceCapacityReservationsOnly,
			CapacityReservationTarget:     &types.CapacityReservationTarget{CapacityReservationIds: ids},
		}
	}
	return p
}

// templateUpdate returns the update that makes a group launch a launch spec.
func templateUpdate(g *asg.Group, set action.SetLaunchTemplates) *autoscaling.UpdateAutoScalingGroupInput {
	in := &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: &g.Name, VPCZoneIdentifier: zoneIdentifier(set.Subnets)}
	if set.Swap != nil {
		in.LaunchTemplate, in.MixedInstancesPolicy = swapped(g.ASG, set.Swap)
		return in
	}
	p := policyOf(set.Spec)
	in.LaunchTemplate = p.template
	in.MixedInstancesPolicy = p.mixed
	in.CapacityReservationSpecification = p.reservations
	if had := g.ASG.CapacityReservationSpecification; p.reservations == nil && had != nil && had.CapacityReservationTarget != nil {
		in.CapacityReservationSpecification = &types.CapacityReservationSpecification{CapacityReservationPreference: types.CapacityReservationPreferenceDefault}
	}
	return in
}

// swapped copies an owner's whole policy, since a part left out may be reset.
func swapped(group types.AutoScalingGroup, swap map[asg.Ref]asg.Ref) (*types.LaunchTemplateSpecification, *types.MixedInstancesPolicy) {
	replace := func(spec *types.LaunchTemplateSpecification) *types.LaunchTemplateSpecification {
		if spec == nil {
			return nil
		}
		return swap[asg.RefOf(spec)].Specification()
	}
	if group.MixedInstancesPolicy == nil {
		return replace(group.LaunchTemplate), nil
	}
	mixed := *group.MixedInstancesPolicy
	launch := *mixed.LaunchTemplate
	launch.LaunchTemplateSpecification = replace(launch.LaunchTemplateSpecification)
	launch.Overrides = slices.Clone(launch.Overrides)
	for i := range launch.Overrides {
		launch.Overrides[i].LaunchTemplateSpecification = replace(launch.Overrides[i].LaunchTemplateSpecification)
	}
	mixed.LaunchTemplate = &launch
	return nil, &mixed
}
