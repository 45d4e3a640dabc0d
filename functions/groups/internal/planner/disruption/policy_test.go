package disruption_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/planner/disruption"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
)

// leaving has i-1 at a stage, in the situation that its reason calls for.
func leaving(w *world, reason groupstate.Reason, stage groupstate.Stage) {
	switch reason {
	case groupstate.Outdated, groupstate.Evacuated:
		replaced(w, "i-1", stage).Reason = reason
	case groupstate.Surplus:
		unwinding(w, 1)
		w.Disrupt("i-1", reason, stage)
	default:
		w.Disrupt("i-1", reason, stage)
	}
}

// This restates the policy table from the outside, so that no change to a row goes unseen.
func TestEachReasonHasItsGates(t *testing.T) {
	const drains = "i-1 draining; Drain i-1"
	reasons := []groupstate.Reason{groupstate.Outdated, groupstate.Evacuated, groupstate.Removed, groupstate.Surplus}
	var cases []plannertest.Case
	for _, row := range []struct {
		name  string
		stage groupstate.Stage
		given func(*world)
		// want is by reason: outdated, evacuated, removed, surplus.
		want [4]string
	}{
		{"paused", groupstate.Waiting, func(w *world) { w.Stored.Paused = true }, [4]string{"", drains, drains, drains}},
		{"another node is down", groupstate.Waiting, func(w *world) { w.NotReady("i-2") }, [4]string{"", "", drains, ""}},
		{"both are down", groupstate.Waiting, func(w *world) { w.NotReady("i-1", "i-2") }, [4]string{"", "", drains, drains}},
		{"maxDisrupted is reached", groupstate.Waiting, func(w *world) { w.DrainsAllowed = 0 }, [4]string{}},
		{"do-not-disrupt", groupstate.Waiting, func(w *world) { w.Protect("i-1") }, [4]string{"", "", "i-1 over", ""}},
		{"a volume has no room", groupstate.Waiting, func(w *world) { tiePod(w, "i-1", "db") }, [4]string{"", "", drains, ""}},
		{"another drain is stuck", groupstate.Waiting, func(w *world) { replaced(w, "i-2", groupstate.Stuck) }, [4]string{"", drains, drains, drains}},
		{
			"the drain timed out", groupstate.Draining,
			func(w *world) {
				w.SetDrain("i-1", drain.Status{Phase: drain.TimedOut, Blocker: plannertest.Budget(w.Now)})
			},
			[4]string{"i-1 stuck", "i-1 stuck", "i-1 over; CancelDrain i-1", "i-1 stuck"},
		},
		{
			"the node is empty", groupstate.Draining,
			func(w *world) { w.SetDrain("i-1", drain.Status{Phase: drain.Drained}) },
			[4]string{"i-1 terminating; Terminate i-1", "i-1 terminating; Terminate i-1", "i-1 terminating; Terminate i-1 and decrement", "i-1 terminating; Terminate i-1 and decrement"},
		},
	} {
		for i, reason := range reasons {
			cases = append(cases, plannertest.Case{Name: fmt.Sprint(reason, ": ", row.name), Want: row.want[i], Given: func(w *world) {
				leaving(w, reason, row.stage)
				row.given(w)
			}})
		}
	}
	plannertest.Run(t, cases)
}

// After a rollback of drover itself, a record may hold what only the later release knew.
func TestWhatHasNoPolicyIsLeftAlone(t *testing.T) {
	var cases []plannertest.Case
	for _, stage := range []groupstate.Stage{groupstate.Waiting, groupstate.Draining, groupstate.Terminating, groupstate.Stuck, groupstate.Returning} {
		cases = append(cases, plannertest.Case{Name: "an unknown reason, " + string(stage), Code: result.UnknownDisruption, Given: func(w *world) {
			w.Standby("i-1")
			w.Launch()
			drained(w, "i-1", "repaired").Stage = stage
		}})
	}
	plannertest.Run(t, append(cases, []plannertest.Case{
		{Name: "an unknown stage", Code: result.UnknownDisruption, Given: func(w *world) { drained(w, "i-1", groupstate.Removed).Stage = "kept" }},
		{Name: "a release waits for it", Code: result.UnknownDisruption, Given: func(w *world) {
			replaced(w, "i-1", "kept")
			w.Spec = nil
		}},
		{Name: "the others go on", Want: "i-2 draining; Drain i-2", Given: func(w *world) {
			w.Disrupt("i-1", "repaired", groupstate.Waiting)
			replaced(w, "i-2", groupstate.Waiting)
		}},
		{Name: "it is forgotten with its instance", Want: "i-1 over", Given: func(w *world) {
			w.Disrupt("i-1", "repaired", groupstate.Waiting)
			w.Remove("i-1")
		}},
	}...))
}

