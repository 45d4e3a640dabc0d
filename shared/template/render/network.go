package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/shared/aws/instancetype"
)

type nic = types.LaunchTemplateInstanceNetworkInterfaceSpecificationRequest

// interfaces carry the security groups, since EC2 refuses them both there and
// at the top level. They name no subnet: the Auto Scaling group chooses it.
func (in Input) interfaces(p part) ([]nic, error) {
	dns, err := in.Cluster.DNS()
	if err != nil {
		return nil, err
	}
	nics := in.slots(p)
	if len(nics) > 1 && aws.ToBool(in.Class.AssociatePublicIPAddress) {
		return nil, fmt.Errorf("class %s sets associatePublicIPAddress, which EC2 refuses for an instance with %d network interfaces", in.Class.Name, len(nics))
	}
	groups := slices.Compact(slices.Sorted(slices.Values(in.Resolved.SecurityGroups)))
	for i := range nics {
		nics[i].Groups = groups
		if aws.ToString(nics[i].InterfaceType) != instancetype.EFAOnly {
			in.address(&nics[i], dns.Is6())
		}
	}
	return nics, nil
}

// slots says where the interfaces go and what type they are.
func (in Input) slots(p part) []nic {
	var nics []nic
	for _, own := range in.Class.NetworkInterfaces {
		nics = append(nics, nic{NetworkCardIndex: &own.NetworkCardIndex, DeviceIndex: &own.DeviceIndex, InterfaceType: &own.InterfaceType})
	}
	if p.efas > 0 {
		// The types of one part have their EFAs on the same cards.
		nics = efaSlots(in.Types[p.types[0]].Adapters())
	}
	if len(nics) == 0 {
		return []nic{{DeviceIndex: aws.Int32(0)}}
	}
	// Their order in the class means nothing, so it must not replace a node.
	slices.SortFunc(nics, func(a, b nic) int {
		return cmp.Or(cmp.Compare(*a.NetworkCardIndex, *b.NetworkCardIndex), cmp.Compare(*a.DeviceIndex, *b.DeviceIndex))
	})
	return nics
}

// efaSlots gives each adapter a device on its card, and adds a primary interface
// unless the first adapter can be that.
func efaSlots(adapters []instancetype.Adapter) []nic {
	var nics []nic
	if !slices.Contains(adapters, instancetype.Adapter{Card: 0, InterfaceType: instancetype.EFA}) {
		nics = append(nics, nic{NetworkCardIndex: aws.Int32(0), DeviceIndex: aws.Int32(0), InterfaceType: aws.String(instancetype.Interface)})
	}
	for _, a := range adapters {
		nics = append(nics, nic{NetworkCardIndex: &a.Card, DeviceIndex: new(deviceOf(a)), InterfaceType: &a.InterfaceType})
	}
	return nics
}

// deviceOf follows AWS's examples. On the first card, device 0 is the primary
// interface, which must carry IP traffic. On the others it is for efa-only.
func deviceOf(a instancetype.Adapter) int32 {
	carriesIP := a.InterfaceType == instancetype.EFA
	switch {
	case a.Card == 0 && carriesIP:
		return 0
	case a.Card == 0, carriesIP:
		return 1
	}
	return 0
}

func (in Input) address(n *nic, ipv6 bool) {
	n.AssociatePublicIpAddress = in.Class.AssociatePublicIPAddress
	if ipv6 {
		n.Ipv6AddressCount = aws.Int32(1)
		n.PrimaryIpv6 = new(true)
		n.Ipv6PrefixCount = in.Class.IPPrefixCount
	} else {
		n.Ipv4PrefixCount = in.Class.IPPrefixCount
	}
	if tracking := in.Class.ConnectionTracking; tracking != nil {
		n.ConnectionTrackingSpecification = &types.ConnectionTrackingSpecificationRequest{
			TcpEstablishedTimeout: tracking.TCPEstablishedTimeout,
			UdpStreamTimeout:      tracking.UDPStreamTimeout,
			UdpTimeout:            tracking.UDPTimeout,
		}
	}
}

func (in Input) metadata() *types.LaunchTemplateInstanceMetadataOptionsRequest {
	own := in.Class.MetadataOptions
	options := &types.LaunchTemplateInstanceMetadataOptionsRequest{
		HttpEndpoint:            types.LaunchTemplateInstanceMetadataEndpointState(own.HTTPEndpoint),
		HttpPutResponseHopLimit: &own.HTTPPutResponseHopLimit,
		HttpTokens:              types.LaunchTemplateHttpTokensState(own.HTTPTokens),
		// With this on, EC2 refuses tag keys that hold a slash, as the cluster's does.
		InstanceMetadataTags: types.LaunchTemplateInstanceMetadataTagsStateDisabled,
	}
	if takesIPv6Option(in.Region, own.HTTPProtocolIPv6) {
		options.HttpProtocolIpv6 = types.LaunchTemplateInstanceMetadataProtocolIpv6(own.HTTPProtocolIPv6)
	}
	return options
}

// takesIPv6Option is false in the isolated Regions that refuse the option.
func takesIPv6Option(region, value string) bool {
	for _, isolated := range []string{"us-iso-", "us-isob-", "us-isof-"} {
		if strings.HasPrefix(region, isolated) {
			return false
		}
	}
	return value == "enabled" || !strings.HasPrefix(region, "eu-isoe-")
}
