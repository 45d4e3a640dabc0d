package plan

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/template/allocatable"
)

// totals are the cluster's CPU, memory, nodes and GPUs, in thousandths.
type totals [4]int64

var totalNames = [len(totals{})]string{"cpu", "memory", "nodes", "gpu"}

func sizeOf(node *corev1.Node) totals {
	has := node.Status.Capacity
	return totals{amount(has, corev1.ResourceCPU), amount(has, corev1.ResourceMemory), 1000, amount(has, allocatable.NVIDIAGPU) + amount(has, allocatable.AMDGPU)}
}

func (t *totals) add(node *corev1.Node, sign int64) {
	for i, n := range sizeOf(node) {
		t[i] += sign * n
	}
}

// limitPassed names the limit that adding a node, or with a negative sign removing it,
// would go past.
func (t totals) limitPassed(l config.Limits, node *corev1.Node, sign int64) string {
	size := sizeOf(node)
	for i, limit := range []config.Limit{l.CPU, l.Memory, l.Nodes, l.GPU} {
		// A node without GPUs, say, is not held to the limit for GPUs.
		if size[i] <= 0 {
			continue
		}
		after := float64(t[i]+sign*size[i]) / 1000
		aboveMax := sign > 0 && limit.Max != nil && after > limit.Max.AsApproximateFloat64()
		belowMin := sign < 0 && limit.Min != nil && after < limit.Min.AsApproximateFloat64()
		if aboveMax || belowMin {
			return "the cluster is at its limit for " + totalNames[i]
		}
	}
	return ""
}
