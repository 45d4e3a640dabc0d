package trial_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/trial"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/kube/podrules"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// crashes has shop-1 crash on i-2 during a rollback, which replaces i-1, i-2 and i-3. The good node is i-4.
func crashes(w *world) *groupstate.Run {
	run := w.Promote(plannertest.Template(2))
	run.RollbackCause = "an alarm"
	w.Stored.LastGood = groupstate.LaunchSpec{}
	w.Grow(1)
	w.Disrupt("i-1", groupstate.Outdated, groupstate.Waiting)
	w.DrainsAllowed = 0
	w.Crash(w.StartPod("shop", "i-2", time.Minute), 3)
	return run
}

func TestARollbackMovesCrashingPodsFirst(t *testing.T) {
	for name, c := range map[string]struct {
		given         func(*world)
		fences, moves int
	}{
		"the bad nodes are tainted": {func(w *world) { crashes(w) }, 3, 0},
		"and then the pod is moved": {func(w *world) {
			crashes(w).Rescue = w.Ago(5 * time.Second)
			for _, id := range []string{"i-1", "i-2", "i-3"} {
				action.Fence{On: true}.Apply(w.Nodes[id])
			}
		}, 0, 1},
		"not again so soon": {func(w *world) { crashes(w).Rescue = w.Ago(4 * time.Minute) }, 0, 0},
		"nor with no good node to go to": {func(w *world) {
			crashes(w)
			w.NotReady("i-4")
		}, 0, 0},
	} {
		w := plannertest.New(t, "")
		c.given(w)
		plan, _ := w.Decide(planner.Decide)
		fences, moves := 0, 0
		for _, a := range plan.Actions {
			switch a.(type) {
			case action.Fence:
				fences++
			case action.Move:
				moves++
			}
		}
		if fences != c.fences || moves != c.moves {
			t.Errorf("%s: got %d taints and %d moves, want %d and %d", name, fences, moves, c.fences, c.moves)
		}
	}
}

// rescuing is crashes, once the rollback has counted its nodes.
func rescuing(w *world) *groupstate.Run {
	run := crashes(w)
	w.Stored.Outdated = 3
	return run
}

// crashingPod returns the pod that crashes has added.
func crashingPod(w *world) *corev1.Pod { return w.Pods["i-2"][len(w.Pods["i-2"])-1] }

func TestWhenARollbackRescuesAPod(t *testing.T) {
	const taints = "taint i-1; taint i-2; taint i-3"
	tainted := func(w *world, ago time.Duration) {
		rescuing(w).Rescue = w.Ago(ago)
		w.Stored.Fenced = true
		for _, id := range []string{"i-1", "i-2", "i-3"} {
			action.Fence{On: true}.Apply(w.Nodes[id])
		}
	}
	check(t, blameless(trial.Rescue), actions, []row[string]{
		{"it moves while its replacement would still meet the taint", "move [shop-1]", func(w *world) { tainted(w, 24*time.Second) }},
		{"it does not move after that", "", func(w *world) { tainted(w, 25*time.Second) }},
		{"it is tried again after five minutes", taints, func(w *world) { rescuing(w).Rescue = w.Ago(5 * time.Minute) }},
		{"nothing happens while no node is counted as outdated", "", func(w *world) {
			rescuing(w)
			w.Stored.Outdated = 0
		}},
		{"nothing happens during a pause", "", func(w *world) {
			rescuing(w)
			w.Stored.Paused = true
		}},
		{"the taint waits for another group's", "", func(w *world) {
			rescuing(w)
			w.Others = []facts.Peer{{Group: &asg.Group{Name: "prod-api"}, State: groupstate.State{Fenced: true}}}
		}},
		{"a pod that nothing would make again stays", "", func(w *world) {
			rescuing(w)
			crashingPod(w).OwnerReferences = nil
		}},
		{"a pod that protects itself stays", "", func(w *world) {
			rescuing(w)
			crashingPod(w).Annotations[podrules.DoNotDisruptAnnotation] = "true"
		}},
	})
}

func TestARescueIsTimedFromItsFirstTaint(t *testing.T) {
	began := func(d decision) time.Time { return d.State.Run.Rescue }
	earlier := plannertest.Start.Add(-5 * time.Second)
	check(t, blameless(trial.Rescue), began, []row[time.Time]{
		{"the first taint starts the time", plannertest.Start, func(w *world) { rescuing(w) }},
		{"a later look does not extend it", earlier, func(w *world) { rescuing(w).Rescue = earlier }},
		{"with no pod to move it does not start", time.Time{}, func(w *world) {
			rescuing(w)
			w.Delete(crashingPod(w))
		}},
	})
}
