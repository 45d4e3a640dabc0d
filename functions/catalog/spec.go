// Package catalog is the function that works out which images each NodeGroup
// should run. It changes nothing but drover's own records.
package catalog

import (
	"slices"
	"time"

	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/platform/function"
	"github.com/nodedrover/drover/shared/platform/permission"
)

const name = "catalog"

// Spec describes the function.
func Spec() function.Spec {
	return function.Spec{
		Name:        name,
		Summary:     "Finds new images, and decides which each node group should run.",
		Timeout:     3 * time.Minute,
		MemoryMB:    256,
		Permissions: permissions,
		New:         func(env function.Env) function.Handler { return newHandler(env).handle },
	}
}

func permissions(s permission.Scope) []permission.Statement {
	statements := []permission.Statement{
		s.DescribeCluster(),
		permission.Describe("ec2:DescribeImages"),
		s.Table("GetItem", "Query", "PutItem", "DeleteItem"),
		s.Publish(),
	}
	if resources := parameterARNs(s); len(resources) > 0 {
		statements = append(statements, permission.Statement{
			Why: "Read the parameters that the selectors name. An alias gets its publisher's whole public tree, " +
				"because its paths follow the cluster's version, which changes without a deploy.",
			Actions:   []string{"ssm:GetParameters"},
			Resources: resources,
		})
	}
	return statements
}

func parameterARNs(s permission.Scope) []string {
	var arns []string
	for i := range s.Config.NodeGroups {
		for _, term := range s.Config.Selector(&s.Config.NodeGroups[i]) {
			if term.Alias != nil {
				arns = append(arns, s.Parameter(ami.AliasTree(*term.Alias)+"*"))
			} else if term.SSMParameter != "" {
				arns = append(arns, s.Parameter(term.SSMParameter))
			}
		}
	}
	slices.Sort(arns)
	return slices.Compact(arns)
}
