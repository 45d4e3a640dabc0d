package workloads

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/kube/podrules"
	"github.com/nodedrover/drover/shared/kube/workload"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// This file decides which failures on new nodes may be the change's doing.

// MostAcquittals ends the experiments on a workload. One that always starts badly would be sent back for ever.
const MostAcquittals = 2

// mostRestartsAsked is the longest crash loop that an experiment waits for.
const mostRestartsAsked = workload.LoopRestarts + 2

// Failing returns, in order, the workloads that have such pods.
func (j *Judge) Failing() []*Standing {
	var failing []*Standing
	for _, id := range j.troubled() {
		if standing := j.Standing(id); len(standing.Failing) > 0 {
			failing = append(failing, standing)
		}
	}
	return failing
}

func (j *Judge) failing(s *Standing) []*corev1.Pod {
	if len(j.changed) == 0 || j.excused(s) {
		return nil
	}
	var failing []*corev1.Pod
	for _, pod := range s.Pods {
		if !kube.PodReady(pod) && s.trusted(pod) && j.answersFor(pod) && workload.Judged(pod) && j.failsThere(s, pod) {
			failing = append(failing, pod)
		}
	}
	// A pod that was failing before it moved goes on failing on its new node.
	if len(failing) <= s.Record.Unwell {
		return nil
	}
	// Standbys may keep a quorum, so one of them shows whether that is what they are.
	if j.MayBeLed(s, failing) {
		return failing[:1]
	}
	return failing
}

// MayBeLed reports whether unready pods could be standbys that drover has never seen on an old node.
func (j *Judge) MayBeLed(s *Standing, pods []*corev1.Pod) bool {
	notIdle := func(pod *corev1.Pod) bool { return !j.idle(pod) }
	return !s.several() && s.Now.Ready == 1 && !slices.ContainsFunc(pods, notIdle)
}

// excused reports whether a workload is known to have a fault of its own.
func (j *Judge) excused(s *Standing) bool {
	trial := j.d.State.Trial
	inThisTrial := trial == nil || s.Record.Failure.Experiment.After(trial.Since)
	return s.unwell || failsEverywhere(s.Record) || (inThisTrial && s.Record.Acquittals >= MostAcquittals)
}

// presume takes a revision for one that has been ready, when no pod is left to show that:
// all of them have come to new nodes by other means, from a controller that is older than the trial.
func (j *Judge) presume(s *Standing) {
	elsewhere := func(pod *corev1.Pod) bool { return j.NodeOf(pod) != nil && !j.exposed(pod) }
	if len(j.changed) == 0 || len(s.readyRevisions) > 0 || s.Record.Revision != "" || slices.ContainsFunc(s.Pods, elsewhere) {
		return
	}
	for _, pod := range s.Pods {
		controller := controllerOf(pod)
		failing := workload.KeepsCrashing(pod, j.d.Now) || j.unreadyTooLong(pod)
		if !failing || !j.OnNewNode(pod) || !readable(controller) {
			continue
		}
		replicas, known := j.d.Read.Replicas(controller)
		if known && !replicas.Created.IsZero() && replicas.Created.Before(j.d.State.Trial.Since) {
			s.Presumed = workload.Revision(pod)
		}
	}
}

// Unaccepted returns a Failing pod that was made after the last `drover resume`, or nil.
func (j *Judge) Unaccepted(s *Standing) *corev1.Pod {
	i := slices.IndexFunc(s.Failing, func(pod *corev1.Pod) bool { return CreatedSince(pod, j.d.State.Resumed) })
	if i < 0 {
		return nil
	}
	return s.Failing[i]
}

// failsEverywhere reports whether a workload did no better on old nodes, and has not been back since.
func failsEverywhere(record groupstate.Workload) bool {
	failure := record.Failure
	return failure.Verdict == groupstate.FailedThereToo && !record.Back && !record.Began.After(failure.Recalled)
}

func (j *Judge) failsThere(s *Standing, pod *corev1.Pod) bool {
	node := j.NodeOf(pod)
	if !kube.Ready(node) || drain.StatusOf(node).Forced {
		return false // The node is at fault, or is about to go.
	}
	trial := j.d.State.Trial
	if workload.KeepsCrashing(pod, j.d.Now) {
		// A pod that has not crashed since the last experiment may be waiting out the same outage.
		return workload.LastCrash(pod, j.d.Now).After(trial.LastStrike) && workload.Restarts(pod) >= restartsAsked(s.Record, trial)
	}
	neverLasted := s.Stalled != "" && s.ProvedOn == 0 && j.d.Since(pod.CreationTimestamp.Time) > j.Timeout()
	return (j.unreadyTooLong(pod) || neverLasted) && !j.standsBy(s, pod) && !j.neighboursManage(pod)
}

// restartsAsked gives a workload that has failed once longer the next time. A pod may crash
// until its predecessor's lock is free, and then seem to be cured by each move to an old node.
func restartsAsked(record groupstate.Workload, trial *groupstate.Trial) int32 {
	last := record.Failure
	if last.Verdict != groupstate.Recovered || !last.Experiment.After(trial.Since) {
		return workload.LoopRestarts
	}
	if last.Doubtful {
		return mostRestartsAsked
	}
	return workload.LoopRestarts + 1
}

// neighboursManage reports whether a pod cannot pull its image or mount a volume, on a node where others can.
func (j *Judge) neighboursManage(pod *corev1.Pod) bool {
	cannotMount := pod.Status.Phase == corev1.PodPending && len(kube.Claims(pod)) > 0
	return slices.ContainsFunc(j.Census.On(pod.Spec.NodeName), func(other *corev1.Pod) bool {
		// A DaemonSet's image may have come with the node's own.
		if other.Status.Phase != corev1.PodRunning || !podrules.MustMove(other) {
			return false
		}
		return workload.CannotPull(pod) || (cannotMount && len(kube.Claims(other)) > 0)
	})
}
