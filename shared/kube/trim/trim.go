// Package trim makes a large cluster's pods fit in a function's memory.
package trim

import (
	"context"
	"crypto/sha256"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/platform/names"
)

// Unfinished lists the cluster's pods that have not ended, each through a Trimmer's method.
func Unfinished(ctx context.Context, client *kube.Client, trim func(*corev1.Pod) *corev1.Pod) ([]*corev1.Pod, error) {
	var pods []*corev1.Pod
	unfinished := metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"}
	err := kube.Visit(ctx, client.Core.Pods("").List, unfinished, func(pod *corev1.Pod) error {
		pods = append(pods, trim(pod))
		return nil
	})
	return pods, err
}

// A Trimmer drops what no decision reads, and has replicas share the rest, so a trimmed
// pod must not be changed.
type Trimmer struct {
	metadata   pool[metav1.ObjectMeta]
	specs      pool[corev1.PodSpec]
	affinities pool[corev1.Affinity]
}

// New returns a Trimmer for a single list of pods.
func New() Trimmer {
	return Trimmer{pool[metav1.ObjectMeta]{}, pool[corev1.PodSpec]{}, pool[corev1.Affinity]{}}
}

// Trim keeps what decides where a pod fits, and whether it holds its node.
func (t Trimmer) Trim(pod *corev1.Pod) *corev1.Pod {
	meta := t.metadata.share(metav1.ObjectMeta{
		Namespace: pod.Namespace, Labels: pod.Labels, Annotations: relevantAnnotations(pod.Annotations), OwnerReferences: pod.OwnerReferences,
	}, (*metav1.ObjectMeta).Marshal)
	meta.Name = pod.Name
	meta.UID = pod.UID
	meta.CreationTimestamp = pod.CreationTimestamp
	meta.DeletionTimestamp = pod.DeletionTimestamp

	spec := pod.Spec
	spec.NodeName = ""
	spec.Hostname = ""
	spec.EphemeralContainers = nil
	spec.Affinity = nil
	spec.Containers = trimContainers(spec.Containers)
	spec.InitContainers = trimContainers(spec.InitContainers)
	// The outer Clone lets go of the memory of the volumes that are dropped.
	spec.Volumes = slices.Clone(slices.DeleteFunc(slices.Clone(spec.Volumes), func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim == nil && v.HostPath == nil && v.EmptyDir == nil && v.Ephemeral == nil
	}))
	spec = t.specs.share(spec, (*corev1.PodSpec).Marshal)
	spec.NodeName = pod.Spec.NodeName
	if pod.Spec.Affinity != nil {
		// It is pooled by itself, since a DaemonSet's pods differ in nothing else.
		spec.Affinity = new(t.affinities.share(*pod.Spec.Affinity, (*corev1.Affinity).Marshal))
	}

	status := corev1.PodStatus{Phase: pod.Status.Phase, StartTime: pod.Status.StartTime, NominatedNodeName: pod.Status.NominatedNodeName}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && spec.NodeName == "" {
			status.Conditions = append(status.Conditions, corev1.PodCondition{Type: c.Type, Status: c.Status, Reason: c.Reason})
		}
	}
	return &corev1.Pod{ObjectMeta: meta, Spec: spec, Status: status}
}

// TrimWithHealth is Trim, and also keeps what says how the pod is doing.
func (t Trimmer) TrimWithHealth(pod *corev1.Pod) *corev1.Pod {
	trimmed := t.Trim(pod)
	status := &trimmed.Status
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			status.Conditions = append(status.Conditions, corev1.PodCondition{Type: c.Type, Status: c.Status, LastTransitionTime: c.LastTransitionTime})
		}
	}
	status.InitContainerStatuses = trimStatuses(pod.Status.InitContainerStatuses)
	status.ContainerStatuses = trimStatuses(pod.Status.ContainerStatuses)
	return trimmed
}

func trimStatuses(statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	kept := make([]corev1.ContainerStatus, len(statuses))
	for i, s := range statuses {
		kept[i] = corev1.ContainerStatus{Name: s.Name, Ready: s.Ready, RestartCount: s.RestartCount, State: s.State, LastTerminationState: s.LastTerminationState}
	}
	return kept
}

// relevantPrefixes start the annotations that some decision reads.
var relevantPrefixes = []string{"cluster-autoscaler.kubernetes.io/", "karpenter.sh/", names.Prefix, corev1.MirrorPodAnnotationKey}

func relevantAnnotations(annotations map[string]string) (kept map[string]string) {
	for key, value := range annotations {
		if slices.ContainsFunc(relevantPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	return kept
}

func trimContainers(containers []corev1.Container) (kept []corev1.Container) {
	for _, c := range containers {
		kept = append(kept, corev1.Container{
			Name: c.Name, Image: c.Image, Resources: corev1.ResourceRequirements{Requests: c.Resources.Requests}, Ports: c.Ports, RestartPolicy: c.RestartPolicy,
		})
	}
	return kept
}

// A pool holds the first of each value, by the hash of its encoding.
type pool[T any] map[[sha256.Size]byte]*T

func (p pool[T]) share(value T, encode func(*T) ([]byte, error)) T {
	encoded, _ := encode(&value) // Generated code, which cannot fail and sorts its maps.
	key := sha256.Sum256(encoded)
	if p[key] == nil {
		p[key] = &value
	}
	return *p[key]
}
