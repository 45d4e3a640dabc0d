// Package disk works out the EBS volumes that EC2 creates for an image and a
// launch template, and which of them holds pods' ephemeral storage.
package disk

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/image/ami"
)

// A Launch is all that decides an instance's volumes. EC2 creates the image's own,
// changed by the mappings of the same device, and one for each other mapping.
type Launch struct {
	// Image has no more than a name when it could not be described.
	Image    ami.Image
	Mappings []Mapping
	// SnapshotGiB holds the sizes of the snapshots that give a mapping its size.
	SnapshotGiB map[string]int32
}

// Storage is the volume that holds kubelet's directory.
type Storage struct {
	Device string
	GiB    int32
	// Warnings name the sized volumes that go unused, and a size that had to be assumed.
	Warnings []string
}

// Storage predicts the volume that kubelet will use. An adopted group's class has
// at most a family.
func (l Launch) Storage(class config.NodeClass) Storage {
	traits := l.traits(class)
	root := l.rootDevice(traits)
	marked := markedDevice(class)
	if marked == root {
		// A family with a data volume never keeps kubelet's directory on its root.
		marked = ""
	}
	s := Storage{Device: cmp.Or(marked, traits.DataDevice, root)}
	s.GiB = cmp.Or(l.size(s.Device), traits.DataGiB)
	for _, m := range l.Mappings {
		device := aws.ToString(m.DeviceName)
		snapshot := sizingSnapshot(m)
		switch {
		case device == s.Device && snapshot != "" && l.SnapshotGiB[snapshot] == 0:
			s.Warnings = append(s.Warnings, fmt.Sprintf("EC2 does not describe snapshot %s, so %s is taken to have %d GiB", snapshot, device, s.GiB))
		case device == s.Device || statedGiB(m) == 0:
			continue
		case device != root:
			s.Warnings = append(s.Warnings, fmt.Sprintf(
				"the %d GiB of %s go unused unless the image or its user data mounts them: the node's data volume is %s", statedGiB(m), device, s.Device))
		case traits.DataDevice != "" && statedGiB(m) > max(l.Image.RootGiB, traits.Disks[0].GiB):
			s.Warnings = append(s.Warnings, fmt.Sprintf(
				"%s keeps only its system on the %d GiB of %s: the node's data volume is %s", traits.Name, statedGiB(m), device, s.Device))
		}
	}
	return s
}

// traits also knows Bottlerocket under a class that is Custom, or under none: by its
// name or, in a copy, by a root as small as its own with its data volume beside that.
func (l Launch) traits(class config.NodeClass) family.Traits {
	bottlerocket := family.Of(family.Bottlerocket)
	named := strings.Contains(strings.ToLower(l.Image.Name), bottlerocket.Alias)
	shaped := l.Image.DataDevice == bottlerocket.DataDevice && l.Image.RootGiB <= bottlerocket.Disks[0].GiB
	if named || shaped {
		return bottlerocket
	}
	return family.Of(class.AMIFamily)
}

// rootDevice is the image's. Without the image it is the family's, or else whichever
// of the two names that images boot from is mapped.
func (l Launch) rootDevice(traits family.Traits) string {
	if l.Image.RootDevice != "" {
		return l.Image.RootDevice
	}
	if len(traits.Disks) > 0 {
		return traits.Disks[0].Device
	}
	for _, m := range l.Mappings {
		if aws.ToString(m.DeviceName) == "/dev/sda1" {
			return "/dev/sda1"
		}
	}
	return "/dev/xvda"
}

// markedDevice returns the device that the class says its user data gives to kubelet, or "".
func markedDevice(class config.NodeClass) string {
	for _, m := range class.BlockDeviceMappings {
		if m.RootVolume {
			return m.DeviceName
		}
	}
	return ""
}

// size returns a device's size in GiB, or zero when nothing tells it.
func (l Launch) size(device string) int32 {
	var mapped int32
	for _, m := range l.Mappings {
		if aws.ToString(m.DeviceName) == device {
			mapped = cmp.Or(statedGiB(m), l.SnapshotGiB[sizingSnapshot(m)])
		}
	}
	switch device {
	case l.Image.RootDevice:
		return cmp.Or(mapped, l.Image.RootGiB)
	case l.Image.DataDevice:
		return cmp.Or(mapped, l.Image.DataGiB)
	}
	return mapped
}

func statedGiB(m Mapping) int32 {
	if m.Ebs == nil {
		return 0
	}
	return aws.ToInt32(m.Ebs.VolumeSize)
}

// sizingSnapshot returns the snapshot of a mapping that states no size, or "".
func sizingSnapshot(m Mapping) string {
	if m.Ebs == nil || statedGiB(m) > 0 {
		return ""
	}
	return aws.ToString(m.Ebs.SnapshotId)
}
