package disruption_test

import (
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner"
	"github.com/nodedrover/drover/functions/groups/internal/planner/disruption"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// A stageCase says where one step takes the first of a group's disruptions. One that is given up has no stage.
type stageCase struct {
	name  string
	given func(*world)
	want  groupstate.Stage
	// code, unless empty, must be among the step's conditions.
	code            result.Code
	blocked, parked bool
}

func checkStages(t *testing.T, cases []stageCase) {
	t.Helper()
	for _, c := range cases {
		w := plannertest.New(t, "")
		c.given(w)
		d := draft.New(w.Informed())
		r := disruption.Advance(d)
		var got groupstate.Disruption
		if next := d.State.DisruptionOf(w.Stored.Disruptions[0].Instance); next != nil {
			got = *next
		}
		if got.Stage != c.want || got.Parked != c.parked || r.IsBlocked() != c.blocked {
			t.Errorf("%s: got %q, parked %t and %v; want %q, parked %t, blocked %t", c.name, got.Stage, got.Parked, r.Conditions, c.want, c.parked, c.blocked)
		}
		if c.code != "" && !r.Has(c.code) {
			t.Errorf("%s: got %v, want the code %s", c.name, r.Conditions, c.code)
		}
	}
}

// pacing has a node whose drain waits for permits, and has an hour left.
func pacing(w *world, id string) {
	w.SetDrain(id, drain.Status{Phase: drain.Draining, Order: drain.Order{Paced: true, Deadline: w.Now.Add(time.Hour)}})
}

// inPlace has i-1 at a stage of its replacement by terminate-first.
func inPlace(w *world, stage groupstate.Stage) *groupstate.Disruption {
	d := w.Disrupt("i-1", groupstate.Outdated, stage)
	d.InPlace = true
	return d
}

func TestWhichNodesAreParked(t *testing.T) {
	notBack := func(w *world) *groupstate.Disruption {
		w.Moved("app-i-1", 2, time.Hour)
		return replaced(w, "i-1", groupstate.Waiting)
	}
	checkStages(t, []stageCase{
		{name: "one whose workload is not back", want: groupstate.Waiting, code: result.WorkloadNotBack, blocked: true, parked: true, given: func(w *world) {
			notBack(w)
		}},
		{name: "but only when its turn comes", want: groupstate.Waiting, code: result.MaxDisrupted, given: func(w *world) {
			notBack(w)
			w.DrainsAllowed = 0
		}},
		{name: "it stays so while others drain", want: groupstate.Waiting, code: result.WorkloadNotBack, blocked: true, parked: true, given: func(w *world) {
			notBack(w).Parked = true
			w.DrainsAllowed = 0
		}},
		{name: "or while its pods cannot be read", want: groupstate.Waiting, code: result.FactUnread, parked: true, given: func(w *world) {
			notBack(w).Parked = true
			w.UnreadablePods = []string{"i-1"}
		}},
		{name: "one that a later version parked stays so", want: groupstate.Waiting, blocked: true, parked: true, given: func(w *world) {
			w.Disrupt("i-1", "expired", groupstate.Waiting).Parked = true
		}},
		{name: "a long wait for its turn parks none", want: groupstate.Waiting, code: result.MaxDisrupted, given: func(w *world) {
			replaced(w, "i-1", groupstate.Waiting).Since = w.Ago(time.Hour)
			w.DrainsAllowed = 0
		}},
	})
}

func TestWhichNodesGoBackToWorkForAnExperiment(t *testing.T) {
	during := func(reason groupstate.Reason, force bool) func(*world) {
		return func(w *world) {
			d := w.Trying(groupstate.Draining)
			d.Reason = reason
			d.Force = force
			w.Stored.Trial.Experiment.Began = w.Now
		}
	}
	checkStages(t, []stageCase{
		{name: "the rollout's do", want: groupstate.Waiting, code: result.Experimenting, given: during(groupstate.Outdated, false)},
		{name: "so does one that a person named", want: groupstate.Waiting, code: result.Experimenting, given: during(groupstate.Swapped, false)},
		{name: "unless they used --force", want: groupstate.Draining, given: during(groupstate.Swapped, true)},
		{name: "one that EC2 will take does not", want: groupstate.Draining, given: during(groupstate.Evacuated, false)},
	})
}

func TestADrainNeedsAPlaceForEachPod(t *testing.T) {
	pinned := func(given func(*world)) func(*world) {
		return func(w *world) {
			homeless(w, "i-1")
			given(w)
		}
	}
	checkStages(t, []stageCase{
		{name: "none begins without", want: groupstate.Waiting, code: result.NoPlace, blocked: true, parked: true, given: pinned(func(w *world) {
			replaced(w, "i-1", groupstate.Waiting)
		})},
		{name: "except by force", want: groupstate.Draining, given: pinned(func(w *world) { replaced(w, "i-1", groupstate.Waiting).Force = true })},
		{name: "or with terminate-first", want: groupstate.Draining, given: pinned(func(w *world) { inPlace(w, groupstate.Waiting) })},
		{name: "a replacement that is on its way may be the place", want: groupstate.Waiting, code: result.CapacityShort, given: pinned(func(w *world) {
			replaced(w, "i-1", groupstate.Waiting)
			w.Standby("i-2")
			w.Disrupt("i-2", groupstate.Outdated, groupstate.Waiting)
		})},
		{name: "a removal does not wait for one, and is given up", given: pinned(func(w *world) {
			w.Disrupt("i-1", groupstate.Removed, groupstate.Waiting)
			w.Group.Desired++
		})},
		{name: "one ends if a place is lost", want: groupstate.Waiting, code: result.NoPlace, blocked: true, parked: true, given: pinned(func(w *world) {
			replaced(w, "i-1", groupstate.Draining)
			pacing(w, "i-1")
		})},
		{name: "a forced one goes on", want: groupstate.Draining, given: pinned(func(w *world) {
			replaced(w, "i-1", groupstate.Draining).Force = true
			pacing(w, "i-1")
		})},
		{name: "and so does one with terminate-first", want: groupstate.Draining, given: pinned(func(w *world) {
			inPlace(w, groupstate.Draining)
			pacing(w, "i-1")
		})},
	})
}

func TestWhatStopsADrain(t *testing.T) {
	checkStages(t, []stageCase{
		{name: "none begins while a new node has something wrong", want: groupstate.Waiting, code: result.CapacityShort, given: func(w *world) {
			w.Trying(groupstate.Waiting)
			underPressure(w, "i-4")
		}},
		{name: "a pod that holds its node ends one", want: groupstate.Waiting, code: result.NodeHeld, blocked: true, parked: true, given: func(w *world) {
			w.Trying(groupstate.Draining)
			w.Protect("i-1")
		}},
		{name: "the scaler's drain of an empty node needs no census", want: groupstate.Draining, code: result.Draining, given: func(w *world) {
			w.Disrupt("i-1", groupstate.Removed, groupstate.Draining).Empty = true
			pacing(w, "i-1")
			delete(w.Pods, "i-1")
			w.Unreadable = []facts.Need{facts.NeedCensus}
		}},
		{name: "a surplus node's budget blocks nothing, as another node will do", want: groupstate.Draining, code: result.Draining, given: func(w *world) {
			leaving(w, groupstate.Surplus, groupstate.Draining)
			w.SetDrain("i-1", drain.Status{Phase: drain.Draining, Blocker: plannertest.Budget(w.Ago(time.Hour))})
		}},
	})
}

func TestAPodThatTheSchedulerCannotPlaceGetsItsNodeBack(t *testing.T) {
	stranded := func(given func(*world)) func(*world) {
		return func(w *world) {
			given(w)
			pacing(w, "i-1")
			w.Left("i-1", "shop")
			w.Moved("shop", 1, 3*time.Minute)
			w.StartPod("shop", "", 3*time.Minute)
		}
	}
	checkStages(t, []stageCase{
		{name: "after two minutes", want: groupstate.Stuck, code: result.DrainRetryDue, blocked: true, given: stranded(func(w *world) {
			replaced(w, "i-1", groupstate.Draining)
		})},
		{name: "not from a forced drain", want: groupstate.Draining, given: stranded(func(w *world) { replaced(w, "i-1", groupstate.Draining).Force = true })},
		{name: "nor with terminate-first", want: groupstate.Draining, given: stranded(func(w *world) { inPlace(w, groupstate.Draining) })},
		{name: "nor if the node is down", want: groupstate.Draining, given: stranded(func(w *world) {
			replaced(w, "i-1", groupstate.Draining)
			w.NotReady("i-1")
		})},
	})
}

func TestADrainThatWasCalledOffKeepsItsReasonUntilTheNextTry(t *testing.T) {
	const why = "the scheduler found no place for pod default/shop-1"
	w := plannertest.New(t, "")
	replaced(w, "i-1", groupstate.Stuck).Blocker = why
	w.SetDrain("i-1", drain.Status{Phase: drain.Draining, Blocker: drain.Blocker{Cause: drain.Unfinished, Pod: "default/gone"}})
	plan, _ := w.Decide(planner.Decide)
	if got := plan.State.Disruptions[0]; got.Stage != groupstate.Stuck || got.Blocker != why {
		t.Errorf("got %q for %q, want it stuck for %q", got.Stage, got.Blocker, why)
	}
	cancels := slices.ContainsFunc(plan.Actions, func(a action.Action) bool {
		_, is := a.(action.CancelDrain)
		return is
	})
	if !cancels {
		t.Errorf("got %v, want the drain cancelled", plan.Actions)
	}
}

func TestPodsThatHaveNoPlaceUntilTheirNodeHasGone(t *testing.T) {
	// cornered has been draining for that long, and has all of a workload's pods, which fit no other node.
	cornered := func(w *world, since time.Duration) {
		inPlace(w, groupstate.Draining).Since = w.Ago(since)
		pacing(w, "i-1")
		delete(w.Pods, "i-1")
		for _, pod := range w.Deploy("shop", plannertest.Times(4, "i-1")...) {
			pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "i-1"}
		}
	}
	overdue := func(w *world) {
		w.SetDrain("i-1", drain.Status{Phase: drain.Draining, Order: drain.Order{Paced: true, Deadline: w.Ago(time.Second)}})
	}
	checkStages(t, []stageCase{
		{name: "wait quietly for half an hour", want: groupstate.Draining, code: result.PodsWait, given: func(w *world) { cornered(w, 30*time.Minute) }},
		{name: "are then named", want: groupstate.Draining, code: result.DrainRefused, blocked: true, given: func(w *world) { cornered(w, 31*time.Minute) }},
		{name: "unless their workload has moved since", want: groupstate.Draining, code: result.PodsWait, given: func(w *world) {
			cornered(w, time.Hour)
			w.Moved("shop", 4, 30*time.Minute)
		}},
		{name: "end the drain at its deadline", want: groupstate.Stuck, code: result.DrainRetryDue, blocked: true, given: func(w *world) {
			cornered(w, time.Minute)
			overdue(w)
		}},
		{name: "which pods that have places do not", want: groupstate.Draining, given: func(w *world) {
			inPlace(w, groupstate.Draining)
			overdue(w)
		}},
	})
}

