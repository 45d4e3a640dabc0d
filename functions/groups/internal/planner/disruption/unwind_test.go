package disruption_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// unwinding has an unwind whose instances are back, with that much surplus among the three.
func unwinding(w *world, surplus int32) *groupstate.Unwind {
	w.Stored.Unwind = &groupstate.Unwind{ExpectedDesired: w.Group.Desired, Surplus: surplus}
	return w.Stored.Unwind
}

func TestReturningFromStandby(t *testing.T) {
	// raised has a second instance to bring back, after the maximum went from 2 to 3 for a first.
	raised := func(w *world, now int32, since time.Duration) {
		replaced(w, "i-1", groupstate.Returning)
		u := unwinding(w, 0)
		u.OwnerMax = 2
		u.RaisedMax = 3
		u.Change.At = w.Ago(since)
		w.SetMax(now)
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "the instances leave Standby, and removals are dropped", Want: "i-2 over; ExitStandby i-1", Given: func(w *world) {
			replaced(w, "i-1", groupstate.Returning)
			w.Disrupt("i-2", groupstate.Removed, groupstate.Waiting)
			w.SetMax(4)
		}},
		{Name: "the maximum is raised first", Want: "Update {Max:4}", Given: func(w *world) {
			replaced(w, "i-1", groupstate.Returning)
			w.SetMax(3)
		}},
		{Name: "though a change was only just made", Want: "Update {Max:4}", Given: func(w *world) {
			replaced(w, "i-1", groupstate.Returning)
			unwinding(w, 0).Change.At = w.Now
			w.SetMax(3)
		}},
		{Name: "a second raise keeps the owner's figure", Want: "Update {Max:4}", Given: func(w *world) { raised(w, 3, time.Minute) }},
		{Name: "and so does a repeated one", Want: "Update {Max:4}", Given: func(w *world) { raised(w, 2, time.Minute) }},
		{Name: "the owner's new figure is kept instead", Want: "Update {Max:4}", Given: func(w *world) { raised(w, 1, time.Minute) }},
		{Name: "unless a read may lag", Want: "Update {Max:4}", Given: func(w *world) { raised(w, 1, time.Second) }},
		{Name: "one that never entered is forgotten", Want: "i-1 over", Given: func(w *world) { w.Disrupt("i-1", groupstate.Outdated, groupstate.Returning) }},
		{Name: "unless it may be about to", Code: result.LeavingStandby, Given: func(w *world) {
			w.Disrupt("i-1", groupstate.Outdated, groupstate.Returning).LastCall = w.Now
			unwinding(w, 1)
		}},
		{Name: "or is on its way in", Code: result.LeavingStandby, Given: func(w *world) {
			w.Disrupt("i-1", groupstate.Outdated, groupstate.Returning)
			w.Member("i-1").State = types.LifecycleStateEnteringStandby
		}},
		{Name: "a dead one is terminated", Want: "i-1 terminating; Terminate i-1", Given: func(w *world) {
			replaced(w, "i-1", groupstate.Returning)
			w.Stopped = []string{"i-1"}
		}},
		{Name: "none returns while that cannot be told", Code: result.LeavingStandby, Given: func(w *world) {
			replaced(w, "i-1", groupstate.Returning)
			w.Unreadable = []facts.Need{facts.NeedDisrupted}
		}},
	})
}

func TestRestoringTheMaximum(t *testing.T) {
	raised := func(now int32, since time.Duration) func(*world) {
		return func(w *world) {
			u := unwinding(w, 0)
			u.OwnerMax = 3
			u.RaisedMax = 5
			u.Change.At = w.Ago(since)
			w.SetMax(now)
		}
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "the owner's figure is written", Want: "Update {Max:3}", Given: raised(5, time.Second)},
		{Name: "and the unwind ends when it shows", Given: raised(3, time.Second)},
		{Name: "another figure may be a lagging read", Code: result.ReadLags, Given: raised(4, time.Second)},
		{Name: "or else is the owner's new one", Given: raised(4, time.Minute)},
		{Name: "one that was never raised is left", Given: func(w *world) { unwinding(w, 0).Change.At = w.Now }},
	})
}

