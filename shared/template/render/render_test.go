package render_test

import (
	"fmt"
	"testing"

	"github.com/nodedrover/drover/shared/template/render"
)

func TestAPlainTemplateNamesNoTypeSubnetOrMarket(t *testing.T) {
	has(t, input(t, "", "capacityType: spot"), `
ImageId: ami-x86
IamInstanceProfile: {Name: nodes}
NetworkInterfaces: [{DeviceIndex: 0, Groups: [sg-1, sg-2]}]
Monitoring: {Enabled: false}
MetadataOptions: {HttpEndpoint: enabled, HttpProtocolIpv6: disabled, HttpPutResponseHopLimit: 1, HttpTokens: required, InstanceMetadataTags: disabled}
SecurityGroupIds: null
InstanceType: null
InstanceMarketOptions: null
Placement: null`)
}

func TestTagsGoOnAllThatALaunchCreates(t *testing.T) {
	tags := func(name, more string) string {
		return "[{Key: Name, Value: " + name + "}, {Key: drover/cluster, Value: prod}, {Key: drover/group, Value: web}," +
			" {Key: drover/nodeclass, Value: default}, {Key: kubernetes.io/cluster/prod, Value: owned}" + more + "]"
	}
	on := func(tags string, resources ...string) string {
		text := "TagSpecifications:"
		for _, resource := range append([]string{"instance", "volume", "network-interface"}, resources...) {
			text += "\n- {ResourceType: " + resource + ", Tags: " + tags + "}"
		}
		return text
	}
	has(t, input(t, "", ""), on(tags("prod-web", "")))
	spot := input(t, "tags: {Name: mine, team: ''}", "capacityType: spot")
	has(t, spot, on(tags("mine", ", {Key: team, Value: ''}"), "spot-instances-request"))
	equal(t, mustRender(t, spot).Templates[0].SpotOnly(), true)
	for i := range 43 {
		spot.Class.Tags[fmt.Sprint(i)] = "x"
	}
	mustRender(t, spot)
	equal(t, render.MaxClassTags(), len(spot.Class.Tags)-1) // Name is one of them.
	spot.Class.Tags["last"] = "x"
	refused(t, spot, "1 tags too many")
}

func TestEachFamilyHasItsDefaultDisks(t *testing.T) {
	disk := func(device string, size int) string {
		return fmt.Sprintf("{DeviceName: %s, Ebs: {VolumeSize: %d, VolumeType: gp3, Encrypted: true}}", device, size)
	}
	for family, want := range map[string]string{
		"AL2": "[" + disk("/dev/xvda", 20) + "]", "AL2023": "[" + disk("/dev/xvda", 20) + "]", "Windows2022": "[" + disk("/dev/sda1", 50) + "]",
		"Bottlerocket": "[" + disk("/dev/xvda", 4) + ", " + disk("/dev/xvdb", 20) + "]", "Custom": "null",
	} {
		has(t, input(t, "amiSelectorTerms: [{id: ami-1}]\namiFamily: "+family, ""), "BlockDeviceMappings: "+want)
	}
}

func TestAClassesDisksReplaceTheDefaultsAndRoundUp(t *testing.T) {
	in := input(t, `blockDeviceMappings:
- {deviceName: d, ebs: {volumeSize: 200G, volumeType: io2, iops: 10000, throughput: 125, encrypted: false, kmsKeyID: key, deleteOnTermination: false}}
- {deviceName: c, ebs: {volumeSize: 200Gi}}
- {deviceName: /dev/xvda, ebs: {volumeSize: 4G}}
- {deviceName: b, ebs: {volumeSize: 2G}}
- {deviceName: a, ebs: {snapshotID: snap-1, volumeInitializationRate: 100}}`, "")
	has(t, in, `BlockDeviceMappings:
- {DeviceName: d, Ebs: {VolumeSize: 187, VolumeType: io2, Iops: 10000, Throughput: 125, Encrypted: false, KmsKeyId: key, DeleteOnTermination: false}}
- {DeviceName: c, Ebs: {VolumeSize: 200}}
- {DeviceName: /dev/xvda, Ebs: {VolumeSize: 4}}
- {DeviceName: b, Ebs: {VolumeSize: 2}}
- {DeviceName: a, Ebs: {SnapshotId: snap-1, VolumeInitializationRate: 100}}`)
	in.Images[0].RootGiB = 20
	warned(t, mustRender(t, in).Warnings, "AWSServiceRoleForAutoScaling")
	warned(t, mustRender(t, in).Warnings, "cannot launch on less than 20")
}

