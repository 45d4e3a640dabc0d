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

// A rule is one that is ready to run, unless void says why it never can.
type rule struct {
	nfd.Rule
	// object names where it comes from.
	object       string
	all          []term
	any          [][]term
	labels, vars *bounded.Template
	void         error
}

// CheckRule returns why a rule is void on every node, or nil.
func CheckRule(given nfd.Rule) error { return compileRule(&bounded.Runner{}, "", given).void }

func compileRule(runner *bounded.Runner, object string, given nfd.Rule) *rule {
	r := &rule{Rule: given, object: object}
	r.all, r.void = compileTerms(given.MatchFeatures)
	for _, alternative := range given.MatchAny {
		terms, err := compileTerms(alternative.MatchFeatures)
		r.any = append(r.any, terms)
		r.void = cmp.Or(r.void, err)
	}
	parse := func(field, text string) *bounded.Template {
		if text == "" {
			return nil
		}
		t, err := runner.Parse(text)
		if err != nil {
			r.void = cmp.Or(r.void, fmt.Errorf("%s: %w", field, err))
		}
		return t
	}
	r.labels = parse("labelsTemplate", given.LabelsTemplate)
	r.vars = parse("varsTemplate", given.VarsTemplate)
	return r
}

// terms returns all of the rule's, in whichever matcher.
func (r *rule) terms() []term { return slices.Concat(append([][]term{r.all}, r.any...)...) }

// A yield is what a matched rule gives, as it was written.
type yield struct{ labels, vars map[string]string }

// matches holds the elements that matched, by domain and name.
type matches = map[string]map[string][]element

// run reports whether the rule matches. Its templates run for each alternative
// that does, and then for matchFeatures.
func (r *rule) run(features nfd.Features) (y yield, matched bool, err error) {
	if r.void != nil {
		return y, false, r.void
	}
	templated := r.labels != nil || r.vars != nil
	var runs []matches
	for _, terms := range r.any {
		hits, ok, err := matchAll(terms, features, templated)
		if err != nil {
			return y, false, err
		}
		if ok {
			runs = append(runs, hits)
			if !templated {
				break
			}
		}
	}
	if len(r.any) > 0 && len(runs) == 0 {
		return y, false, nil
	}
	if len(r.all) > 0 {
		hits, ok, err := matchAll(r.all, features, templated)
		if !ok {
			return y, false, err
		}
		runs = append(runs, hits)
	}
	y.labels, err = expand(r.labels, runs, r.Labels)
	if err != nil {
		return y, false, fmt.Errorf("labelsTemplate: %w", err)
	}
	y.vars, err = expand(r.vars, runs, r.Vars)
	if err != nil {
		return y, false, fmt.Errorf("varsTemplate: %w", err)
	}
	return y, true, nil
}

func matchAll(terms []term, features nfd.Features, collect bool) (all matches, ok bool, err error) {
	for i := range terms {
		var hits *[]element
		if collect {
			hits = new([]element)
		}
		if ok, err := terms[i].match(subjectOf(features, terms[i].feature), hits); err != nil {
			return nil, false, fmt.Errorf("%s: %w", terms[i].feature, err)
		} else if !ok {
			return nil, false, nil
		}
		if collect {
			domain, name, _ := strings.Cut(terms[i].feature, ".")
			all = with(all, domain, with(all[domain], name, append(all[domain][name], *hits...)))
		}
	}
	return all, true, nil
}

func with[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}

// expand returns what a template, which may be nil, yields beneath the static entries.
func expand(t *bounded.Template, runs []matches, static map[string]string) (map[string]string, error) {
	if t == nil {
		return static, nil
	}
	entries := map[string]string{}
	for _, data := range runs {
		text, err := t.Run(data)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(text) {
			if key, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok {
				entries[key] = value
			} else if key != "" {
				return nil, fmt.Errorf("the line %.80q has no =", key)
			}
		}
	}
	maps.Copy(entries, static)
	return entries, nil
}

// why names the term that keeps a rule from matching.
func (r *rule) why(features nfd.Features) string {
	failing := func(terms []term) string {
		for i := range terms {
			s := subjectOf(features, terms[i].feature)
			if ok, _ := terms[i].match(s, nil); !ok {
				return fmt.Sprintf("matchFeatures[%d]: %s", i, terms[i].why(s))
			}
		}
		return ""
	}
	if reason := failing(r.all); reason != "" {
		return reason
	}
	reasons := make([]string, len(r.any))
	for i, terms := range r.any {
		reasons[i] = fmt.Sprintf("matchAny[%d].%s", i, failing(terms))
	}
	return strings.Join(reasons, "; ")
}
