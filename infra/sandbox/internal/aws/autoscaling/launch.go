package autoscaling

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2instances"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
)

// A choice is one way for a group to launch an instance.
type choice struct {
	ec2instances.Launch
	weight int
	// byRequirements is set when instance requirements chose the type.
	byRequirements bool
}

// AddLaunchConfiguration stores a launch configuration. Of the data, the API
// shows the image, the type, the profile, the volumes and the user data.
func (s *AutoScaling) AddLaunchConfiguration(name string, data *ec2types.ResponseLaunchTemplateData) {
	s.configurations[name] = ec2.Version{Data: data}
}

// resolve also completes the specification, as Auto Scaling does when it stores one.
func (s *AutoScaling) resolve(spec *types.LaunchTemplateSpecification) (ec2.Version, error) {
	if spec == nil {
		return ec2.Version{}, invalid("Valid requests must contain either LaunchTemplate, LaunchConfigurationName, InstanceId or MixedInstancesPolicy parameter.")
	}
	v, err := s.ec2.Compute.Resolve(aws.ToString(spec.LaunchTemplateId), aws.ToString(spec.LaunchTemplateName), aws.ToString(spec.Version))
	if err == nil {
		spec.LaunchTemplateId, spec.LaunchTemplateName, spec.Version = &v.TemplateID, &v.TemplateName, cmp.Or(spec.Version, new("$Default"))
	}
	return v, err
}

// choices resolves the settings as they stand now, in order of priority.
func (s *AutoScaling) choices(settings *types.AutoScalingGroup) ([]choice, error) {
	if name := settings.LaunchConfigurationName; name != nil {
		v, ok := s.configurations[*name]
		if !ok {
			return nil, invalid("Launch configuration name not found - Launch configuration %s not found", *name)
		}
		return []choice{{Launch: ec2instances.Launch{Template: v}, weight: 1}}, nil
	}
	policy := &types.LaunchTemplate{LaunchTemplateSpecification: settings.LaunchTemplate}
	if settings.MixedInstancesPolicy != nil {
		policy = cmp.Or(settings.MixedInstancesPolicy.LaunchTemplate, policy)
	}
	main, err := s.resolve(policy.LaunchTemplateSpecification)
	if err != nil || len(policy.Overrides) == 0 {
		return []choice{{Launch: ec2instances.Launch{Template: main}, weight: 1}}, err
	}
	var all []choice
	for _, o := range policy.Overrides {
		c := choice{Launch: ec2instances.Launch{Template: main, Type: aws.ToString(o.InstanceType), Image: aws.ToString(o.ImageId)}, weight: 1}
		if o.LaunchTemplateSpecification != nil {
			if c.Template, err = s.resolve(o.LaunchTemplateSpecification); err != nil {
				return nil, err
			}
		}
		if weight, err := strconv.Atoi(aws.ToString(o.WeightedCapacity)); err == nil {
			c.weight = max(weight, 1)
		}
		if o.InstanceRequirements != nil {
			c.Type = cmp.Or(string(c.Template.Data.InstanceType), "m6i.large")
			c.byRequirements = true
		}
		all = append(all, c)
	}
	return all, nil
}

// Templates returns the versions that the group would launch now, or none if
// one of them is gone.
func (g *Group) Templates() []journal.Template {
	choices, err := g.s.choices(&g.Settings)
	var templates []journal.Template
	for _, c := range choices {
		if err == nil && c.Template.TemplateID != "" && !slices.Contains(templates, ec2instances.Summary(c.Template)) {
			templates = append(templates, ec2instances.Summary(c.Template))
		}
	}
	return templates
}

// Launchable returns why the group's settings could not launch an instance,
// capacity aside, or nil.
func (g *Group) Launchable() error {
	return g.s.dryRun(g.s.outsider(), &g.Settings)
}

func subnets(settings *types.AutoScalingGroup) []string {
	return strings.Split(strings.ReplaceAll(aws.ToString(settings.VPCZoneIdentifier), " ", ""), ",")
}

