// Package lifecycle is the function that gates new nodes and drains old ones.
// It answers both hooks, carries out the drains that others request, and sweeps
// for whatever a lost event or a killed invocation left undone.
package lifecycle

import (
	"time"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/functions/lifecycle/internal/drainstep"
	"github.com/nodedrover/drover/shared/platform/function"
	"github.com/nodedrover/drover/shared/platform/permission"
)

// Spec describes the function. Its timeout is also how long a killed
// invocation's messages stay hidden, so it is well under a spot warning's notice.
func Spec() function.Spec {
	return function.Spec{
		Name:        drainstep.Actor,
		Summary:     "Holds new instances until their nodes are Ready, and drains nodes before they go.",
		Timeout:     30 * time.Second,
		MemoryMB:    512,
		Kubernetes:  true,
		Permissions: permissions,
		New:         func(env function.Env) function.Handler { return newHandler(env).handle },
	}
}

func permissions(s permission.Scope) []permission.Statement {
	return []permission.Statement{
		permission.Describe("autoscaling:DescribeAutoScalingGroups", "autoscaling:DescribeWarmPool", "ec2:DescribeInstances"),
		s.DescribeCluster(), s.Table("GetItem", "PutItem"), s.Publish(), s.Send(events.LifecycleQueue, events.DeadLetters),
		{
			Why:       "Answer the hooks of the groups that carry this stack's tag. Their ARNs hold ids that are not known beforehand.",
			Actions:   []string{"autoscaling:CompleteLifecycleAction", "autoscaling:RecordLifecycleActionHeartbeat"},
			Resources: []string{s.Group("*")}, Conditions: []permission.Condition{s.Owned()},
		},
	}
}
