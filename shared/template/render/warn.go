package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/nodedrover/drover/shared/aws/selectors"
	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/template/disk"
)

// warnings name what EC2 accepts in a template, and only a launch would show.
func (in Input) warnings(parts []part) []string {
	var warnings []string
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	class := in.Class
	if class.MetadataOptions.HTTPEndpoint == "disabled" {
		warn("class %s disables the instance metadata endpoint, without which a node cannot bootstrap", class.Name)
	}
	for _, m := range class.BlockDeviceMappings {
		if key := m.EBS.KMSKeyID; key != "" && !strings.HasSuffix(key, "alias/aws/ebs") {
			warn("the policy of KMS key %s must let AWSServiceRoleForAutoScaling use it and create grants, or instances end as they launch", key)
		}
	}
	subnets := in.Resolved.Subnets
	severalZones := slices.ContainsFunc(subnets, func(s selectors.Subnet) bool { return s.Zone != subnets[0].Zone })
	if group := in.Resolved.PlacementGroup; group != nil && group.Strategy == "cluster" && severalZones {
		warn("cluster placement group %s lives in one zone, and class %s has subnets in several", group.Name, class.Name)
	}
	for _, p := range parts {
		warnings = append(warnings, rootTooSmall(disk.OfClass(class), p.image)...)
		if in.Group.EFA && p.efas == 0 && len(class.NetworkInterfaces) == 0 {
			warn("the group asks for EFA, and %s will launch without it", strings.Join(p.types, ", "))
		}
	}
	return warnings
}

func rootTooSmall(mappings []disk.Mapping, image ami.Image) []string {
	for _, m := range mappings {
		if aws.ToString(m.DeviceName) == image.RootDevice && m.Ebs != nil && m.Ebs.VolumeSize != nil && *m.Ebs.VolumeSize < image.RootGiB {
			return []string{fmt.Sprintf("%s is %d GiB, and image %s cannot launch on less than %d", image.RootDevice, *m.Ebs.VolumeSize, image.ID, image.RootGiB)}
		}
	}
	return nil
}
