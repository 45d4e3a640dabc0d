// Package selectors finds what a class's selectors stand for in the account,
// images aside. It only reads.
package selectors

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/shared/config"
)

// Resolved is a class's part of the account. Each list is sorted by id.
type Resolved struct {
	Subnets        []Subnet
	SecurityGroups []string
	// PlacementGroup is nil when the class selects none.
	PlacementGroup *PlacementGroup
	// Reservations are the active ones. They are read for reserved groups only.
	Reservations []Reservation
	Profile      Profile
	Warnings     []string
}

// A Subnet is somewhere to launch.
type Subnet struct{ ID, Zone, VPC string }

// A PlacementGroup has the Strategy cluster, partition or spread.
type PlacementGroup struct{ Name, Strategy string }

// A Reservation is an active capacity reservation.
type Reservation struct {
	ID, InstanceType, Zone string
	// Free is the number of instances that it has room for.
	Free int32
	// Block is set for a capacity block.
	Block bool
	// Ends is zero when it runs until it is cancelled.
	Ends time.Time
}

// EC2 is the part of EC2 that a Resolver uses.
type EC2 interface {
	ec2.DescribeSubnetsAPIClient
	ec2.DescribeSecurityGroupsAPIClient
	ec2.DescribeCapacityReservationsAPIClient
	DescribePlacementGroups(context.Context, *ec2.DescribePlacementGroupsInput, ...func(*ec2.Options)) (*ec2.DescribePlacementGroupsOutput, error)
}

// A Resolver asks each question once, however many classes and groups share it,
// and asks for all the ids in the configuration together. It remembers failures
// too, so make one for each invocation. It is not for concurrent use.
type Resolver struct {
	ec2    EC2
	iam    IAM
	config *config.Config
	region string

	subnets         finder[types.Subnet]
	securityGroups  finder[types.SecurityGroup]
	reservations    memo[[]types.CapacityReservation]
	placementGroups memo[*PlacementGroup]
	profiles        memo[Profile]
}

// NewResolver makes no call.
func NewResolver(compute EC2, identity IAM, cfg *config.Config, region string) *Resolver {
	r := &Resolver{ec2: compute, iam: identity, config: cfg, region: region}
	r.subnets = r.subnetFinder()
	r.securityGroups = r.securityGroupFinder()
	return r
}

// Resolve returns what a group of that capacity type needs of the class.
func (r *Resolver) Resolve(ctx context.Context, class *config.NodeClass, capacityType config.CapacityType) (Resolved, error) {
	var resolved Resolved
	steps := []func(context.Context, *config.NodeClass, *Resolved) error{r.findSubnets, r.findSecurityGroups, r.findPlacementGroup, r.findProfile}
	if capacityType == config.Reserved {
		steps = append(steps, r.findReservations)
	}
	for _, step := range steps {
		if err := step(ctx, class, &resolved); err != nil {
			return Resolved{}, fmt.Errorf("class %s: %w", class.Name, err)
		}
	}
	return resolved, nil
}
