package userdata

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/template/userdata/internal/kubelet"
)

// A node is one rendering: the input, what follows from it for every family
// that drover configures, and the warnings so far.
type node struct {
	Input
	// own is the class's user data, without a byte order mark.
	own string
	// kubelet is the class's, with MaxPods and ClusterDNS always set.
	kubelet config.Kubelet
	ipv6    bool
	labels  map[string]string
	taints  []config.Taint
	// setup is what the rendered user data tells kubelet. It is nil for a family
	// that drover does not configure.
	setup *kubelet.Setup

	warnings []string
}

func (n *node) resolve(traits family.Traits) error {
	if err := n.Cluster.check(); err != nil {
		return err
	}
	if setting := n.unsupported(traits); setting != "" {
		return fmt.Errorf("%s does not support %s", traits.Name, setting)
	}
	n.own = strings.TrimPrefix(n.Class.UserData, "\uFEFF")
	n.kubelet = n.Class.Kubelet
	if n.kubelet.MaxPods == nil {
		n.kubelet.MaxPods = &n.MaxPods
	}
	if err := n.resolveDNS(); err != nil {
		return err
	}
	if err := n.resolveLabels(); err != nil {
		return err
	}
	return n.resolveTaints()
}

// resolveDNS takes the IP family from the cluster's address where it can,
// since the class's may be that of a cache on the node.
func (n *node) resolveDNS() error {
	address, err := n.Cluster.DNS()
	if len(n.kubelet.ClusterDNS) == 0 {
		n.kubelet.ClusterDNS = []string{address.String()}
	} else if err != nil {
		address, err = netip.ParseAddr(n.kubelet.ClusterDNS[0])
	}
	n.ipv6 = address.Is6()
	return err
}

// unsupported names a setting that the family's user data cannot carry. To
// leave it out in silence would give a node other than the one asked for.
func (n *node) unsupported(traits family.Traits) string {
	kubelet := n.Class.Kubelet
	can := traits.Kubelet
	thresholds := slices.AppendSeq(slices.Collect(maps.Values(kubelet.EvictionHard)), maps.Values(kubelet.EvictionSoft))
	for _, setting := range []struct {
		name            string
		used, supported bool
	}{
		{"instanceStorePolicy RAID0", n.Class.RAID0(), traits.RAID0},
		{"a group's kubeletFlags", len(n.Group.KubeletFlags) > 0, can.Flags},
		{"kubelet.podsPerCore", kubelet.PodsPerCore != nil, can.PodsPerCore},
		{"a second kubelet.clusterDNS address", len(kubelet.ClusterDNS) > 1, can.AnyField},
		{"kubelet." + strings.Join(slices.Sorted(maps.Keys(kubelet.Extra)), ", kubelet."), len(kubelet.Extra) > 0, can.AnyField},
		{"reserving pid", kubelet.KubeReserved["pid"] != "" || kubelet.SystemReserved["pid"] != "", can.ReservedPIDs},
		{"an eviction threshold of 100%", slices.Contains(thresholds, "100%"), can.FullThreshold},
	} {
		if setting.used && !setting.supported {
			return setting.name
		}
	}
	return ""
}
