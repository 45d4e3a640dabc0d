package act

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/smithy-go"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/platform/awserr"
)

// launch starts a canary. The token makes a repeat return the same instance.
func (a *Actor) launch(ctx context.Context, l action.LaunchCanary) (string, error) {
	out, err := a.ec2.CreateFleet(ctx, fleetRequest(l))
	if err != nil {
		api, answered := errors.AsType[smithy.APIError](err)
		throttled := retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool()
		// A new template version can take a while to be found.
		if answered && api.ErrorFault() != smithy.FaultServer && !throttled && !awserr.IsNotFound(err) {
			return "", refusal{errors.New(awserr.Message(err))}
		}
		return "", failed("launch a canary", err)
	}
	for _, launched := range out.Instances {
		if len(launched.InstanceIds) > 0 {
			return launched.InstanceIds[0], nil
		}
	}
	// An instant fleet reports a failed launch inside a successful answer.
	if len(out.Errors) == 0 {
		return "", refusal{errors.New("EC2 launched nothing and gave no reason")}
	}
	return "", refusal{errors.New(aws.ToString(out.Errors[0].ErrorMessage))}
}

// fleetRequest offers every type in every place, so that one shortage does not
// hold the proof up.
func fleetRequest(l action.LaunchCanary) *ec2.CreateFleetInput {
	var places, overrides []types.FleetLaunchTemplateOverridesRequest
	for _, subnet := range l.Subnets {
		places = append(places, types.FleetLaunchTemplateOverridesRequest{SubnetId: &subnet})
	}
	for _, zone := range l.Zones {
		places = append(places, types.FleetLaunchTemplateOverridesRequest{AvailabilityZone: &zone})
	}
	for _, name := range l.InstanceTypes {
		for _, place := range places {
			place.InstanceType = types.InstanceType(name)
			overrides = append(overrides, place)
		}
	}
	if len(overrides) == 0 {
		overrides = places
	}
	var tags []types.Tag
	for _, key := range slices.Sorted(maps.Keys(l.Tags)) {
		tags = append(tags, types.Tag{Key: &key, Value: new(l.Tags[key])})
	}
	ref := l.Template.Ref()
	market := types.DefaultTargetCapacityTypeOnDemand
	if l.Template.SpotOnly {
		market = types.DefaultTargetCapacityTypeSpot
	} else if r := l.Template.Reservation; r != nil && r.Block {
		market = types.DefaultTargetCapacityTypeCapacityBlock
	}
	const overridesPerFleet = 300
	return &ec2.CreateFleetInput{
		Type: types.FleetTypeInstant, ClientToken: &l.Token,
		TargetCapacitySpecification: &types.TargetCapacitySpecificationRequest{TotalTargetCapacity: aws.Int32(1), DefaultTargetCapacityType: market},
		LaunchTemplateConfigs: []types.FleetLaunchTemplateConfigRequest{{
			LaunchTemplateSpecification: &types.FleetLaunchTemplateSpecificationRequest{LaunchTemplateId: &ref.ID, Version: &ref.Version},
			Overrides:                   overrides[:min(len(overrides), overridesPerFleet)],
		}},
		TagSpecifications: []types.TagSpecification{{ResourceType: types.ResourceTypeInstance, Tags: tags}},
	}
}

// isolate also tells the labeler, whose next sweep would otherwise find the canary.
func (a *Actor) isolate(ctx context.Context, group string, planned action.IsolateCanary) error {
	if err := a.patch(ctx, planned.Node, planned.Apply); err != nil {
		return err
	}
	isolated := events.CanaryIsolated{Cluster: a.env.Cluster(), Group: group, Instance: kube.InstanceID(planned.Node), Node: planned.Node.Name}
	return events.Publish(ctx, a.bus, isolated)
}

func (a *Actor) discard(ctx context.Context, id string) error {
	_, err := a.ec2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{id}})
	if awserr.IsNotFound(err) {
		return errRepeated
	}
	return failed("terminate canary "+id, err)
}
