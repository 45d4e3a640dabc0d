package feature_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nodedrover/drover/shared/aws/instancetype"
	"github.com/nodedrover/drover/shared/feature"
	"github.com/nodedrover/drover/shared/feature/builtin"
	"github.com/nodedrover/drover/shared/feature/nfd"
)

// BenchmarkTwoHundredRulesOnFiveThousandNodes includes compiling the rules and
// discovering each node's features. One rule in ten has a template.
func BenchmarkTwoHundredRulesOnFiveThousandNodes(b *testing.B) {
	terms := []string{
		"ec2.instance, matchExpressions: {vcpus: {op: Gt, value: ['N']}}", "ec2.instance, matchExpressions: {family: {op: InRegexp, value: ['^[mc]\\d+N?i']}}",
		"kernel.version, matchExpressions: {full: {op: Ge, type: version, value: ['6.N']}}", "pci.device, matchExpressions: {vendor: {op: In, value: [10de, 1d0f]}}",
		"rule.matched, matchExpressions: {rule-1: {op: Exists}}",
	}
	var rules []string
	for i := range 200 {
		output := fmt.Sprintf("labels: {rule-%d: 'true'}", i)
		if i%10 == 3 {
			output = fmt.Sprintf(`labelsTemplate: "{{range .pci.device}}pci-%d-{{.vendor}}={{.class | upper}}\n{{end}}"`, i)
		}
		rules = append(rules, fmt.Sprintf("{name: r%d, %s, matchFeatures: [{feature: %s}]}", i, output, strings.Replace(terms[i%len(terms)], "N", fmt.Sprint(i%16), 1)))
	}
	settings, labels := nfd.Settings{FeatureSources: []string{"all"}, LabelSources: []string{"all"}}, 0
	for b.Loop() {
		e := engine(b, "", "["+strings.Join(rules, ",")+"]")
		labels = 0
		for i := range 5000 {
			facts := builtin.Facts{Node: bareNode(fmt.Sprint("node-", i)), Type: instancetype.Type{Name: "m6i.large", VCPUs: int32(2 + i%32), Network: instancetype.Network{ENA: true}}}
			labels += len(e.Evaluate(feature.Node{BuiltIn: builtin.Discover(facts, settings)}).Labels)
		}
	}
	b.ReportMetric(float64(labels)/5000, "labels/node")
}
