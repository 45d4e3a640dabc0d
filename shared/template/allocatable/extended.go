package allocatable

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/aws/instancetype"
)

// The extended resources. A node shows each only once its device plugin or
// controller has started.
const (
	NVIDIAGPU   corev1.ResourceName = "nvidia.com/gpu"
	AMDGPU      corev1.ResourceName = "amd.com/gpu"
	HabanaGaudi corev1.ResourceName = "habana.ai/gaudi"
	Neuron      corev1.ResourceName = "aws.amazon.com/neuron"
	NeuronCore  corev1.ResourceName = "aws.amazon.com/neuroncore"
	EFA         corev1.ResourceName = "vpc.amazonaws.com/efa"
	PrivateIPv4 corev1.ResourceName = "vpc.amazonaws.com/PrivateIPv4Address"
)

// extended lists the extended resources of which the node has any.
func (m Model) extended(t instancetype.Type) corev1.ResourceList {
	counts := map[corev1.ResourceName]int32{
		NVIDIAGPU:   t.GPUCount(instancetype.NVIDIA),
		AMDGPU:      t.GPUCount(instancetype.AMD),
		HabanaGaudi: t.GPUCount(instancetype.Habana),
		EFA:         m.efas(t),
	}
	for _, chip := range t.Neuron {
		counts[Neuron] += chip.Count
		counts[NeuronCore] += chip.Count * chip.Cores
	}
	if m.traits.PrivateIPv4Resource {
		counts[PrivateIPv4] = podAddresses(t)
	}
	list := corev1.ResourceList{}
	for name, n := range counts {
		if n > 0 {
			list[name] = count(n)
		}
	}
	return list
}

// efas counts the adapters that the launch template attaches. One that the
// type merely supports is of no use to a pod.
func (m Model) efas(t instancetype.Type) int32 {
	if len(m.class.NetworkInterfaces) == 0 && m.efa {
		return int32(len(t.Adapters()))
	}
	var n int32
	for _, nic := range m.class.NetworkInterfaces {
		if nic.EFAOnly() {
			n++
		}
	}
	return min(n, t.Network.EFAs)
}
