package ec2instances

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ssm"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

// byFleet is the creator of a launch that a fleet makes for its caller.
const byFleet = "CreateFleet"

// Besides EC2's taggable types, a launch can name these of other services.
const (
	resourceGroup        types.ResourceType = "group"
	licenseConfiguration types.ResourceType = "license-configuration"
)

// What AWS's authorization reference says of the types in a launch.
var (
	// withoutTemplateKey never get the condition key ec2:LaunchTemplate.
	withoutTemplateKey = []types.ResourceType{
		types.ResourceTypeSpotInstancesRequest, types.ResourceTypeSecondaryInterface, types.ResourceTypeSecondarySubnet,
		resourceGroup, licenseConfiguration,
	}
	// ofCreateFleet are resources of CreateFleet as well as of RunInstances.
	ofCreateFleet = []types.ResourceType{
		types.ResourceTypeLaunchTemplate, types.ResourceTypeImage, types.ResourceTypeSubnet, types.ResourceTypeInstance,
		types.ResourceTypeVolume, types.ResourceTypePlacementGroup, types.ResourceTypeCapacityReservation,
	}
)

// A part is one resource that a launch uses or creates.
type part struct {
	kind types.ResourceType
	wire.Resource
}

// DryRun checks a launch as the caller's own RunInstances: the rights that it
// takes, and then its parameters. creator is the action that its tags come with.
func (e *EC2) DryRun(r *wire.Request, l Launch, creator string) error {
	host, invalid := e.check(l)
	// AWS does not say whether the launch inside a fleet has the key at all.
	hasTemplateKey := creator != byFleet || e.Account.Sim.Either("a fleet's launch has the key ec2:LaunchTemplate")

	var launched, tagged []wire.Resource
	for _, p := range l.parts(host) {
		resource := p.Resource
		if hasTemplateKey && !slices.Contains(withoutTemplateKey, p.kind) {
			resource.Keys = map[string][]string{"ec2:LaunchTemplate": {l.templateARN()}}
		}
		launched = append(launched, resource)
		if len(resource.RequestTags) > 0 {
			resource.Keys = map[string][]string{"ec2:CreateAction": {creator}}
			tagged = append(tagged, resource)
		}
	}
	var read, passed []wire.Resource
	if name, ok := strings.CutPrefix(l.namedImage(), "resolve:ssm:"); ok {
		read = append(read, ssm.Resource(name))
	}
	if host.role != "" {
		passed = append(passed, wire.Resource{ARN: host.role, Keys: map[string][]string{"iam:PassedToService": {"ec2.amazonaws.com"}}})
	}
	return cmp.Or(
		r.Authorize("ssm:GetParameters", read...),
		r.Authorize("ec2:RunInstances", launched...),
		r.Authorize("ec2:CreateTags", tagged...),
		r.Authorize("iam:PassRole", passed...),
		invalid,
	)
}

// authorizeFleet checks CreateFleet itself against all that the fleet may launch.
func (e *EC2) authorizeFleet(r *wire.Request, choices []Launch) error {
	var resources []wire.Resource
	for _, l := range choices {
		// A launch that is not valid is reported later, inside the fleet's answer.
		host, _ := e.check(l)
		for _, p := range l.parts(host) {
			if slices.Contains(ofCreateFleet, p.kind) {
				resources = append(resources, p.Resource)
			}
		}
	}
	return r.Authorize("ec2:CreateFleet", resources...)
}

func (l Launch) templateARN() string {
	return wire.ARN("ec2", "launch-template/"+l.Template.TemplateID)
}

// namedImage returns an image's id, or a reference to the parameter that holds one.
func (l Launch) namedImage() string { return cmp.Or(l.Image, aws.ToString(l.Template.Data.ImageId)) }

func (l Launch) parts(host hardware) []part {
	template := part{types.ResourceTypeLaunchTemplate, wire.Resource{ARN: l.templateARN(), Tags: l.Template.Tags}}
	return slices.Concat([]part{template}, l.uses(host), l.creates())
}

// uses lists what the template and the request name.
func (l Launch) uses(host hardware) []part {
	var parts []part
	add := func(kind types.ResourceType, name string) {
		if name != "" {
			parts = append(parts, part{kind, wire.Resource{ARN: arnOf(kind, name)}})
		}
	}
	data := l.Template.Data
	if host.image != nil {
		add(types.ResourceTypeImage, host.image.ID())
	}
	add(types.ResourceTypeSubnet, l.Subnet)
	add(types.ResourceTypeKeyPair, aws.ToString(data.KeyName))
	for _, id := range securityGroups(data) {
		add(types.ResourceTypeSecurityGroup, id)
	}
	for _, mapping := range data.BlockDeviceMappings {
		if mapping.Ebs != nil {
			add(types.ResourceTypeSnapshot, aws.ToString(mapping.Ebs.SnapshotId))
		}
	}
	if p := data.Placement; p != nil {
		add(types.ResourceTypePlacementGroup, cmp.Or(aws.ToString(p.GroupName), aws.ToString(p.GroupId)))
		add(resourceGroup, aws.ToString(p.HostResourceGroupArn))
	}
	if c := data.CapacityReservationSpecification; c != nil && c.CapacityReservationTarget != nil {
		add(types.ResourceTypeCapacityReservation, aws.ToString(c.CapacityReservationTarget.CapacityReservationId))
		add(resourceGroup, aws.ToString(c.CapacityReservationTarget.CapacityReservationResourceGroupArn))
	}
	for _, license := range data.LicenseSpecifications {
		add(licenseConfiguration, aws.ToString(license.LicenseConfigurationArn))
	}
	for _, secondary := range data.SecondaryInterfaces {
		add(types.ResourceTypeSecondarySubnet, aws.ToString(secondary.SecondarySubnetId))
	}
	return parts
}

// creates lists what the launch makes, which has no id yet.
func (l Launch) creates() []part {
	kinds := []types.ResourceType{types.ResourceTypeInstance, types.ResourceTypeVolume, types.ResourceTypeNetworkInterface}
	if len(l.Template.Data.SecondaryInterfaces) > 0 {
		kinds = append(kinds, types.ResourceTypeSecondaryInterface)
	}
	// EC2 checks the spot request only when the launch tags it.
	if len(l.tags(types.ResourceTypeSpotInstancesRequest)) > 0 {
		kinds = append(kinds, types.ResourceTypeSpotInstancesRequest)
	}
	var parts []part
	for _, kind := range kinds {
		parts = append(parts, part{kind, wire.Resource{ARN: arnOf(kind, "*"), RequestTags: l.tags(kind)}})
	}
	return parts
}

func arnOf(kind types.ResourceType, name string) string {
	switch kind {
	case resourceGroup, licenseConfiguration:
		// A template names these by their ARNs.
		return name
	case types.ResourceTypeImage, types.ResourceTypeSnapshot:
		return "arn:" + wire.Partition + ":ec2:" + wire.Region + "::" + string(kind) + "/" + name
	default:
		return wire.ARN("ec2", string(kind)+"/"+name)
	}
}
