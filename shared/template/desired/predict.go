package desired

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/aws/instancetype"
	"github.com/nodedrover/drover/shared/feature"
	"github.com/nodedrover/drover/shared/feature/nfd"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/template/allocatable"
	"github.com/nodedrover/drover/shared/template/render"
)

// add completes a template and appends it.
func (s *Survey) add(b *Blueprint, target Target, t Template, types map[string]instancetype.Type) {
	cluster := s.config.Cluster
	class := s.config.NodeClass(target.Spec.NodeClass)
	t.Name = s.NameOf(target, t.Key)
	t.Tags = render.Tags(cluster.Name, class, target.Spec)
	t.Tags[names.TagBuiltFor] = target.Name
	var predicted []nfd.Output
	for _, name := range t.InstanceTypes {
		predicted = append(predicted, s.features.Predict(types[name], t.Image))
		if t.Image.LacksDrivers(types[name]) {
			b.Warnings = append(b.Warnings, "image "+t.Image.ID+" has no drivers for the accelerators of "+name+", and neither had the image before it")
		}
	}
	t.Features = feature.Common(predicted...)
	addCanary(b, target, &t)
	b.Templates = append(b.Templates, t)
}

// predictResources works out what a node of each of the templates' types offers to pods.
func (s *Survey) predictResources(ctx context.Context, b *Blueprint, target Target) error {
	model := allocatable.New(s.config.Cluster, s.config.NodeClass(target.Spec.NodeClass), target.Spec)
	for i := range b.Templates {
		t := &b.Templates[i]
		disks, err := s.disks.Read(ctx, t.Image, t.Data.BlockDeviceMappings)
		if err != nil {
			return err
		}
		// The types were read to render the template, so this makes no call.
		known, err := s.types.Read(ctx, t.InstanceTypes)
		if err != nil {
			return err
		}
		t.Allocatable = map[string]corev1.ResourceList{}
		for _, name := range t.InstanceTypes {
			node := model.WithDisks(disks).Node(known.Types[name])
			t.Allocatable[name] = node.Allocatable
			b.Warnings = append(b.Warnings, node.Warnings...)
		}
	}
	return nil
}
