package selectors

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/platform/awserr"
	"github.com/nodedrover/drover/shared/platform/names"
)

// IAM is the part of IAM that a Resolver uses.
type IAM interface {
	GetInstanceProfile(context.Context, *iam.GetInstanceProfileInput, ...func(*iam.Options)) (*iam.GetInstanceProfileOutput, error)
	GetRole(context.Context, *iam.GetRoleInput, ...func(*iam.Options)) (*iam.GetRoleOutput, error)
}

// A Profile is the instance profile that a class's nodes launch with.
type Profile struct {
	Name string
	// RoleARN is empty before the first deploy of a role that the stack creates.
	RoleARN string
	// NeedsRole is set while the profile that drover keeps for a role is absent
	// or empty, and names the role to put in it.
	NeedsRole string
}

// RoleName returns a class's role without any path, as IAM's calls want it.
func RoleName(class *config.NodeClass) string { return path.Base(class.Role) }

func (r *Resolver) findProfile(ctx context.Context, class *config.NodeClass, into *Resolved) (err error) {
	if name := class.InstanceProfile; name != "" {
		into.Profile, err = r.profiles.get(name, func() (Profile, error) { return r.namedProfile(ctx, name) })
		return err
	}
	role := RoleName(class)
	into.Profile, err = r.profiles.get("role/"+role, func() (Profile, error) { return r.keptProfile(ctx, role) })
	return err
}

func (r *Resolver) namedProfile(ctx context.Context, name string) (Profile, error) {
	out, err := r.iam.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
	switch {
	case awserr.IsNotFound(err):
		return Profile{}, fmt.Errorf("there is no instance profile %s", name)
	case err != nil:
		return Profile{}, fmt.Errorf("read instance profile %s: %w", name, err)
	case len(out.InstanceProfile.Roles) == 0:
		return Profile{}, fmt.Errorf("instance profile %s holds no role", name)
	}
	return Profile{Name: name, RoleARN: aws.ToString(out.InstanceProfile.Roles[0].Arn)}, nil
}

func (r *Resolver) keptProfile(ctx context.Context, role string) (Profile, error) {
	p := Profile{Name: names.InstanceProfile(r.region, r.config.Cluster.Name, role)}
	out, err := r.iam.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &p.Name})
	if err != nil && !awserr.IsNotFound(err) {
		return Profile{}, fmt.Errorf("read instance profile %s: %w", p.Name, err)
	}
	if err == nil && len(out.InstanceProfile.Roles) > 0 {
		// Swapping the role back would change the credentials of running nodes.
		held := out.InstanceProfile.Roles[0]
		if name := aws.ToString(held.RoleName); !strings.EqualFold(name, role) {
			return Profile{}, fmt.Errorf("instance profile %s should hold role %s, and somebody put %s in it", p.Name, role, name)
		}
		p.RoleARN = aws.ToString(held.Arn)
		return p, nil
	}
	p.NeedsRole = role
	found, err := r.iam.GetRole(ctx, &iam.GetRoleInput{RoleName: &role})
	switch {
	case err == nil:
		p.RoleARN = aws.ToString(found.Role.Arn)
	case !awserr.IsNotFound(err):
		return Profile{}, fmt.Errorf("read role %s: %w", role, err)
	case !slices.ContainsFunc(r.config.Cluster.NodeRoles, func(n config.NodeRole) bool { return n.Name == role }):
		return Profile{}, fmt.Errorf("there is no IAM role %s: create it, or list it in the Cluster's nodeRoles", role)
	}
	return p, nil
}
