// Package featuretest holds what Node Feature Discovery's own end-to-end files
// must yield, for the tests of the engine and of the labeler to share. The files
// are not in this repository: DROVER_CORPUS names their folder.
package featuretest

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/nodedrover/drover/shared/feature/nfd"
	"github.com/nodedrover/drover/shared/platform/names"
)

// The namespaces that the steps use.
const (
	Own   = "node-feature-discovery"
	Other = "other"
)

// A Step is a set of inputs, and all that a node has from them. Each step starts
// from the node that the last one left.
type Step struct {
	Name string
	// Settings is the Cluster's features, as YAML without its braces.
	Settings string
	// Files are the objects that exist. One that ends in @other is in that namespace.
	Files []string
	// Admitted is set while the own namespace has the label e2etest=fake.
	Admitted bool
	// Edited is set when somebody has changed a label by hand beforehand.
	Edited bool
	// Want is what the node that the NodeFeatures name has. Others is set when every
	// other node has the same, and otherwise they have Rest.
	Want, Rest Want
	Others     bool
	// Groups lists, by NodeFeatureGroup, whether the named node and the others are in it.
	Groups map[string][2]bool
}

// Want lists entries as key=value, without the default prefix.
type Want struct{ Labels, Annotations, Resources, Taints string }

// Steps returns them in order.
func Steps() []Step {
	return slices.Concat(nodeFeatureSteps(), ruleSteps(), otherSteps())
}

const (
	none    = "featureSources: [], labelSources: []"
	object1 = "e2e-nodefeature-test-1=obj-1 e2e-nodefeature-test-2=obj-1 fake-fakefeature3=overridden"
)

func nodeFeatureSteps() []Step {
	const (
		denied   = `, denyLabelNs: ["*.denied.ns", random.unwanted.ns, "*.vendor.io"], extraLabelNs: [custom.vendor.io]`
		labelled = "featureSources: [], labelSources: [fake]" + denied
		two      = "fake-fakefeature1=true fake-fakefeature2=true "
		vendor   = "e2e-nodefeature-test-4=obj-4 custom.vendor.io/e2e-nodefeature-test-3=vendor-ns"
	)
	fake := Want{Labels: two + "fake-fakefeature3=true"}
	first := []string{"nodefeature-1"}
	return []Step{
		{Name: "a NodeFeature", Settings: none + denied, Files: first, Want: Want{Labels: object1}},
		{Name: "it is deleted", Settings: none + denied},
		{Name: "built-in labels", Settings: labelled, Want: fake, Others: true},
		{Name: "a NodeFeature beats them", Settings: labelled, Files: first, Want: Want{Labels: two + object1}, Rest: fake},
		{
			Name: "another namespace's beats that", Settings: labelled, Files: []string{"nodefeature-1", "nodefeature-2@other"}, Rest: fake,
			Want: Want{Labels: two + strings.Replace(object1, "obj-1", "overridden-from-obj-2", 1) + " e2e-nodefeature-test-3=obj-2"},
		},
		{Name: "that one is deleted", Settings: labelled, Files: first, Want: Want{Labels: two + object1}, Rest: fake},
		{Name: "denied namespaces", Settings: none + denied, Files: []string{"nodefeature-3"}, Want: Want{Labels: vendor}},
		{Name: "fewer denied", Settings: none + `, denyLabelNs: ["*.denied.ns", random.unwanted.ns]`, Files: []string{"nodefeature-3"}, Want: Want{Labels: vendor}},
		{Name: "built-in labels are withdrawn", Settings: none},
	}
}

func ruleSteps() []Step {
	const (
		basic = "e2e-flag-test-1=true e2e-flag-test-2=true e2e-attribute-test-1=true e2e-attribute-test-2=true e2e-instance-test-1=true e2e-instance-test-2=true"
		both  = basic + " e2e-matchany-test-1=true dynamic-label=true e2e-template-test-1-instance_1=found e2e-template-test-1-instance_2=found" +
			" e2e-template-test-2-attr_2=false e2e-template-test-2-attr_3=10"
		special = "fake-special-node=exists:PreferNoSchedule "
	)
	step := func(name, file string, want Want) Step {
		want.Labels = cmp.Or(want.Labels, both)
		files := []string{"nodefeaturerule-1", "nodefeaturerule-2", "nodefeaturerule-" + file}
		return Step{Name: name, Settings: "featureSources: [fake], labelSources: [], enableTaints: true", Files: files[:2+min(len(file), 1)], Want: want, Others: true}
	}
	first := step("rules", "", Want{Labels: basic})
	first.Files = first.Files[:1]
	return []Step{
		first, step("templates and references", "", Want{}),
		step("taints", "3", Want{Taints: special + "fake-dedicated-node=true:NoExecute performance-optimized-node=true:NoExecute"}),
		step("other taints", "3-updated", Want{Taints: special + "foo=true:NoExecute"}), step("no taints", "", Want{}),
		step("resources", "4", Want{Resources: "nons=123 vendor.io/dynamic=10 vendor.feature.node.kubernetes.io/static=123"}), step("no resources", "", Want{}),
		step("annotations", "5", Want{Annotations: "defaul-ns-annotation=foo defaul-ns-annotation-2=bar custom.vendor.io/feature=baz"}), step("no annotations", "", Want{}),
		{Name: "the features are withdrawn", Settings: none, Files: []string{"nodefeaturerule-1", "nodefeaturerule-2"}},
	}
}

