package templates

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/nodedrover/drover/shared/aws/selectors"
	"github.com/nodedrover/drover/shared/platform/awserr"
	"github.com/nodedrover/drover/shared/platform/names"
)

// keepProfile makes the instance profile for a role, once for all the groups
// that share it.
func (p *pass) keepProfile(ctx context.Context, profile selectors.Profile) error {
	if profile.NeedsRole == "" {
		return nil
	}
	err, tried := p.profiles[profile.Name]
	if !tried {
		err = p.makeProfile(ctx, profile)
		p.profiles[profile.Name] = err
	}
	return err
}

func (p *pass) makeProfile(ctx context.Context, profile selectors.Profile) error {
	if profile.RoleARN == "" {
		return fmt.Errorf("IAM role %s, which the stack creates, %w", profile.NeedsRole, errNotYet)
	}
	_, err := p.iam.CreateInstanceProfile(ctx, &iam.CreateInstanceProfileInput{
		InstanceProfileName: &profile.Name, Path: new(names.IAMPath(p.env.AWS.Region, p.env.Cluster())),
		Tags: []types.Tag{{Key: new(names.TagCluster), Value: new(p.env.Cluster())}},
	})
	if err != nil && !awserr.IsAlreadyExists(err) {
		return fmt.Errorf("create instance profile %s: %w", profile.Name, err)
	}
	_, err = p.iam.AddRoleToInstanceProfile(ctx, &iam.AddRoleToInstanceProfileInput{InstanceProfileName: &profile.Name, RoleName: &profile.NeedsRole})
	// A profile holds one role, so this is what a repeated call gets.
	if awserr.Is(err, "LimitExceeded") {
		return nil
	}
	if err != nil {
		return fmt.Errorf("put role %s in instance profile %s: %w", profile.NeedsRole, profile.Name, err)
	}
	p.env.Log.Info(fmt.Sprintf("created instance profile %s for role %s", profile.Name, profile.NeedsRole))
	return nil
}
