package disruption_test

import (
	"testing"

	"github.com/nodedrover/drover/functions/groups/internal/planner/disruption"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

func TestCountingTheInstancesInFlight(t *testing.T) {
	type flight = disruption.Flight
	for name, c := range map[string]struct {
		stored groupstate.Disruption
		want   flight
	}{
		"one that waits counts against the batch": {groupstate.Disruption{Stage: groupstate.Waiting}, flight{Active: 1}},
		"so does one that lacks room":             {groupstate.Disruption{Stage: groupstate.Waiting, LacksRoom: true}, flight{Active: 1, LackingRoom: 1}},
		"one that drains":                         {groupstate.Disruption{Stage: groupstate.Draining}, flight{Active: 1, Draining: 1}},
		"and one that is kept":                    {groupstate.Disruption{Stage: groupstate.Kept}, flight{Active: 1, Kept: 1}},
		"a stuck one is parked":                   {groupstate.Disruption{Stage: groupstate.Stuck}, flight{Parked: 1}},
		"one on its way back is parked no longer": {groupstate.Disruption{Stage: groupstate.Returning, Parked: true}, flight{Active: 1}},
	} {
		w := plannertest.New(t, "")
		c.stored.Instance = "i-1"
		c.stored.Reason = groupstate.Outdated
		w.Stored.Disruptions = []groupstate.Disruption{c.stored}
		if got := disruption.InFlight(draft.New(w.Snapshot()), groupstate.Outdated); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestHowManyMoreInstancesMayLeave(t *testing.T) {
	const inPlace = "rollout: {batch: 2, strategy: terminate-first}"
	// pair has two instances behind a load balancer, of which one is in Standby.
	pair := func(stage groupstate.Stage) func(*world) {
		return func(w *world) {
			w.Group.ASG.TargetGroupARNs = []string{"web"}
			w.Remove("i-3")
			w.Group.Desired = 2
			w.Standby("i-1")
			w.Disrupt("i-1", groupstate.Outdated, stage)
		}
	}
	for name, c := range map[string]struct {
		manifest string
		given    func(*world)
		want     int
	}{
		"with terminate-first, a whole batch":         {inPlace, func(*world) {}, 2},
		"less the replacements that have yet to come": {inPlace, func(w *world) { w.Remove("i-1") }, 1},
		"a parked node does not use up the half that a load balancer can spare": {"rollout: {batch: 2}", func(w *world) {
			w.Group.ASG.TargetGroupARNs = []string{"web"}
			replaced(w, "i-1", groupstate.Waiting).Parked = true
		}, 1},
		"a pair whose batch is full is not told to grow": {"rollout: {batch: 1}", pair(groupstate.Draining), 0},
		"nor is one that waits for a replacement":        {"rollout: {batch: 2}", pair(groupstate.Waiting), 0},
	} {
		w := plannertest.New(t, c.manifest)
		c.given(w)
		got, r := disruption.Places(draft.New(w.Informed()), groupstate.Outdated)
		if got != c.want || r.Stops() {
			t.Errorf("%s: got %d and %v, want %d and no obstacle", name, got, r.Conditions, c.want)
		}
	}
}

func TestARolloutHaltsWhileItsImageIsInQuestion(t *testing.T) {
	experiment := groupstate.Trial{Experiment: groupstate.Experiment{Began: plannertest.Start}}
	retry := groupstate.Trial{Retry: groupstate.Retry{Workload: "shop"}}
	for name, c := range map[string]struct {
		own   groupstate.Trial
		other *groupstate.Trial
		want  bool
	}{
		"during its own experiment":                  {own: experiment, want: true},
		"while one of its pods tries another node":   {own: retry, want: true},
		"during another group's experiment":          {other: &experiment, want: true},
		"while another group's pod tries a new node": {other: &retry, want: true},
		"not while the other's trial goes well":      {other: &groupstate.Trial{}},
		"nor once that is over":                      {},
	} {
		w := plannertest.New(t, "")
		w.Promote(plannertest.Template(2))
		w.Stored.Trial = &c.own
		w.AddPeer("i-api", plannertest.Template(2))
		w.Others[0].State.Trial = c.other
		if got := disruption.Halted(draft.New(w.Informed())).Has(result.Experimenting); got != c.want {
			t.Errorf("%s: got halted %t, want %t", name, got, c.want)
		}
	}
}

func TestOnlyAReplacementIsDrainedInPlace(t *testing.T) {
	for reason, want := range map[groupstate.Reason]bool{groupstate.Swapped: true, groupstate.Removed: false} {
		d := draft.New(plannertest.New(t, "rollout: {strategy: terminate-first}").Snapshot())
		disruption.Begin(d, groupstate.Disruption{Instance: "i-1", Reason: reason})
		if got := d.State.Disruptions[0].InPlace; got != want {
			t.Errorf("%s: got in place %t, want %t", reason, got, want)
		}
	}
}
