package builtin_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/aws/instancetype"
	"github.com/nodedrover/drover/shared/feature"
	"github.com/nodedrover/drover/shared/feature/builtin"
	"github.com/nodedrover/drover/shared/feature/nfd"
)

func TestALiveRuleOnAPCIDeviceIDIsAProblemUntilAnAgentPublishesOne(t *testing.T) {
	engine := feature.New(all, []nfd.RuleSet{{Name: "vendor", Rules: []nfd.Rule{{Name: "a10g", MatchFeatures: []nfd.Term{{
		Feature: "pci.device", MatchExpressions: map[string]nfd.Expression{"device": {Op: "In", Value: []string{"2237"}}},
	}}}}}})
	node := feature.Node{BuiltIn: builtin.Discover(gpuNode(), all)}
	const want = `rule "a10g" of vendor: no built-in source supplies device of pci.device`
	if got := engine.Evaluate(node).Problems; len(got) != 1 || !strings.Contains(got[0], want) {
		t.Errorf("got the problems %q, want %q", got, want)
	}
	node.Published = []nfd.NodeFeature{{Features: nfd.Features{Instances: map[string]nfd.Instances{
		"pci.device": {Elements: []nfd.Instance{{Attributes: map[string]string{"device": "another"}}}},
	}}}}
	if got := engine.Evaluate(node).Problems; len(got) > 0 {
		t.Errorf("with an agent, got the problems %q", got)
	}
}

func TestTheListOfBuiltInElementsIsWhatDiscoveryFinds(t *testing.T) {
	facts := gpuNode()
	facts.Node.Status.NodeInfo.Swap = &corev1.NodeSwapStatus{Capacity: new(int64(1))}
	facts.Instance.BootMode = "uefi"
	facts.Type.Architecture = "amd64"
	facts.Type.VCPUs = 48
	facts.Type.MemoryMiB = 1024
	facts.Type.Storage.EBSMbps = 1000
	facts.Type.Network = instancetype.Network{EFAs: 1, Cards: []instancetype.Card{{BaselineMbps: 1000}}}
	facts.Type.Neuron = []instancetype.Device{{Manufacturer: "AWS", Model: "Trainium", Count: 1, MemoryMiB: 1024, Cores: 2}}
	features := builtin.Discover(facts, nfd.Settings{FeatureSources: []string{"all", "fake"}}).Features

	found := map[string][]string{}
	for name, flags := range features.Flags {
		found[name] = slices.Sorted(maps.Keys(flags.Elements))
	}
	for name, attributes := range features.Attributes {
		found[name] = slices.Sorted(maps.Keys(attributes.Elements))
	}
	for name, instances := range features.Instances {
		union := map[string]string{}
		for _, each := range instances.Elements {
			maps.Copy(union, each.Attributes)
		}
		found[name] = slices.Sorted(maps.Keys(union))
	}
	listed := map[string][]string{}
	for _, name := range feature.BuiltInFeatures() {
		listed[name] = feature.BuiltInElements(name)
	}
	if diff := cmp.Diff(listed, found); diff != "" {
		t.Errorf("(-listed +found)\n%s", diff)
	}
}
