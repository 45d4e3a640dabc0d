package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/shared/aws/instancetype"
	"github.com/nodedrover/drover/shared/image/ami"
)

// FromResponse turns a version that EC2 described into the request that makes
// it again. The two SDK types share their field names, so going through JSON
// also carries the fields that a later SDK adds.
func FromResponse(described *types.ResponseLaunchTemplateData) (Data, error) {
	var data Data
	text, err := json.Marshal(described)
	if err == nil {
		err = json.Unmarshal(text, &data)
	}
	if err != nil {
		return Data{}, fmt.Errorf("convert a launch template version: %w", err)
	}
	// EC2 describes a template that nobody operates with Managed: false alone.
	if data.Operator != nil && data.Operator.Principal == nil {
		data.Operator = nil
	}
	return data, nil
}

// A Source is a template of an adopted group, as its owner wrote it.
type Source struct {
	Data Data
	// Image is zero when it can no longer be described, or is named by a parameter.
	Image ami.Image
	// Types are those that launch from it, as far as the group names them.
	Types []instancetype.Type
}

// Hashes identifies the content as it is. The user data is the owner's, so the
// labels and taints in it cannot be told from the rest.
func (s Source) Hashes() Hashes {
	content := hash(s.Data)
	settings := withoutSnapshot(s.Data, s.Image.RootDevice)
	settings.ImageId = nil
	return Hashes{Content: content, Node: content, Settings: hash(settings)}
}

// Copy returns the source with the one of the images that takes its image's
// place, and warnings. Only the old image's root snapshot is dropped with it.
func Copy(key string, source Source, images []ami.Image) (Template, []string, error) {
	image, err := source.successor(images)
	if err != nil {
		return Template{}, nil, err
	}
	data := source.Data
	root := cmp.Or(source.Image.RootDevice, image.RootDevice)
	if aws.ToString(data.ImageId) != image.ID {
		data = withoutSnapshot(data, root)
		data.ImageId = &image.ID
	}
	warnings := rootTooSmall(data.BlockDeviceMappings, image)
	if root != image.RootDevice {
		warnings = append(warnings, fmt.Sprintf("the template was written for an image that boots from %s, and %s boots from %s: is it the same operating system?", root, image.ID, image.RootDevice))
	}
	t := Template{Key: key, Image: image, Data: data, Hashes: Source{Data: data, Image: image}.Hashes()}
	for _, instanceType := range source.Types {
		t.InstanceTypes = append(t.InstanceTypes, instanceType.Name)
	}
	return t, warnings, nil
}

func withoutSnapshot(data Data, device string) Data {
	data.BlockDeviceMappings = slices.Clone(data.BlockDeviceMappings)
	for i, m := range data.BlockDeviceMappings {
		if m.Ebs != nil && aws.ToString(m.DeviceName) == device {
			ebs := *m.Ebs
			ebs.SnapshotId = nil
			data.BlockDeviceMappings[i].Ebs = &ebs
		}
	}
	return data
}

// successor goes by the instance types and, where requirements choose those,
// by the image that the owner chose.
func (s Source) successor(images []ami.Image) (ami.Image, error) {
	if len(s.Types) == 0 {
		return s.samePlatform(images)
	}
	var chosen ami.Image
	for i, t := range s.Types {
		image, err := ami.For(images, t, s.Image)
		if err != nil {
			return ami.Image{}, fmt.Errorf("it launches %s, and %w", t.Name, err)
		}
		if i > 0 && image.ID != chosen.ID {
			return ami.Image{}, fmt.Errorf("it launches both %s (%s) and %s (%s), which need different images: give one of them a template of its own",
				s.Types[0].Name, chosen.Platform(), t.Name, image.Platform())
		}
		chosen = cmp.Or(chosen, image)
	}
	return chosen, nil
}

func (s Source) samePlatform(images []ami.Image) (ami.Image, error) {
	if s.Image.ID == "" {
		return ami.Image{}, errors.New("it names no instance type and its image cannot be described, so nothing says which architecture it needs")
	}
	architecture := s.Image.Architecture
	variants := ami.ReadName(s.Image.Name).Variants
	if len(variants) == 0 {
		return onlyImage(images, s.Image)
	}
	if variants[0] == ami.Standard {
		variants = variants[:1]
	}
	// AL2's gpu image serves two variants, so its successor must serve both.
	var chosen ami.Image
	for _, variant := range variants {
		image, found := ami.Best(images, architecture, variant)
		chosen = cmp.Or(chosen, image)
		if !found || image.ID != chosen.ID {
			return ami.Image{}, fmt.Errorf("it names no instance type, its image %s is for %s %s, and no selected image is", s.Image.ID, architecture, variants)
		}
	}
	return chosen, nil
}

// onlyImage is for an owner's image whose name tells no variant. It has a
// successor only where there is no choice to make.
func onlyImage(images []ami.Image, owners ami.Image) (ami.Image, error) {
	candidates := slices.DeleteFunc(slices.Clone(images), func(image ami.Image) bool { return image.Architecture != owners.Architecture })
	if len(candidates) == 0 {
		return ami.Image{}, fmt.Errorf("its image %s is %s, and no selected image is", owners.ID, owners.Architecture)
	}
	named := ami.ReadName(owners.Name).Known()
	if len(candidates) > 1 || candidates[0].ID == "" || (candidates[0].Variant != ami.AnyVariant && !named) {
		return ami.Image{}, fmt.Errorf("it names no instance type, and the name of its %s image %s does not say which variant it is: select one image by id, name, tags or parameter", owners.Architecture, owners.ID)
	}
	return candidates[0], nil
}
