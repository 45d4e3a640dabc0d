package lifecycletest

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/kube/podrules"
)

// A PodOption changes a pod that is being built.
type PodOption func(*corev1.Pod)

// Pod returns the only pod of a ReplicaSet in the namespace "shop" that was created an hour before Start.
func Pod(name string, options ...PodOption) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace:         "shop",
		Name:              name,
		UID:               types.UID(name),
		CreationTimestamp: metav1.NewTime(At(-time.Hour)),
		OwnerReferences:   []metav1.OwnerReference{{Kind: "ReplicaSet", Name: name, Controller: new(true)}},
	}}
	for _, option := range options {
		option(pod)
	}
	return pod
}

// DaemonSet makes a DaemonSet the pod's controller.
func DaemonSet(pod *corev1.Pod) {
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Name: "agent", Controller: new(true)}}
}

// Bare takes away the pod's controller.
func Bare(pod *corev1.Pod) { pod.OwnerReferences = nil }

// Job makes the pod one that runs to completion.
func Job(pod *corev1.Pod) { pod.Spec.RestartPolicy = corev1.RestartPolicyNever }

// Claim mounts a persistent volume claim.
func Claim(name string) PodOption {
	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
	return func(pod *corev1.Pod) {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	}
}

// LocalVolume returns the volumes of a cluster in which one claim's data is on the Node of an instance.
func LocalVolume(claim, instance string) podrules.Volumes {
	byName := corev1.NodeSelectorRequirement{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{"node-" + instance}}
	return podrules.Volumes{"shop/" + claim: {NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{byName}}}}}
}

// Critical gives the pod the priority of system-cluster-critical.
func Critical(pod *corev1.Pod) { pod.Spec.Priority = new(int32(2_000_000_000)) }

// Finished marks the pod as having run to its end.
func Finished(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded }

// DoNotDisrupt protects the pod against voluntary drains.
func DoNotDisrupt(pod *corev1.Pod) { Annotated(podrules.DoNotDisruptAnnotation, "true")(pod) }

// Annotated adds an annotation.
func Annotated(key, value string) PodOption {
	return func(pod *corev1.Pod) { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, value) }
}

// Grace sets the pod's termination grace period.
func Grace(seconds int64) PodOption {
	return func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = &seconds }
}

// ExitsBy marks the pod as terminating, with a grace period that ends at that time.
func ExitsBy(t time.Time) PodOption {
	return func(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.NewTime(t)) }
}

// A NodeOption changes a Node that is being built.
type NodeOption func(*corev1.Node)

// Node returns the Ready Node of an instance. The Node of "i-1" is called "node-i-1".
func Node(instance string, options ...NodeOption) *corev1.Node {
	node := &corev1.Node{}
	node.Name = "node-" + instance
	node.Spec.ProviderID = "aws:///us-east-1a/" + instance
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	for _, option := range options {
		option(node)
	}
	return node
}

// NotReady makes the Node's Ready condition false.
func NotReady(node *corev1.Node) { node.Status.Conditions[0].Status = corev1.ConditionFalse }

// Cordoned makes the Node unschedulable.
func Cordoned(node *corev1.Node) { node.Spec.Unschedulable = true }

// WithDrain writes a drain's status on the Node.
func WithDrain(status drain.Status) NodeOption { return status.Write }

// Permitting lets a paced drain evict the named pods until a time.
func Permitting(until time.Time, pods ...string) NodeOption {
	var permits drain.Permits
	for _, name := range pods {
		permits.Pods = append(permits.Pods, drain.Permit{Pod: types.UID(name), Until: until})
	}
	return permits.Write
}
