// Package yamldoc reads YAML that people wrote into Go structs, and keeps the
// file and line of every value so that any later check can point at it.
//
// Nothing stops at the first fault: each goes into a Report. The package knows
// no manifest; the struct tags are its only schema (see Field).
package yamldoc

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxProblems bounds each of a report's lists, so that a large file of the
// wrong sort does not bury the first message.
const maxProblems = 1000

// A Problem is an error or a warning about one place in a file.
type Problem struct {
	File string `json:"file,omitzero"`
	// Line counts from 1. It is 0 for a problem with the file as a whole.
	Line int `json:"line,omitzero"`
	// Object names the document, such as "NodeGroup web".
	Object  string `json:"object,omitzero"`
	Field   string `json:"field,omitzero"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	place := p.File
	if p.Line > 0 {
		place += ":" + strconv.Itoa(p.Line)
	}
	parts := []string{place, p.Object, p.Field, p.Message}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ": ")
}

// Errors is every error of one reading, in order of file and line.
type Errors []Problem

func (e Errors) Error() string {
	lines := make([]string, len(e))
	for i, problem := range e {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

// A Report collects the problems of any number of files. The zero value is
// ready to use.
type Report struct {
	errors, warnings []Problem
	// rejected holds the values that could not be decoded, and unsound those
	// and their ancestors.
	rejected, unsound map[place]bool
	// aliased counts the bytes that YAML aliases have repeated.
	aliased int
}

type place struct {
	root *Value
	path string
}

// Fail records an error that belongs to no Value.
func (r *Report) Fail(p Problem) {
	if !r.full() {
		r.errors = append(r.errors, p)
	}
}

// Warn records a warning that belongs to no Value.
func (r *Report) Warn(p Problem) {
	if len(r.warnings) < maxProblems {
		r.warnings = append(r.warnings, p)
	}
}

func (r *Report) full() bool { return len(r.errors) >= maxProblems }

// Err returns nil, or Errors.
func (r *Report) Err() error {
	if len(r.errors) == 0 {
		return nil
	}
	errs := Errors(sorted(r.errors))
	if r.full() {
		errs = append(errs, Problem{Message: fmt.Sprintf("stopped after %d errors", maxProblems)})
	}
	return errs
}

// Warnings returns the warnings, in order of file and line.
func (r *Report) Warnings() []Problem { return sorted(r.warnings) }

func sorted(problems []Problem) []Problem {
	problems = slices.Clone(problems)
	slices.SortStableFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return slices.Compact(problems)
}

// Nearest returns the valid name that is most like name, and whether the two
// are close enough for name to be a slip of the hand. It errs towards yes, for a
// check that must not miss one; Suggest is stricter.
func Nearest(name string, valid []string) (nearest string, slip bool) {
	name = strings.ToLower(clip(name))
	best := 0
	for _, candidate := range valid {
		lower := strings.ToLower(candidate)
		distance := levenshtein.ComputeDistance(name, lower)
		if len(name) > 3 && strings.HasPrefix(lower, name) {
			distance = min(distance, 2)
		}
		if nearest == "" || distance < best {
			nearest = candidate
			best = distance
		}
	}
	return nearest, nearest != "" && best <= max(2, len(name)/4)
}

// Quote puts a user's text into a message: escaped, and cut if it is long.
func Quote(text string) string { return strconv.Quote(clip(text)) }

func clip(text string) string {
	const limit = 80
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "..."
	}
	return text
}
