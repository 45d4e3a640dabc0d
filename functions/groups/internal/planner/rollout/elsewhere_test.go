package rollout_test

import (
	"testing"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/planner"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/functions/groups/internal/planner/rollout"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// failedInAPI quarantines an image for a failure in the group prod-api.
func failedInAPI(w *world, image string) *quarantine.Entry {
	w.Quarantine = append(w.Quarantine, quarantine.Entry{
		Kind: quarantine.Image, ID: image, Reason: "pods crash", By: draft.Actor, At: w.Ago(time.Minute), Group: "prod-api",
	})
	return &w.Quarantine[len(w.Quarantine)-1]
}

func TestWhomAnotherGroupsFailureBinds(t *testing.T) {
	const held = result.TargetQuarantined
	plannertest.Run(t, []plannertest.Case{
		{Name: "a group that lacks the image", Code: held, Given: func(w *world) {
			w.Publish(two)
			failedInAPI(w, "ami-2")
		}},
		{Name: "but not once a group runs it well", Want: startsNext, Given: func(w *world) {
			w.Publish(two)
			failedInAPI(w, "ami-2").WellIn = []string{"prod-batch"}
		}},
		{Name: "unless it failed here too", Code: held, Given: func(w *world) {
			w.Publish(two)
			entry := failedInAPI(w, "ami-2")
			entry.WellIn = []string{"prod-batch"}
			entry.AlsoFailedIn = []string{plannertest.Name}
		}},
	})
}

func TestAGroupThatHasTheImageIsLeftOnIt(t *testing.T) {
	for name, c := range map[string]struct {
		image string
		given func(*world)
	}{
		"all the way": {"ami-1", func(*world) {}},
		"part-way":    {"ami-2", func(w *world) { baking(w) }},
		"on old nodes, alone": {"ami-1", func(w *world) {
			w.Promote(two)
			w.Stored.Proven = nil // Otherwise the end of the run would publish ami-2.
		}},
	} {
		w := plannertest.New(t, reportOnly)
		c.given(w)
		w.Stored.Published = []groupstate.PublishedImage{{Parameter: "/drover/prod/proven/web/amd64-standard", ID: c.image}}
		failedInAPI(w, c.image)
		plan, _ := w.Decide(planner.Decide)
		goesBack := plan.State.Run != nil && plan.State.Run.IsRollback()
		if goesBack || plan.Result.IsBlocked() || plan.State.Published[0].ID != c.image {
			t.Errorf("%s: got the run %+v, %v and the parameter %+v", name, plan.State.Run, plan.Result.Conditions, plan.State.Published)
		}
	}
}

func TestWhichGroupsVouchForAnImage(t *testing.T) {
	for name, c := range map[string]struct {
		given func(*world)
		want  int
	}{
		"one that runs it":         {func(*world) {}, 1},
		"one with no node":         {func(w *world) { w.Group.Members = nil }, 0},
		"one that runs another":    {func(w *world) { w.Quarantine[0].ID = "ami-2" }, 0},
		"one where it is on trial": {func(w *world) { w.Stored.Trial = &groupstate.Trial{Since: w.Now} }, 0},
		"one where it failed":      {func(w *world) { w.Quarantine[0].Group = plannertest.Name }, 0},
		"against a person":         {func(w *world) { w.Quarantine[0].Group = "" }, 0},
		"after another has":        {func(w *world) { w.Quarantine[0].WellIn = []string{"prod-batch"} }, 0},
	} {
		w := plannertest.New(t, "")
		failedInAPI(w, "ami-1")
		c.given(w)
		d := draft.New(w.Informed())
		rollout.CheckRunningImages(d, "")
		if got := d.State.Outbox.Vouchers; len(got) != c.want {
			t.Errorf("%s: got %v, want %d", name, got, c.want)
		}
	}
}

func TestWhenAGroupThatIsPartWayHoldsStill(t *testing.T) {
	for name, c := range map[string]struct {
		given func(*world)
		want  bool
	}{
		"it failed on another group's nodes": {func(*world) {}, true},
		"only on a canary":                   {func(w *world) { w.Quarantine[0].CanaryOnly = true }, false},
		"a third group runs it well":         {func(w *world) { w.Quarantine[0].WellIn = []string{"prod-batch"} }, false},
		"a person has asked for it":          {func(w *world) { w.Stored.RollRequest.SpecID = w.Stored.Live.ID() }, false},
		"the old image failed":               {func(w *world) { w.Quarantine[0].ID = "ami-1" }, false},
	} {
		w := plannertest.New(t, "")
		run := w.Promote(two)
		failedInAPI(w, "ami-2")
		c.given(w)
		r := rollout.NotInDoubt(draft.New(w.Informed()), run.Target)
		if r.Has(rollout.FailedElsewhere) != c.want || r.IsBlocked() {
			t.Errorf("%s: got %v, want a hold: %t", name, r.Conditions, c.want)
		}
	}
}
