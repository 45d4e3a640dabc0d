package trial

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/planner/workloads"
	"github.com/nodedrover/drover/shared/kube/workload"
)

// This file looks for signs that a failure, from which a workload recovered on an old node, was not the change's doing.

func (w *watch) doubtful(s *workloads.Standing) bool {
	// A pod that served for so long cannot be outlasted in an experiment.
	servedLong := s.Record.Failure.Worked > w.judge.Timeout()
	return servedLong || w.signsOfOutage(s) || w.signsOfBadHost(s) || w.startsSlowly(s)
}

// signsOfOutage reports whether one of the workload's pods has lately restarted on a node without the change.
func (w *watch) signsOfOutage(s *workloads.Standing) bool {
	const lately = 5 * time.Minute
	return slices.ContainsFunc(s.Pods, func(pod *corev1.Pod) bool {
		node := w.judge.NodeOf(pod)
		return node != nil && w.judge.WithoutChange(node) && workload.Restarts(pod) > 0 && workload.RunningFor(pod, w.Now) < lately
	})
}

// signsOfBadHost reports whether another workload has failed on the same node, though it has worked on other new ones.
func (w *watch) signsOfBadHost(s *workloads.Standing) bool {
	if w.badHosts == nil {
		w.badHosts = map[string][]workload.ID{}
		for _, other := range w.subjects() {
			record := other.Record
			worked := record.Proved.After(w.trial.Since) || other.ProvedOn > 0
			if worked && !record.Strike.Experiment.After(w.trial.Since) {
				w.badHosts[record.Failure.Node] = append(w.badHosts[record.Failure.Node], other.ID)
			}
		}
	}
	return slices.ContainsFunc(w.badHosts[s.Record.Failure.Node], func(id workload.ID) bool { return id != s.ID })
}

// startsSlowly reports whether a pod that was only late needed half its time on an old node too.
func (w *watch) startsSlowly(s *workloads.Standing) bool {
	failure := s.Record.Failure
	return !failure.Crashed && slices.ContainsFunc(s.Pods, func(pod *corev1.Pod) bool {
		took := workload.ReadinessChanged(pod).Sub(pod.CreationTimestamp.Time)
		return workloads.CreatedSince(pod, failure.Recalled) && took > w.judge.Timeout()/2
	})
}
