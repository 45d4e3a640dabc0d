package rollout_test

import (
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/functions/groups/internal/planner/rollout"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

func TestARunGivesWayOnceItsNodesHaveMoved(t *testing.T) {
	for name, c := range map[string]struct {
		stage     groupstate.Stage
		blocker   string
		wantYield bool
	}{
		"a node that waits finishes first":         {groupstate.Waiting, "", true},
		"unless it is blocked":                     {groupstate.Waiting, "no new node is Ready", false},
		"a drain finishes first even if it is too": {groupstate.Draining, "a budget", true},
	} {
		w := plannertest.New(t, twoAtATime)
		baked(w)
		w.Group.Desired--
		leaving(c.stage)(w)
		w.Stored.Blocker = c.blocker
		w.Publish(three)
		d, r := reconciled(w)
		got := d.State.Run != nil && d.State.Run.Yielding
		if got != c.wantYield || started(d) != "" {
			t.Errorf("%s: got yielding %t, starting %q and %v; want %t, and none started", name, got, started(d), r.Conditions, c.wantYield)
		}
	}
}

func TestWhichTimeCountsTowardTheEndOfATrial(t *testing.T) {
	for name, c := range map[string]struct {
		given func(*world)
		want  time.Duration
	}{
		"that in which the last old node is kept": {func(w *world) {
			w.Remove("i-2")
			w.Remove("i-3")
			w.Group.Desired = 1
			leaving(groupstate.Kept)(w)
		}, 6 * time.Minute},
		"not while only old nodes are in service": {func(w *world) {
			w.Stored.Run = nil
			w.Spec.Rollout.Mode = "promote"
			w.Member("i-4").State = types.LifecycleStatePendingWait
		}, 5 * time.Minute},
	} {
		w := plannertest.New(t, "")
		baked(w)
		onTrial(w).Served = groupstate.Stopwatch{Seen: 5 * time.Minute, Last: w.Ago(time.Minute)}
		c.given(w)
		if d, r := reconciled(w); d.State.Trial.Served.Seen != c.want {
			t.Errorf("%s: got %s and %v, want %s", name, d.State.Trial.Served.Seen, r.Conditions, c.want)
		}
	}
}

func TestARunWithNothingToGoBackToEndsWithItsLastNode(t *testing.T) {
	for name, c := range map[string]struct {
		given func(*world)
		want  bool
	}{
		"one that can go back is watched for the bake": {func(*world) {}, false},
		"one that cannot is not":                       {func(w *world) { w.Stored.Trial.Reversible = false }, true},
		"nor is one that changed no template":          {func(w *world) { w.Stored.LastGood = w.Stored.Live }, true},
	} {
		w := plannertest.New(t, "")
		baked(w)
		removeOldNodes(w)
		onTrial(w)
		c.given(w)
		d, r := reconciled(w)
		if got := d.State.Run == nil && d.State.Trial == nil; got != c.want {
			t.Errorf("%s: got finished %t and %v, want %t", name, got, r.Conditions, c.want)
		}
	}
}

func TestTheBakeBeginsOnceTheFirstNodeIsEmpty(t *testing.T) {
	for stage, want := range map[groupstate.Stage]bool{groupstate.Draining: false, groupstate.Kept: true} {
		w := plannertest.New(t, "")
		baking(w)
		w.Group.Desired--
		leaving(stage)(w)
		if _, r := reconciled(w); r.Has(result.FirstNodeBaking) != want {
			t.Errorf("%s: got %v, want baking %t", stage, r.Conditions, want)
		}
	}
}

func TestAChangeThatIsStillOnTrialIsNothingToGoBackTo(t *testing.T) {
	w := plannertest.New(t, "")
	promoting(w)
	w.Stored.LastGood = w.LaunchSpec(older)
	onTrial(w)
	d, r := reconciled(w)
	if got := d.State.LastGood.Images(); d.State.Run.Step != groupstate.Replace || !slices.Equal(got, []string{older.ImageID}) {
		t.Errorf("got the step %s, %v and the last good images %v; want a promotion that keeps %s", d.State.Run.Step, r.Conditions, got, older.ImageID)
	}
}

func TestARollbackThatHasOnlyAStuckNodeLeftPublishesNothing(t *testing.T) {
	w := plannertest.New(t, "")
	baked(w).RollbackCause = "an alarm"
	w.Remove("i-2")
	w.Remove("i-3")
	leaving(groupstate.Stuck)(w)
	if d, _ := reconciled(w); len(d.State.Outbox.Images) > 0 {
		t.Errorf("got %v, want nothing", d.State.Outbox.Images)
	}
}

func TestResumingIsNotedWhereAWorkloadMayWaitForIt(t *testing.T) {
	for _, moved := range []bool{false, true} {
		w := plannertest.New(t, "")
		w.Stored.MovedPods = moved
		d := draft.New(w.Snapshot())
		rollout.Resume(d)
		if got := d.State.Resumed.Equal(w.Now); got != moved {
			t.Errorf("with moved pods %t: got noted %t, want %t", moved, got, moved)
		}
	}
}
