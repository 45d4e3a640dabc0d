package podrules

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/shared/kube"
)

const (
	// DoNotDisruptAnnotation keeps voluntary work away from a Node or a pod when it is "true".
	// On a pod it may also be a duration, which counts from the pod's start.
	DoNotDisruptAnnotation = "karpenter.sh/do-not-disrupt"
	// SafeToEvictAnnotation protects a pod when it is "false" or "on-completion". When it is
	// "true", it allows the eviction of a bare pod, or of one that runs to completion.
	SafeToEvictAnnotation = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	// DaemonPodAnnotation is "true" on a pod that belongs to its node as a DaemonSet's does.
	DaemonPodAnnotation = "cluster-autoscaler.kubernetes.io/daemonset-pod"
)

// A Machine is an instance, with all that can keep voluntary work away from it.
type Machine struct {
	Instance string
	// Protected is set when somebody has singled the instance out for scale-in protection.
	Protected bool
	// Node is nil when the instance has none.
	Node *corev1.Node
	// Pods are those on the Node, and Volumes those of the whole cluster.
	Pods    []*corev1.Pod
	Volumes Volumes
}

// Hold says what keeps voluntary work away from the machine, or returns "". A pod that
// runs to completion is no hold, because a drain waits for it: see Awaited.
func (m Machine) Hold(now time.Time) string {
	if m.Protected {
		return "instance " + m.Instance + " is protected from scale-in"
	}
	if m.Node == nil {
		return ""
	}
	if m.Node.Annotations[DoNotDisruptAnnotation] == "true" {
		return "node " + m.Node.Name + " is annotated " + DoNotDisruptAnnotation
	}
	for _, pod := range m.Pods {
		if hold := PodHold(pod, now); hold != "" {
			return m.describe(pod, hold)
		}
	}
	if claim := m.Volumes.LocalTo(m.Node, m.Pods); claim != "" {
		return "node " + m.Node.Name + " has the local volume of claim " + claim
	}
	return ""
}

// Busy is Hold for whoever can choose another node, and so need not wait for a pod to finish.
func (m Machine) Busy(now time.Time) string {
	if hold := m.Hold(now); hold != "" {
		return hold
	}
	for _, pod := range m.Pods {
		if Awaited(pod) {
			return m.describe(pod, "runs to completion, and has not finished")
		}
	}
	return ""
}

func (m Machine) describe(pod *corev1.Pod, predicate string) string {
	return "pod " + pod.Namespace + "/" + pod.Name + " on node " + m.Node.Name + " " + predicate
}

// PodHold says how a pod holds its node, in words that follow the pod's name, or returns "".
func PodHold(pod *corev1.Pod, now time.Time) string {
	if DoNotDisrupt(pod, now) {
		return "is annotated " + DoNotDisruptAnnotation
	}
	if !MustMove(pod) || pod.DeletionTimestamp != nil {
		return ""
	}
	safe := pod.Annotations[SafeToEvictAnnotation]
	switch {
	case safe == "false":
		return "is annotated " + SafeToEvictAnnotation + "=false"
	case safe == "true" || RunsToCompletion(pod):
		return ""
	case safe == "on-completion":
		return "is annotated " + SafeToEvictAnnotation + "=on-completion"
	case metav1.GetControllerOfNoCopy(pod) == nil && pod.Annotations[DaemonPodAnnotation] != "true":
		return "has no controller that would replace it"
	}
	return ""
}

// DoNotDisrupt reports whether a pod's DoNotDisruptAnnotation is in force. A pod that has
// finished, or that somebody is deleting, has nothing left to protect. As in Karpenter, a
// value that is neither "true" nor a positive duration means nothing.
func DoNotDisrupt(pod *corev1.Pod, now time.Time) bool {
	value := pod.Annotations[DoNotDisruptAnnotation]
	if value == "" || kube.Finished(pod) || pod.DeletionTimestamp != nil {
		return false
	}
	if value == "true" {
		return true
	}
	period, err := time.ParseDuration(value)
	if err != nil || period <= 0 {
		return false
	}
	started := pod.Status.StartTime
	return started == nil || now.Sub(started.Time) < period
}

// Awaited reports whether a voluntary drain waits for a pod to finish, in place of evicting it.
func Awaited(pod *corev1.Pod) bool {
	if !MustMove(pod) || pod.DeletionTimestamp != nil {
		return false
	}
	return RunsToCompletion(pod) && pod.Annotations[SafeToEvictAnnotation] != "true"
}
