package trial_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// This file runs one of the package's stages by itself, and picks single aspects out of what it decided.

// A decision is what a stage made of a situation.
type decision struct {
	planner.Plan
	// cause is why the change is to blame, or "".
	cause string
}

type stage func(*draft.Draft) (string, result.Result)

func blameless(run func(*draft.Draft) result.Result) stage {
	return func(d *draft.Draft) (string, result.Result) { return "", run(d) }
}

// A row is one situation, and what one aspect of the decision must be in it.
type row[T comparable] struct {
	name  string
	want  T
	given func(*world)
}

func check[T comparable](t *testing.T, run stage, aspect func(decision) T, rows []row[T]) {
	t.Helper()
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			w := plannertest.New(t, "")
			r.given(w)
			var made decision
			made.Plan, _ = w.Decide(func(s facts.Snapshot) planner.Plan {
				d := draft.New(s)
				cause, outcome := run(d)
				made.cause = cause
				return planner.Plan{Needs: d.Read.Needs, State: *d.State, Actions: d.Actions, Claims: d.Claims, Result: outcome}
			})
			if got := aspect(made); got != r.want {
				t.Errorf("got %+v, want %+v", got, r.want)
			}
		})
	}
}

// actions spells the taints and the moves.
func actions(d decision) string {
	var all []string
	for _, planned := range d.Actions {
		switch a := planned.(type) {
		case action.Move:
			all = append(all, fmt.Sprint("move ", a.Move.Pods))
		case action.Fence:
			all = append(all, spellFence(a))
		}
	}
	return strings.Join(all, "; ")
}

func spellFence(fence action.Fence) string {
	switch {
	case !fence.On:
		return "untaint " + fence.Node.Name
	case fence.Hide:
		return "hide " + fence.Node.Name
	}
	return "taint " + fence.Node.Name
}

func countActions(d decision) int { return len(d.Actions) }

func countRecords(d decision) int { return len(d.Claims.Records) }

func experimenting(d decision) bool { return !d.State.Trial.Experiment.Began.IsZero() }

func has(code result.Code) func(decision) bool {
	return func(d decision) bool { return d.Result.Has(code) }
}

// logged counts how often the decision's log has a phrase.
func logged(phrase string) func(decision) int {
	return func(d decision) int { return strings.Count(fmt.Sprint(d.State.Outbox), phrase) }
}

// failureOf returns the failure that the decision has recorded of a workload, or a zero one.
func failureOf(d decision, name string) groupstate.Failure {
	return d.Claims.Records[plannertest.WorkloadID(name)].Failure
}
