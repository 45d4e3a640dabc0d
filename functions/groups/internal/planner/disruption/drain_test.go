package disruption_test

import (
	"testing"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

func forced(phase drain.Phase) drain.Status {
	return drain.Status{Phase: phase, Order: drain.Order{Forced: true, Owner: "interruption"}, Blocker: plannertest.Budget(plannertest.Start)}
}

func TestBeginningADrain(t *testing.T) {
	scaleDown := func(w *world) *groupstate.Disruption {
		d := w.Disrupt("i-1", groupstate.Removed, groupstate.Waiting)
		d.ScaleDown = true
		return d
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "once the replacement is Ready", Want: "i-1 draining; Drain i-1", Given: func(w *world) { replaced(w, "i-1", groupstate.Waiting) }},
		{Name: "no more than maxDisrupted allows", Want: "i-1 draining; Drain i-1", Code: result.MaxDisrupted, Given: func(w *world) {
			replaced(w, "i-1", groupstate.Waiting)
			replaced(w, "i-2", groupstate.Waiting)
			w.DrainsAllowed = 1
		}},
		{Name: "a lost request is made again, in the place that it had", Want: "Drain i-1", Given: func(w *world) {
			replaced(w, "i-1", groupstate.Draining)
			w.DrainsAllowed = 0
		}},
		{Name: "and passes the gates again", Want: "i-1 waiting", Code: result.CapacityShort, Given: func(w *world) {
			replaced(w, "i-1", groupstate.Draining)
			w.NotReady("i-4")
		}},
		{Name: "not while the pods cannot be read", Code: result.FactUnread, Given: func(w *world) {
			replaced(w, "i-1", groupstate.Waiting)
			w.UnreadablePods = []string{"i-1"}
		}},
		{Name: "which a removal does not give up over", Code: result.FactUnread, Given: func(w *world) {
			w.Disrupt("i-1", groupstate.Removed, groupstate.Waiting)
			w.UnreadablePods = []string{"i-1"}
		}},
		{Name: "an instance with no Node needs none", Want: "i-1 terminating; Terminate i-1", Given: func(w *world) {
			replaced(w, "i-1", groupstate.Waiting)
			delete(w.Nodes, "i-1")
		}},
		{Name: "nor does one that a forced drain has emptied", Want: "i-1 terminating; Terminate i-1", Given: func(w *world) {
			replaced(w, "i-1", groupstate.Waiting)
			w.SetDrain("i-1", forced(drain.Drained))
		}},
		{Name: "a forced drain is waited for", Code: result.ForcedDrain, Given: func(w *world) {
			replaced(w, "i-1", groupstate.Waiting)
			w.SetDrain("i-1", forced(drain.Draining))
		}},
		{Name: "the last drain's report is cleared first", Want: "CancelDrain i-1", Given: func(w *world) {
			replaced(w, "i-1", groupstate.Waiting)
			w.SetDrain("i-1", drain.Status{Phase: drain.TimedOut})
		}},
		{Name: "the scaler's drain gives up quickly", Want: "i-1 draining; Drain i-1", Given: func(w *world) { scaleDown(w).Began = w.Ago(2 * time.Minute) }},
		{Name: "and leaves the DaemonSets of an empty node", Want: "i-1 draining; Drain i-1", Given: func(w *world) { scaleDown(w).Empty = true }},
		{Name: "the scaler's removal does not queue for long", Want: "i-1 over", Given: func(w *world) { scaleDown(w).Began = w.Ago(3 * time.Minute) }},
		{Name: "a person's does", Want: "i-1 draining; Drain i-1", Given: func(w *world) {
			w.Disrupt("i-1", groupstate.Removed, groupstate.Waiting).Began = w.Ago(time.Hour)
		}},
	})
}

