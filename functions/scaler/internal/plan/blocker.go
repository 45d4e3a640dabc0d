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
	return kube.DaemonSetOf(pod) != "" || pod.Annotations[podrules.DaemonPodAnnotation] == "true"
}

// goesWithNode reports whether a pod neither needs another place nor can keep its node.
func goesWithNode(pod *corev1.Pod, now time.Time) bool {
	// The deletion timestamp is the end of the pod's grace period.
	const slack = 30 * time.Second
	overdue := pod.DeletionTimestamp != nil && now.Sub(pod.DeletionTimestamp.Time) > slack
	return !podrules.MustMove(pod) || isDaemon(pod) || overdue
}

// blocks says how a pod keeps its node, or "". These are Cluster Autoscaler's cautions, which
// come on top of podrules.Machine.Busy: a scale-down only saves money, and is in no hurry.
func (s *Shrinking) blocks(pod *corev1.Pod, now time.Time) string {
	owner := metav1.GetControllerOfNoCopy(pod)
	replicated := owner != nil && !OwnerKinds()[owner.Kind].Empty()
	if pod.DeletionTimestamp != nil {
		// A pod that held its node keeps it until it has exited.
		running := *pod
		running.DeletionTimestamp = nil
		if hold := podrules.PodHold(&running, now); hold != "" {
			return hold
		}
	}
	switch {
	case podrules.Expendable(pod):
		return ""
	case replicated && !s.Owners[owner.UID]:
		return "has lost its " + owner.Kind
	case pod.Annotations[podrules.SafeToEvictAnnotation] == "true":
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
	disposable := strings.Split(pod.Annotations[podrules.SafeToEvictAnnotation+"-local-volumes"], ",")
	for _, v := range pod.Spec.Volumes {
		emptyDirOnDisk := v.EmptyDir != nil && v.EmptyDir.Medium != corev1.StorageMediumMemory
		local := v.HostPath != nil || emptyDirOnDisk
		if local && !slices.Contains(disposable, v.Name) {
			return "keeps data on the node, in volume " + v.Name
		}
	}
	return ""
}
