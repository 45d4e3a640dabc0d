// Package kubelet predicts whether kubelet would start on a node. It merges an
// image's defaults, configuration documents and flags as kubelet does, and
// applies kubelet's rules to the result.
//
// It restates those rules because k8s.io/kubernetes is no library, and has one
// version's rules only. It knows nothing of the machine, so it leaves alone
// what depends on files, CPUs or memory. No message quotes a value of user data.
package kubelet

import (
	"encoding/json"
	"fmt"
	"slices"
)

// The minor versions of Kubernetes whose rules are known.
const (
	Oldest = 29
	Newest = 37
)

// A Source is where a setting was written. A problem that involves several is
// blamed on the greatest.
type Source int

// The sources.
const (
	NodeDefault Source = iota
	Class
	GroupFlags
	UserData
)

// A Document is part of a KubeletConfiguration.
type Document struct {
	Source Source
	JSON   json.RawMessage
	// Names gives the source's own name for each field that it spells differently.
	Names map[string]string
}

// Arguments are part of kubelet's command line, before it is split into words.
type Arguments struct {
	Source Source
	Items  []string
}

// A Setup is all that a node tells its kubelet. Later documents and arguments
// win over earlier ones, and every argument wins over every document.
type Setup struct {
	Image     Image
	Documents []Document
	Arguments []Arguments
	// Scripts is the text of the user's scripts. They may edit kubelet's files,
	// so the default of a setting that they mention is unknown.
	Scripts string
}

// A Problem is one reason for which kubelet would not start.
type Problem struct {
	Source Source
	// Field is the top-level field to blame, and Item the index among its
	// source's arguments, if it was a flag.
	Field string
	Item  int
	// Certain is false if only some versions have the problem, and nothing says
	// which version the node runs; or if a script may take the problem away.
	Certain bool
	Text    string

	// rule tells one problem from another across versions, whose defaults differ.
	rule string
	// assumesDefault is set when the problem rests on a default that a script may replace.
	assumesDefault bool
}

// Check returns the problems of a setup on a minor version of kubelet. For 0,
// or another version below Oldest, it tries every known one.
func Check(setup Setup, minor int) []Problem {
	problems := checkVersions(setup, minor)
	for i, problem := range problems {
		if problem.assumesDefault {
			problems[i].Certain = false
			problems[i].Text += ", unless a script changes that default"
		}
	}
	return problems
}

func checkVersions(setup Setup, minor int) []Problem {
	flags := setup.flags()
	if minor < Oldest {
		return checkEveryVersion(setup, flags)
	}
	problems := check(setup, flags, minor)
	for i := range problems {
		problems[i].Certain = true
		problems[i].Text = fmt.Sprintf("kubelet 1.%d would not start: %s", minor, problems[i].Text)
	}
	return problems
}

func checkEveryVersion(setup Setup, flags []flag) []Problem {
	var problems []Problem
	stopped := map[string][]int{}
	someVersionStarts := false
	// The newest version comes first, so that a message gives its defaults.
	for minor := Newest; minor >= Oldest; minor-- {
		found := check(setup, flags, minor)
		if len(found) == 0 {
			someVersionStarts = true
		}
		for _, problem := range found {
			if stopped[problem.rule] == nil {
				problems = append(problems, problem)
			}
			stopped[problem.rule] = append(stopped[problem.rule], minor)
		}
	}
	stopsAll := func(p Problem) bool { return len(stopped[p.rule]) == Newest-Oldest+1 }
	// Problems that each stop some versions may stop all of them together.
	stopAllTogether := !someVersionStarts && !slices.ContainsFunc(problems, stopsAll)
	for i, problem := range problems {
		problems[i].Certain = stopsAll(problem) || stopAllTogether
		problems[i].Text = describeVersions(stopped[problem.rule]) + " would not start: " + problem.Text
	}
	return problems
}

// describeVersions words minor versions, which come newest first.
func describeVersions(minors []int) string {
	last := minors[0]
	first := minors[len(minors)-1]
	switch {
	case len(minors) != last-first+1:
		return fmt.Sprintf("some kubelets from 1.%d to 1.%d", first, last)
	case first == Oldest && last == Newest:
		return "kubelet"
	case last == Newest:
		return fmt.Sprintf("kubelet 1.%d and later", first)
	case first == Oldest:
		return fmt.Sprintf("kubelet 1.%d and earlier", last)
	case first == last:
		return fmt.Sprintf("kubelet 1.%d", first)
	}
	return fmt.Sprintf("kubelet 1.%d to 1.%d", first, last)
}
