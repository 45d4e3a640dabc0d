package preflight

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/servicequotas"

	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/aws/instancetype"
	"github.com/nodedrover/drover/shared/config"
)

func (c *check) quotas(ctx context.Context) error {
	return errors.Join(c.concurrency(ctx), c.groupQuota(ctx), c.vcpus(ctx), c.reservations(ctx))
}

func (c *check) concurrency(ctx context.Context) error {
	const needed = 10
	out, err := lambda.NewFromConfig(c.env.AWS).GetAccountSettings(ctx, &lambda.GetAccountSettingsInput{})
	if err == nil && aws.ToInt32(out.AccountLimit.UnreservedConcurrentExecutions) < needed {
		c.add(Warning, "ask for more concurrent executions in Service Quotas", "Lambda has %d unreserved concurrent executions, and drover counts on %d",
			aws.ToInt32(out.AccountLimit.UnreservedConcurrentExecutions), needed)
	}
	return err
}

func (c *check) groupQuota(ctx context.Context) error {
	client := autoscaling.NewFromConfig(c.env.AWS)
	set, err := asg.Discover(ctx, client, c.env.Config)
	if err != nil {
		return err
	}
	missing := len(slices.DeleteFunc(slices.Clone(c.env.Config.NodeGroups), func(g config.NodeGroup) bool { return g.Adopted() || len(set.Of(g.Name)) > 0 }))
	out, err := client.DescribeAccountLimits(ctx, &autoscaling.DescribeAccountLimitsInput{})
	if err != nil {
		return err
	}
	if room := int(aws.ToInt32(out.MaxNumberOfAutoScalingGroups) - aws.ToInt32(out.NumberOfAutoScalingGroups)); missing > room {
		c.add(Failed, "ask for more Auto Scaling groups in Service Quotas", "the manifests create %d groups, and the account has room for %d", missing, room)
	}
	return nil
}

// standardFamily matches the types that count against EC2's "Standard" quotas.
var standardFamily = regexp.MustCompile(`^([acdhimrtz]|im|is)\d`)

// vcpus compares the created groups at their maximum, with a batch on top, to the
// quotas. It knows nothing of the account's other instances.
func (c *check) vcpus(ctx context.Context) error {
	reader := instancetype.NewReader(ec2.NewFromConfig(c.env.AWS))
	needed := map[config.CapacityType]int{}
	for _, g := range c.env.Config.NodeGroups {
		set, err := reader.Read(ctx, slices.DeleteFunc(slices.Clone(g.InstanceTypes), func(name string) bool { return !standardFamily.MatchString(name) }))
		if err != nil {
			return err
		}
		var largest int32
		for _, t := range set.Types {
			largest = max(largest, t.VCPUs)
		}
		needed[g.CapacityType] += int(largest) * (int(g.Size.Max) + g.Rollout.Batch.Resolve(int(g.Size.Max)))
	}
	for _, quota := range []struct {
		kind config.CapacityType
		code string
	}{{config.OnDemand, "L-1216C47A"}, {config.Spot, "L-34B43A08"}} {
		if needed[quota.kind] == 0 {
			continue
		}
		out, err := servicequotas.NewFromConfig(c.env.AWS).GetServiceQuota(ctx, &servicequotas.GetServiceQuotaInput{ServiceCode: aws.String("ec2"), QuotaCode: &quota.code})
		if err != nil {
			return err
		}
		if allowed := int(aws.ToFloat64(out.Quota.Value)); needed[quota.kind] > allowed {
			c.add(Warning, "raise EC2's quota "+quota.code+" in Service Quotas", "the %s groups can reach %d vCPUs during a rollout, and the quota is %d", quota.kind, needed[quota.kind], allowed)
		}
	}
	return nil
}
