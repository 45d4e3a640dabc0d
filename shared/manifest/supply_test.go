package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nodedrover/drover/shared/manifest"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
)

func TestARuleIsWarnedOfWhatNoBuiltInSourceSupplies(t *testing.T) {
	term := func(feature, test string) string {
		return fmt.Sprintf("matchFeatures: [{feature: %s, %s}]", feature, test)
	}
	has := func(feature, element string) string {
		return term(feature, "matchExpressions: {"+element+": {op: Exists}}")
	}
	for name, c := range map[string]struct{ settings, rule, want string }{
		"a PCI device id":          {rule: has("pci.device", "device"), want: "no built-in source supplies device of pci.device"},
		"a PCI vendor":             {rule: has("PCI.device", "vendor")},
		"an alternative":           {rule: "matchAny: [{" + has("cpu.model", "family") + "}]", want: "family of cpu.model"},
		"an element's name":        {rule: term("storage.block", "matchName: {op: In, value: [zoned]}"), want: "zoned of storage.block"},
		"one of several names":     {rule: term("storage.block", "matchName: {op: In, value: [zoned, rotational]}")},
		"a misspelt element":       {rule: has("ec2.gpu", "memory_mb"), want: `did you mean "memory_mib"?`},
		"a misspelt feature":       {rule: has("ec2.gpus", "count"), want: `did you mean "ec2.gpu"?`},
		"a vendor's feature":       {rule: has("vendor.config", "flag"), want: "no built-in source supplies vendor.config"},
		"one that needs an agent":  {rule: has("kernel.config", "X86"), want: "only an agent"},
		"huge pages of any size":   {rule: has("memory.hugepages", "hugepages-32Mi")},
		"an earlier rule's output": {rule: has("rule.matched", "anything")},
		"a label's value":          {rule: "labels: {a: '@cpu.model.id', b: '@system.osrelease.VERSION_ID.major'}", want: "id of cpu.model"},
		"a resource's value":       {rule: "extendedResources: {a: '@memory.numa.node_count'}", want: "memory.numa"},
		"a source that is off":     {settings: "features: {featureSources: [all, -ec2]}", rule: has("ec2.gpu", "count"), want: "featureSources"},
		"fake, off by default":     {rule: has("fake.flag", "flag_1"), want: "featureSources"},
		"fake, when it is on":      {settings: "features: {featureSources: [fake]}", rule: has("fake.flag", "flag_1")},
	} {
		t.Run(name, func(t *testing.T) {
			text := manifesttest.Cluster(c.settings) + "\n---\n" +
				"{apiVersion: nfd.k8s-sigs.io/v1alpha1, kind: NodeFeatureRule, metadata: {name: r}, spec: {rules: [{name: a, " + c.rule + "}]}}"
			_, warnings, err := manifest.Parse("f", []byte(text))
			if err != nil {
				t.Fatal(err)
			}
			if len(warnings) != min(len(c.want), 1) || !strings.Contains(fmt.Sprint(warnings), c.want) {
				t.Errorf("got the warnings %q, want one with %q, or none for none", warnings, c.want)
			}
		})
	}
}
