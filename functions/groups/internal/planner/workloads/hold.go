package workloads

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/kube/workload"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// This file decides when a workload's troubles keep its working pods, and so their nodes, where they are.

// Held is blocked when a node has a working pod that would be lost if it moved, as one of a
// workload that runs but cannot restart. whyHolding has the cases.
func (j *Judge) Held(node *corev1.Node) result.Result {
	for _, pod := range j.Census.On(node.Name) {
		id := workload.Of(pod)
		if id == "" || pod.DeletionTimestamp != nil || !j.mayHold(id, pod) {
			continue
		}
		s := j.Standing(id)
		if why := j.whyHolding(s, pod); why != "" && !j.lost(s, pod) && !j.failsOnGivenUp(s, node) {
			return result.Block(result.WorkloadNotBack, "pod %s holds node %s, as %s", Name(pod), node.Name, why)
		}
	}
	return result.GoOn()
}

// mayHold rules out the workloads that are not worth judging, of which there may be thousands.
func (j *Judge) mayHold(id workload.ID, pod *corev1.Pod) bool {
	_, troubled := slices.BinarySearch(j.troubled(), id)
	record := j.Record(id)
	return troubled || (record.ID != "" && !record.Back) || controllerOf(pod).Kind == "StatefulSet" || j.keepsFailing(record)
}

// keepsFailing reports whether a workload has recovered twice in this trial, and would next
// meet the same end: on the very node again, or on another group's, which this one cannot replace.
func (j *Judge) keepsFailing(record groupstate.Workload) bool {
	trial := j.d.State.Trial
	last := record.Failure
	if trial == nil || last.Verdict != groupstate.Recovered || !record.Strike.Experiment.After(trial.Since) || j.d.State.Resumed.After(last.Recalled) {
		return false
	}
	node := j.byName[last.Node]
	return node != nil && j.Open(node) && (last.Node == record.Strike.Node || j.FailedElsewhere(last))
}

// failsOnGivenUp reports whether a workload has a pod down on a node that is being rolled back.
// That node's drain is its cure, so its working pods there only wait.
func (j *Judge) failsOnGivenUp(s *Standing, node *corev1.Node) bool {
	return j.givenUp[node.Name] && slices.ContainsFunc(s.Pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == node.Name && j.lost(s, pod) })
}

// whyHolding says why a working pod may not move until something is done, or returns "".
func (j *Judge) whyHolding(s *Standing, pod *corev1.Pod) string {
	if s.Stalled != "" {
		return s.Stalled
	}
	if failing := j.Unaccepted(s); failing != nil {
		return fmt.Sprintf("pod %s of %s fails on new node %s; `drover resume` goes on", Name(failing), s.ID, failing.Spec.NodeName)
	}
	if j.keepsFailing(s.Record) {
		return fmt.Sprintf("%s has twice failed after a move, last on node %s, which is not being replaced; `drover resume` goes on", s.ID, s.Record.Failure.Node)
	}
	// One on the same node leaves first, which may cure it.
	ahead := j.unreadyAhead(s, pod)
	if ahead != nil && ahead.Spec.NodeName != pod.Spec.NodeName && (j.broken(ahead) || j.unreadyTooLong(ahead)) {
		return fmt.Sprintf("%s would not make it again while pod %s is not ready", s.ID, Name(ahead))
	}
	return ""
}