func TestWhichEmptiedNodesStayUntilTheirWorkloadsAreBack(t *testing.T) {
	left := func(given func(*world)) func(*world) {
		return func(w *world) {
			given(w)
			emptied(w, "i-1")
		}
	}
	checkStages(t, []stageCase{
		{name: "one in Standby does", want: groupstate.Kept, code: result.NodeKept, given: left(func(w *world) { replaced(w, "i-1", groupstate.Draining) })},
		{name: "a forced one does not", want: groupstate.Terminating, given: left(func(w *world) { replaced(w, "i-1", groupstate.Draining).Force = true })},
		{name: "nor one whose replacement needs its place", want: groupstate.Terminating, given: left(func(w *world) { inPlace(w, groupstate.Draining) })},
		{name: "nor one that is down, and so no way back", want: groupstate.Terminating, given: left(func(w *world) {
			replaced(w, "i-1", groupstate.Draining)
			w.NotReady("i-1")
		})},
	})
}

func TestARolloutKeepsItsFirstNodeForTheBake(t *testing.T) {
	first := func(change func(*world)) func(*world) {
		return func(w *world) {
			w.Trying(groupstate.Kept)
			w.Stored.Run.Baked = false
			change(w)
		}
	}
	checkStages(t, []stageCase{
		{name: "while its replacement bakes", want: groupstate.Kept, code: result.NodeKept, given: first(func(*world) {})},
		{name: "and no longer", want: groupstate.Terminating, given: func(w *world) { w.Trying(groupstate.Kept) }},
		{name: "except during a pause", want: groupstate.Kept, code: result.Paused, given: func(w *world) {
			w.Trying(groupstate.Kept)
			w.Stored.Paused = true
		}},
		{name: "a rollback has no bake", want: groupstate.Terminating, given: first(func(w *world) { w.Stored.Run.RollbackCause = "an alarm" })},
		{name: "nor has a run that gives way to a newer one", want: groupstate.Terminating, given: first(func(w *world) { w.Stored.Run.Yielding = true })},
		{name: "an outdated replacement has nothing to bake", want: groupstate.Terminating, given: first(func(w *world) {
			w.Member("i-4").Template = plannertest.Template(1).Ref()
		})},
		{name: "a node that a person named is not kept for it", want: groupstate.Terminating, given: first(func(w *world) {
			w.Stored.Disruptions[0].Reason = groupstate.Swapped
		})},
	})
}

