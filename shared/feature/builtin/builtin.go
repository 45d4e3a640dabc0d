// Package builtin finds a node's features from its Node and from EC2, with no
// agent on it. What neither can tell is left out, never guessed.
package builtin

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/aws/instance"
	"github.com/nodedrover/drover/shared/aws/instancetype"
	"github.com/nodedrover/drover/shared/feature"
	"github.com/nodedrover/drover/shared/feature/nfd"
	"github.com/nodedrover/drover/shared/image/ami"
)

// Facts are what is known of a node. Each may be zero.
type Facts struct {
	Node     *corev1.Node
	Instance instance.Instance
	Type     instancetype.Type
	Image    ami.Image
	Now      time.Time
}

// BeforeBoot reports whether a feature follows from the instance type and the
// image alone.
func BeforeBoot(feature string) bool {
	return slices.Contains([]string{
		"cpu.model", "ec2.gpu", "ec2.image", "ec2.instance", "ec2.network", "ec2.neuron", "ec2.storage", "pci.device", "storage.block", "system.dmiid",
	}, feature)
}

// NeedsAgent reports whether a feature is one of NFD's that only a program on the
// node can see.
func NeedsAgent(name string) bool {
	domain, _, _ := strings.Cut(name, ".")
	ofNFD := slices.Contains([]string{"cpu", "kernel", "local", "memory", "network", "pci", "storage", "system", "usb"}, domain)
	return ofNFD && len(feature.BuiltInElements(name)) == 0
}

// Discover returns the node's built-in NodeFeature, or nil when no source is on.
func Discover(f Facts, settings nfd.Settings) *nfd.NodeFeature {
	d := &discovery{settings: settings, found: nfd.NodeFeature{Namespace: settings.Namespace, Labels: map[string]string{}, Features: nfd.Features{
		Flags: map[string]nfd.Flags{}, Attributes: map[string]nfd.Attributes{}, Instances: map[string]nfd.Instances{},
	}}}
	if f.Node != nil {
		d.found.Name = f.Node.Name
		d.found.Node = f.Node.Name
		d.fromNode(f.Node)
	}
	if f.Type.Name != "" {
		d.fromType(f.Type)
		d.ec2Type(f.Type)
	}
	d.ec2Launch(f)
	d.fake()
	if features := d.found.Features; len(d.found.Labels)+len(features.Flags)+len(features.Attributes)+len(features.Instances) == 0 {
		return nil
	}
	return &d.found
}

type discovery struct {
	settings nfd.Settings
	found    nfd.NodeFeature
}

type elements = map[string]string

// attributes adds a feature, without its empty elements, if it has any other.
func (d *discovery) attributes(feature string, e elements) {
	e = known(e)
	if len(e) > 0 && d.settings.Discovers(feature) {
		d.found.Features.Attributes[feature] = nfd.Attributes{Elements: e}
	}
}

func (d *discovery) instance(feature string, e elements) {
	if d.settings.Discovers(feature) {
		d.found.Features.Instances[feature] = nfd.Instances{Elements: append(d.found.Features.Instances[feature].Elements, nfd.Instance{Attributes: known(e)})}
	}
}

func known(e elements) elements {
	for name, value := range e {
		if value == "" {
			delete(e, name)
		}
	}
	return e
}

func (d *discovery) label(source, name, value string) {
	if value != "" && d.settings.Labels(source) {
		d.found.Labels[nfd.Prefix+source+"-"+name] = value
	}
}

// fake is NFD's source for trying rules out. It is off unless it is named.
func (d *discovery) fake() {
	for _, n := range []string{"1", "2", "3"} {
		d.label("fake", "fakefeature"+n, "true")
	}
	if d.settings.Discovers("fake") {
		d.found.Features.Flags["fake.flag"] = nfd.Flags{Elements: map[string]struct{}{"flag_1": {}, "flag_2": {}, "flag_3": {}}}
		d.attributes("fake.attribute", elements{"attr_1": "true", "attr_2": "false", "attr_3": "10"})
		d.instance("fake.instance", elements{"name": "instance_1", "attr_1": "true", "attr_2": "false", "attr_3": "10", "attr_4": "foobar"})
		d.instance("fake.instance", elements{"name": "instance_2", "attr_1": "true", "attr_2": "true", "attr_3": "100"})
		d.instance("fake.instance", elements{"name": "instance_3"})
	}
}
