package feature

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodedrover/drover/shared/feature/nfd"
)

// hugePagesPrefix starts an element of memory.hugepages for each size of page.
const hugePagesPrefix = "hugepages-"

// builtIn lists every element that package builtin can give a node, by feature.
// A test there holds the two together.
var builtIn = map[string][]string{
	"cpu.model":        {"vendor_id"},
	"cpu.topology":     {"hardware_multithreading"},
	"ec2.gpu":          {"count", "manufacturer", "memory_mib", "model"},
	"ec2.image":        {"id", "name"},
	"ec2.image_age":    {"days"},
	"ec2.instance":     {"architecture", "bare_metal", "burstable", "cpu_manufacturer", "family", "hypervisor", "memory_mib", "size", "type", "vcpus"},
	"ec2.launch":       {"boot_mode", "capacity_type", "enclaves", "tpm"},
	"ec2.network":      {"bandwidth_mbps", "efa_interfaces", "efa_supported", "ena", "encryption_in_transit"},
	"ec2.neuron":       {"cores", "count", "manufacturer", "memory_mib", "model"},
	"ec2.storage":      {"ebs_bandwidth_mbps", "instance_store_gb", "instance_store_nvme"},
	"fake.attribute":   {"attr_1", "attr_2", "attr_3"},
	"fake.flag":        {"flag_1", "flag_2", "flag_3"},
	"fake.instance":    {"attr_1", "attr_2", "attr_3", "attr_4", "name"},
	"kernel.version":   {"full", "major", "minor", "revision"},
	"memory.hugepages": {"enabled", "hugepages-1Gi", "hugepages-2Mi"},
	"memory.swap":      {"enabled"},
	"pci.device":       {"class", "vendor"},
	"storage.block":    {"rotational"},
	"system.dmiid":     {"product_name", "sys_vendor"},
	"system.name":      {"nodename"},
	"system.osrelease": {"ID", "VERSION_ID", "VERSION_ID.major", "VERSION_ID.minor"},
}

// BuiltInFeatures names the features that drover finds by itself, in order.
func BuiltInFeatures() []string { return slices.Sorted(maps.Keys(builtIn)) }

// BuiltInElements names those of a feature's elements that drover finds by itself, in order.
func BuiltInElements(feature string) []string { return slices.Clone(builtIn[feature]) }

// A Gap is something that a rule asks about, and that no built-in source supplies.
type Gap struct {
	Feature string
	// Element is empty when the whole feature is missing.
	Element string
	// Off is set when the feature is built in, and the settings leave its source out.
	Off bool
}

func (g Gap) String() string {
	const consequence = "so the rule finds it missing unless an agent publishes it as a NodeFeature"
	switch {
	case g.Off:
		return fmt.Sprintf("featureSources leaves out the source of %.80s, %s", g.Feature, consequence)
	case g.Element == "":
		return fmt.Sprintf("no built-in source supplies %.80s, %s", g.Feature, consequence)
	}
	return fmt.Sprintf("no built-in source supplies %.80s of %s, %s", g.Element, g.Feature, consequence)
}

// TermGaps returns what a term tests that no built-in source supplies.
func TermGaps(t nfd.Term, settings nfd.Settings) []Gap {
	feature := strings.ToLower(t.Feature)
	elements := slices.Sorted(maps.Keys(t.MatchExpressions))
	// One of a list of names is enough for a match.
	if name := t.MatchName; name != nil && name.Op == "In" {
		if !slices.ContainsFunc(name.Value, func(element string) bool { return supplied(feature, element) }) {
			elements = append(elements, name.Value...)
		}
	}
	return gaps(feature, elements, settings)
}

// ValueGaps is TermGaps for a label's or a resource's value, which may be @domain.name.element.
func ValueGaps(value string, settings nfd.Settings) []Gap {
	feature, element, dynamic := reference(value)
	if !dynamic {
		return nil
	}
	return gaps(feature, []string{element}, settings)
}

func gaps(feature string, elements []string, settings nfd.Settings) []Gap {
	switch {
	case feature == matchedFeature:
		return nil
	case builtIn[feature] == nil:
		return []Gap{{Feature: feature}}
	case !settings.Discovers(feature):
		return []Gap{{Feature: feature, Off: true}}
	}
	var found []Gap
	for _, element := range elements {
		if !supplied(feature, element) {
			found = append(found, Gap{Feature: feature, Element: element})
		}
	}
	return found
}

func supplied(feature, element string) bool {
	if feature == "memory.hugepages" && strings.HasPrefix(element, hugePagesPrefix) {
		return true
	}
	return slices.Contains(builtIn[feature], element)
}

// filled reports whether a node has what is missing after all, from a NodeFeature.
func (g Gap) filled(features nfd.Features) bool {
	s := subjectOf(features, g.Feature)
	if g.Element == "" {
		return s.present
	}
	_, flag := s.flags[g.Element]
	_, attribute := s.attributes[g.Element]
	return flag || attribute || slices.ContainsFunc(s.instances, func(i nfd.Instance) bool {
		_, has := i.Attributes[g.Element]
		return has
	})
}

// A ruleGap is a gap of one rule, worded once for all the nodes that have it.
type ruleGap struct {
	Gap
	problem string
}

func (r *rule) gaps(settings nfd.Settings) []ruleGap {
	terms := slices.Clone(r.MatchFeatures)
	for _, alternative := range r.MatchAny {
		terms = append(terms, alternative.MatchFeatures...)
	}
	var found []ruleGap
	for _, t := range terms {
		for _, g := range TermGaps(t, settings) {
			each := ruleGap{Gap: g, problem: fmt.Sprintf("rule %q of %s: %s", r.Name, r.object, g)}
			if !slices.Contains(found, each) {
				found = append(found, each)
			}
		}
	}
	return found
}
