package main

import (
	"fmt"
	"go/token"
	"os"
	"path/filepath"
)

// A mutant is one change to one expression. Its id is its index among the
// mutants of its package.
type mutant struct {
	position token.Position
	original string
	mutated  string
	outcome  outcome
}

type outcome string

const (
	// No test evaluates the expression or, for a boundary, does so with equal operands.
	notReached outcome = "not reached"
	survived   outcome = "survived"
	killed     outcome = "killed"
	timedOut   outcome = "timed out"
)

func (o outcome) dead() bool {
	return o == killed || o == timedOut
}

func (m mutant) String() string {
	position := m.position
	position.Filename = relative(position.Filename)
	return fmt.Sprintf("%s: %s: %s  =>  %s", position, m.outcome, m.original, m.mutated)
}

// relative shortens a path for display, where it can.
func relative(path string) string {
	dir, err := os.Getwd()
	if err != nil {
		return path
	}
	short, err := filepath.Rel(dir, path)
	if err != nil {
		return path
	}
	return short
}
