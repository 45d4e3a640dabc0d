// Package ami finds the machine images that a selector names, ranks them and
// matches them to instance types. It remembers nothing between calls: ageing,
// recall and quarantine belong to package catalog.
package ami

import (
	"cmp"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/shared/aws/instancetype"
)

// The architectures, spelled as Kubernetes spells them.
const (
	AMD64 = instancetype.AMD64
	ARM64 = instancetype.ARM64
)

// A Variant says which accelerators an image has drivers for.
type Variant string

// The variants. An image that no alias named has AnyVariant, and then its name
// says what it holds, if anything does.
const (
	AnyVariant Variant = ""
	Standard   Variant = "standard"
	NVIDIA     Variant = "nvidia"
	Neuron     Variant = "neuron"
)

// An Image is an AMI serving one variant. An AMI that serves two is two Images.
type Image struct {
	ID           string  `json:"id"`
	Name         string  `json:"name,omitzero"`
	Architecture string  `json:"architecture"`
	Variant      Variant `json:"variant,omitzero"`
	// Created is in whole seconds. Either time is zero when EC2 gave none.
	Created      time.Time `json:"created,omitzero"`
	DeprecatedAt time.Time `json:"deprecatedAt,omitzero"`
	RootDevice   string    `json:"rootDevice,omitzero"`
	RootSnapshot string    `json:"rootSnapshot,omitzero"`
	// RootGiB is the smallest root volume that the image can launch with.
	RootGiB int32 `json:"rootGiB,omitzero"`
	// DataDevice and DataGiB are the image's first other volume, if it has one.
	DataDevice string `json:"dataDevice,omitzero"`
	DataGiB    int32  `json:"dataGiB,omitzero"`
	// Kubelet is major.minor, or empty when neither alias nor name tells it.
	Kubelet string `json:"kubelet,omitzero"`
}

// Deprecated reports whether the image's deprecation time has come.
func (i Image) Deprecated(now time.Time) bool {
	return !i.DeprecatedAt.IsZero() && !i.DeprecatedAt.After(now)
}

// Platform names the image's architecture and variant, such as "arm64 nvidia".
// It is part of the names of a group's launch templates and published parameters.
func (i Image) Platform() string {
	if i.Variant == AnyVariant {
		return i.Architecture
	}
	return i.Architecture + " " + string(i.Variant)
}

// ByPreference orders rivals for the same hardware, best first: not deprecated, then
// newer, then the greater name, then the lower id.
func ByPreference(now time.Time) func(a, b Image) int {
	return func(a, b Image) int {
		if a.Deprecated(now) != b.Deprecated(now) {
			if a.Deprecated(now) {
				return 1
			}
			return -1
		}
		return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(b.Name, a.Name), cmp.Compare(a.ID, b.ID))
	}
}

// ByDate orders a list of images: newest first, undated last, ties by id.
func ByDate(a, b Image) int {
	return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Variant, b.Variant))
}

// fromEC2 converts an image, unless its architecture is one that no node has.
func fromEC2(raw types.Image) (Image, bool) {
	image := Image{
		ID: aws.ToString(raw.ImageId), Name: aws.ToString(raw.Name),
		Created: timestamp(raw.CreationDate), DeprecatedAt: timestamp(raw.DeprecationTime),
		RootDevice: aws.ToString(raw.RootDeviceName), Kubelet: ReadName(aws.ToString(raw.Name)).Kubelet,
	}
	switch raw.Architecture {
	case types.ArchitectureValuesX8664:
		image.Architecture = AMD64
	case types.ArchitectureValuesArm64:
		image.Architecture = ARM64
	default:
		return Image{}, false
	}
	for _, mapping := range raw.BlockDeviceMappings {
		if mapping.Ebs == nil {
			continue
		}
		device := aws.ToString(mapping.DeviceName)
		if device == image.RootDevice {
			image.RootSnapshot = aws.ToString(mapping.Ebs.SnapshotId)
			image.RootGiB = aws.ToInt32(mapping.Ebs.VolumeSize)
		} else if image.DataDevice == "" {
			image.DataDevice = device
			image.DataGiB = aws.ToInt32(mapping.Ebs.VolumeSize)
		}
	}
	return image, true
}

func timestamp(text *string) time.Time {
	t, err := time.Parse(time.RFC3339, aws.ToString(text))
	if err != nil {
		return time.Time{}
	}
	return t.UTC().Truncate(time.Second)
}
