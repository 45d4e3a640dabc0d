package workloads

import (
	"maps"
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

// Failing returns, in order, the workloads that have such pods.
func (j *Judge) Failing() []*Standing {
	ids := map[workload.ID]bool{}
	for node := range j.changed {
		for _, pod := range j.Census.On(node) {
			if !kube.PodReady(pod) && workload.Judged(pod) {
				ids[workload.Of(pod)] = true
			}
		}
	}
	var failing []*Standing
	for _, id := range slices.Sorted(maps.Keys(ids)) {
		if standing := j.Standing(id); len(standing.Failing) > 0 {
			failing = append(failing, standing)
		}
	}
	return failing
}

func (j *Judge) failing(s *Standing) []*corev1.Pod {
	if len(j.changed) == 0 || excused(s.Record) {
		return nil
	}
	var failing []*corev1.Pod
	for _, pod := range s.Pods {
		if kube.PodReady(pod) || !s.trusted(pod) {
			continue
		}
		if workload.CrashLooping(pod) && !j.exposed(pod) {
			return nil // It fails without the change too.
		}
		if j.OnNewNode(pod) && workload.Judged(pod) && j.failsThere(s, pod) {
			failing = append(failing, pod)
		}
	}
	return failing
}

// excused reports whether a workload is known to have a fault of its own.
func excused(record groupstate.Workload) bool {
	return record.Unwell || failsEverywhere(record) || record.Acquittals >= MostAcquittals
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
	if workload.CrashLooping(pod) {
		// A pod that has not crashed since the last experiment may be waiting out the same outage.
		return workload.LastCrash(pod).After(j.d.State.Trial.LastStrike)
	}
	if s.Record.ID == "" || !j.unreadyTooLong(pod) {
		return false
	}
	// Where some pods ran without being ready beforehand, as standbys do, that says nothing.
	before := s.Record.Before
	meantToBeReady := before.Ready == before.Pods || (!s.Whole && before.Ready == before.Running)
	return meantToBeReady && !j.neighboursManage(pod)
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
