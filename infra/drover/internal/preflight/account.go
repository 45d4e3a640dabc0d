package preflight

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	kmstypes "github.com/aws/aws-sdk-go-v2/service/kms/types"

	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/aws/selectors"
	"github.com/nodedrover/drover/shared/platform/awserr"
	"github.com/nodedrover/drover/shared/platform/names"
)

func (c *check) describeSubnets(ctx context.Context, ids []string) ([]types.Subnet, error) {
	// EC2 takes this many values in all of one call's filters.
	const valuesPerCall = 200
	client := ec2.NewFromConfig(c.env.AWS)
	var subnets []types.Subnet
	for batch := range slices.Chunk(ids, valuesPerCall) {
		in := &ec2.DescribeSubnetsInput{Filters: []types.Filter{{Name: aws.String("subnet-id"), Values: batch}}}
		for pages := ec2.NewDescribeSubnetsPaginator(client, in); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, err
			}
			subnets = append(subnets, page.Subnets...)
		}
	}
	return subnets, nil
}

func (c *check) subnets(ctx context.Context) error {
	// A node takes an address for each pod that it can hold.
	const scarce = 100
	cfg := c.env.Config
	resolver := selectors.NewResolver(ec2.NewFromConfig(c.env.AWS), iam.NewFromConfig(c.env.AWS), cfg, c.env.AWS.Region)
	seen := map[string]bool{}
	for _, g := range cfg.NodeGroups {
		if g.Adopted() || seen[g.NodeClass] {
			continue
		}
		seen[g.NodeClass] = true
		resolved, err := resolver.Resolve(ctx, cfg.NodeClass(g.NodeClass), g.CapacityType)
		if awserr.Code(err) != "" || ctx.Err() != nil {
			return err
		} else if err != nil {
			c.add(Failed, "correct the class, or tag what it should select", "%v", err)
			continue
		}
		var ids []string
		for _, s := range resolved.Subnets {
			ids = append(ids, s.ID)
		}
		subnets, err := c.describeSubnets(ctx, ids)
		if err != nil {
			return err
		}
		for _, s := range subnets {
			if aws.ToString(s.VpcId) != c.cluster.VPC {
				c.add(Failed, "select subnets of "+c.cluster.VPC, "class %s selects subnet %s, which is not in the cluster's VPC", g.NodeClass, *s.SubnetId)
			} else if free := s.AvailableIpAddressCount; free != nil && *free < scarce {
				c.add(Warning, "add a subnet, or lower rollout.batch: a rollout runs old and new nodes side by side", "subnet %s has %d free addresses", *s.SubnetId, *free)
			}
		}
	}
	return nil
}

func (c *check) keys(ctx context.Context) error {
	for _, class := range c.env.Config.NodeClasses {
		for _, disk := range class.BlockDeviceMappings {
			if disk.EBS.KMSKeyID == "" {
				continue
			}
			if err := c.key(ctx, class.Name, disk.EBS.KMSKeyID); err != nil {
				return err
			}
		}
	}
	return nil
}

// key looks only for the role's name. Judging a policy is IAM's work, and a grant
// can do without one, so a policy that lacks it is a warning.
func (c *check) key(ctx context.Context, class, id string) error {
	const role = "AWSServiceRoleForAutoScaling"
	client := kms.NewFromConfig(c.env.AWS)
	described, err := client.DescribeKey(ctx, &kms.DescribeKeyInput{KeyId: &id})
	switch {
	case awserr.IsNotFound(err), err == nil && !described.KeyMetadata.Enabled:
		c.add(Failed, "name a key that is enabled in this Region", "class %s names the key %s, which is missing or not enabled", class, id)
		return nil
	case err != nil || described.KeyMetadata.KeyManager == kmstypes.KeyManagerTypeAws:
		return err
	}
	policy, err := client.GetKeyPolicy(ctx, &kms.GetKeyPolicyInput{KeyId: described.KeyMetadata.Arn})
	if err == nil && !strings.Contains(aws.ToString(policy.Policy), role) {
		c.add(Warning, "let "+role+" use kms:Encrypt, Decrypt, ReEncrypt*, GenerateDataKey*, DescribeKey and CreateGrant in the key's policy",
			"the policy of key %s does not name %s; without a grant, instances end as they launch", id, role)
	}
	return err
}

func (c *check) hooks(ctx context.Context) error {
	client := autoscaling.NewFromConfig(c.env.AWS)
	set, err := asg.Discover(ctx, client, c.env.Config)
	if err != nil {
		return err
	}
	for _, refusal := range set.Refused {
		c.add(Warning, "change the NodeGroup "+refusal.NodeGroup+" so that it does not match the group", "%v", refusal)
	}
	for _, g := range set.Groups {
		out, err := client.DescribeLifecycleHooks(ctx, &autoscaling.DescribeLifecycleHooksInput{AutoScalingGroupName: &g.Name})
		if err != nil {
			return err
		}
		for _, h := range out.LifecycleHooks {
			if name := aws.ToString(h.LifecycleHookName); name != names.LaunchHook && name != names.TerminateHook {
				c.add(Warning, "delete the hook when its handler goes, or every instance waits for its timeout",
					"%s also has the hook %s, which holds instances for up to %d s and defaults to %s", g.Name, name, aws.ToInt32(h.HeartbeatTimeout), aws.ToString(h.DefaultResult))
			}
		}
	}
	return nil
}
