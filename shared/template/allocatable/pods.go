package allocatable

import "github.com/nodedrover/drover/shared/aws/instancetype"

// MaxPods returns the value for kubelet's maxPods: the class's own, unchanged,
// or else the number of pods that the type can hold.
func (m Model) MaxPods(t instancetype.Type) int32 {
	if explicit := m.class.Kubelet.MaxPods; explicit != nil {
		return *explicit
	}
	return m.pods(t)
}

// pods returns the count that kubelet reports, which podsPerCore also limits.
func (m Model) pods(t instancetype.Type) int32 {
	kubelet := m.class.Kubelet
	var pods int32
	switch {
	case kubelet.MaxPods != nil:
		pods = *kubelet.MaxPods
	case m.traits.FixedPods > 0:
		pods = m.traits.FixedPods
	default:
		pods = podsByAddress(t, m.reservedENIs+m.efaOnlyOnFirstCard())
	}
	if perCore := kubelet.PodsPerCore; perCore != nil && *perCore > 0 {
		return int32(min(int64(pods), int64(*perCore)*int64(t.VCPUs)))
	}
	return pods
}

// podsByAddress is the VPC CNI's limit. It uses the default card alone, each
// interface keeps one address for itself, and two pods share the host's.
func podsByAddress(t instancetype.Type, unusable int32) int32 {
	card, _ := t.Network.Card(t.Network.DefaultCard)
	interfaces := card.Interfaces - unusable
	if interfaces <= 0 {
		return 0
	}
	return interfaces*podAddresses(t) + 2
}

func podAddresses(t instancetype.Type) int32 { return max(t.Network.IPv4PerInterface-1, 0) }

func (m Model) efaOnlyOnFirstCard() int32 {
	var n int32
	for _, nic := range m.class.NetworkInterfaces {
		if nic.EFAOnly() && nic.NetworkCardIndex == 0 {
			n++
		}
	}
	return n
}