func otherSteps() []Step {
	const (
		groups     = "labelSources: [], featureGates: {NodeFeatureGroupAPI: true}"
		selector   = none + ", restrictions: {nodeFeatureNamespaceSelector: {matchLabels: {e2etest: fake}}}"
		restricted = "e2e.feature.node.kubernetes.io/restricted-"
	)
	first := []string{"nodefeature-1"}
	object := Want{Labels: object1}
	sixth := []string{"nodefeaturerule-6"}
	label := restricted + "label-1=true"
	annotation := restricted + "annoation-1=yes"
	resource := restricted + "er-1=2"
	return []Step{
		{Name: "a group of all", Settings: groups, Files: []string{"nodefeaturegroup-1"}, Groups: map[string][2]bool{"e2e-test-1": {true, true}}},
		{Name: "a group of one", Settings: groups, Files: []string{"nodefeaturegroup-2", "nodefeature-1"}, Want: object, Groups: map[string][2]bool{"e2e-test-2": {true, false}}},
		{Name: "a group of none", Settings: groups, Files: []string{"nodefeaturegroup-2"}, Groups: map[string][2]bool{"e2e-test-2": {}}},
		{Name: "before an edit", Settings: none, Files: first, Want: object},
		{Name: "after an edit", Settings: none, Files: first, Edited: true, Want: object},
		{Name: "an admitted namespace", Settings: selector, Files: first, Admitted: true, Want: object},
		{Name: "it is no longer admitted", Settings: selector, Files: first},
		{
			Name: "disableLabels", Settings: none + ", enableTaints: true, restrictions: {disableLabels: true}", Files: sixth, Others: true,
			Want: Want{Annotations: annotation, Resources: resource, Taints: "fake-special-cpu=true:PreferNoSchedule"},
		},
		{Name: "disableExtendedResources", Settings: none + ", restrictions: {disableExtendedResources: true}", Files: sixth, Want: Want{Labels: label, Annotations: annotation}, Others: true},
		{Name: "its rule is deleted", Settings: none + ", restrictions: {disableExtendedResources: true}"},
		{
			Name: "denyNodeFeatureLabels", Settings: none + ", restrictions: {denyNodeFeatureLabels: true}", Files: append(sixth, first...), Others: true,
			Want: Want{Labels: label, Annotations: annotation, Resources: resource},
		},
	}
}

// EditedLabel is the one that an Edited step has had changed.
const EditedLabel = nfd.Prefix + "e2e-nodefeature-test-1"

// Objects returns the step's as YAML, with its NodeFeatures aimed at a node. It
// skips the test when there is no corpus.
func (s Step) Objects(t testing.TB, node string) (documents []string) {
	t.Helper()
	if os.Getenv("DROVER_CORPUS") == "" {
		t.Skip("DROVER_CORPUS is not set")
	}
	for _, file := range s.Files {
		name, namespace, _ := strings.Cut(file, "@")
		var object unstructured.Unstructured
		text, err := os.ReadFile(filepath.Join(os.Getenv("DROVER_CORPUS"), "nfd/e2e", name+".yaml"))
		if err == nil {
			err = yaml.Unmarshal(text, &object)
		}
		if object.GetKind() != "NodeFeatureRule" {
			object.SetNamespace(cmp.Or(namespace, Own))
			object.SetLabels(map[string]string{nfd.NodeNameLabel: node})
		}
		if err == nil {
			text, err = yaml.Marshal(object.Object)
		}
		if err != nil {
			t.Fatal(err)
		}
		documents = append(documents, string(text))
	}
	return documents
}

// Differences compares a Node with what it was before any step, plus what the step
// wants of the named node, or of another.
func (s Step) Differences(before, after *corev1.Node, named bool) []string {
	want := s.Want
	if !named && !s.Others {
		want = s.Rest
	}
	expected := summary(before)
	for kind, entries := range map[string][2]string{
		"label": {want.Labels, "feature-labels"}, "annotation": {want.Annotations, "feature-annotations"},
		"resource": {want.Resources, "extended-resources"}, "taint": {want.Taints, "taints"},
	} {
		var tracked []string
		for entry := range strings.FieldsSeq(entries[0]) {
			key, _, _ := strings.Cut(entry, "=")
			if !strings.Contains(key, "/") {
				entry = nfd.Prefix + entry
			}
			expected[kind+" "+entry] = true
			tracked = append(tracked, key)
			if kind == "taint" {
				tracked[len(tracked)-1] = entry
			}
		}
		if kind != "taint" {
			slices.Sort(tracked)
		}
		if len(tracked) > 0 {
			expected["annotation nfd.node.kubernetes.io/"+entries[1]+"="+strings.Join(tracked, ",")] = true
		}
	}
	var differences []string
	got := summary(after)
	for _, entry := range slices.Concat(slices.Sorted(maps.Keys(expected)), slices.Sorted(maps.Keys(got))) {
		if expected[entry] != got[entry] {
			differences = append(differences, fmt.Sprintf("%s: got %t, want %t", entry, got[entry], expected[entry]))
		}
	}
	return differences
}

// summary leaves out drover's own marks.
func summary(node *corev1.Node) map[string]bool {
	entries := map[string]bool{}
	for kind, pairs := range map[string]map[string]string{"label": node.Labels, "annotation": node.Annotations} {
		for key, value := range pairs {
			if !strings.HasPrefix(key, names.Prefix) {
				entries[kind+" "+key+"="+value] = true
			}
		}
	}
	for name, quantity := range node.Status.Capacity {
		entries["resource "+string(name)+"="+quantity.String()] = true
	}
	for _, taint := range node.Spec.Taints {
		entries["taint "+taint.ToString()] = true
	}
	return entries
}
