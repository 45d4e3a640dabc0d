package feature

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodedrover/drover/shared/feature/nfd"
)

// A term tests one feature.
type term struct {
	feature string
	// expressions are in order of element, and apply if tested is set.
	expressions []expression
	tested      bool
	name        *expression
}

// An element is one that matched, as a template sees it.
type element = map[string]string

func compileTerms(given []nfd.Term) ([]term, error) {
	terms := make([]term, len(given))
	for i, g := range given {
		t := &terms[i]
		t.feature = strings.ToLower(g.Feature)
		t.tested = g.MatchExpressions != nil
		for _, name := range slices.Sorted(maps.Keys(g.MatchExpressions)) {
			e, err := compileExpression(name, g.MatchExpressions[name])
			if err != nil {
				return nil, fmt.Errorf("%s, element %q: %w", g.Feature, name, err)
			}
			t.expressions = append(t.expressions, e)
		}
		if g.MatchName != nil {
			e, err := compileExpression("", *g.MatchName)
			if err != nil {
				return nil, fmt.Errorf("%s, matchName: %w", g.Feature, err)
			}
			t.name = &e
		}
	}
	return terms, nil
}

// A subject is one feature of one node, in up to three shapes.
type subject struct {
	flags      map[string]struct{}
	attributes map[string]string
	instances  []nfd.Instance
	// keyed is set when it has flags or attributes, though they may be empty.
	keyed, present bool
}

func subjectOf(features nfd.Features, name string) subject {
	flags, flagged := features.Flags[name]
	attributes, attributed := features.Attributes[name]
	instances, listed := features.Instances[name]
	return subject{flags.Elements, attributes.Elements, instances.Elements, flagged || attributed, flagged || attributed || listed}
}

// match reports whether the term holds and, if hits is not nil, adds the elements
// that made it so.
func (t *term) match(s subject, hits *[]element) (bool, error) {
	if !s.present {
		return false, nil
	}
	if t.tested {
		keyed, err := t.matchKeys(s, hits)
		if err != nil {
			return false, err
		}
		if listed, err := t.matchInstances(s, hits); err != nil || (!keyed && !listed) {
			return false, err
		}
	}
	if t.name == nil {
		return true, nil
	}
	return t.matchName(s, hits)
}

func (e expression) holdsFor(s subject) (bool, error) {
	value, attribute := s.attributes[e.element]
	if _, flag := s.flags[e.element]; flag && (e.Op == exists || !attribute) {
		return e.Op == exists, nil
	}
	return e.holds(value, attribute)
}

func (t *term) matchKeys(s subject, hits *[]element) (bool, error) {
	if !s.keyed {
		return false, nil
	}
	for _, e := range t.expressions {
		if ok, err := e.holdsFor(s); !ok {
			return false, err
		}
	}
	for i := 0; hits != nil && i < len(t.expressions); i++ {
		name := t.expressions[i].element
		if value, ok := s.attributes[name]; ok {
			*hits = append(*hits, element{"Name": name, "Value": value})
		} else if _, ok := s.flags[name]; ok {
			*hits = append(*hits, element{"Name": name})
		}
	}
	return true, nil
}

func (t *term) matchInstances(s subject, hits *[]element) (matched bool, err error) {
	for _, instance := range s.instances {
		ok := true
		for i := 0; ok && i < len(t.expressions); i++ {
			value, present := instance.Attributes[t.expressions[i].element]
			ok, err = t.expressions[i].holds(value, present)
			if err != nil {
				return false, err
			}
		}
		matched = matched || ok
		if ok && hits != nil {
			*hits = append(*hits, instance.Attributes)
		}
	}
	return matched, nil
}

func (t *term) matchName(s subject, hits *[]element) (matched bool, err error) {
	// named reports whether a name matches, and keeps the first error.
	named := func(name string) bool {
		ok, failure := t.name.test(name)
		matched = matched || ok
		if err == nil {
			err = failure
		}
		return ok && hits != nil
	}
	for _, name := range slices.Sorted(maps.Keys(s.flags)) {
		if named(name) {
			*hits = append(*hits, element{"Name": name})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.attributes)) {
		if named(name) {
			*hits = append(*hits, element{"Name": name, "Value": s.attributes[name]})
		}
	}
	for _, instance := range s.instances {
		if slices.ContainsFunc(slices.Sorted(maps.Keys(instance.Attributes)), named) {
			*hits = append(*hits, instance.Attributes)
		}
	}
	return matched && err == nil, err
}

// why says what keeps a term that does not hold from holding.
func (t *term) why(s subject) string {
	if !s.present {
		return "the node has no feature " + t.feature
	}
	if ok, _ := (&term{expressions: t.expressions, tested: t.tested}).match(s, nil); ok {
		return fmt.Sprintf("no element of %s has a name that is %s", t.feature, t.name)
	}
	for _, e := range t.expressions {
		if ok, _ := e.holdsFor(s); s.keyed && !ok {
			got := "missing"
			if value, attribute := s.attributes[e.element]; attribute {
				got = fmt.Sprintf("%q", value)
			} else if _, flag := s.flags[e.element]; flag {
				got = "a flag"
			}
			return fmt.Sprintf("%s of %s is %s, and the rule wants %s", e.element, t.feature, got, e)
		}
	}
	return fmt.Sprintf("none of the %d instances of %s meets every expression", len(s.instances), t.feature)
}
