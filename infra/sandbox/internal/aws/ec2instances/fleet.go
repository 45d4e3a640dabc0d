package ec2instances

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	simec2 "github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

// A receipt is what EC2 remembers of a fleet's client token.
type receipt struct {
	input  string
	output *ec2.CreateFleetOutput
}

func fleetTags(in *ec2.CreateFleetInput, of types.ResourceType) map[string]string {
	tags := map[string]string{}
	for _, spec := range in.TagSpecifications {
		if spec.ResourceType == of {
			maps.Copy(tags, simec2.Tags(spec.Tags))
		}
	}
	return tags
}

func fleetResources(in *ec2.CreateFleetInput) []wire.Resource {
	return []wire.Resource{{ARN: wire.ARN("ec2", "fleet/*"), RequestTags: fleetTags(in, types.ResourceTypeFleet)}}
}

func checkFleet(r *wire.Request, in *ec2.CreateFleetInput) error {
	if in.Type != types.FleetTypeInstant || aws.ToBool(in.DryRun) {
		return r.Unmodelled("a dry run, or a fleet that is not of type instant")
	}
	if len(aws.ToString(in.ClientToken)) > 64 {
		return wire.Errorf("InvalidParameterValue", "The client token is longer than 64 characters")
	}
	for _, spec := range in.TagSpecifications {
		made := wire.Resource{
			ARN: wire.ARN("ec2", string(spec.ResourceType)+"/*"), RequestTags: simec2.Tags(spec.Tags),
			Keys: map[string][]string{"ec2:CreateAction": {byFleet}},
		}
		if err := cmp.Or(r.Authorize("ec2:CreateTags", made), simec2.CheckTags(spec.Tags)); err != nil {
			return err
		}
	}
	return nil
}

func (e *EC2) createFleet(r *wire.Request, in *ec2.CreateFleetInput) (*ec2.CreateFleetOutput, error) {
	input, err := json.Marshal(in)
	if err = cmp.Or(err, checkFleet(r, in)); err != nil {
		return nil, err
	}
	token := aws.ToString(in.ClientToken)
	if seen, ok := e.fleets[token]; ok {
		if seen.input != string(input) {
			return nil, wire.Errorf("IdempotentParameterMismatch", "Client token already used before with different parameters.")
		}
		return seen.output, nil
	}
	choices, err := e.fleetChoices(r, in)
	if err != nil {
		return nil, err
	}
	if err := e.authorizeFleet(r, choices); err != nil {
		return nil, err
	}
	out := &ec2.CreateFleetOutput{FleetId: new("fleet-" + e.rand.UUID())}
	for wanted := int(aws.ToInt32(in.TargetCapacitySpecification.TotalTargetCapacity)); len(out.Instances) < wanted && len(choices) > 0; {
		if !e.launchInto(r, out, choices[0], token) {
			choices = choices[1:]
		}
	}
	e.fleets[token] = receipt{string(input), out}
	return out, nil
}

// launchInto reports a failed launch inside the answer, as an instant fleet does.
func (e *EC2) launchInto(r *wire.Request, out *ec2.CreateFleetOutput, l Launch, token string) bool {
	asked := &types.LaunchTemplateAndOverridesResponse{
		LaunchTemplateSpecification: &types.FleetLaunchTemplateSpecification{LaunchTemplateId: &l.Template.TemplateID, Version: new(fmt.Sprint(l.Template.Number))},
		Overrides:                   &types.FleetLaunchTemplateOverrides{InstanceType: types.InstanceType(l.Type), SubnetId: &l.Subnet},
	}
	var i *Instance
	err := e.DryRun(r, l, byFleet)
	if err == nil {
		i, err = e.Launch(l)
	}
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		out.Errors = append(out.Errors, types.CreateFleetError{ErrorCode: &refusal.Code, ErrorMessage: &refusal.Message, LaunchTemplateAndOverrides: asked})
		return false
	}
	i.clientToken, i.Tags["aws:ec2:fleet-id"] = token, *out.FleetId
	out.Instances = append(out.Instances, types.CreateFleetInstance{
		InstanceIds: []string{i.ID}, InstanceType: types.InstanceType(i.Type), LaunchTemplateAndOverrides: asked,
	})
	e.record(r.Call, i)
	return true
}

func (e *EC2) fleetChoices(r *wire.Request, in *ec2.CreateFleetInput) ([]Launch, error) {
	var choices []Launch
	pools := map[[2]string]bool{}
	for _, config := range in.LaunchTemplateConfigs {
		spec := config.LaunchTemplateSpecification
		if spec == nil || spec.Version == nil || len(config.Overrides) == 0 {
			return nil, wire.Errorf("MissingParameter", "A fleet needs a launch template version and, with no default VPC, a subnet.")
		}
		version, err := e.Compute.Resolve(aws.ToString(spec.LaunchTemplateId), aws.ToString(spec.LaunchTemplateName), *spec.Version)
		if err != nil {
			return nil, err
		}
		for _, o := range config.Overrides {
			if o.InstanceRequirements != nil || strings.Contains(aws.ToString(o.SubnetId), ",") {
				return nil, r.Unmodelled("instance requirements, or several subnets in one override")
			}
			if subnet := e.Compute.Subnet(aws.ToString(o.SubnetId)); subnet != nil {
				pool := [2]string{string(o.InstanceType), aws.ToString(subnet.AvailabilityZone)}
				if pools[pool] {
					return nil, wire.Errorf("InvalidFleetConfig", "The fleet configuration contains duplicate instance pools.")
				}
				pools[pool] = true
			}
			choices = append(choices, Launch{
				Template: version, Type: string(o.InstanceType), Image: aws.ToString(o.ImageId), Subnet: aws.ToString(o.SubnetId),
				Spot: in.TargetCapacitySpecification.DefaultTargetCapacityType == types.DefaultTargetCapacityTypeSpot,
				Tags: fleetTags(in, types.ResourceTypeInstance), Caller: r.Caller.Name,
			})
		}
	}
	return choices, nil
}
