// Package podrules says which pods have to move before their node goes, and which
// pods and nodes their owners have protected. Everything that drains or chooses a
// node asks here, so that no two of them disagree.
package podrules

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/kube"
)

// criticalPriority is that of system-cluster-critical.
const criticalPriority = 2_000_000_000

// MustMove reports whether a pod needs another node when its own goes. A finished
// pod has no work left, and mirror and DaemonSet pods belong to their node.
func MustMove(pod *corev1.Pod) bool {
	return !kube.Mirror(pod) && !kube.Finished(pod) && kube.DaemonSetOf(pod) == ""
}

// RunsToCompletion reports whether a pod ends by itself, as a Job's does. Evicting it would
// throw its work away.
func RunsToCompletion(pod *corev1.Pod) bool {
	policy := pod.Spec.RestartPolicy
	return policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure
}

// Expendable reports whether a pod's priority is too low to get or keep a place. Such pods
// often only hold room for others. The cutoff is Cluster Autoscaler's default.
func Expendable(pod *corev1.Pod) bool { return pod.Spec.Priority != nil && *pod.Spec.Priority < -10 }

// Critical reports whether a pod is system-critical. A drain evicts it after the node's other
// pods have exited, except those that are Awaited: they may run for hours, and a critical pod
// that is no DaemonSet's serves them as well from another node.
func Critical(pod *corev1.Pod) bool {
	return pod.Spec.Priority != nil && *pod.Spec.Priority >= criticalPriority
}
