package ec2

import (
	"cmp"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

// VPC is the id of the account's one VPC.
const VPC = "vpc-0a1b2c3d4e5f60718"

// Zones returns the Region's Availability Zones.
func Zones() []string { return []string{wire.Region + "a", wire.Region + "b", wire.Region + "c"} }

func zoneID(zone string) *string { return new(fmt.Sprint("use1-az", zone[len(zone)-1]-'a'+1)) }

// AddSubnet adds a subnet; an empty id is made up.
func (e *EC2) AddSubnet(id, zone string, tags map[string]string) *types.Subnet {
	id = cmp.Or(id, e.ids.ID("subnet"))
	s := &types.Subnet{
		SubnetId: &id, SubnetArn: new(wire.ARN("ec2", "subnet/"+id)), VpcId: new(VPC), OwnerId: new(wire.AccountID),
		AvailabilityZone: &zone, AvailabilityZoneId: zoneID(zone), State: types.SubnetStateAvailable,
		CidrBlock: new(fmt.Sprintf("10.%d.0.0/16", len(e.subnets))), AvailableIpAddressCount: new(int32(65531)),
		MapPublicIpOnLaunch: new(false), Ipv6Native: new(false), Tags: TagList(tags),
	}
	e.subnets = append(e.subnets, s)
	return s
}

// Subnets returns every subnet.
func (e *EC2) Subnets() []*types.Subnet { return e.subnets }

// Subnet returns the subnet of that id, or nil.
func (e *EC2) Subnet(id string) *types.Subnet { return e.subnetListing().find(id) }

func (e *EC2) subnetListing() listing[types.Subnet] {
	id := func(s *types.Subnet) string { return *s.SubnetId }
	return listing[types.Subnet]{
		items: e.subnets, id: id, notFound: "InvalidSubnetID.NotFound",
		tags: func(s *types.Subnet) map[string]string { return Tags(s.Tags) },
		fields: Fields[*types.Subnet]{
			"subnet-id":         id,
			"vpc-id":            func(s *types.Subnet) string { return *s.VpcId },
			"state":             func(s *types.Subnet) string { return string(s.State) },
			"availability-zone": func(s *types.Subnet) string { return *s.AvailabilityZone },
		},
	}
}

func (e *EC2) describeSubnets(r *wire.Request, in *ec2.DescribeSubnetsInput) (*ec2.DescribeSubnetsOutput, error) {
	page, token, err := e.subnetListing().page(r, in.SubnetIds, in.Filters, in.NextToken, in.MaxResults)
	return &ec2.DescribeSubnetsOutput{Subnets: page, NextToken: token}, err
}

// AddSecurityGroup adds a security group; an empty id or name is made up.
func (e *EC2) AddSecurityGroup(id, name string, tags map[string]string) *types.SecurityGroup {
	id = cmp.Or(id, e.ids.ID("sg"))
	g := &types.SecurityGroup{
		GroupId: &id, GroupName: new(cmp.Or(name, "nodes-"+id)), VpcId: new(VPC), OwnerId: new(wire.AccountID), Tags: TagList(tags),
	}
	e.groups = append(e.groups, g)
	return g
}

// SecurityGroups returns every security group.
func (e *EC2) SecurityGroups() []*types.SecurityGroup { return e.groups }

// SecurityGroup returns the security group of that id, or nil.
func (e *EC2) SecurityGroup(id string) *types.SecurityGroup { return e.groupListing().find(id) }

func (e *EC2) groupListing() listing[types.SecurityGroup] {
	id := func(g *types.SecurityGroup) string { return *g.GroupId }
	return listing[types.SecurityGroup]{
		items: e.groups, id: id, notFound: "InvalidGroup.NotFound",
		tags: func(g *types.SecurityGroup) map[string]string { return Tags(g.Tags) },
		fields: Fields[*types.SecurityGroup]{
			"group-id":   id,
			"group-name": func(g *types.SecurityGroup) string { return *g.GroupName },
			"vpc-id":     func(g *types.SecurityGroup) string { return *g.VpcId },
		},
	}
}

func (e *EC2) describeSecurityGroups(r *wire.Request, in *ec2.DescribeSecurityGroupsInput) (*ec2.DescribeSecurityGroupsOutput, error) {
	if len(in.GroupNames) > 0 {
		return nil, wire.Errorf("VPCIdNotSpecified", "No default VPC for this user")
	}
	page, token, err := e.groupListing().page(r, in.GroupIds, in.Filters, in.NextToken, in.MaxResults)
	return &ec2.DescribeSecurityGroupsOutput{SecurityGroups: page, NextToken: token}, err
}
