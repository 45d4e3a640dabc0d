// Package feature evaluates Node Feature Discovery's rules, and works out what
// they mean for a Node. It calls nothing.
package feature

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodedrover/drover/shared/feature/internal/bounded"
	"github.com/nodedrover/drover/shared/feature/nfd"
)

// matchedFeature holds the labels and vars of the rules that have matched so far.
const matchedFeature = "rule.matched"

// An Engine holds compiled rules. It is not for concurrent use.
type Engine struct {
	settings      nfd.Settings
	runner        bounded.Runner
	custom, rules []*rule
	filter        filter
	// gaps are what the rules test and no built-in source supplies.
	gaps []ruleGap
}

// New compiles the settings' rule files and the rule objects.
func New(settings nfd.Settings, sets []nfd.RuleSet) *Engine {
	e := &Engine{settings: settings, filter: newFilter(settings)}
	for _, r := range settings.CustomRules {
		e.custom = append(e.custom, compileRule(&e.runner, "ruleFiles", r))
	}
	for _, set := range slices.SortedStableFunc(slices.Values(sets), func(a, b nfd.RuleSet) int { return strings.Compare(a.Name, b.Name) }) {
		for _, r := range set.Rules {
			e.rules = append(e.rules, compileRule(&e.runner, set.Name, r))
		}
	}
	for _, r := range slices.Concat(e.custom, e.rules) {
		e.gaps = append(e.gaps, r.gaps(settings)...)
	}
	return e
}

// A Node is what is known of one node.
type Node struct {
	// BuiltIn is what discovery found, if it ran. Its labels are prefixed already.
	BuiltIn *nfd.NodeFeature
	// Published are the NodeFeatures that name the node.
	Published []nfd.NodeFeature
}

// A Result is the evaluation of one node.
type Result struct {
	nfd.Output
	// Problems say which rules were void, what they tested that nothing supplies,
	// and which entries were dropped.
	Problems []string
	// Verdicts are filled in by Explain.
	Verdicts []Verdict
}

// A Verdict says how one rule fared.
type Verdict struct {
	Object  string `json:"object"`
	Rule    string `json:"rule"`
	Matched bool   `json:"matched"`
	// Reason names the term that failed, or why the rule is void.
	Reason string `json:"reason,omitzero"`
}

// Evaluate runs every rule for one node.
func (e *Engine) Evaluate(n Node) Result { return (&evaluation{Engine: e}).run(n) }

// Explain is Evaluate, with a verdict for each rule.
func (e *Engine) Explain(n Node) Result { return (&evaluation{Engine: e, explain: true}).run(n) }

type evaluation struct {
	*Engine
	Result
	explain bool
	// doubts is set when the node does not exist yet.
	doubts *doubts
}

func (v *evaluation) run(n Node) Result {
	v.Output = nfd.Output{Labels: map[string]string{}, Annotations: map[string]string{}, ExtendedResources: map[string]string{}}
	features := v.merge(n)
	for _, gap := range v.gaps {
		if n.BuiltIn != nil && !gap.filled(features) {
			v.Problems = append(v.Problems, gap.problem)
		}
	}
	v.runRules(v.rules, features, func(r *rule, y yield) {
		v.prefixed(v.Labels, y.labels)
		v.prefixed(v.Annotations, r.Annotations)
		v.prefixed(v.ExtendedResources, r.ExtendedResources)
		for _, taint := range r.Taints {
			v.addTaint(taint)
		}
	})
	v.resolve(v.Labels, features)
	v.resolve(v.ExtendedResources, features)
	v.Problems = append(v.Problems, v.filter.apply(&v.Output)...)
	return v.Result
}