func TestCountingTheSurplus(t *testing.T) {
	// changed has a call in flight that was to bring desired capacity from expected to 3.
	changed := func(w *world, expected, delta int32, since time.Duration, ids ...string) *groupstate.Unwind {
		w.DrainsAllowed = 0
		u := unwinding(w, max(-delta, 0))
		u.ExpectedDesired = expected
		u.Change = groupstate.CapacityChange{Delta: delta, Instances: ids, At: w.Ago(since)}
		return u
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "an exit that shows is surplus", Want: "i-1 waiting", Given: func(w *world) { changed(w, 2, 1, time.Second, "i-3") }},
		{Name: "it waits for the figure", Code: result.ReadLags, Given: func(w *world) { changed(w, 3, 1, time.Second, "i-3") }},
		{Name: "and for the instance", Code: result.ReadLags, Given: func(w *world) {
			changed(w, 3, 1, time.Second, "i-3")
			w.Standby("i-3")
		}},
		{Name: "an exit that half worked is half surplus", Want: "i-1 waiting", Given: func(w *world) {
			changed(w, 2, 2, time.Minute, "i-2", "i-3")
			w.Standby("i-3")
			w.Launch()
			w.Nodes["i-4"].CreationTimestamp = w.Nodes["i-1"].CreationTimestamp
		}},
		{Name: "a figure above the exit is somebody else's", Given: func(w *world) { changed(w, 1, 1, time.Minute, "i-3") }},
		{Name: "and so is one below where it began", Given: func(w *world) { changed(w, 4, 1, time.Minute, "i-3").Surplus = 2 }},
		{Name: "a decrement that shows is surplus no more", Given: func(w *world) { changed(w, 4, -1, time.Second, "i-gone") }},
		{Name: "though its instance is still draining", Given: func(w *world) {
			w.Member(w.Launch()).State = types.LifecycleStateTerminatingWait
			changed(w, 4, -1, time.Second, "i-4")
		}},
		{Name: "it waits for its instance to leave", Code: result.ReadLags, Given: func(w *world) { changed(w, 4, -1, time.Second, "i-3") }},
		{Name: "which Standby is not", Code: result.ReadLags, Given: func(w *world) {
			changed(w, 5, -2, time.Second, "i-3", "i-gone")
			w.Standby("i-3")
		}},
		{Name: "a figure that others set leaves no surplus to remove", Want: "i-1 over", Given: func(w *world) {
			unwinding(w, 1).ExpectedDesired = 4
			w.Disrupt("i-1", groupstate.Surplus, groupstate.Waiting)
		}},
		{Name: "but for what is above the owner's maximum", Want: "i-1 draining; Drain i-1", Given: func(w *world) {
			u := unwinding(w, 2)
			u.ExpectedDesired = 4
			u.OwnerMax = 2
			u.RaisedMax = 4
		}},
		{Name: "a lagging read is not taken for theirs", Code: result.ReadLags, Given: func(w *world) { changed(w, 4, 0, time.Second) }},
	})
}

