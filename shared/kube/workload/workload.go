// Package workload reads from pods alone which application they belong to, and how
// they are doing. It knows no kind of controller, so it judges operators' pods too.
package workload

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/shared/kube/podrules"
	"github.com/nodedrover/drover/shared/platform/names"
)

// JudgeAnnotation keeps a pod's failures from counting against a change, when it is "false".
const JudgeAnnotation = names.Prefix + "judge"

// argoRevisionLabel is what Argo Rollouts has in place of a Deployment's pod-template-hash.
const argoRevisionLabel = "rollouts-pod-template-hash"

// An ID names the pods that share a controller, as namespace/kind/name. A Deployment's
// ReplicaSets count together.
type ID string

// Of returns a pod's workload. It returns "" for a pod that nothing would start again on
// another node: one that has no controller, belongs to its node, or runs to completion.
func Of(pod *corev1.Pod) ID {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || !podrules.MustMove(pod) || podrules.RunsToCompletion(pod) {
		return ""
	}
	kind := owner.Kind
	name := owner.Name
	if kind == "ReplicaSet" {
		kind, name = parentOfReplicaSet(name, pod.Labels)
	}
	return ID(pod.Namespace + "/" + kind + "/" + name)
}

// parentOfReplicaSet relies on a ReplicaSet being named after its parent and its pods' hash.
func parentOfReplicaSet(replicaSet string, labels map[string]string) (kind, name string) {
	if parent, found := strings.CutSuffix(replicaSet, "-"+labels[appsv1.DefaultDeploymentUniqueLabelKey]); found {
		return "Deployment", parent
	}
	if parent, found := strings.CutSuffix(replicaSet, "-"+labels[argoRevisionLabel]); found {
		return "Rollout", parent
	}
	return "ReplicaSet", replicaSet
}

// String spells the workload for people, as in "Deployment default/shop".
func (id ID) String() string {
	namespace, rest, _ := strings.Cut(string(id), "/")
	kind, name, _ := strings.Cut(rest, "/")
	return kind + " " + namespace + "/" + name
}

// Judged reports whether a pod's failure may count against a change of its node.
func Judged(pod *corev1.Pod) bool {
	return Of(pod) != "" && pod.Annotations[JudgeAnnotation] != "false"
}

// Revision tells one release of a workload from another. Where the controller sets no
// label for that, the containers' images stand in.
func Revision(pod *corev1.Pod) string {
	for _, label := range []string{appsv1.DefaultDeploymentUniqueLabelKey, argoRevisionLabel, appsv1.ControllerRevisionHashLabelKey} {
		if hash := pod.Labels[label]; hash != "" {
			return hash
		}
	}
	images := make([]string, len(pod.Spec.Containers))
	for i, container := range pod.Spec.Containers {
		images[i] = container.Image
	}
	return strings.Join(images, ",")
}