func TestAReasonWithNoPolicyMayNotStart(t *testing.T) {
	d := draft.New(plannertest.New(t, "").Informed())
	if r := disruption.MayStart(d, "repaired", disruption.Waiver{}); !r.Has(result.UnknownDisruption) {
		t.Errorf("got %v, want it blocked", r.Conditions)
	}
}

// expireTheFirstThree makes a new reason of the instances that a group starts with.
func expireTheFirstThree(t *testing.T) {
	disruption.AddExpiry(t, func(d *draft.Draft) (ids []string) {
		for _, member := range d.Group.Members {
			if member.ID <= "i-3" && !d.Now.Before(plannertest.Start) {
				ids = append(ids, member.ID)
			}
		}
		return ids
	})
}

func TestANewReasonNeedsOnlyARowAndADetector(t *testing.T) {
	expireTheFirstThree(t)
	s := plannertest.Follow(t, plannertest.New(t, "rollout: {batch: 2}"))
	s.UntilStage("i-1", groupstate.Draining)
	s.Ask(intent.Intent{Kind: intent.Pause})
	s.For(10 * time.Minute)
	s.Ask(intent.Intent{Kind: intent.Resume})
	s.For(10 * time.Minute)
	var got []string
	for _, member := range s.Group.Members {
		got = append(got, member.ID)
	}
	if fmt.Sprint(got) != "[i-4 i-5 i-6]" || s.Group.Desired != 3 {
		t.Errorf("got %v and a desired capacity of %d, want three new instances", got, s.Group.Desired)
	}
}

func TestANewReasonPassesTheGatesOfItsRow(t *testing.T) {
	expireTheFirstThree(t)
	plannertest.Run(t, []plannertest.Case{
		{Name: "all are open", Want: "i-1 waiting", Given: func(*world) {}},
		{Name: "paused", Code: result.Paused, Given: func(w *world) { w.Stored.Paused = true }},
		{Name: "outside the window", Manifest: nightly, Code: result.OutsideWindow, Given: func(*world) {}},
		{Name: "an alarm", Manifest: "rollout: {alarms: [errors]}", Code: result.AlarmFiring, Given: func(w *world) { w.Alarms["errors"] = "ALARM" }},
		{Name: "a control plane update", Code: result.ClusterUpdating, Given: func(w *world) { w.Cluster.Status = "UPDATING" }},
		{Name: "an instance refresh", Code: result.InstanceRefresh, Given: func(w *world) { w.Refreshing = true }},
		{Name: "a release calls it off", Want: "i-1 returning; ExitStandby i-1", Given: func(w *world) {
			replaced(w, "i-1", groupstate.Waiting).Reason = "expired"
			w.Spec = nil
		}},
	})
}

func TestWaiversLiftOnlyTheirOwnGates(t *testing.T) {
	for _, c := range []struct {
		waived disruption.Waiver
		want   result.Code
	}{
		{disruption.Waiver{}, result.OutsideWindow},
		{disruption.Waiver{Alarms: true}, result.OutsideWindow},
		{disruption.Waiver{Windows: true}, result.AlarmFiring},
		{disruption.Waiver{Windows: true, Alarms: true}, ""},
	} {
		w := plannertest.New(t, `rollout: {alarms: [errors], windows: [{start: "01:00", duration: 1h}]}`)
		w.Alarms["errors"] = "ALARM"
		r := disruption.MayStart(draft.New(w.Informed()), groupstate.Outdated, c.waived)
		if r.Stops() != (c.want != "") || (r.Stops() && !r.Has(c.want)) {
			t.Errorf("%+v: got %v, want %q", c.waived, r.Conditions, c.want)
		}
	}
}

func TestARemovalHasNoGatesToStart(t *testing.T) {
	w := plannertest.New(t, nightly)
	w.Stored.Paused = true
	w.Suspend("Launch")
	if r := disruption.MayStart(draft.New(w.Informed()), groupstate.Removed, disruption.Waiver{}); r.Stops() {
		t.Errorf("got %v, want it to go on", r.Conditions)
	}
}

func TestNoBatchStartsInAGroupThatCannotReplaceIt(t *testing.T) {
	w := plannertest.New(t, "")
	w.Suspend("Launch")
	r := disruption.MayStart(draft.New(w.Informed()), groupstate.Outdated, disruption.Waiver{Windows: true, Alarms: true})
	if !r.Has(result.ProcessSuspended) {
		t.Errorf("got %v, want it blocked", r.Conditions)
	}
}