// launch tries each zone in turn, and each instance type in it.
func (g *Group) launch(zones []string, phase types.LifecycleState) (*Member, error) {
	settings := g.launchSettings()
	choices, err := g.s.choices(settings)
	if err != nil {
		return nil, err
	}
	spot, tags := g.spot(), g.propagated()
	if spot {
		g.s.rand.Shuffle(len(choices), func(i, j int) { choices[i], choices[j] = choices[j], choices[i] })
	}
	refusal := invalid("The group has no subnet.")
	for _, zone := range zones {
		for _, id := range subnets(settings) {
			if subnet := g.s.ec2.Compute.Subnet(id); subnet == nil || *subnet.AvailabilityZone != zone {
				continue
			}
			for _, c := range choices {
				c.Subnet, c.Spot, c.Tags, c.Caller = id, spot, tags, journal.AutoScaling
				c.Reservation = reservationOf(settings)
				i, err := g.s.ec2.Launch(c.Launch)
				if err == nil {
					return g.admit(i, c.weight, phase), nil
				}
				refusal = err
			}
		}
	}
	return nil, refusal
}

// reservationOf returns the id of the reservation that the group targets, or "".
func reservationOf(settings *types.AutoScalingGroup) string {
	spec := settings.CapacityReservationSpecification
	if spec == nil || spec.CapacityReservationTarget == nil || len(spec.CapacityReservationTarget.CapacityReservationIds) == 0 {
		return ""
	}
	return spec.CapacityReservationTarget.CapacityReservationIds[0]
}

func (g *Group) admit(i *ec2instances.Instance, weight int, phase types.LifecycleState) *Member {
	m := &Member{
		Instance: i, Group: g, Phase: phase, Protected: aws.ToBool(g.Settings.NewInstancesProtectedFromScaleIn),
		weight: weight, configuration: g.Settings.LaunchConfigurationName, origin: placeEC2,
		activity: g.begin("Launching a new EC2 instance: "+i.ID, "scale-out"),
	}
	i.Owner, i.Tags["aws:autoscaling:groupName"] = m, g.Name
	g.members, g.s.members[i.ID] = append(g.members, m), m
	return m
}

// dryRun checks each launch that the settings stand for, as the caller.
func (s *AutoScaling) dryRun(r *wire.Request, settings *types.AutoScalingGroup) error {
	choices, err := s.choices(settings)
	if err != nil {
		return invalid("You must use a valid fully-formed launch template. %s", words(err))
	}
	mixed := settings.MixedInstancesPolicy
	for _, c := range choices {
		if c.Template.TemplateID == "" {
			continue
		}
		if c.Template.Data.InstanceMarketOptions != nil && mixed != nil {
			return invalid("Incompatible launch template: You cannot use a launch template that is set to request Spot Instances (InstanceMarketOptions) with a mixed instances policy.")
		}
		if err := checkImageParameter(settings, c); err != nil {
			return err
		}
		c.Subnet = subnets(settings)[0]
		c.Spot = purchaseOf(settings).percentAboveBase < 100
		if refusal, ok := errors.AsType[*wire.Error](s.ec2.DryRun(r, c.Launch, "RunInstances")); ok {
			if refusal.Code == "AccessDenied" {
				return wire.Errorf("AccessDenied", "You are not authorized to use launch template: %s", c.Template.TemplateID)
			}
			return invalid("You must use a valid fully-formed launch template. %s", refusal.Message)
		}
	}
	return nil
}

// checkImageParameter refuses the settings that need to know a template's image beforehand.
func checkImageParameter(settings *types.AutoScalingGroup, c choice) error {
	_, byParameter := ec2.ImageParameter(c.ImageReference())
	switch {
	case byParameter && settings.WarmPoolConfiguration != nil:
		return invalid("A group with a warm pool cannot use a launch template that names a Systems Manager parameter.")
	case byParameter && c.byRequirements:
		return invalid("A launch template that names a Systems Manager parameter cannot be used with attribute-based instance type selection.")
	}
	return nil
}

// words returns a refusal without its code, which Auto Scaling does not pass on.
func words(err error) string {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return refusal.Message
	}
	return err.Error()
}
