package blueprint

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/capacity"
	"github.com/nodedrover/drover/shared/feature"
	"github.com/nodedrover/drover/shared/feature/nfd"
	"github.com/nodedrover/drover/shared/instancetype"
	"github.com/nodedrover/drover/shared/launchtemplate"
	"github.com/nodedrover/drover/shared/names"
)

// add completes a template and appends it.
func (s *Survey) add(b *Blueprint, target Target, t Template, types map[string]instancetype.Type) {
	cluster, class, group := s.config.Cluster, s.config.NodeClass(target.Spec.NodeClass), target.Spec.Name
	if target.Spec.Adopted() {
		group = target.Name // One NodeGroup can adopt several.
	}
	t.Name = launchtemplate.Name(cluster.Name, group, t.Key)
	t.Tags = launchtemplate.Tags(cluster.Name, class, target.Spec)
	t.Tags[names.TagBuiltFor] = target.Name
	t.Allocatable = map[string]corev1.ResourceList{}
	model := capacity.New(cluster, class, target.Spec)
	var predicted []nfd.Output
	for _, name := range t.InstanceTypes {
		predicted = append(predicted, s.features.Predict(types[name], t.Image))
		node := model.Node(types[name])
		t.Allocatable[name], b.Warnings = node.Allocatable, append(b.Warnings, node.Warnings...)
	}
	t.Features = feature.Common(predicted...)
	b.Templates = append(b.Templates, t)
}
