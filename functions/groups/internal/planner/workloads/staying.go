package workloads

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/kube/podrules"
)

// This file is about the pods that an eviction would not bring to another node.

// endsWithNode reports whether a pod tolerates the cordon, and has come to a node that is
// being drained. The lifecycle function evicts no such pod, so it needs no permit.
func (j *Judge) endsWithNode(pod *corev1.Pod) bool {
	node := j.NodeOf(pod)
	if node == nil || !node.Spec.Unschedulable {
		return false
	}
	status := j.Census.Drain(node)
	return status.Phase != drain.None && podrules.CameDespiteCordon(pod, status.Since)
}

// endingElsewhere counts a workload's pods that will end with other nodes than this one.
// Those on this one are left out, since it cannot go until the rest have left it.
func (j *Judge) endingElsewhere(s *Standing, node *corev1.Node) int {
	n := 0
	for _, pod := range s.ending {
		if pod.Spec.NodeName != node.Name {
			n++
		}
	}
	return n
}

// unreadyAhead returns a pod that would keep a ready one from being made again, or nil. By
// default a StatefulSet makes a pod only while all that have lower ordinals are ready.
func (j *Judge) unreadyAhead(s *Standing, pod *corev1.Pod) *corev1.Pod {
	controller := controllerOf(pod)
	if controller.Kind != "StatefulSet" || !kube.PodReady(pod) {
		return nil
	}
	i := slices.IndexFunc(s.Pods, func(other *corev1.Pod) bool { return !kube.PodReady(other) && ordinal(other) < ordinal(pod) })
	if i < 0 {
		return nil
	}
	if replicas, known := j.d.Read.Replicas(controller); known && !replicas.Ordered {
		return nil
	}
	return s.Pods[i]
}

// ComesBack reports whether a ready pod's controller would make another at once.
func (j *Judge) ComesBack(s *Standing, pod *corev1.Pod) bool { return j.unreadyAhead(s, pod) == nil }

// ordinal reads the number that ends the name of a StatefulSet's pod.
func ordinal(pod *corev1.Pod) int {
	n, _ := strconv.Atoi(pod.Name[strings.LastIndexByte(pod.Name, '-')+1:])
	return n
}
