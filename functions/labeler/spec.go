// Package labeler is the function that puts labels, taints, annotations and
// extended resources on the groups' nodes: those of their NodeGroup, and those
// that the feature rules give.
package labeler

import (
	"time"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/shared/aws/instancetype"
	"github.com/nodedrover/drover/shared/platform/function"
	"github.com/nodedrover/drover/shared/platform/permission"
)

// timeout is under the tick's period, so that ticks never pile up.
const timeout = 55 * time.Second

// Spec describes the function.
func Spec() function.Spec {
	return function.Spec{
		Name:       "labeler",
		Summary:    "Gives nodes their group's labels and taints, and what the feature rules yield.",
		Timeout:    timeout,
		MemoryMB:   512,
		Kubernetes: true,
		Permissions: func(s permission.Scope) []permission.Statement {
			return []permission.Statement{
				permission.Describe("autoscaling:DescribeAutoScalingGroups", "ec2:DescribeImages", "ec2:DescribeInstances", instancetype.Action),
				s.DescribeCluster(), s.Send(events.DeadLetters),
			}
		},
		New: func(env function.Env) function.Handler { return newHandler(env).handle },
	}
}
