// Package bounded runs users' text templates within limits, since text/template
// has none and a rule may come from anyone who can write to the cluster.
package bounded

import (
	"errors"
	"fmt"
	"strings"
	"text/template"
	"text/template/parse"
)

// The limits of one run.
const (
	// MaxSize bounds a template, its output and each value in it, in bytes.
	MaxSize = 64 << 10
	// MaxSteps bounds the turns of loops and the calls of functions and templates.
	MaxSteps = 50_000
)

var (
	errTooLarge = fmt.Errorf("the template or something that it makes is larger than %d KiB", MaxSize>>10)
	errTooLong  = fmt.Errorf("the template takes more than %d steps", MaxSteps)
)

// A Runner parses and runs templates, one at a time.
type Runner struct {
	steps     int
	functions template.FuncMap
}

// A Template is one that a Runner has parsed.
type Template struct {
	runner *Runner
	parsed *template.Template
}

// stepFunction is called at the start of every loop's body and every template.
const stepFunction = "droverStep"

// Parse reads a template, in which a missing key is an error.
func (r *Runner) Parse(text string) (*Template, error) {
	if len(text) > MaxSize {
		return nil, errTooLarge
	}
	if r.functions == nil {
		r.functions = r.meteredFunctions()
	}
	step, err := template.New("").Funcs(template.FuncMap{stepFunction: r.functions[stepFunction]}).Parse("{{" + stepFunction + "}}")
	if err != nil {
		return nil, err
	}
	parsed, err := template.New("rule").Option("missingkey=error").Funcs(r.functions).Parse(text)
	if err != nil {
		return nil, err
	}
	for _, t := range parsed.Templates() {
		meter(t.Root, step.Root.Nodes[0], true)
	}
	return &Template{r, parsed}, nil
}

func meter(list *parse.ListNode, step parse.Node, repeats bool) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		var branch parse.BranchNode
		switch node := node.(type) {
		case *parse.IfNode:
			branch = node.BranchNode
		case *parse.WithNode:
			branch = node.BranchNode
		case *parse.RangeNode:
			branch = node.BranchNode
		}
		meter(branch.List, step, branch.NodeType == parse.NodeRange)
		meter(branch.ElseList, step, false)
	}
	if repeats {
		list.Nodes = append([]parse.Node{step}, list.Nodes...)
	}
}

func (r *Runner) spend(steps int) {
	r.steps += steps
	if r.steps > MaxSteps {
		panic(errTooLong) // text/template turns a function's panic into an error.
	}
}

// Run returns the template's output.
func (t *Template) Run(data any) (string, error) {
	t.runner.steps = 0
	var out capped
	err := t.parsed.Execute(&out, data)
	for _, limit := range []error{errTooLong, errTooLarge} {
		if errors.Is(err, limit) {
			return "", limit
		}
	}
	return out.text.String(), err
}

type capped struct{ text strings.Builder }

func (c *capped) Write(p []byte) (int, error) {
	if c.text.Len()+len(p) > MaxSize {
		return 0, errTooLarge
	}
	return c.text.Write(p)
}