func TestFollowingADrain(t *testing.T) {
	draining := func(w *world, status drain.Status) {
		replaced(w, "i-1", groupstate.Draining)
		w.SetDrain("i-1", status)
	}
	delayed := func(w *world) *groupstate.Disruption {
		w.Nodes["i-1"].Annotations["delay-deletion.cluster-autoscaler.kubernetes.io/backup"] = "running"
		d := drained(w, "i-1", groupstate.Removed)
		d.ScaleDown = true
		return d
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "a running drain is waited for", Code: result.Draining, Given: func(w *world) { draining(w, drain.Status{Phase: drain.Draining}) }},
		{Name: "an empty node is terminated", Want: "i-1 terminating; Terminate i-1", Given: func(w *world) { draining(w, drain.Status{Phase: drain.Drained}) }},
		{Name: "unless somebody has uncordoned it", Want: "i-1 waiting; CancelDrain i-1", Given: func(w *world) {
			draining(w, drain.Status{Phase: drain.Drained})
			w.Nodes["i-1"].Spec.Unschedulable = false
		}},
		{Name: "a refusal is a blocker after two minutes", Code: result.DrainRefused, Given: func(w *world) {
			draining(w, drain.Status{Phase: drain.Draining, Blocker: plannertest.Budget(w.Ago(2 * time.Minute))})
		}},
		{Name: "but not before", Code: result.Draining, Given: func(w *world) {
			draining(w, drain.Status{Phase: drain.Draining, Blocker: plannertest.Budget(w.Ago(time.Minute))})
		}},
		{Name: "nor for the scaler, which gives up by itself", Code: result.Draining, Given: func(w *world) {
			w.Disrupt("i-1", groupstate.Removed, groupstate.Draining).ScaleDown = true
			w.SetDrain("i-1", drain.Status{Phase: drain.Draining, Blocker: plannertest.Budget(w.Ago(time.Hour))})
		}},
		{Name: "a pause cancels the drain", Want: "i-1 waiting; CancelDrain i-1", Given: func(w *world) {
			draining(w, drain.Status{Phase: drain.Draining})
			w.Stored.Paused = true
		}},
		{Name: "a forced drain takes over", Code: result.ForcedDrain, Given: func(w *world) { draining(w, forced(drain.Draining)) }},
		{Name: "and blocks when it left pods behind", Code: result.DrainRefused, Given: func(w *world) { draining(w, forced(drain.TimedOut)) }},
		{Name: "until they have gone", Want: "i-1 terminating; Terminate i-1", Given: func(w *world) {
			draining(w, forced(drain.TimedOut))
			w.Pods["i-1"] = nil
			w.AddDaemon("i-1", "agent", true)
		}},
		{Name: "which a failed read does not show", Code: result.ForcedDrain, Given: func(w *world) {
			draining(w, forced(drain.TimedOut))
			w.UnreadablePods = []string{"i-1"}
		}},
		{Name: "an annotation delays the scaler's removal", Code: result.DeletionDelayed, Given: func(w *world) { delayed(w) }},
		{Name: "for two minutes", Want: "i-1 terminating; Terminate i-1 and decrement", Given: func(w *world) { delayed(w).LastCall = w.Ago(2 * time.Minute) }},
		{Name: "but not a person's", Want: "i-1 terminating; Terminate i-1 and decrement", Given: func(w *world) { delayed(w).ScaleDown = false }},
	})
}

func TestAStuckDrain(t *testing.T) {
	stuck := func(w *world, since time.Duration) {
		replaced(w, "i-1", groupstate.Stuck).Since = w.Ago(since)
		w.SetDrain("i-1", drain.Status{Phase: drain.TimedOut, Blocker: plannertest.Budget(w.Now)})
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "is tried again after an hour", Want: "i-1 waiting; CancelDrain i-1", Given: func(w *world) { stuck(w, time.Hour) }},
		{Name: "and no sooner", Manifest: "drain: {voluntaryTimeout: 5m}", Code: result.DrainRetryDue, Given: func(w *world) { stuck(w, 59*time.Minute) }},
		{Name: "or after a longer voluntaryTimeout", Manifest: "drain: {voluntaryTimeout: 3h}", Code: result.DrainRetryDue, Given: func(w *world) { stuck(w, 2*time.Hour) }},
		{Name: "or when its Node has gone", Want: "i-1 waiting", Given: func(w *world) {
			stuck(w, time.Minute)
			delete(w.Nodes, "i-1")
		}},
	})
}
