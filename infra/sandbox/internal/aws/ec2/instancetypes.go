package ec2

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

// A model is one row of the table of instance types.
type model struct {
	name, maker string
	vcpus       int32
	memoryGiB   float64
	// interfaces is for each network card, and addresses for each interface.
	interfaces, addresses int32
	// The last efas of the cards take an EFA each.
	cards, efas int32
	storeGB     int64
	xen         bool
	chips       chips
}

// chips are a type's GPUs or, when AWS makes them, its Neuron devices.
type chips struct {
	maker, name      string
	count, memoryMiB int32
	cores            int32
}

func models() []model {
	const intel, amd, graviton = "Intel", "AMD", "AWS"
	return []model{
		{name: "t3.medium", maker: intel, vcpus: 2, memoryGiB: 4, interfaces: 3, addresses: 6},
		{name: "t3.large", maker: intel, vcpus: 2, memoryGiB: 8, interfaces: 3, addresses: 12},
		{name: "t4g.medium", maker: graviton, vcpus: 2, memoryGiB: 4, interfaces: 3, addresses: 6},
		{name: "a1.large", maker: graviton, vcpus: 2, memoryGiB: 4, interfaces: 3, addresses: 10},
		{name: "m4.large", maker: intel, vcpus: 2, memoryGiB: 8, interfaces: 2, addresses: 10, xen: true},
		{name: "m5.large", maker: intel, vcpus: 2, memoryGiB: 8, interfaces: 3, addresses: 10},
		{name: "m5.xlarge", maker: intel, vcpus: 4, memoryGiB: 16, interfaces: 4, addresses: 15},
		{name: "m5.metal", maker: intel, vcpus: 96, memoryGiB: 384, interfaces: 15, addresses: 50},
		{name: "m5d.large", maker: intel, vcpus: 2, memoryGiB: 8, interfaces: 3, addresses: 10, storeGB: 75},
		{name: "m6a.large", maker: amd, vcpus: 2, memoryGiB: 8, interfaces: 3, addresses: 10},
		{name: "m6g.large", maker: graviton, vcpus: 2, memoryGiB: 8, interfaces: 3, addresses: 10},
		{name: "m6i.large", maker: intel, vcpus: 2, memoryGiB: 8, interfaces: 3, addresses: 10},
		{name: "m6i.xlarge", maker: intel, vcpus: 4, memoryGiB: 16, interfaces: 4, addresses: 15},
		{name: "m6i.2xlarge", maker: intel, vcpus: 8, memoryGiB: 32, interfaces: 4, addresses: 15},
		{name: "m6i.4xlarge", maker: intel, vcpus: 16, memoryGiB: 64, interfaces: 8, addresses: 30},
		{name: "m7g.large", maker: graviton, vcpus: 2, memoryGiB: 8, interfaces: 3, addresses: 10},
		{name: "m7g.xlarge", maker: graviton, vcpus: 4, memoryGiB: 16, interfaces: 4, addresses: 15},
		{name: "m7i.large", maker: intel, vcpus: 2, memoryGiB: 8, interfaces: 3, addresses: 10},
		{name: "c5.large", maker: intel, vcpus: 2, memoryGiB: 4, interfaces: 3, addresses: 10},
		{name: "c5.xlarge", maker: intel, vcpus: 4, memoryGiB: 8, interfaces: 4, addresses: 15},
		{name: "c5n.18xlarge", maker: intel, vcpus: 72, memoryGiB: 192, interfaces: 15, addresses: 50, efas: 1},
		{name: "c6i.large", maker: intel, vcpus: 2, memoryGiB: 4, interfaces: 3, addresses: 10},
		{name: "c7g.large", maker: graviton, vcpus: 2, memoryGiB: 4, interfaces: 3, addresses: 10},
		{name: "r6i.large", maker: intel, vcpus: 2, memoryGiB: 16, interfaces: 3, addresses: 10},
		{name: "i4i.xlarge", maker: intel, vcpus: 4, memoryGiB: 32, interfaces: 4, addresses: 15, storeGB: 937},
		{name: "g4dn.xlarge", maker: intel, vcpus: 4, memoryGiB: 16, interfaces: 3, addresses: 10, storeGB: 125, chips: chips{"NVIDIA", "T4", 1, 16384, 0}},
		{name: "g4ad.xlarge", maker: amd, vcpus: 4, memoryGiB: 16, interfaces: 2, addresses: 4, storeGB: 150, chips: chips{"AMD", "Radeon Pro V520", 1, 8192, 0}},
		{name: "g5.xlarge", maker: amd, vcpus: 4, memoryGiB: 16, interfaces: 4, addresses: 15, storeGB: 250, chips: chips{"NVIDIA", "A10G", 1, 22888, 0}},
		{name: "g5g.xlarge", maker: graviton, vcpus: 4, memoryGiB: 8, interfaces: 4, addresses: 15, chips: chips{"NVIDIA", "T4g", 1, 16384, 0}},
		{name: "p4d.24xlarge", maker: intel, vcpus: 96, memoryGiB: 1152, interfaces: 15, addresses: 50, cards: 4, efas: 4, storeGB: 8000, chips: chips{"NVIDIA", "A100", 8, 40960, 0}},
		{name: "p6-b300.48xlarge", maker: intel, vcpus: 192, memoryGiB: 4096, interfaces: 4, addresses: 50, cards: 17, efas: 16, storeGB: 30400, chips: chips{"NVIDIA", "B300", 8, 275040, 0}},
		{name: "inf2.xlarge", maker: amd, vcpus: 4, memoryGiB: 16, interfaces: 4, addresses: 15, chips: chips{"AWS", "Inferentia2", 1, 32768, 2}},
		{name: "trn1.2xlarge", maker: intel, vcpus: 8, memoryGiB: 32, interfaces: 4, addresses: 15, storeGB: 474, chips: chips{"AWS", "Trainium", 1, 32768, 2}},
		{name: "trn1.32xlarge", maker: intel, vcpus: 128, memoryGiB: 512, interfaces: 5, addresses: 50, cards: 8, efas: 8, storeGB: 7600, chips: chips{"AWS", "Trainium", 16, 32768, 2}},
	}
}

