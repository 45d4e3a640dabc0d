package selectors

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/shared/config"
)

func (r *Resolver) subnetFinder() finder[types.Subnet] {
	return finder[types.Subnet]{
		idFilter: "subnet-id",
		id:       func(s types.Subnet) string { return aws.ToString(s.SubnetId) },
		terms: func(class *config.NodeClass) []term {
			var terms []term
			for _, t := range class.SubnetSelectorTerms {
				terms = append(terms, term{id: t.ID, filters: tagFilters(t.Tags)})
			}
			return terms
		},
		describe: func(ctx context.Context, filters []types.Filter) ([]types.Subnet, error) {
			pages := ec2.NewDescribeSubnetsPaginator(r.ec2, &ec2.DescribeSubnetsInput{Filters: filters, MaxResults: aws.Int32(pageSize)})
			return collect(ctx, "subnets", pages, func(page *ec2.DescribeSubnetsOutput) []types.Subnet { return page.Subnets })
		},
	}
}

func (r *Resolver) securityGroupFinder() finder[types.SecurityGroup] {
	return finder[types.SecurityGroup]{
		idFilter: "group-id",
		id:       func(g types.SecurityGroup) string { return aws.ToString(g.GroupId) },
		terms: func(class *config.NodeClass) []term {
			var terms []term
			for _, t := range class.SecurityGroupSelectorTerms {
				filters := tagFilters(t.Tags)
				if t.Name != "" {
					filters = append(filters, filter("group-name", t.Name))
				}
				terms = append(terms, term{id: t.ID, filters: filters})
			}
			return terms
		},
		describe: func(ctx context.Context, filters []types.Filter) ([]types.SecurityGroup, error) {
			pages := ec2.NewDescribeSecurityGroupsPaginator(r.ec2, &ec2.DescribeSecurityGroupsInput{Filters: filters, MaxResults: aws.Int32(pageSize)})
			return collect(ctx, "security groups", pages, func(page *ec2.DescribeSecurityGroupsOutput) []types.SecurityGroup { return page.SecurityGroups })
		},
	}
}

func (r *Resolver) findSubnets(ctx context.Context, class *config.NodeClass, into *Resolved) error {
	subnets, missing, err := r.subnets.find(ctx, r.config, class)
	if err != nil {
		return err
	}
	if len(subnets) == 0 {
		return errors.New("subnetSelectorTerms match no subnet")
	}
	for _, s := range subnets {
		subnet := Subnet{ID: aws.ToString(s.SubnetId), Zone: aws.ToString(s.AvailabilityZone), VPC: aws.ToString(s.VpcId)}
		into.Subnets = append(into.Subnets, subnet)
		if first := into.Subnets[0]; first.VPC != subnet.VPC {
			return fmt.Errorf("subnetSelectorTerms match %s in %s and %s in %s, and a group lives in one VPC", first.ID, first.VPC, subnet.ID, subnet.VPC)
		}
	}
	into.warnMissing(class, missing)
	return nil
}

func (r *Resolver) findSecurityGroups(ctx context.Context, class *config.NodeClass, into *Resolved) error {
	groups, missing, err := r.securityGroups.find(ctx, r.config, class)
	if err != nil {
		return err
	}
	if len(groups) == 0 {
		return errors.New("securityGroupSelectorTerms match no security group")
	}
	for _, g := range groups {
		id := aws.ToString(g.GroupId)
		into.SecurityGroups = append(into.SecurityGroups, id)
		if vpc := into.Subnets[0].VPC; aws.ToString(g.VpcId) != vpc {
			into.Warnings = append(into.Warnings, fmt.Sprintf("security group %s belongs to another VPC: launches fail unless it is associated with %s", id, vpc))
		}
	}
	into.warnMissing(class, missing)
	return nil
}

func (r *Resolved) warnMissing(class *config.NodeClass, ids []string) {
	if len(ids) > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("class %s names %s, which EC2 does not have", class.Name, strings.Join(ids, ", ")))
	}
}
