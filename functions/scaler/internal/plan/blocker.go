package plan

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/podrules"
)

const safeToEvict = autoscalerPrefix + "safe-to-evict"

// OwnerKinds gives the API resource of each kind of controller that replaces a pod.
func OwnerKinds() map[string]schema.GroupVersionResource {
	return map[string]schema.GroupVersionResource{
		"ReplicaSet":            {Group: "apps", Version: "v1", Resource: "replicasets"},
		"StatefulSet":           {Group: "apps", Version: "v1", Resource: "statefulsets"},
		"Job":                   {Group: "batch", Version: "v1", Resource: "jobs"},
		"ReplicationController": {Version: "v1", Resource: "replicationcontrollers"},
	}
}

// isDaemon is also true of a pod that is annotated, for Cluster Autoscaler, to count as a DaemonSet's.
func isDaemon(pod *corev1.Pod) bool {
	return kube.DaemonSetOf(pod) != "" || pod.Annotations[autoscalerPrefix+"daemonset-pod"] == "true"
}

// goesWithNode reports whether a pod neither needs another place nor can keep its node.
func goesWithNode(pod *corev1.Pod, now time.Time) bool {
	// The deletion timestamp is the end of the pod's grace period.
	const slack = 30 * time.Second
	overdue := pod.DeletionTimestamp != nil && now.Sub(pod.DeletionTimestamp.Time) > slack
	return !podrules.MustMove(pod) || isDaemon(pod) || overdue
}

// blocks says how a pod keeps its node, or "". A terminating pod still keeps it, unlike
// in podrules.ProtectsNode: a scale-down is in no hurry, and lets the pod end first.
func (s *Shrinking) blocks(pod *corev1.Pod, now time.Time) string {
	owner := metav1.GetControllerOfNoCopy(pod)
	replicated := owner != nil && !OwnerKinds()[owner.Kind].Empty()
	safe := pod.Annotations[safeToEvict]
	switch {
	case podrules.Annotated(pod):
		return "is annotated " + podrules.DoNotDisruptAnnotation
	case expendable(pod):
		return ""
	case safe == "false" || safe == "on-completion":
		return "is annotated " + safeToEvict + "=" + safe
	case replicated && !s.Owners[owner.UID]:
		return "has lost its " + owner.Kind
	case safe == "true":
		return ""
	case !replicated:
		return "has no controller that would replace it"
	}
	if reason := s.budgetBlocks(pod, now); reason != "" {
		return reason
	}
	return localData(pod)
}

func (s *Shrinking) budgetBlocks(pod *corev1.Pod, now time.Time) string {
	for _, b := range s.Budgets {
		if b.Status.DisruptionsAllowed < 1 && kube.Covers(b, pod) {
			return "is protected by disruption budget " + b.Name
		}
	}
	youngSystemPod := pod.Namespace == metav1.NamespaceSystem && now.Sub(pod.CreationTimestamp.Time) < time.Hour
	covers := func(b *policyv1.PodDisruptionBudget) bool { return kube.Covers(b, pod) }
	if youngSystemPod && !slices.ContainsFunc(s.Budgets, covers) {
		return "is a system pod with no disruption budget, and under an hour old"
	}
	return ""
}

func localData(pod *corev1.Pod) string {
	disposable := strings.Split(pod.Annotations[safeToEvict+"-local-volumes"], ",")
	for _, v := range pod.Spec.Volumes {
		emptyDirOnDisk := v.EmptyDir != nil && v.EmptyDir.Medium != corev1.StorageMediumMemory
		local := v.HostPath != nil || emptyDirOnDisk
		if local && !slices.Contains(disposable, v.Name) {
			return "keeps data on the node, in volume " + v.Name
		}
	}
	return ""
}