func TestRemovingTheSurplus(t *testing.T) {
	// choose has four instances, of which i-4 is the newest, and that much surplus.
	choose := func(w *world, surplus int32) {
		w.Grow(1)
		w.DrainsAllowed = 0
		unwinding(w, surplus)
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "what has not launched is cancelled first", Want: "SetDesired 3", Given: func(w *world) {
			w.Group.Desired++
			unwinding(w, 2)
		}},
		{Name: "but not just after an exit", Code: result.RemovingSurplus, Given: func(w *world) {
			w.Group.Desired++
			unwinding(w, 2).Change.At = w.Now
		}},
		{Name: "the newest goes", Want: "i-4 waiting", Given: func(w *world) { choose(w, 1) }},
		{Name: "one that is still launching is newer yet", Want: "i-2 terminating; Terminate i-2 and decrement", Given: func(w *world) {
			choose(w, 1)
			w.Now = w.Now.Add(time.Second)
			w.Member("i-2").State = types.LifecycleStatePending
			delete(w.Nodes, "i-2")
		}},
		{Name: "a broken one goes before those", Want: "i-3 waiting", Given: func(w *world) {
			choose(w, 1)
			w.Member("i-4").State = types.LifecycleStatePendingWait
			w.NotReady("i-3")
		}},
		{Name: "and then one that a rollback is after", Want: "i-3 waiting; i-2 waiting", Given: func(w *world) {
			choose(w, 2)
			w.Build.Known = append(w.Build.Known, plannertest.Template(2).Version)
			w.Member("i-2").Template = plannertest.Template(2).Ref()
			w.Stored.Run = &groupstate.Run{Target: w.Stored.Live, Step: groupstate.Replace, RollbackCause: "an alarm"}
			w.NotReady("i-3")
		}},
		{Name: "a protected one goes last", Want: "i-1 waiting", Given: func(w *world) {
			choose(w, 1)
			w.Protect("i-4")
		}},
		{Name: "never one that is leaving or in Standby", Want: "i-2 waiting", Given: func(w *world) {
			choose(w, 1)
			w.Disrupt("i-4", groupstate.Evacuated, groupstate.Waiting)
			w.Standby("i-1")
			w.Group.Desired--
			w.Stored.Unwind.ExpectedDesired--
		}},
		{Name: "none is chosen while some pods cannot be read", Code: result.RemovingSurplus, Given: func(w *world) {
			choose(w, 1)
			w.UnreadablePods = []string{"i-1"}
		}},
		{Name: "or the Nodes", Code: result.RemovingSurplus, Given: func(w *world) {
			choose(w, 1)
			w.Unreadable = []facts.Need{facts.NeedNodes}
		}},
		{Name: "a raised minimum takes from the surplus", Given: func(w *world) {
			choose(w, 2)
			w.Group.Min = 4
		}},
		{Name: "what is left over waits for the instances that fit", Want: "i-1 waiting", Given: func(w *world) {
			w.DrainsAllowed = 0
			unwinding(w, 3)
			for _, id := range []string{"i-1", "i-2", "i-3"} {
				w.Member(id).Weight = 2
			}
		}},
		{Name: "instances that all weigh more are kept", Want: "SetDesired 2", Given: func(w *world) {
			unwinding(w, 1)
			for _, id := range []string{"i-1", "i-2", "i-3"} {
				w.Member(id).Weight = 2
			}
		}},
	})
}

func TestADecrementNeverTakesMoreThanTheSurplus(t *testing.T) {
	plannertest.Run(t, []plannertest.Case{
		{Name: "two of two", Want: "i-1 terminating; i-2 terminating; Terminate i-1 and decrement; Terminate i-2 and decrement", Given: func(w *world) {
			unwinding(w, 2)
			drained(w, "i-1", groupstate.Surplus)
			drained(w, "i-2", groupstate.Surplus)
		}},
		{Name: "one of two", Want: "i-1 terminating; Terminate i-1 and decrement", Given: func(w *world) {
			unwinding(w, 1)
			drained(w, "i-1", groupstate.Surplus)
			drained(w, "i-2", groupstate.Surplus)
		}},
		{Name: "none without an unwind", Given: func(w *world) { drained(w, "i-1", groupstate.Surplus) }},
		{Name: "none while the figure is not the expected one", Given: func(w *world) {
			u := unwinding(w, 1)
			u.ExpectedDesired = 4
			u.Change.At = w.Now
			drained(w, "i-1", groupstate.Surplus)
		}},
		{Name: "none while an earlier one has yet to show", Given: func(w *world) {
			unwinding(w, 2).Change = groupstate.CapacityChange{Delta: -1, Instances: []string{"i-2"}, At: w.Now}
			drained(w, "i-1", groupstate.Surplus)
		}},
	})
}
