package action

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/records/autoscale"
)

// Apply isolates the Node. Nothing undoes that, because the Node goes with its instance.
func (IsolateCanary) Apply(node *corev1.Node) {
	// The cordon takes the taint's place, because every DaemonSet tolerates a cordon.
	node.Spec.Unschedulable = true
	removeTaint(node, names.CanaryTaint)
	// A hard spread over hostnames would count the Node as an empty domain, and keep pods
	// Pending. kubelet sets the label again only when it restarts. The zone's label must
	// stay, since the EBS driver may need it to start.
	delete(node.Labels, corev1.LabelHostname)
	metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelNodeExcludeBalancers, "true")
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, autoscale.ScaleDownDisabled, "true")
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, names.CanaryNode, "true")
}

// Isolated reports whether IsolateCanary would leave the Node as it is.
func Isolated(node *corev1.Node) bool {
	_, hasHostname := node.Labels[corev1.LabelHostname]
	if hasHostname || hasTaint(node, names.CanaryTaint) || node.Annotations[names.CanaryNode] == "" {
		return false
	}
	return node.Spec.Unschedulable && node.Labels[corev1.LabelNodeExcludeBalancers] == "true" && Shielded(node)
}