func instanceTypes() []*types.InstanceTypeInfo {
	var infos []*types.InstanceTypeInfo
	for _, m := range models() {
		infos = append(infos, m.info())
	}
	return infos
}

func (m model) info() *types.InstanceTypeInfo {
	architecture, threads := types.ArchitectureTypeX8664, int32(2)
	if m.maker == "AWS" {
		architecture, threads = types.ArchitectureTypeArm64, 1
	}
	metal, burstable := strings.HasSuffix(m.name, ".metal"), m.name[0] == 't' && m.chips.count == 0
	info := &types.InstanceTypeInfo{
		InstanceType: types.InstanceType(m.name), BareMetal: &metal, BurstablePerformanceSupported: &burstable,
		ProcessorInfo: &types.ProcessorInfo{Manufacturer: &m.maker, SupportedArchitectures: []types.ArchitectureType{architecture}},
		VCpuInfo:      &types.VCpuInfo{DefaultVCpus: &m.vcpus, DefaultCores: new(m.vcpus / threads), DefaultThreadsPerCore: &threads},
		MemoryInfo:    &types.MemoryInfo{SizeInMiB: new(int64(m.memoryGiB * 1024))},
		NetworkInfo:   m.network(), InstanceStorageSupported: new(m.storeGB > 0),
		SupportedUsageClasses: []types.UsageClassType{types.UsageClassTypeOnDemand, types.UsageClassTypeSpot},
		PlacementGroupInfo:    &types.PlacementGroupInfo{SupportedStrategies: []types.PlacementGroupStrategy{"partition", "spread"}},
		NitroEnclavesSupport:  types.NitroEnclavesSupportUnsupported,
	}
	if !burstable {
		info.PlacementGroupInfo.SupportedStrategies = append(info.PlacementGroupInfo.SupportedStrategies, "cluster")
	}
	switch {
	case m.xen:
		info.Hypervisor = types.InstanceTypeHypervisorXen
	case !metal:
		info.Hypervisor = types.InstanceTypeHypervisorNitro
		if m.vcpus >= 4 && m.chips.count == 0 {
			info.NitroEnclavesSupport = types.NitroEnclavesSupportSupported
		}
	}
	if m.storeGB > 0 {
		info.InstanceStorageInfo = &types.InstanceStorageInfo{TotalSizeInGB: &m.storeGB, NvmeSupport: types.EphemeralNvmeSupportRequired}
	}
	m.chips.describe(info)
	return info
}

