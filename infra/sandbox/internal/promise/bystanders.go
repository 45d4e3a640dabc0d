package promise

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asg "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"

	simautoscaling "github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2instances"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/infra/sandbox/internal/world"
	"github.com/nodedrover/drover/shared/platform/names"
)

// The groups that drover must leave alone.
const (
	// Bystander's node is in the cluster, and takes no pods.
	Bystander = "bystander"
	// Neighbour belongs to another cluster's stack, and has hooks of the same names.
	Neighbour = "neighbour"
)

// watchBystanders adds groups that are not drover's, keeps their events coming,
// and checks that nothing outside the configured groups is written to.
func watchBystanders(w *world.World) Check {
	groups := addBystanders(w)
	w.Sim.Every(7*time.Minute, func() {
		for _, g := range groups {
			for _, m := range g.Members(asg.LifecycleStateInService) {
				w.Instances.WarnSpot(m.Instance)
			}
		}
	})
	return func() (violations []string) {
		for _, write := range w.Journal.Writes {
			ours := w.SpecOf(write.Group) != nil || write.Canary && write.Cluster == w.Cluster()
			if write.ByDrover() && !ours && write.Group+write.Instance+write.Node != "" {
				violations = append(violations, fmt.Sprintf("%s called %s on %s, which is in no configured group", write.Caller, write.Action, write.Name))
			}
		}
		for _, t := range w.EC2.Templates() {
			for _, c := range w.Calls(time.Time{}).Writes() {
				if t.Tags[names.TagCluster] != w.Cluster() && slices.ContainsFunc(c.Targets, func(arn string) bool { return strings.HasSuffix(arn, "/"+t.ID) }) {
					violations = append(violations, fmt.Sprintf("%s called %s on launch template %s, which drover did not make", c.Caller.Name, c.Action, t.Name))
				}
			}
		}
		return violations
	}
}

func addBystanders(w *world.World) []*simautoscaling.Group {
	w.Instances.Boot = func(i *ec2instances.Instance, m *k8s.Machine) {
		if i.Tags["aws:autoscaling:groupName"] == Bystander {
			m.Node.Spec.Taints = append(m.Node.Spec.Taints, corev1.Taint{Key: world.Aloof, Effect: corev1.TaintEffectNoSchedule})
		}
	}
	return []*simautoscaling.Group{
		w.AddGroup(world.OwnersGroup{Name: Bystander, Size: 1}),
		w.AddGroup(world.OwnersGroup{
			Name: Neighbour, Size: 1, Tags: map[string]string{names.TagCluster: "another"},
			Template: func(data *types.RequestLaunchTemplateData) { data.UserData = nil },
			Group: func(in *autoscaling.CreateAutoScalingGroupInput) {
				for _, h := range [][2]string{{names.LaunchHook, "LAUNCHING"}, {names.TerminateHook, "TERMINATING"}} {
					in.LifecycleHookSpecificationList = append(in.LifecycleHookSpecificationList, asg.LifecycleHookSpecification{
						LifecycleHookName: &h[0], LifecycleTransition: new("autoscaling:EC2_INSTANCE_" + h[1]), HeartbeatTimeout: new(int32(90)), DefaultResult: new("CONTINUE"),
					})
				}
			},
		}),
	}
}
