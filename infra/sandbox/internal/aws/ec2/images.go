package ec2

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
)

// AmazonOwner is the account that publishes the EKS-optimized images.
const AmazonOwner = "602401143452"

// An Image is an AMI.
type Image struct {
	types.Image
	// Broken is set when instances boot from it but never join the cluster.
	Broken bool
	// Defect, if set, is what is wrong with the nodes that join from it.
	Defect *k8s.Defect
}

// Sound reports whether nothing is wrong with the image.
func (i *Image) Sound() bool { return !i.Broken && i.Defect == nil }

// ID returns the image's id.
func (i *Image) ID() string { return *i.ImageId }

// Deprecate sets the image's deprecation time.
func (i *Image) Deprecate(at time.Time) { i.DeprecationTime = timestamp(at) }

// An ImageSpec describes an image to add. All of it is optional.
type ImageSpec struct {
	ID, Name string
	// Owner defaults to the account itself.
	Owner string
	// Architecture defaults to x86_64.
	Architecture types.ArchitectureValues
	Windows      bool
	Age          time.Duration
	Tags         map[string]string
	Broken       bool
	// RootDevice and RootGiB default to those of the EKS-optimized images. An image
	// with bottlerocket in its name also has that system's data volume.
	RootDevice string
	RootGiB    int32
}

func timestamp(t time.Time) *string { return new(t.UTC().Format("2006-01-02T15:04:05.000Z")) }

// AddImage registers an available image.
func (e *EC2) AddImage(spec ImageSpec) *Image {
	id, owner := cmp.Or(spec.ID, e.ids.ID("ami")), cmp.Or(spec.Owner, wire.AccountID)
	image := &Image{Broken: spec.Broken, Image: types.Image{
		ImageId: &id, Name: new(cmp.Or(spec.Name, "node-"+id)), OwnerId: &owner, Public: new(owner != wire.AccountID),
		Architecture: cmp.Or(spec.Architecture, types.ArchitectureValuesX8664), State: types.ImageStateAvailable,
		CreationDate: timestamp(e.now().Add(-spec.Age)), Tags: TagList(spec.Tags),
		ImageType: types.ImageTypeValuesMachine, VirtualizationType: types.VirtualizationTypeHvm, EnaSupport: new(true),
		PlatformDetails: new("Linux/UNIX"), RootDeviceType: types.DeviceTypeEbs, RootDeviceName: new("/dev/xvda"),
	}}
	size := int32(20)
	if spec.Windows {
		image.Platform, image.PlatformDetails, image.RootDeviceName, size = types.PlatformValuesWindows, new("Windows"), new("/dev/sda1"), 50
	}
	bottlerocket := strings.Contains(spec.Name, "bottlerocket")
	if bottlerocket {
		size = 2
	}
	image.RootDeviceName = new(cmp.Or(spec.RootDevice, *image.RootDeviceName))
	image.BlockDeviceMappings = []types.BlockDeviceMapping{e.imageVolume(*image.RootDeviceName, cmp.Or(spec.RootGiB, size))}
	if bottlerocket {
		image.BlockDeviceMappings = append(image.BlockDeviceMappings, e.imageVolume("/dev/xvdb", 20))
	}
	if owner == AmazonOwner {
		image.ImageOwnerAlias = new("amazon")
	}
	if *image.Public {
		image.Deprecate(e.now().Add(-spec.Age).AddDate(2, 0, 0))
	}
	e.images = append(e.images, image)
	return image
}

func (e *EC2) imageVolume(device string, gib int32) types.BlockDeviceMapping {
	return types.BlockDeviceMapping{
		DeviceName: &device,
		Ebs:        &types.EbsBlockDevice{SnapshotId: new(e.ids.ID("snap")), VolumeSize: &gib, VolumeType: types.VolumeTypeGp3},
	}
}

// Image returns the image of that id, or nil.
func (e *EC2) Image(id string) *Image {
	return listing[Image]{items: e.images, id: (*Image).ID}.find(id)
}

// DeregisterImage removes an image.
func (e *EC2) DeregisterImage(id string) {
	e.images = slices.DeleteFunc(e.images, func(i *Image) bool { return i.ID() == id })
}

func (e *EC2) describeImages(r *wire.Request, in *ec2.DescribeImagesInput) (*ec2.DescribeImagesOutput, error) {
	if len(in.ExecutableUsers) > 0 {
		return nil, r.Unmodelled("ExecutableUsers")
	}
	l := listing[Image]{
		id: (*Image).ID, notFound: "InvalidAMIID.NotFound",
		tags: func(i *Image) map[string]string { return Tags(i.Tags) },
		fields: Fields[*Image]{
			"image-id":     (*Image).ID,
			"name":         func(i *Image) string { return *i.Name },
			"state":        func(i *Image) string { return string(i.State) },
			"architecture": func(i *Image) string { return string(i.Architecture) },
			"owner-id":     func(i *Image) string { return *i.OwnerId },
		},
	}
	for _, image := range e.images {
		if e.listed(image, in) {
			l.items = append(l.items, image)
		}
	}
	images, token, err := l.page(r, in.ImageIds, in.Filters, in.NextToken, in.MaxResults)
	out := &ec2.DescribeImagesOutput{NextToken: token}
	for _, image := range images {
		out.Images = append(out.Images, image.Image)
	}
	return out, err
}

func (e *EC2) listed(image *Image, in *ec2.DescribeImagesInput) bool {
	own := *image.OwnerId == wire.AccountID
	deprecated := image.DeprecationTime != nil && *image.DeprecationTime <= *timestamp(e.now())
	if deprecated && !own && !aws.ToBool(in.IncludeDeprecated) && len(in.ImageIds) == 0 {
		return false
	}
	if image.State == types.ImageStateDisabled && (!own || !aws.ToBool(in.IncludeDisabled)) {
		return false
	}
	return len(in.Owners) == 0 || slices.ContainsFunc(in.Owners, func(owner string) bool {
		return owner == *image.OwnerId || owner == aws.ToString(image.ImageOwnerAlias) || owner == "self" && own
	})
}