func TestADisabledMetadataEndpointIsWarnedOf(t *testing.T) {
	warned(t, mustRender(t, input(t, "metadataOptions: {httpEndpoint: disabled}", "")).Warnings, "cannot bootstrap")
}

func TestIsolatedRegionsGetNoIPv6MetadataOption(t *testing.T) {
	for region, want := range map[string][2]string{
		"us-iso-east-1": {}, "us-isob-east-1": {}, "us-isof-south-1": {}, "eu-isoe-west-1": {"", "enabled"}, "us-gov-west-1": {"disabled", "enabled"},
	} {
		for i, value := range []string{"disabled", "enabled"} {
			in := input(t, "metadataOptions: {httpProtocolIPv6: "+value+"}", "")
			in.Region = region
			equal(t, region+string(mustRender(t, in).Templates[0].Data.MetadataOptions.HttpProtocolIpv6), region+want[i])
		}
	}
}

func TestInterfacesFollowTheClustersIPFamily(t *testing.T) {
	in := input(t, "associatePublicIPAddress: false\nipPrefixCount: 0", "")
	const common = "NetworkInterfaces: [{DeviceIndex: 0, Groups: [sg-1, sg-2], AssociatePublicIpAddress: false, "
	has(t, in, common+"Ipv4PrefixCount: 0}]")
	in.Cluster.ServiceCIDR = "fd00::/108"
	has(t, in, common+"Ipv6PrefixCount: 0, Ipv6AddressCount: 1, PrimaryIpv6: true}]")
}

func TestEFATakesOneInterfaceForEachCard(t *testing.T) {
	const group = "efa: true\ninstanceTypes: [hpc.large]"
	has(t, input(t, "ipPrefixCount: 1", group), `NetworkInterfaces:
- {NetworkCardIndex: 0, DeviceIndex: 0, InterfaceType: efa, Groups: [sg-1, sg-2], Ipv4PrefixCount: 1}
- {NetworkCardIndex: 1, DeviceIndex: 1, InterfaceType: efa, Groups: [sg-1, sg-2], Ipv4PrefixCount: 1}`)
	refused(t, input(t, "associatePublicIPAddress: true", group), "2 network interfaces")
	warned(t, mustRender(t, input(t, "", "efa: true")).Warnings, "m5.large will launch without it")
}

func TestAClassesInterfacesReplaceTheDefaults(t *testing.T) {
	has(t, input(t, `ipPrefixCount: 2
connectionTracking: {tcpEstablishedTimeout: 300, udpTimeout: 30}
networkInterfaces: [{networkCardIndex: 1, deviceIndex: 0, interfaceType: efa-only}, {networkCardIndex: 0, deviceIndex: 0, interfaceType: interface}]`,
		"efa: true\ninstanceTypes: [hpc.large]"), `NetworkInterfaces:
- {NetworkCardIndex: 0, DeviceIndex: 0, InterfaceType: interface, Groups: [sg-1, sg-2], Ipv4PrefixCount: 2,
   ConnectionTrackingSpecification: {TcpEstablishedTimeout: 300, UdpTimeout: 30}}
- {NetworkCardIndex: 1, DeviceIndex: 0, InterfaceType: efa-only, Groups: [sg-1, sg-2]}`)
}

func TestPlacementCPUOptionsAndEnclavesAreCopied(t *testing.T) {
	has(t, input(t, "placementGroupSelector: {id: pg-1}\ncpuOptions: {nestedVirtualization: enabled}\ndetailedMonitoring: true",
		"tenancy: dedicated\nenclaves: true\ninstanceTypes: [hpc.large]"),
		"{Placement: {GroupId: pg-1, Tenancy: dedicated}, CpuOptions: {NestedVirtualization: enabled}, EnclaveOptions: {Enabled: true}, Monitoring: {Enabled: true}}")
	has(t, input(t, "placementGroupSelector: {name: wide}", ""), "Placement: {GroupName: wide}")
}

func TestAnAdoptedGroupsNameIsMadeSafeAndStaysDistinct(t *testing.T) {
	a, b := render.Name("prod", "my workers", "lt-1"), render.Name("prod", "my_workers", "lt-1")
	equal(t, b, "drover/prod/my_workers/lt-1")
	equal(t, a[:len("drover/prod/my_workers-")], "drover/prod/my_workers-")
}

func TestAFlagThatTheImagesKubeletHasLostIsRefused(t *testing.T) {
	in := input(t, "", "kubeletFlags: [--pod-infra-container-image=a]")
	in.Images[0].Kubelet = "1.34"
	mustRender(t, in)
	in.Images[0].Kubelet = "1.35"
	refused(t, in, "kubelet 1.35 would not start")
}
