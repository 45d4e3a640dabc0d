// Package nodemodel predicts the Node that a group would add, before it exists.
package nodemodel

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const autoscalerDomain = "cluster-autoscaler.kubernetes.io/"

// Starting reports whether a taint says that its node is not ready yet.
func Starting(key string) bool {
	return strings.HasPrefix(key, "startup-taint."+autoscalerDomain) || strings.HasPrefix(key, "ignore-taint."+autoscalerDomain)
}

// Transient reports whether a taint tells of one node's state, so that a new
// node will not keep it.
func Transient(key string) bool {
	switch key {
	case corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeUnschedulable,
		corev1.TaintNodeMemoryPressure, corev1.TaintNodeDiskPressure, corev1.TaintNodePIDPressure,
		corev1.TaintNodeNetworkUnavailable, corev1.TaintNodeOutOfService,
		"node.cloudprovider.kubernetes.io/uninitialized", "node.cloudprovider.kubernetes.io/shutdown",
		"karpenter.sh/unregistered":
		return true
	}
	return Starting(key) || strings.HasPrefix(key, "status-taint."+autoscalerDomain)
}

// effects lists the effects of a taint, the mildest first.
func effects() []corev1.TaintEffect {
	return []corev1.TaintEffect{corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute}
}
