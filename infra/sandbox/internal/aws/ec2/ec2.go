// Package ec2 is the part of EC2 that instances are launched from: images,
// instance types, launch templates and the network.
package ec2

import (
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/sim"
)

// EC2 holds the account's resources. What its lookups return is the stored
// value: a scenario may change it, and a service must not.
type EC2 struct {
	// MaxTemplates and MaxVersions are the quotas for the Region and for one template.
	MaxTemplates, MaxVersions int
	// Parameters must be set before a template names its image by a parameter.
	Parameters Parameters

	account      *wire.Account
	ids          *sim.Rand
	images       []*Image
	types        []*types.InstanceTypeInfo
	templates    []*Template
	tokens       map[string]receipt
	subnets      []*types.Subnet
	groups       []*types.SecurityGroup
	placements   []*types.PlacementGroup
	reservations []*types.CapacityReservation
	snapshots    []*types.Snapshot
	taggables    []Taggable
}

// New registers the operations. Only the instance types exist at first.
func New(a *wire.Account) *EC2 {
	e := &EC2{
		MaxTemplates: 5000, MaxVersions: 10000,
		account: a, ids: a.Sim.Rand("ec2 ids"), types: instanceTypes(), tokens: map[string]receipt{},
	}
	s := a.EC2()
	wire.Read(s, e.describeImages, nil)
	wire.Read(s, e.describeInstanceTypes, nil)
	wire.Read(s, e.describeOfferings, nil)
	wire.Read(s, e.describeSubnets, nil)
	wire.Read(s, e.describeSecurityGroups, nil)
	wire.Read(s, e.describePlacementGroups, nil)
	wire.Read(s, e.describeReservations, nil)
	wire.Read(s, e.describeSnapshots, nil)
	e.registerTemplates(s)
	e.registerTags(s)
	return e
}

func (e *EC2) now() time.Time { return e.account.Sim.Now() }

// paging is how most of EC2's Describe calls page: not at all unless asked.
func paging(filters []types.Filter) wire.Paging {
	return wire.Paging{Min: 5, Max: 1000, Invalid: "InvalidParameterValue", Sparse: len(filters) > 0}
}