func TestOnePodGoesFirstWhereItMayLandOnANewNode(t *testing.T) {
	noNewNode := func(w *world) { w.Member("i-4").Template = plannertest.Template(1).Ref() }
	removing := func(w *world) {
		w.Stored.Disruptions[0].Reason = groupstate.Removed
		w.Member("i-1").State = types.LifecycleStateInService
	}
	type given = []func(*world)
	for name, c := range map[string]struct {
		given given
		want  int
	}{
		"from a node of the rollout":                        {nil, 1},
		"even before there is a new node":                   {given{noNewNode}, 1},
		"from a node that is being removed":                 {given{removing}, 1},
		"a quarter go from that while there is no new node": {given{removing, noNewNode}, 2},
		"and from any node when nothing is on trial":        {given{func(w *world) { w.Stored.Trial = nil }}, 2},
	} {
		w := plannertest.New(t, "")
		w.Trying(groupstate.Draining)
		w.Deploy("shop", plannertest.Times(8, "i-1")...)
		for _, change := range c.given {
			change(w)
		}
		d := draft.New(w.Informed())
		disruption.Advance(d)
		got := 0
		for _, planned := range d.Actions {
			if permit, is := planned.(action.Permit); is {
				got += len(permit.Permits.Pods)
			}
		}
		if got != c.want {
			t.Errorf("%s: got %d permits, want %d", name, got, c.want)
		}
	}
}
