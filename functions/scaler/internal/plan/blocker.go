package plan

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/podrules"
)

const safeToEvict = autoscalerPrefix + "safe-to-evict"

// OwnerKinds are the controllers that replace a pod, by resource and API group.
func OwnerKinds() map[string][2]string {
	return map[string][2]string{
		"ReplicaSet": {"replicasets", "apps"}, "StatefulSet": {"statefulsets", "apps"}, "Job": {"jobs", "batch"}, "ReplicationController": {"replicationcontrollers", ""},
	}
}

func daemon(pod *corev1.Pod) bool {
	return kube.DaemonSetOf(pod) != "" || pod.Annotations[autoscalerPrefix+"daemonset-pod"] == "true"
}

// stays reports whether a pod needs no other place when its node goes.
func stays(pod *corev1.Pod, now time.Time) bool {
	const overdue = 30 * time.Second
	return daemon(pod) || kube.Mirror(pod) || kube.Finished(pod) || pod.DeletionTimestamp != nil && now.Sub(pod.DeletionTimestamp.Time) > overdue
}

// blocks says how a pod keeps its node, or "".
func (s *Shrinking) blocks(pod *corev1.Pod, now time.Time) string {
	owner, safe := metav1.GetControllerOfNoCopy(pod), pod.Annotations[safeToEvict]
	replicated := owner != nil && OwnerKinds()[owner.Kind][0] != ""
	switch {
	case pod.Annotations[podrules.DoNotDisruptAnnotation] == "true":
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
	if reason := s.guarded(pod, now); reason != "" {
		return reason
	}
	return localData(pod)
}

func (s *Shrinking) guarded(pod *corev1.Pod, now time.Time) string {
	covers := func(b *policyv1.PodDisruptionBudget) bool { return kube.Covers(b, pod) }
	if i := slices.IndexFunc(s.Budgets, func(b *policyv1.PodDisruptionBudget) bool { return b.Status.DisruptionsAllowed < 1 && covers(b) }); i >= 0 {
		return "is protected by disruption budget " + s.Budgets[i].Name
	}
	if pod.Namespace == metav1.NamespaceSystem && now.Sub(pod.CreationTimestamp.Time) < time.Hour && !slices.ContainsFunc(s.Budgets, covers) {
		return "is a system pod with no disruption budget, and under an hour old"
	}
	return ""
}

func localData(pod *corev1.Pod) string {
	disposable := strings.Split(pod.Annotations[safeToEvict+"-local-volumes"], ",")
	for _, v := range pod.Spec.Volumes {
		if local := v.HostPath != nil || v.EmptyDir != nil && v.EmptyDir.Medium != corev1.StorageMediumMemory; local && !slices.Contains(disposable, v.Name) {
			return "keeps data on the node, in volume " + v.Name
		}
	}
	return ""
}
