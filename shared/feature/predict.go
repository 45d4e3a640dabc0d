package feature

import (
	"maps"
	"slices"

	"github.com/nodedrover/drover/shared/feature/nfd"
)

// Predict returns the output that a node is certain to get, from the features
// that known accepts. A rule that tests any other may go either way, so it gives
// nothing, and takes away whatever it might override.
func (e *Engine) Predict(builtIn nfd.NodeFeature, known func(feature string) bool) nfd.Output {
	v := &evaluation{Engine: e, doubts: &doubts{known: known, matched: map[string]bool{}}}
	return v.run(Node{BuiltIn: &builtIn}).Output
}

// doubts tracks what cannot be told of a node before it exists.
type doubts struct {
	known func(string) bool
	// matched are the keys of the matched feature that are in doubt, and
	// anyMatched is set once a template may have added others.
	matched    map[string]bool
	anyMatched bool
}

// cover reports whether a rule is in doubt, and spreads the doubt if so.
func (d *doubts) cover(v *evaluation, r *rule) bool {
	if d == nil || r.void != nil || !slices.ContainsFunc(r.terms(), d.touch) {
		return false
	}
	for _, written := range []map[string]string{r.Labels, r.Vars} {
		for key := range written {
			d.matched[key] = true
		}
	}
	d.anyMatched = d.anyMatched || r.labels != nil || r.vars != nil
	for _, pair := range [][2]map[string]string{{v.Labels, r.Labels}, {v.Annotations, r.Annotations}, {v.ExtendedResources, r.ExtendedResources}} {
		for key, value := range pair[1] {
			if pair[0][v.full(key)] != value {
				delete(pair[0], v.full(key))
			}
		}
	}
	return true
}

func (d *doubts) touch(t term) bool {
	if t.feature != matchedFeature {
		return !d.known(t.feature)
	}
	mayMatchByName := t.name != nil && len(d.matched) > 0
	return d.anyMatched || mayMatchByName || slices.ContainsFunc(t.expressions, func(e expression) bool { return d.matched[e.element] })
}

// Common returns what all the outputs agree on.
func Common(outputs ...nfd.Output) nfd.Output {
	var common nfd.Output
	for i, o := range outputs {
		if i == 0 {
			common = nfd.Output{Labels: maps.Clone(o.Labels), ExtendedResources: maps.Clone(o.ExtendedResources), Taints: slices.Clone(o.Taints)}
		}
		for _, pair := range [][2]map[string]string{{common.Labels, o.Labels}, {common.ExtendedResources, o.ExtendedResources}} {
			maps.DeleteFunc(pair[0], func(key, value string) bool { other, ok := pair[1][key]; return !ok || other != value })
		}
		common.Taints = slices.DeleteFunc(common.Taints, func(t nfd.Taint) bool { return !slices.Contains(o.Taints, t) })
	}
	return common
}
