package cleanup

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/nodedrover/drover/shared/platform/awserr"
	"github.com/nodedrover/drover/shared/platform/names"
)

// A paginator is any of the SDK's.
type paginator[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(Options)) (Page, error)
}

// all reads a whole list before anything in it is deleted, which would shift its pages.
func all[Page, Options, Item any](ctx context.Context, pages paginator[Page, Options], items func(Page) []Item) ([]Item, error) {
	var list []Item
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		list = append(list, items(page)...)
	}
	return list, nil
}

// gone passes over the error for something that is deleted already.
func gone[Out any](_ Out, err error) error {
	if awserr.IsNotFound(err) {
		return nil
	}
	return err
}

func (c cleaner) profiles(ctx context.Context, needed map[string]bool) error {
	owned, err := all(ctx, iam.NewListInstanceProfilesPaginator(c.iam, &iam.ListInstanceProfilesInput{PathPrefix: &c.path}),
		func(page *iam.ListInstanceProfilesOutput) []types.InstanceProfile { return page.InstanceProfiles })
	if err != nil {
		return fmt.Errorf("list drover's instance profiles: %w", err)
	}
	for _, profile := range owned {
		name := aws.ToString(profile.InstanceProfileName)
		if err := c.profile(ctx, profile, needed[name]); err != nil {
			return fmt.Errorf("delete instance profile %s: %w", name, err)
		}
	}
	return nil
}

func (c cleaner) profile(ctx context.Context, profile types.InstanceProfile, needed bool) (err error) {
	name := profile.InstanceProfileName
	if !needed {
		needed, err = c.runs(ctx, aws.ToString(profile.Arn))
		if err != nil {
			return err
		}
	}
	if needed {
		c.env.Log.Info("kept an instance profile that is in use", "profile", *name)
		return nil
	}
	for _, role := range profile.Roles {
		in := &iam.RemoveRoleFromInstanceProfileInput{InstanceProfileName: name, RoleName: role.RoleName}
		if err := gone(c.iam.RemoveRoleFromInstanceProfile(ctx, in)); err != nil {
			return err
		}
	}
	if err := gone(c.iam.DeleteInstanceProfile(ctx, &iam.DeleteInstanceProfileInput{InstanceProfileName: name})); err != nil {
		return err
	}
	c.env.Log.Info("deleted an instance profile that nothing uses", "profile", *name)
	return nil
}

// inProfile reports whether a machine could have the role. Groups that drover
// never managed may have come to rely on its access entry.
func (c cleaner) inProfile(ctx context.Context, role string) (bool, error) {
	profiles, err := all(ctx, iam.NewListInstanceProfilesForRolePaginator(c.iam, &iam.ListInstanceProfilesForRoleInput{RoleName: &role}),
		func(page *iam.ListInstanceProfilesForRoleOutput) []types.InstanceProfile {
			return page.InstanceProfiles
		})
	return len(profiles) > 0, gone(profiles, err)
}

func (c cleaner) entries(ctx context.Context) error {
	principals, err := all(ctx, eks.NewListAccessEntriesPaginator(c.eks, &eks.ListAccessEntriesInput{ClusterName: aws.String(c.env.Cluster())}),
		func(page *eks.ListAccessEntriesOutput) []string { return page.AccessEntries })
	// A cluster that is gone, or that takes no entries, has none to delete.
	if err != nil && !awserr.IsNotFound(err) && !awserr.Is(err, "InvalidRequestException") {
		return fmt.Errorf("list the access entries: %w", err)
	}
	for _, principal := range principals {
		if err := c.entry(ctx, principal); err != nil && !awserr.IsNotFound(err) {
			return fmt.Errorf("delete the access entry of %s: %w", principal, err)
		}
	}
	return nil
}

func (c cleaner) entry(ctx context.Context, principal string) error {
	cluster := c.env.Cluster()
	found, err := c.eks.DescribeAccessEntry(ctx, &eks.DescribeAccessEntryInput{ClusterName: &cluster, PrincipalArn: &principal})
	if err != nil {
		return err
	}
	// The functions' own entries have the tag too, and go with the stack.
	if found.AccessEntry.Tags[names.TagCluster] != cluster || !strings.HasPrefix(aws.ToString(found.AccessEntry.Type), "EC2_") {
		return nil
	}
	if used, err := c.inProfile(ctx, path.Base(principal)); err != nil || used {
		return err
	}
	if _, err := c.eks.DeleteAccessEntry(ctx, &eks.DeleteAccessEntryInput{ClusterName: &cluster, PrincipalArn: &principal}); err != nil {
		return err
	}
	c.env.Log.Info("deleted the access entry of a role that no node can have", "role", principal)
	return nil
}

// roles deletes the unused node roles, which the stack made and retains.
func (c cleaner) roles(ctx context.Context) error {
	owned, err := all(ctx, iam.NewListRolesPaginator(c.iam, &iam.ListRolesInput{PathPrefix: &c.path}),
		func(page *iam.ListRolesOutput) []types.Role { return page.Roles })
	if err != nil {
		return fmt.Errorf("list drover's node roles: %w", err)
	}
	for _, role := range owned {
		name := aws.ToString(role.RoleName)
		used, err := c.inProfile(ctx, name)
		if err == nil && used {
			c.env.Log.Info("kept a node role that is in use", "role", name)
		} else if err == nil {
			err = c.role(ctx, name)
		}
		if err != nil {
			return fmt.Errorf("delete node role %s: %w", name, err)
		}
	}
	return nil
}

func (c cleaner) role(ctx context.Context, name string) error {
	attached, err := all(ctx, iam.NewListAttachedRolePoliciesPaginator(c.iam, &iam.ListAttachedRolePoliciesInput{RoleName: &name}),
		func(page *iam.ListAttachedRolePoliciesOutput) []types.AttachedPolicy { return page.AttachedPolicies })
	if err != nil {
		return err
	}
	inline, err := all(ctx, iam.NewListRolePoliciesPaginator(c.iam, &iam.ListRolePoliciesInput{RoleName: &name}),
		func(page *iam.ListRolePoliciesOutput) []string { return page.PolicyNames })
	if err != nil {
		return err
	}
	for _, policy := range attached {
		if err := gone(c.iam.DetachRolePolicy(ctx, &iam.DetachRolePolicyInput{RoleName: &name, PolicyArn: policy.PolicyArn})); err != nil {
			return err
		}
	}
	for _, policy := range inline {
		if err := gone(c.iam.DeleteRolePolicy(ctx, &iam.DeleteRolePolicyInput{RoleName: &name, PolicyName: &policy})); err != nil {
			return err
		}
	}
	if err := gone(c.iam.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: &name})); err != nil {
		return err
	}
	c.env.Log.Info("deleted a node role that nothing uses", "role", name)
	return nil
}
