package instancetype

import (
	"cmp"
	"math"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// FromEC2 converts one entry of a DescribeInstanceTypes reply.
func FromEC2(info types.InstanceTypeInfo) Type {
	processor := value(info.ProcessorInfo)
	vcpus := value(info.VCpuInfo)
	t := Type{
		Name:                 string(info.InstanceType),
		Architecture:         architecture(processor.SupportedArchitectures),
		VCPUs:                value(vcpus.DefaultVCpus),
		ThreadsPerCore:       value(vcpus.DefaultThreadsPerCore),
		CPUManufacturer:      value(processor.Manufacturer),
		MemoryMiB:            value(value(info.MemoryInfo).SizeInMiB),
		Hypervisor:           string(info.Hypervisor),
		BareMetal:            value(info.BareMetal),
		Burstable:            value(info.BurstablePerformanceSupported),
		Enclaves:             info.NitroEnclavesSupport == types.NitroEnclavesSupportSupported,
		TPM:                  info.NitroTpmSupport == types.NitroTpmSupportSupported,
		NestedVirtualization: slices.Contains(processor.SupportedFeatures, types.SupportedAdditionalProcessorFeatureNestedVirtualization),
		BootModes:            sorted(info.SupportedBootModes),
		UsageClasses:         sorted(info.SupportedUsageClasses),
		PlacementStrategies:  sorted(value(info.PlacementGroupInfo).SupportedStrategies),
		Network:              network(value(info.NetworkInfo)),
		Storage:              storage(value(info.InstanceStorageInfo), value(info.EbsInfo)),
		GPUs:                 gpus(value(info.GpuInfo)),
	}
	t.Neuron, t.Accelerators = accelerators(value(info.NeuronInfo), value(info.InferenceAcceleratorInfo))
	return t
}

func architecture(supported []types.ArchitectureType) string {
	switch {
	case slices.Contains(supported, types.ArchitectureTypeX8664):
		return AMD64
	case slices.Contains(supported, types.ArchitectureTypeArm64):
		return ARM64
	}
	return ""
}

func network(info types.NetworkInfo) Network {
	n := Network{
		DefaultCard:         value(info.DefaultNetworkCardIndex),
		IPv4PerInterface:    value(info.Ipv4AddressesPerInterface),
		IPv6:                value(info.Ipv6Supported),
		ENA:                 info.EnaSupport == types.EnaSupportSupported || info.EnaSupport == types.EnaSupportRequired,
		EFAs:                value(value(info.EfaInfo).MaximumEfaInterfaces),
		EncryptionInTransit: value(info.EncryptionInTransitSupported),
	}
	for _, card := range info.NetworkCards {
		n.Cards = append(n.Cards, Card{
			Index:          value(card.NetworkCardIndex),
			Interfaces:     value(card.MaximumNetworkInterfaces),
			BaselineMbps:   int64(math.Round(value(card.BaselineBandwidthInGbps) * 1000)),
			InterfaceTypes: sorted(card.InterfaceTypes),
		})
	}
	slices.SortFunc(n.Cards, func(a, b Card) int { return cmp.Compare(a.Index, b.Index) })
	return n
}

func storage(local types.InstanceStorageInfo, ebs types.EbsInfo) Storage {
	return Storage{
		InstanceStoreGB:   value(local.TotalSizeInGB),
		InstanceStoreNVMe: local.NvmeSupport == types.EphemeralNvmeSupportSupported || local.NvmeSupport == types.EphemeralNvmeSupportRequired,
		Rotational:        slices.ContainsFunc(local.Disks, func(disk types.DiskInfo) bool { return disk.Type == types.DiskTypeHdd }),
		EBSNVMe:           ebs.NvmeSupport == types.EbsNvmeSupportSupported || ebs.NvmeSupport == types.EbsNvmeSupportRequired,
		EBSMbps:           value(value(ebs.EbsOptimizedInfo).MaximumBandwidthInMbps),
	}
}

func gpus(info types.GpuInfo) []Device {
	var devices []Device
	for _, gpu := range info.Gpus {
		devices = append(devices, Device{
			Manufacturer: value(gpu.Manufacturer),
			Model:        value(gpu.Name),
			// A slice of a GPU counts as no whole one, but the node sees a device.
			Count:     cmp.Or(value(gpu.Count), value(gpu.LogicalGpuCount)),
			MemoryMiB: value(value(gpu.MemoryInfo).SizeInMiB),
		})
	}
	return devices
}

// accelerators counts each chip once, though EC2 may list Inferentia both as
// a Neuron device and as an inference accelerator.
func accelerators(info types.NeuronInfo, inference types.InferenceAcceleratorInfo) (neuron, others []Device) {
	const maker = "AWS"
	for _, chip := range info.NeuronDevices {
		neuron = append(neuron, Device{
			Manufacturer: maker,
			Model:        value(chip.Name),
			Count:        value(chip.Count),
			MemoryMiB:    value(value(chip.MemoryInfo).SizeInMiB),
			Cores:        value(value(chip.CoreInfo).Count),
		})
	}
	for _, chip := range inference.Accelerators {
		device := Device{
			Manufacturer: value(chip.Manufacturer),
			Model:        value(chip.Name),
			Count:        value(chip.Count),
			MemoryMiB:    value(value(chip.MemoryInfo).SizeInMiB),
		}
		if device.Manufacturer != maker {
			others = append(others, device)
		} else if len(info.NeuronDevices) == 0 {
			neuron = append(neuron, device)
		}
	}
	return neuron, others
}

func value[T any](pointer *T) (v T) {
	if pointer != nil {
		v = *pointer
	}
	return v
}

func sorted[S ~string](values []S) []string {
	var texts []string
	for _, v := range values {
		texts = append(texts, string(v))
	}
	slices.Sort(texts)
	return texts
}
