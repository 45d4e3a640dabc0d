package disruption_test

import (
	"testing"

	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
)

func TestReplacingNodesByName(t *testing.T) {
	ask := func(w *world, kind intent.Kind, force bool, ids ...string) {
		w.Ask(intent.Intent{Kind: kind, Instances: ids, Force: force})
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "they go a batch at a time", Want: "accept; i-1 waiting", Given: func(w *world) { ask(w, intent.Swap, false, "i-1", "i-2") }},
		{Name: "the next when one has gone", Want: "i-2 waiting", Given: func(w *world) {
			w.Stored.Swaps = []groupstate.Swap{{Instance: "i-gone"}, {Instance: "i-2", Force: true, Intent: "an id"}}
		}},
		{Name: "whatever the mode, and during a pause", Manifest: "rollout: {mode: report}", Want: "accept; i-1 waiting", Given: func(w *world) {
			w.Stored.Paused = true
			ask(w, intent.Swap, false, "i-1")
		}},
		{Name: "not a stranger", Want: "refuse", Given: func(w *world) { ask(w, intent.Swap, false, "i-1", "i-9") }},
		{Name: "nor one in somebody else's Standby", Want: "refuse", Given: func(w *world) {
			w.Standby("i-1")
			ask(w, intent.Swap, false, "i-1")
		}},
		{Name: "a node that is held refuses them all", Want: "refuse", Given: func(w *world) {
			w.Protect("i-2")
			ask(w, intent.Swap, false, "i-1", "i-2")
		}},
		{Name: "and so it does a removal", Want: "refuse", Given: func(w *world) {
			w.Protect("i-2")
			ask(w, intent.Remove, false, "i-1", "i-2")
		}},
		{Name: "--force overrides that", Want: "accept; i-2 waiting", Given: func(w *world) {
			w.Protect("i-2")
			ask(w, intent.Swap, true, "i-2")
		}},
		{Name: "for a removal too", Want: "accept; i-2 draining; Drain i-2", Given: func(w *world) {
			w.Protect("i-2")
			ask(w, intent.Remove, true, "i-2")
		}},
		{Name: "and for a node that is stuck in a rollout", Want: "accept; i-1 draining; Drain i-1", Given: func(w *world) {
			replaced(w, "i-1", groupstate.Stuck)
			w.Protect("i-1")
			ask(w, intent.Swap, true, "i-1")
		}},
		{Name: "no answer is given while the pods cannot be read", Given: func(w *world) {
			w.UnreadablePods = []string{"i-1"}
			ask(w, intent.Swap, false, "i-1")
		}},
	})
}