func (m model) network() *types.NetworkInfo {
	cards := max(m.cards, 1)
	n := &types.NetworkInfo{
		MaximumNetworkCards: &cards, MaximumNetworkInterfaces: new(cards * m.interfaces), DefaultNetworkCardIndex: new(int32(0)),
		Ipv4AddressesPerInterface: &m.addresses, Ipv6AddressesPerInterface: &m.addresses, Ipv6Supported: new(true),
		EnaSupport: types.EnaSupportRequired, EfaSupported: new(m.efas > 0),
	}
	if m.xen {
		n.EnaSupport = types.EnaSupportUnsupported
	}
	if m.efas > 0 {
		n.EfaInfo = &types.EfaInfo{MaximumEfaInterfaces: &m.efas}
	}
	for card := range cards {
		kinds := []types.NetworkCardInterfaceType{types.NetworkCardInterfaceTypeInterface}
		if card >= cards-m.efas {
			kinds = append(kinds, types.NetworkCardInterfaceTypeEfa, types.NetworkCardInterfaceTypeEfaOnly)
		}
		n.NetworkCards = append(n.NetworkCards, types.NetworkCardInfo{NetworkCardIndex: &card, MaximumNetworkInterfaces: &m.interfaces, InterfaceTypes: kinds})
	}
	return n
}

func (c chips) describe(info *types.InstanceTypeInfo) {
	switch {
	case c.maker == "AWS":
		info.NeuronInfo = &types.NeuronInfo{NeuronDevices: []types.NeuronDeviceInfo{{
			Name: &c.name, Count: &c.count, CoreInfo: &types.NeuronDeviceCoreInfo{Count: &c.cores},
			MemoryInfo: &types.NeuronDeviceMemoryInfo{SizeInMiB: &c.memoryMiB},
		}}}
	case c.count > 0:
		info.GpuInfo = &types.GpuInfo{TotalGpuMemoryInMiB: new(c.count * c.memoryMiB), Gpus: []types.GpuDeviceInfo{{
			Manufacturer: &c.maker, Name: &c.name, Count: &c.count, MemoryInfo: &types.GpuDeviceMemoryInfo{SizeInMiB: &c.memoryMiB},
		}}}
	}
}

// InstanceType returns the type of that name, or nil.
func (e *EC2) InstanceType(name string) *types.InstanceTypeInfo { return e.typeListing().find(name) }

// ApproximateType adds a type that the table lacks, as a general-purpose one
// of the architecture that its name suggests.
func (e *EC2) ApproximateType(name string) {
	m := model{name: name, maker: "Intel", vcpus: 4, memoryGiB: 16, interfaces: 4, addresses: 15}
	series, _, _ := strings.Cut(name, ".")
	if generation := strings.LastIndexAny(series, "0123456789"); strings.HasPrefix(series[generation+1:], "g") {
		m.maker = "AWS"
	}
	e.types = append(e.types, m.info())
}

func (e *EC2) typeListing() listing[types.InstanceTypeInfo] {
	name := func(t *types.InstanceTypeInfo) string { return string(t.InstanceType) }
	return listing[types.InstanceTypeInfo]{
		items: e.types, id: name, notFound: "InvalidInstanceType", fields: Fields[*types.InstanceTypeInfo]{"instance-type": name},
	}
}

func (e *EC2) describeInstanceTypes(r *wire.Request, in *ec2.DescribeInstanceTypesInput) (*ec2.DescribeInstanceTypesOutput, error) {
	if len(in.InstanceTypes) > 100 {
		return nil, wire.Errorf("InvalidParameterValue", "At most 100 instance types may be named")
	}
	var names []string
	for _, name := range in.InstanceTypes {
		names = append(names, string(name))
	}
	chosen, err := e.typeListing().choose(r, names, in.Filters)
	if err != nil {
		return nil, err
	}
	p := paging(in.Filters)
	p.Default, p.Max = 100, 100
	page, token, err := wire.Page(r, p, chosen, in.NextToken, in.MaxResults)
	return &ec2.DescribeInstanceTypesOutput{InstanceTypes: page, NextToken: token}, err
}

// describeOfferings offers every type in every zone.
func (e *EC2) describeOfferings(r *wire.Request, in *ec2.DescribeInstanceTypeOfferingsInput) (*ec2.DescribeInstanceTypeOfferingsOutput, error) {
	if in.LocationType != types.LocationTypeAvailabilityZone {
		return nil, r.Unmodelled("a LocationType other than availability-zone")
	}
	type offering = types.InstanceTypeOffering
	l := listing[offering]{fields: Fields[*offering]{
		"instance-type": func(o *offering) string { return string(o.InstanceType) },
		"location":      func(o *offering) string { return *o.Location },
	}}
	for _, t := range e.types {
		for _, zone := range Zones() {
			l.items = append(l.items, &offering{InstanceType: t.InstanceType, Location: &zone, LocationType: in.LocationType})
		}
	}
	page, token, err := l.page(r, nil, in.Filters, in.NextToken, in.MaxResults)
	return &ec2.DescribeInstanceTypeOfferingsOutput{InstanceTypeOfferings: page, NextToken: token}, err
}
