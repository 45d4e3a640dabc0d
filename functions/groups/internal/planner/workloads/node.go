package workloads

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/census"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/fit"
	"github.com/nodedrover/drover/shared/kube/workload"
)

// This file answers what the workloads on one node, and those that have left it, mean for its drain.

// Reserve goes on when each pod that must leave a node has a place, beside those of the
// drains in flight, and sets those places aside. With waived set it goes on in any case.
func (j *Judge) Reserve(node *corev1.Node, waived bool) result.Result {
	room := j.Census.Planned(j.site)
	defer room.Undo(room.Mark())
	for _, earlier := range j.d.Claims.Drains {
		room.Vacate(earlier, j.Open)
	}
	misfit := room.Vacate(node.Name, j.Open)
	// The pods of a node that is down do no work there, so waiting would keep nothing up.
	if misfit.Pod != nil && !waived && kube.Ready(node) {
		return Unplaced(misfit)
	}
	j.d.Claims.Drains = append(j.d.Claims.Drains, node.Name)
	return result.GoOn()
}

// StillPlaced is Reserve for a drain in flight, whose room others may have taken since.
func (j *Judge) StillPlaced(node *corev1.Node) result.Result {
	misfit := j.Census.Planned(j.site).Homeless(j.Census.On(node.Name))
	if misfit.Pod != nil && kube.Ready(node) {
		return Unplaced(misfit)
	}
	return result.GoOn()
}

// Unplaced names a pod that has no place, and the constraint.
func Unplaced(misfit census.Misfit) result.Result {
	code := result.NoPlace
	if misfit.LacksOnlyRoom {
		code = result.NoRoom
	}
	return result.Block(code, "pod %s on node %s fits no other node: %s", Name(misfit.Pod), misfit.Pod.Spec.NodeName, misfit.Why)
}

// AwaitReturn goes on once the workloads that left a node are back.
func (j *Judge) AwaitReturn(node *corev1.Node) result.Result {
	var waiting result.Result
	for _, id := range j.permitsOf(node).Left {
		s := j.Standing(id)
		if failsEverywhere(s.Record) {
			continue // An experiment has shown that an old node is no way back for it.
		}
		if s.Stalled != "" {
			return result.Block(result.WorkloadNotBack, "node %s is kept, as %s", node.Name, s.Stalled)
		}
		// Once one pod has proved the change, the others only have to be ready.
		back := s.Back() || (s.Whole && s.ProvedOn > 0)
		if !back && !waiting.Stops() {
			waiting = result.Wait(result.NodeKept, "keeping emptied nodes until their workloads are back, such as %s", id).LookAgain(j.Poll())
		}
	}
	return waiting
}

// Stranded says which pod of a workload that has left a node has found no other, or returns "".
// It leaves out a pod that the node would not take either, as one whose volume is in another zone.
func (j *Judge) Stranded(node *corev1.Node) string {
	for _, id := range j.permitsOf(node).Left {
		for _, pod := range j.stranded(j.Standing(id)) {
			if fit.Objection(census.Unmarked(node), pod, fit.Volumes(pod, j.site.Volumes)) == "" {
				return fmt.Sprintf("the scheduler found no place for pod %s", Name(pod))
			}
		}
	}
	return ""
}

// Runs reports whether a node has a pod that could show whether a change works.
func (j *Judge) Runs(node *corev1.Node) bool {
	return slices.ContainsFunc(j.Census.On(node.Name), func(pod *corev1.Pod) bool { return workload.Judged(pod) && kube.PodReady(pod) })
}

// Fitting returns those of the pods that could all move to the chosen nodes, drover's own cordons and taints aside.
func (j *Judge) Fitting(pods []*corev1.Pod, chosen census.Filter) []*corev1.Pod {
	room := j.Census.Actual(j.site)
	defer room.Undo(room.Mark())
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return room.Move(pod, chosen).Pod != nil })
}

// FittingWithout is Fitting in a cluster that lacks some nodes, which then count in no topology spread.
func (j *Judge) FittingWithout(pods []*corev1.Pod, chosen, lacking census.Filter) []*corev1.Pod {
	room := j.Census.Actual(j.site)
	defer room.Undo(room.Mark())
	for name, node := range j.byName {
		if lacking(node) {
			room.TakeAway(name)
		}
	}
	return j.Fitting(pods, chosen)
}
