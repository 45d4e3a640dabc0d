package iam

import (
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

var listPaging = wire.Paging{Default: 100, Max: 1000, Invalid: "ValidationError", Sparse: true}

func (i *IAM) registerRoles() {
	wire.Read(i.Service, i.listRoles, nil)
	onRole(i, wire.Read, func(in *iam.ListInstanceProfilesForRoleInput) *string { return in.RoleName }, i.profilesOf)
	onRole(i, wire.Read, func(in *iam.ListAttachedRolePoliciesInput) *string { return in.RoleName }, attachedPolicies)
	onRole(i, wire.Read, func(in *iam.ListRolePoliciesInput) *string { return in.RoleName },
		func(_ *wire.Request, role *Role, _ *iam.ListRolePoliciesInput) (*iam.ListRolePoliciesOutput, error) {
			return &iam.ListRolePoliciesOutput{PolicyNames: role.Inline}, nil
		})
	onRole(i, wire.Write, func(in *iam.DeleteRolePolicyInput) *string { return in.RoleName },
		func(_ *wire.Request, role *Role, in *iam.DeleteRolePolicyInput) (*iam.DeleteRolePolicyOutput, error) {
			return &iam.DeleteRolePolicyOutput{}, take(&role.Inline, *in.PolicyName)
		})
	onRole(i, wire.Write, func(in *iam.DetachRolePolicyInput) *string { return in.RoleName }, detachPolicy)
	onRole(i, wire.Write, func(in *iam.DeleteRoleInput) *string { return in.RoleName }, i.deleteRole)
}

// onRole registers an operation on one existing role.
func onRole[In, Out any](i *IAM, register func(*wire.Service, func(*wire.Request, *In) (*Out, error), func(*In) []wire.Resource) *wire.Operation,
	name func(*In) *string, serve func(*wire.Request, *Role, *In) (*Out, error),
) {
	register(i.Service, func(r *wire.Request, in *In) (*Out, error) {
		role := i.roles[*name(in)]
		if role == nil {
			return nil, noSuch("role", *name(in))
		}
		return serve(r, role, in)
	}, func(in *In) []wire.Resource {
		if role := i.roles[*name(in)]; role != nil {
			return wire.On(role.ARN)
		}
		return nil
	})
}

func (i *IAM) listRoles(r *wire.Request, in *iam.ListRolesInput) (*iam.ListRolesOutput, error) {
	var listed []types.Role
	for _, name := range slices.Sorted(maps.Keys(i.roles)) {
		if strings.HasPrefix(i.roles[name].Path, aws.ToString(in.PathPrefix)) {
			listed = append(listed, i.roles[name].describe())
		}
	}
	page, marker, err := wire.Page(r, listPaging, listed, in.Marker, in.MaxItems)
	return &iam.ListRolesOutput{Roles: page, Marker: marker, IsTruncated: marker != nil}, err
}

func (i *IAM) profilesOf(r *wire.Request, role *Role, in *iam.ListInstanceProfilesForRoleInput) (*iam.ListInstanceProfilesForRoleOutput, error) {
	var listed []types.InstanceProfile
	for _, p := range i.Profiles() {
		if p.RoleARN == role.ARN {
			listed = append(listed, i.describe(p))
		}
	}
	page, marker, err := wire.Page(r, listPaging, listed, in.Marker, in.MaxItems)
	return &iam.ListInstanceProfilesForRoleOutput{InstanceProfiles: page, Marker: marker, IsTruncated: marker != nil}, err
}

func attachedPolicies(r *wire.Request, role *Role, in *iam.ListAttachedRolePoliciesInput) (*iam.ListAttachedRolePoliciesOutput, error) {
	page, marker, err := wire.Page(r, listPaging, role.Policies, in.Marker, in.MaxItems)
	out := &iam.ListAttachedRolePoliciesOutput{Marker: marker, IsTruncated: marker != nil}
	for _, arn := range page {
		out.AttachedPolicies = append(out.AttachedPolicies, types.AttachedPolicy{PolicyArn: &arn, PolicyName: new(lastSegment(arn))})
	}
	return out, err
}

func detachPolicy(_ *wire.Request, role *Role, in *iam.DetachRolePolicyInput) (*iam.DetachRolePolicyOutput, error) {
	return &iam.DetachRolePolicyOutput{}, take(&role.Policies, *in.PolicyArn)
}

func take(policies *[]string, name string) error {
	at := slices.Index(*policies, name)
	if at < 0 {
		return noSuch("policy", name)
	}
	*policies = slices.Delete(*policies, at, at+1)
	return nil
}

func (i *IAM) deleteRole(_ *wire.Request, role *Role, _ *iam.DeleteRoleInput) (*iam.DeleteRoleOutput, error) {
	if len(role.Policies)+len(role.Inline) > 0 || slices.ContainsFunc(i.Profiles(), func(p *Profile) bool { return p.RoleARN == role.ARN }) {
		return nil, &types.DeleteConflictException{Message: new("Cannot delete entity, must detach its policies and remove it from instance profiles first.")}
	}
	i.DeleteRole(role.Name)
	return &iam.DeleteRoleOutput{}, nil
}
