package story

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
)

// A List holds the faults of drover that stories show and nobody has fixed yet.
type List []Fault

// A Fault is one of drover's, and how to tell it in a run.
type Fault struct {
	Name string `yaml:"name"`
	// Description says what is wrong, in plain words.
	Description string `yaml:"description"`
	// Plans names the kept plans that must show it.
	Plans []string `yaml:"plans"`
	// Needs are the steps without which it cannot happen. A plan must have one
	// action of each list, or its failure is taken for another fault.
	Needs [][]Action `yaml:"needs"`
	// Shows is the failure that gives it away.
	Shows Pattern `yaml:"shows"`
	// Consequences are further failures that it can bring. They are put down to
	// this fault only in a run that Shows it.
	Consequences []Pattern `yaml:"consequences"`
}

// A Pattern matches the failures of one kind by their message.
type Pattern struct {
	Kind    Kind           `yaml:"kind"`
	Message *regexp.Regexp `yaml:"message"`
}

func (p Pattern) matches(f Failure) bool { return f.Kind == p.Kind && p.Message.MatchString(f.Message) }

// LoadList reads a list's file.
func LoadList(path string) (List, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	list, err := parseList(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return list, nil
}

func parseList(text []byte) (List, error) {
	var file struct {
		Faults List `yaml:"faults"`
	}
	if err := decodeStrictly(text, &file); err != nil {
		return nil, err
	}
	for _, f := range file.Faults {
		if err := f.validate(); err != nil {
			return nil, fmt.Errorf("fault %q: %w", f.Name, err)
		}
	}
	return file.Faults, nil
}

func (f Fault) validate() error {
	if f.Name == "" || f.Description == "" || len(f.Plans) == 0 {
		return errors.New("it needs a name, a description and a plan")
	}
	for _, p := range append([]Pattern{f.Shows}, f.Consequences...) {
		if p.Kind == "" || p.Message == nil || p.Message.MatchString("") {
			return errors.New("each failure needs a kind, and a pattern that not every message matches")
		}
	}
	for _, action := range slices.Concat(f.Needs...) {
		if _, ok := action.spec(); !ok {
			return fmt.Errorf("there is no action %q", action)
		}
	}
	return nil
}

func (f Fault) shownBy(p Plan, failures []Failure) bool {
	for _, alternatives := range f.Needs {
		if !slices.ContainsFunc(alternatives, p.Has) {
			return false
		}
	}
	return slices.ContainsFunc(failures, f.Shows.matches)
}

func (f Fault) explains(failure Failure) bool {
	return f.Shows.matches(failure) || slices.ContainsFunc(f.Consequences, func(p Pattern) bool { return p.matches(failure) })
}

// Explain returns the names of the known faults that a plan's run shows, and the
// failures that none of those explains.
func (l List) Explain(p Plan, failures []Failure) (shown []string, unexplained []Failure) {
	unexplained = slices.Clone(failures)
	for _, fault := range l {
		if fault.shownBy(p, failures) {
			shown = append(shown, fault.Name)
			unexplained = slices.DeleteFunc(unexplained, fault.explains)
		}
	}
	return shown, unexplained
}

// CheckKept returns an error unless a kept plan's run shows just the faults that
// list the plan. One that no fault lists must pass.
func (l List) CheckKept(name string, p Plan, failures []Failure) error {
	shown, unexplained := l.Explain(p, failures)
	var problems []error
	for _, f := range unexplained {
		problems = append(problems, errors.New(f.String()))
	}
	for _, fault := range l {
		listed := slices.Contains(fault.Plans, name)
		showing := slices.Contains(shown, fault.Name)
		if listed && !showing {
			problems = append(problems, fmt.Errorf("the plan no longer shows the known fault %s; if that is fixed, delete it from the list and keep the plan", fault.Name))
		}
		if showing && !listed {
			problems = append(problems, fmt.Errorf("the plan shows the known fault %s, which does not list it", fault.Name))
		}
	}
	return errors.Join(problems...)
}