// merge joins the node's NodeFeatures, and takes their labels.
func (v *evaluation) merge(n Node) nfd.Features {
	sources := make([]*nfd.NodeFeature, 0, len(n.Published)+1)
	if n.BuiltIn != nil {
		sources = append(sources, n.BuiltIn)
	}
	for i := range n.Published {
		sources = append(sources, &n.Published[i])
	}
	foreign := func(f *nfd.NodeFeature) int {
		if f == n.BuiltIn || f.Namespace == "" || f.Namespace == v.settings.Namespace {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(sources, func(a, b *nfd.NodeFeature) int {
		return cmp.Or(foreign(a)-foreign(b), strings.Compare(a.Name, b.Name), strings.Compare(a.Namespace, b.Namespace))
	})
	var all nfd.Features
	for _, f := range sources {
		if f == n.BuiltIn {
			join(&all, unseen(f.Features, n.Published))
		} else {
			join(&all, f.Features)
		}
		// NFD's own worker names its object after the node, as discovery does.
		firstParty := f == n.BuiltIn || (foreign(f) == 0 && f.Name == f.Node)
		if firstParty || !v.settings.Restrictions.DenyNodeFeatureLabels {
			v.prefixed(v.Labels, f.Labels)
		}
		if f == n.BuiltIn && len(v.custom) > 0 {
			var own nfd.Features
			join(&own, f.Features)
			v.runRules(v.custom, own, func(_ *rule, y yield) { v.prefixed(v.Labels, y.labels) })
		}
	}
	return all
}

// unseen leaves out the lists of devices that an NFD worker publishes too. It sees the
// machine itself, and to append would count each device twice.
func unseen(builtIn nfd.Features, published []nfd.NodeFeature) nfd.Features {
	for _, f := range published {
		if f.Name == f.Node && f.Node != "" {
			builtIn.Instances = maps.Clone(builtIn.Instances)
			maps.DeleteFunc(builtIn.Instances, func(name string, _ nfd.Instances) bool { return len(f.Features.Instances[name].Elements) > 0 })
		}
	}
	return builtIn
}

// join never changes the maps of from, which it may go on to share.
func join(into *nfd.Features, from nfd.Features) {
	for name, flags := range from.Flags {
		into.Flags = with(into.Flags, name, nfd.Flags{Elements: union(into.Flags[name].Elements, flags.Elements)})
	}
	for name, attributes := range from.Attributes {
		into.Attributes = with(into.Attributes, name, nfd.Attributes{Elements: union(into.Attributes[name].Elements, attributes.Elements)})
	}
	for name, instances := range from.Instances {
		into.Instances = with(into.Instances, name, nfd.Instances{Elements: slices.Concat(into.Instances[name].Elements, instances.Elements)})
	}
	if into.Attributes == nil {
		into.Attributes = map[string]nfd.Attributes{}
	}
}

func union[V any](earlier, later map[string]V) map[string]V {
	if len(earlier) == 0 {
		return later
	}
	both := maps.Clone(earlier)
	maps.Copy(both, later)
	return both
}

// runRules also keeps the matched feature, in features, up to date.
func (v *evaluation) runRules(rules []*rule, features nfd.Features, take func(*rule, yield)) {
	matched := map[string]string{}
	maps.Copy(matched, features.Attributes[matchedFeature].Elements)
	for _, r := range rules {
		if v.doubts.cover(v, r) {
			continue
		}
		y, ok, err := r.run(features)
		verdict := Verdict{Object: r.object, Rule: r.Name, Matched: ok}
		switch {
		case err != nil:
			verdict.Reason = "void: " + err.Error()
			v.Problems = append(v.Problems, fmt.Sprintf("rule %q of %s is %s", r.Name, r.object, verdict.Reason))
		case ok:
			take(r, y)
			maps.Copy(matched, y.labels)
			maps.Copy(matched, y.vars)
			if features.Attributes != nil {
				features.Attributes[matchedFeature] = nfd.Attributes{Elements: matched}
			}
		case v.explain:
			verdict.Reason = r.why(features)
		}
		if v.explain {
			v.Verdicts = append(v.Verdicts, verdict)
		}
	}
}

// prefixed copies entries, giving bare keys the default namespace.
func (v *evaluation) prefixed(into, entries map[string]string) {
	for key, value := range entries {
		if full := v.full(key); full == key {
			into[key] = value
		} else if _, spelled := entries[full]; !spelled {
			into[full] = value
		}
	}
}

func (e *Engine) full(key string) string {
	if e.settings.FeatureGates.DisableAutoPrefix || strings.Contains(key, "/") {
		return key
	}
	return nfd.Prefix + key
}

func (v *evaluation) addTaint(taint nfd.Taint) {
	taint.TimeAdded = ""
	if i := slices.IndexFunc(v.Taints, func(t nfd.Taint) bool { return t.Key == taint.Key && t.Effect == taint.Effect }); i >= 0 {
		v.Taints[i] = taint
	} else {
		v.Taints = append(v.Taints, taint)
	}
}

// resolve replaces each @domain.name.element with that attribute's value.
func (v *evaluation) resolve(entries map[string]string, features nfd.Features) {
	var problems []string
	for key, value := range entries {
		feature, element, dynamic := reference(value)
		if !dynamic {
			continue
		}
		if resolved, ok := features.Attributes[feature].Elements[element]; ok {
			entries[key] = resolved
		} else {
			delete(entries, key)
			problems = append(problems, fmt.Sprintf("%q is dropped: the node has no attribute %q", key, value[1:]))
		}
	}
	slices.Sort(problems)
	v.Problems = append(v.Problems, problems...)
}

// reference reads a value of the form @domain.name.element.
func reference(value string) (feature, element string, ok bool) {
	path, ok := strings.CutPrefix(value, "@")
	domain, rest, _ := strings.Cut(path, ".")
	name, element, _ := strings.Cut(rest, ".")
	return domain + "." + name, element, ok
}

// Members returns the test of whether a node belongs to a NodeFeatureGroup.
func (e *Engine) Members(g nfd.Group) func(Node) bool {
	rules := make([]*rule, len(g.Rules))
	for i, r := range g.Rules {
		rules[i] = compileRule(&e.runner, g.Name, r.Rule())
	}
	return func(n Node) (member bool) {
		if n.BuiltIn == nil && len(n.Published) == 0 {
			return false
		}
		v := &evaluation{Engine: &Engine{settings: e.settings}, Result: Result{Output: nfd.Output{Labels: map[string]string{}}}}
		v.runRules(rules, v.merge(n), func(*rule, yield) { member = true })
		return member
	}
}
