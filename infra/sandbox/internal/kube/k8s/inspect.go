package k8s

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Budgeted reports whether a PodDisruptionBudget covers the pod, which may be gone already.
func (c *Cluster) Budgeted(o *corev1.Pod) bool {
	if p := c.pods[keyOf(o)]; p != nil {
		return len(p.budgets) > 0
	}
	return slices.ContainsFunc(c.budgets[o.Namespace], func(b *budget) bool { return b.selector.Matches(labels.Set(o.Labels)) })
}
