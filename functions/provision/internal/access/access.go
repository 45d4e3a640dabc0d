// Package access lets the node roles into the cluster, by EKS access entries.
//
// The entries are not the stack's resources, because a retained group needs
// its entry after the stack is gone, and because one may exist already.
package access

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/nodedrover/drover/shared/aws/selectors"
	"github.com/nodedrover/drover/shared/platform/awserr"
	"github.com/nodedrover/drover/shared/platform/function"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/platform/permission"
)

const (
	linux   = "EC2_LINUX"
	windows = "EC2_WINDOWS"
)

// API is the part of EKS that Entries use.
type API interface {
	CreateAccessEntry(context.Context, *eks.CreateAccessEntryInput, ...func(*eks.Options)) (*eks.CreateAccessEntryOutput, error)
	DescribeAccessEntry(context.Context, *eks.DescribeAccessEntryInput, ...func(*eks.Options)) (*eks.DescribeAccessEntryOutput, error)
}

// A Role is a node role and the type of entry that its nodes need.
type Role struct{ ARN, EntryType string }

// Entries remember, for one invocation, which roles have been seen to.
type Entries struct {
	env  function.Env
	api  API
	done map[Role]bool
}

// NewEntries makes no call.
func NewEntries(env function.Env, api API) *Entries {
	return &Entries{env: env, api: api, done: map[Role]bool{}}
}

// Ensure gives each role an entry. One that exists is kept as it is, whoever
// made it.
func (e *Entries) Ensure(ctx context.Context, roles []Role) error {
	// A role has one entry, and the type for Windows serves Linux nodes too.
	wanted := map[string]string{}
	for _, role := range roles {
		if wanted[role.ARN] != windows {
			wanted[role.ARN] = role.EntryType
		}
	}
	for _, arn := range slices.Sorted(maps.Keys(wanted)) {
		role := Role{arn, wanted[arn]}
		if e.done[role] {
			continue
		}
		if err := e.ensure(ctx, role); err != nil {
			return fmt.Errorf("let the node role %s into the cluster: %w", arn, err)
		}
		e.done[role] = true
	}
	return nil
}

func (e *Entries) ensure(ctx context.Context, role Role) error {
	cluster := e.env.Cluster()
	found, err := e.api.DescribeAccessEntry(ctx, &eks.DescribeAccessEntryInput{ClusterName: &cluster, PrincipalArn: &role.ARN})
	if err == nil {
		if has := aws.ToString(found.AccessEntry.Type); has != role.EntryType && has != windows {
			e.env.Log.Warn("a node role has an access entry of another type than its nodes need; it is kept, and they may not join",
				"role", role.ARN, "has", has, "needs", role.EntryType)
		}
		return nil
	}
	if !awserr.IsNotFound(err) {
		return err
	}
	_, err = e.api.CreateAccessEntry(ctx, &eks.CreateAccessEntryInput{
		ClusterName: &cluster, PrincipalArn: &role.ARN, Type: &role.EntryType, Tags: map[string]string{names.TagCluster: cluster},
	})
	if err != nil && !awserr.IsAlreadyExists(err) {
		return err
	}
	e.env.Log.Info("let a node role into the cluster", "role", role.ARN)
	return nil
}

// Permissions are what Ensure needs.
func Permissions(s permission.Scope) []permission.Statement {
	roles := roleARNs(s)
	if len(roles) == 0 {
		return nil
	}
	cluster := s.ARN("eks", "cluster/"+s.Cluster())
	return []permission.Statement{{
		Why:        "Let node roles into the cluster. Only the node types are allowed, which take no policy or group.",
		Actions:    []string{"eks:CreateAccessEntry"},
		Resources:  []string{cluster},
		Conditions: []permission.Condition{permission.Equals("eks:accessEntryType", linux, windows), s.TaggedAsOwned()},
	}, {
		Why:        "Mark a new access entry as drover's. EKS ends its ARN with a random id.",
		Actions:    []string{"eks:TagResource"},
		Resources:  []string{cluster, s.ARN("eks", "access-entry/"+s.Cluster()+"/*")},
		Conditions: []permission.Condition{s.TaggedAsOwned()},
	}, {
		Why: "EKS requires this of whoever makes a node's access entry. A class names its role without the path, " +
			"and one that names an instance profile does not name the role at all.",
		Actions:    []string{"iam:PassRole"},
		Resources:  roles,
		Conditions: []permission.Condition{{Operator: "StringEqualsIfExists", Key: "iam:PassedToService", Values: []string{"eks.amazonaws.com"}}},
	}}
}

func roleARNs(s permission.Scope) []string {
	var arns []string
	for _, group := range s.Config.NodeGroups {
		class := s.Config.NodeClass(group.NodeClass)
		if class == nil {
			continue
		}
		if class.Role == "" {
			return []string{s.IAM("role/*")}
		}
		arns = append(arns, s.IAM("role/"+selectors.RoleName(class)), s.IAM("role/*/"+selectors.RoleName(class)))
	}
	slices.Sort(arns)
	return slices.Compact(arns)
}
