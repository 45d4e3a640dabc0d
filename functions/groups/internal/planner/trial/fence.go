package trial

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/census"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/kube/fit"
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

// LowerFence takes the group's taint off once its experiment no longer needs it. It rests on
// no fact but the Nodes, so whatever ends a trial also cleans up after it.
func LowerFence(d *draft.Draft) result.Result {
	if !d.State.Fenced {
		return result.GoOn()
	}
	if trial := d.State.Trial; trial != nil && d.Since(trial.Experiment.Fence) < fenceLife {
		return result.WaitQuietly(result.Experimenting).LookAgain(min(draft.QuickPoll, fenceLife-d.Since(trial.Experiment.Fence)))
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
