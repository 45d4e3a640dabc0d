package render

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/shared/aws/instancetype"
	"github.com/nodedrover/drover/shared/aws/selectors"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/template/disk"
	"github.com/nodedrover/drover/shared/template/userdata"
)

// Input is all that decides the templates of a group that drover creates.
type Input struct {
	Region   string
	Now      time.Time
	Settings config.Cluster
	Cluster  userdata.Cluster
	Class    *config.NodeClass
	Resolved selectors.Resolved
	Group    *config.NodeGroup
	// Images are in order of preference.
	Images []ami.Image
	// Types lacks those that the Region does not have.
	Types map[string]instancetype.Type

	// Launching holds the instance types that the live group launches, each with its
	// image. That is zero when EC2 no longer describes it.
	Launching map[string]ami.Image
	// Reserved names the capacity reservations that were chosen before.
	Reserved []string
}

// Render returns all of the group's templates or, with an error, none. The
// types that were left out are returned either way.
func Render(in Input) (Set, error) {
	if err := in.check(); err != nil {
		return Set{}, err
	}
	parts, leftOut, err := in.split()
	if err != nil {
		return Set{LeftOut: leftOut}, err
	}
	if err := checkOneReservation(parts); err != nil {
		return Set{LeftOut: leftOut}, err
	}
	set := Set{LeftOut: leftOut, Warnings: in.warnings(parts)}
	for _, p := range parts {
		t, warnings, err := in.render(p)
		if err != nil {
			return Set{LeftOut: leftOut}, err
		}
		set.Templates = append(set.Templates, t)
		set.Warnings = append(set.Warnings, warnings...)
	}
	slices.Sort(set.Warnings)
	set.Warnings = slices.Compact(set.Warnings)
	return set, nil
}

func (in Input) check() error {
	if in.Class == nil {
		return fmt.Errorf("there is no class %s", in.Group.NodeClass)
	}
	spare := spareTags(in.Cluster.Name, in.Class, in.Group)
	switch {
	case len(in.Images) == 0:
		return fmt.Errorf("class %s selects no image", in.Class.Name)
	case in.Resolved.Profile.Name == "" || len(in.Resolved.Subnets) == 0 || len(in.Resolved.SecurityGroups) == 0:
		return fmt.Errorf("class %s needs an instance profile, a subnet and a security group", in.Class.Name)
	case spare < 0:
		return fmt.Errorf("class %s has %d tags too many: with drover's own, EC2 takes %d", in.Class.Name, -spare, maxTags)
	case in.Group.CapacityType == config.Reserved && !in.Settings.CapacityReservations:
		return errors.New("capacityType is reserved, and the Cluster turns capacityReservations off")
	}
	return nil
}

func (in Input) render(p part) (Template, []string, error) {
	data, err := in.machine(p)
	if err != nil {
		return Template{}, nil, err
	}
	bare := *in.Group
	bare.Labels = nil
	bare.Taints = nil
	bare.StartupTaints = nil
	node := data
	var warnings []string
	data.UserData, warnings, err = in.userData(p, in.Group)
	if err != nil {
		return Template{}, nil, err
	}
	node.UserData, _, err = in.userData(p, &bare)
	if err != nil {
		return Template{}, nil, err
	}
	tainted, err := in.taintedUserData(p)
	if err != nil {
		// User data can be so near EC2's limit that one more taint is too many.
		warnings = append(warnings, "canaries register without their taint, so pods may land on them until they are cordoned: "+err.Error())
	}
	settings := data
	settings.ImageId = nil
	return Template{
		Key: p.key(), InstanceTypes: p.types, Image: p.image, Reservation: p.reservation, Data: data, TaintedUserData: tainted,
		Hashes: Hashes{Content: hash(data), Node: hash(node), Settings: hash(settings)},
	}, warnings, nil
}

func (in Input) userData(p part, group *config.NodeGroup) (*string, []string, error) {
	result, err := userdata.Render(userdata.Input{
		Cluster: in.Cluster, Class: in.Class, Group: group, MaxPods: p.pods, ImageName: p.image.Name, Kubelet: p.image.Kubelet,
	})
	if err != nil {
		return nil, nil, err
	}
	return optional(result.Base64()), result.Warnings, nil
}

// machine renders everything but the user data. It names no instance type and
// never asks for Spot: both belong to the group's mixed instances policy.
func (in Input) machine(p part) (Data, error) {
	nics, err := in.interfaces(p)
	if err != nil {
		return Data{}, err
	}
	data := Data{
		ImageId:             &p.image.ID,
		IamInstanceProfile:  &types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: &in.Resolved.Profile.Name},
		BlockDeviceMappings: disk.OfClass(in.Class),
		NetworkInterfaces:   nics,
		MetadataOptions:     in.metadata(),
		Monitoring:          &types.LaunchTemplatesMonitoringRequest{Enabled: new(in.Class.DetailedMonitoring)},
		Placement:           in.placement(),
		TagSpecifications:   in.tagSpecifications(),
	}
	if nested := in.Class.CPUOptions.NestedVirtualization; nested != "" {
		data.CpuOptions = &types.LaunchTemplateCpuOptionsRequest{NestedVirtualization: types.NestedVirtualizationSpecification(nested)}
	}
	if in.Group.Enclaves {
		data.EnclaveOptions = &types.LaunchTemplateEnclaveOptionsRequest{Enabled: new(true)}
	}
	in.reserve(&data, p.reservation)
	return data, nil
}

func (in Input) placement() *types.LaunchTemplatePlacementRequest {
	selector := in.Class.PlacementGroupSelector
	if selector == nil && in.Group.Tenancy == "" {
		return nil
	}
	placement := &types.LaunchTemplatePlacementRequest{Tenancy: types.Tenancy(in.Group.Tenancy)}
	if selector != nil {
		placement.GroupId = optional(selector.ID)
		placement.GroupName = optional(selector.Name)
	}
	return placement
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
