package trial_test

import (
	"testing"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/functions/groups/internal/planner/trial"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

func TestFailedNodesMustBeTwoAndATenth(t *testing.T) {
	for _, c := range []struct {
		failed, worked int
		want           bool
	}{
		{1, 0, false},
		{2, 0, true},
		{2, 18, true},
		{2, 19, false},
	} {
		if got := trial.ManyEnough(c.failed, c.worked); got != c.want {
			t.Errorf("%d failed and %d worked: got %t, want %t", c.failed, c.worked, got, c.want)
		}
	}
}

func TestTheEndOfABakeWaitsForUndecidedPods(t *testing.T) {
	await := blameless(func(d *draft.Draft) result.Result { return trial.AwaitUndecided(d, time.Minute) })
	stops := func(d decision) bool { return d.Result.Stops() }
	check(t, await, stops, []row[bool]{
		{"it waits for a pod that was starting when the time was up", true, func(w *world) { moved(w, 2*time.Minute) }},
		{"it does not wait for one that came later", false, func(w *world) { moved(w, 30*time.Second) }},
		{"it does not wait for one that is ready", false, func(w *world) { w.Ready(moved(w, 2*time.Minute), time.Minute) }},
		{"it waits while the pods cannot be read", true, func(w *world) {
			w.Trying(groupstate.Kept)
			w.Unreadable = []facts.Need{facts.NeedCensus}
		}},
	})
}

func TestWorkGoesOnWhenTheLastNewNodeHasGone(t *testing.T) {
	check(t, trial.Watch, has(result.Retrying), []row[bool]{
		{"an experiment is concluded, and calls for a retry", true, func(w *world) {
			back(w)
			w.Remove("i-4")
		}},
		{"a retry waits for the next new node", true, func(w *world) {
			due(w)
			w.Remove("i-4")
		}},
	})
}

func TestWhenASuspectNodeIsReplaced(t *testing.T) {
	check(t, trial.Watch, logged("replacing new instance i-4"), []row[int]{
		{"it is replaced once its pod has recovered elsewhere", 1, func(w *world) { back(w) }},
		{"it is left to a disruption that has it already", 0, func(w *world) {
			back(w)
			w.Disrupt("i-4", groupstate.Outdated, groupstate.Waiting).Parked = true
		}},
		{"it stays while the group gives surplus nodes back", 0, func(w *world) {
			back(w)
			w.Stored.Unwind = &groupstate.Unwind{}
		}},
		{"it stays while a whole batch is being replaced", 0, func(w *world) {
			back(w)
			w.Disrupt(w.Launch(), groupstate.Suspect, groupstate.Waiting)
		}},
		{"it stays while the group cannot launch another", 0, func(w *world) {
			back(w)
			w.Suspend("Launch")
		}},
	})
}
