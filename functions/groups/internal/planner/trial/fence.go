package trial

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/census"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/kube/fit"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// This file keeps an experiment's pods off the nodes with the change.

// fencesAtOnce bounds the writes of one plan.
const fencesAtOnce = 5 * draft.WritesAtOnce

// raiseFence taints the nodes with the change that one of the pods could land on. It reports whether all have the taint.
func (w *watch) raiseFence(pods []*corev1.Pod, hide bool) bool {
	w.State.Fenced = true
	planned := 0
	for _, id := range slices.Sorted(maps.Keys(w.nodes)) {
		node := w.nodes[id]
		if w.judge.WithoutChange(node) || planned == fencesAtOnce {
			continue
		}
		fence := action.Fence{Node: node, On: true, Hide: hide && node.Labels[corev1.LabelHostname] != "" && w.mayHide(node)}
		if action.Fenced(node) && !fence.Hide {
			continue
		}
		suits := func(pod *corev1.Pod) bool { return fit.Objection(census.Unmarked(node), pod, nil) == "" }
		if w.isNew[id] || fence.Hide || slices.ContainsFunc(pods, suits) {
			w.Do(fence)
			planned++
		}
	}
	return planned == 0
}

// steer has the scheduler prefer old nodes for the rest of the experiment, once the taint
// has proved too little: a pod that stops slowly is made again after it, and some tolerate it.
func (w *watch) steer() {
	e := &w.trial.Experiment
	for _, s := range w.subjects() {
		late := !hasLanded(s) && w.Since(s.Record.Failure.Recalled) >= lastCall
		if awaitsVerdict(s) && (late || s.Record.Misses > 0) {
			e.Steers = true
			w.State.Marked = true
		}
	}
}

// LowerFence takes the group's taint off once its experiment no longer needs it. It rests on
// no fact but the Nodes, so whatever ends a trial also cleans up after it.
func LowerFence(d *draft.Draft) result.Result {
	if !d.State.Fenced {
		return result.GoOn()
	}
	if age := d.Since(fenceRaised(d.State)); age < fenceLife {
		return result.WaitQuietly(result.Experimenting).LookAgain(min(draft.QuickPoll, fenceLife-age))
	}
	// The record is all that says whose the taint is.
	d.Forget = false
	nodes, known := d.Read.Nodes()
	if !known {
		return result.Unread()
	}
	planned := 0
	for _, id := range slices.Sorted(maps.Keys(nodes)) {
		if action.Fenced(nodes[id]) && planned < fencesAtOnce {
			d.Do(action.Fence{Node: nodes[id]})
			planned++
		}
	}
	d.State.Fenced = planned > 0
	return result.GoOn()
}

// fenceRaised returns when the group last raised a taint that may still be wanted.
func fenceRaised(state *groupstate.State) time.Time {
	switch {
	case state.Trial != nil && state.Trial.Experiment.Began.IsZero() && state.Trial.Retry.Pods > 0:
		return state.Trial.Retry.Since
	case state.Trial != nil:
		return state.Trial.Experiment.Fence
	case state.Run != nil:
		return state.Run.Rescue
	}
	return time.Time{}
}
