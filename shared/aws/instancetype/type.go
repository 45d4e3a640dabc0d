// Package instancetype describes EC2 instance types as plain data, and reads
// them from EC2.
package instancetype

import (
	"slices"
	"strings"
)

// The architectures that nodes can run, spelled as Kubernetes does.
const (
	AMD64 = "amd64"
	ARM64 = "arm64"
)

// Makers of GPUs, spelled as EC2 does.
const (
	NVIDIA = "NVIDIA"
	AMD    = "AMD"
	Habana = "Habana"
)

// A Type is what EC2 says of one instance type. What it leaves out is zero.
type Type struct {
	Name string `json:"name"`
	// Architecture is AMD64 or ARM64, or empty for a type that runs neither, such as a Mac.
	Architecture   string `json:"architecture,omitzero"`
	VCPUs          int32  `json:"vcpus"`
	ThreadsPerCore int32  `json:"threadsPerCore,omitzero"`
	// CPUManufacturer is Intel, AMD, AWS or Apple.
	CPUManufacturer string `json:"cpuManufacturer,omitzero"`
	// MemoryMiB is the nominal size. A node sees less.
	MemoryMiB int64 `json:"memoryMiB"`

	// Hypervisor is nitro or xen, or empty on bare metal.
	Hypervisor           string `json:"hypervisor,omitzero"`
	BareMetal            bool   `json:"bareMetal,omitzero"`
	Burstable            bool   `json:"burstable,omitzero"`
	Enclaves             bool   `json:"enclaves,omitzero"`
	TPM                  bool   `json:"tpm,omitzero"`
	NestedVirtualization bool   `json:"nestedVirtualization,omitzero"`
	// BootModes holds legacy-bios, uefi or both.
	BootModes []string `json:"bootModes,omitzero"`
	// UsageClasses holds some of on-demand, spot and capacity-block.
	UsageClasses []string `json:"usageClasses,omitzero"`
	// PlacementStrategies holds some of cluster, partition and spread.
	PlacementStrategies []string `json:"placementStrategies,omitzero"`

	Network Network `json:"network"`
	Storage Storage `json:"storage,omitzero"`

	GPUs []Device `json:"gpus,omitzero"`
	// Neuron lists the Inferentia and Trainium chips.
	Neuron []Device `json:"neuron,omitzero"`
	// Accelerators lists the other makers' inference chips.
	Accelerators []Device `json:"accelerators,omitzero"`
}

// Network describes a type's network cards.
type Network struct {
	// Cards are in order of index.
	Cards            []Card `json:"cards,omitzero"`
	DefaultCard      int32  `json:"defaultCard,omitzero"`
	IPv4PerInterface int32  `json:"ipv4PerInterface"`
	IPv6             bool   `json:"ipv6,omitzero"`
	ENA              bool   `json:"ena,omitzero"`
	// EFAs is the greatest number of Elastic Fabric Adapters.
	EFAs                int32 `json:"efas,omitzero"`
	EncryptionInTransit bool  `json:"encryptionInTransit,omitzero"`
}

// A Card is one network card.
type Card struct {
	Index int32 `json:"index"`
	// Interfaces is the number of device slots.
	Interfaces   int32 `json:"interfaces"`
	BaselineMbps int64 `json:"baselineMbps,omitzero"`
	// InterfaceTypes are those that the card takes. It is empty when EC2 does not say.
	InterfaceTypes []string `json:"interfaceTypes,omitzero"`
}

// Storage describes a type's instance store and its path to EBS.
type Storage struct {
	// InstanceStoreGB is the total of the local disks, in decimal gigabytes.
	InstanceStoreGB   int64 `json:"instanceStoreGB,omitzero"`
	InstanceStoreNVMe bool  `json:"instanceStoreNVMe,omitzero"`
	// Rotational is set when any local disk is a hard disk.
	Rotational bool `json:"rotational,omitzero"`
	EBSNVMe    bool `json:"ebsNVMe,omitzero"`
	// EBSMbps is the greatest bandwidth to EBS.
	EBSMbps int32 `json:"ebsMbps,omitzero"`
}

// A Device is a number of like GPUs or accelerators.
type Device struct {
	Manufacturer string `json:"manufacturer"`
	Model        string `json:"model"`
	Count        int32  `json:"count"`
	// MemoryMiB and Cores are those of each one. Only Neuron chips state cores.
	MemoryMiB int32 `json:"memoryMiB,omitzero"`
	Cores     int32 `json:"cores,omitzero"`
}

// Series returns the name's part before the dot, such as m6i.
func (t Type) Series() string {
	series, _, _ := strings.Cut(t.Name, ".")
	return series
}

// Nitro reports whether the type is built on the Nitro System. Bare metal
// types are, though they have no hypervisor to say so.
func (t Type) Nitro() bool { return t.Hypervisor == "nitro" || t.BareMetal }

// GPUCount returns the number of GPUs from one maker.
func (t Type) GPUCount(manufacturer string) int32 {
	var count int32
	for _, gpu := range t.GPUs {
		if strings.EqualFold(gpu.Manufacturer, manufacturer) {
			count += gpu.Count
		}
	}
	return count
}

// Card returns the network card with an index, if the type has it.
func (n Network) Card(index int32) (Card, bool) {
	i := slices.IndexFunc(n.Cards, func(card Card) bool { return card.Index == index })
	if i < 0 {
		return Card{}, false
	}
	return n.Cards[i], true
}

// BaselineMbps returns the bandwidth that all cards together can sustain.
func (n Network) BaselineMbps() int64 {
	var total int64
	for _, card := range n.Cards {
		total += card.BaselineMbps
	}
	return total
}
