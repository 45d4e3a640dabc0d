// Package allocatable predicts what a node will offer to pods, before the node
// exists. It calls nothing, and places no pods.
package allocatable

import (
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/nodedrover/drover/shared/aws/instancetype"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/template/disk"
)

const (
	mebibyte = 1 << 20
	gibibyte = 1 << 30
)

// A Model holds all that decides a node's resources, but for its instance type.
type Model struct {
	class           config.NodeClass
	traits          family.Traits
	disks           disk.Launch
	efa             bool
	reservedENIs    int32
	overheadPercent float64
}

// New returns the model of a group's nodes. The group may be nil, and so may
// the class: an adopted group then gets the defaults of its image alias's
// family or, without an alias, those of the EKS-optimized Linux images.
func New(cluster config.Cluster, class *config.NodeClass, group *config.NodeGroup) Model {
	m := Model{reservedENIs: int32(cluster.ReservedENIs), overheadPercent: cluster.MemoryOverheadPercent}
	if group != nil {
		m.efa = group.EFA
		if alias := group.AMISelectorTerms.Alias(); alias != nil {
			m.class.AMIFamily = alias.Family
		}
	}
	if class != nil {
		m.class = *class
	}
	m.traits = family.Of(m.class.AMIFamily)
	m.disks.Mappings = disk.OfClass(&m.class)
	return m
}

// WithDisks returns the model of nodes that launch with those disks. Without it, a
// model knows only the sizes that the class states.
func (m Model) WithDisks(disks disk.Launch) Model {
	m.disks = disks
	return m
}

// A Node is the prediction for one instance type. Allocatable is Capacity less
// the three kinds of overhead, and never below zero.
type Node struct {
	Capacity, Allocatable                  corev1.ResourceList
	KubeReserved, SystemReserved, Eviction corev1.ResourceList
	// Warnings about the class read the same for every instance type.
	Warnings []string
}

// Node predicts the resources of a node of one type.
func (m Model) Node(t instancetype.Type) Node {
	n := Node{Capacity: m.extended(t), Warnings: m.replacedDefaults()}
	n.Capacity[corev1.ResourceCPU] = count(t.VCPUs)
	n.Capacity[corev1.ResourceMemory] = m.memory(t)
	volume := m.disks.Storage(m.class)
	n.Capacity[corev1.ResourceEphemeralStorage] = m.storage(t, volume)
	n.Warnings = append(n.Warnings, volume.Warnings...)
	n.Capacity[corev1.ResourcePods] = count(m.pods(t))

	n.KubeReserved = m.kubeReserved(t)
	n.SystemReserved = reservations(m.class.Kubelet.SystemReserved)
	n.Eviction = m.eviction(n.Capacity)
	n.Allocatable = Subtract(n.Capacity, n.KubeReserved, n.SystemReserved, n.Eviction)

	for _, name := range slices.Concat(reservable(), []corev1.ResourceName{corev1.ResourcePods}) {
		if left := n.Allocatable[name]; left.IsZero() {
			n.Warnings = append(n.Warnings, fmt.Sprintf("%s is left with no allocatable %s", t.Name, name))
		}
	}
	return n
}

func (m Model) memory(t instancetype.Type) resource.Quantity {
	mib := t.MemoryMiB
	if t.Architecture == instancetype.ARM64 {
		mib -= 64 // Graviton sets this aside for the contiguous memory allocator.
	}
	return bytes(max(mib-percentOf(mib, m.overheadPercent), 0) * mebibyte)
}

// storage returns the size of the file system that holds kubelet's directory.
func (m Model) storage(t instancetype.Type, volume disk.Storage) resource.Quantity {
	if gb := t.Storage.InstanceStoreGB; m.class.RAID0() && gb > 0 {
		return *resource.NewScaledQuantity(gb, resource.Giga)
	}
	return bytes(int64(volume.GiB) * gibibyte)
}

// percentOf rounds up. It first drops what binary fractions add, which would
// otherwise push an exact result, such as 1.1% of 3000, to the next number.
func percentOf(total int64, percent float64) int64 {
	return int64(math.Ceil(math.Round(float64(total)*percent*10) / 1000))
}

func count(n int32) resource.Quantity { return *resource.NewQuantity(int64(n), resource.DecimalSI) }

func bytes(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.BinarySI) }
