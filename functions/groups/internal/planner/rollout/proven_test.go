package rollout_test

import (
	"slices"
	"testing"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/planner"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/shared/kube/podrules"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

func TestWhenAnImageIsPublishedAsProven(t *testing.T) {
	passed := func(w *world) {
		w.Publish(two)
		w.Stored.Proven = []string{two.Hash}
		w.Stored.Run = &groupstate.Run{Target: w.LaunchSpec(two), Step: groupstate.Prove}
	}
	served := func(w *world) {
		baked(w)
		removeOldNodes(w)
		onTrial(w).Served = groupstate.Stopwatch{Seen: 9 * time.Minute, Last: w.Ago(time.Minute)}
	}
	// held has had every old node protected since the last one that could go went, that long ago.
	held := func(since time.Duration) func(*world) {
		return func(w *world) {
			baked(w).BatchEnded = w.Ago(since)
			for _, id := range []string{"i-1", "i-2", "i-3"} {
				w.Nodes[id].Annotations[podrules.DoNotDisruptAnnotation] = "true"
			}
		}
	}
	lastNode := func(w *world) {
		baked(w)
		w.Remove("i-2")
		w.Remove("i-3")
	}
	unbaked := func(w *world) {
		w.Stored.Run.Baked = false
		w.Stored.Run.Replaced = 0
	}
	type given = []func(*world)
	for name, c := range map[string]struct {
		mode  string
		given given
		want  bool
	}{
		"not after its canary":              {"replace", given{passed}, false},
		"unless the mode goes no further":   {"prove", given{passed}, true},
		"at a promotion that ends the run":  {"promote", given{func(w *world) { w.Promote(two) }}, true},
		"not after the first node's bake":   {"replace", given{func(w *world) { baked(w).BatchEnded = w.Ago(time.Hour) }}, false},
		"nor while the last nodes serve":    {"replace", given{served, func(w *world) { onTrial(w) }}, false},
		"but once they have":                {"replace", given{served}, true},
		"never without a canary":            {"replace", given{served, func(w *world) { w.Stored.Proven = nil }}, false},
		"when only held nodes are left":     {"replace", given{held(10 * time.Minute)}, true},
		"but not within the bake time":      {"replace", given{held(9 * time.Minute)}, false},
		"nor while a node is on its way":    {"replace", given{held(time.Hour), leaving(groupstate.Waiting)}, false},
		"nor before a first node has baked": {"replace", given{held(time.Hour), unbaked}, false},
		"nor while the pods cannot be read": {"replace", given{held(time.Hour), func(w *world) { w.UnreadablePods = []string{"i-1"} }}, false},
		"and only once":                     {"replace", given{held(time.Hour), func(w *world) { w.Stored.Run.Published = true }}, false},
		"when only a stuck node is left":    {"replace", given{lastNode, leaving(groupstate.Stuck)}, true},
		"or a parked one":                   {"replace", given{lastNode, leaving(groupstate.Waiting), func(w *world) { w.Stored.Disruptions[0].Parked = true }}, true},
		"not during a pause":                {"replace", given{lastNode, leaving(groupstate.Stuck), func(w *world) { w.Stored.Paused = true }}, false},
		"nor after a failure elsewhere":     {"replace", given{lastNode, leaving(groupstate.Stuck), func(w *world) { failedInAPI(w, "ami-2") }}, false},
		"nor while other nodes wait for a window": {"replace", given{func(w *world) { w.Trying(groupstate.Stuck) }, func(w *world) {
			w.Stored.Run.BatchEnded = w.Ago(time.Hour)
		}}, false},
	} {
		w := plannertest.New(t, "rollout: {mode: "+c.mode+"}")
		for _, step := range c.given {
			step(w)
		}
		plan, _ := w.Decide(planner.Decide)
		got := slices.ContainsFunc(plan.State.Outbox.Images, func(image groupstate.PublishedImage) bool { return image.ID == two.ImageID })
		if got != c.want {
			t.Errorf("%s: got published %t, want %t", name, got, c.want)
		}
	}
}

func leaving(stage groupstate.Stage) func(*world) {
	return func(w *world) {
		w.Standby("i-1")
		w.Disrupt("i-1", groupstate.Outdated, stage)
	}
}
