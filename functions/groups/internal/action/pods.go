package action

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/kube/drain"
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

// Apply puts the taint on or takes it off. A cordon would do the same for the scheduler,
// but operators take one as the order to fail over.
func (f Fence) Apply(node *corev1.Node) {
	if f.On {
		addTaint(node, corev1.Taint{Key: drain.SuspectTaint, Effect: corev1.TaintEffectNoSchedule})
		return
	}
	removeTaint(node, drain.SuspectTaint)
}

// Fenced reports whether a Node has an experiment's taint.
func Fenced(node *corev1.Node) bool { return hasTaint(node, drain.SuspectTaint) }
