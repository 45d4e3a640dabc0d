package action

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/platform/names"
)

// Apply writes the permits. It leaves the drain's generation alone, so that the chain
// that works on the Node goes on.
func (p Permit) Apply(node *corev1.Node) {
	p.Permits.Write(node)
	status := drain.StatusOf(node)
	if status.Phase == drain.Draining && status.Paced && p.Deadline.After(status.Deadline) {
		status.Deadline = p.Deadline.UTC()
		status.Write(node)
	}
}

// hiddenHostname keeps the hostname label's value while the label is off.
const hiddenHostname = names.Prefix + "hostname"

// Apply puts the taint on or takes it off. A cordon would do the same for the scheduler,
// but operators take one as the order to fail over.
func (f Fence) Apply(node *corev1.Node) {
	if !f.On {
		removeTaint(node, drain.SuspectTaint)
		if hostname, hidden := node.Annotations[hiddenHostname]; hidden {
			metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, hostname)
			delete(node.Annotations, hiddenHostname)
		}
		return
	}
	addTaint(node, corev1.Taint{Key: drain.SuspectTaint, Effect: corev1.TaintEffectNoSchedule})
	if hostname, labelled := node.Labels[corev1.LabelHostname]; labelled && f.Hide {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, hiddenHostname, hostname)
		delete(node.Labels, corev1.LabelHostname)
	}
}

// Fenced reports whether a Node has any of an experiment's marks.
func Fenced(node *corev1.Node) bool {
	_, hidden := node.Annotations[hiddenHostname]
	return hidden || hasTaint(node, drain.SuspectTaint)
}
