// Package observe reads the facts that the machine's decisions ask for.
package observe

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/machine"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/aws/ekscluster"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/platform/function"
	"github.com/nodedrover/drover/shared/platform/permission"
	"github.com/nodedrover/drover/shared/platform/state"
)

const readLimit = 15 * time.Second

// Permissions lists what the reads need.
func Permissions(permission.Scope) []permission.Statement {
	return []permission.Statement{
		permission.Describe(
			"autoscaling:DescribeAutoScalingGroups", "autoscaling:DescribeInstanceRefreshes", "autoscaling:DescribeLifecycleHooks",
			"autoscaling:DescribeScalingActivities", "ec2:DescribeImages", "ec2:DescribeInstances"),
		{
			Why:     "Read the alarms that gate a rollout. CloudWatch returns composite alarms under no narrower grant.",
			Actions: []string{"cloudwatch:DescribeAlarms"}, Resources: []string{"*"},
		},
	}
}

// An Observer reads AWS, the cluster and drover's table.
type Observer struct {
	env     function.Env
	table   *state.Table
	kube    *kube.Client
	scaling *autoscaling.Client
	ec2     *ec2.Client
	eks     *eks.Client
	alarms  *cloudwatch.Client
}

// New makes no call.
func New(env function.Env, table *state.Table, client *kube.Client) *Observer {
	return &Observer{
		env: env, table: table, kube: client, scaling: autoscaling.NewFromConfig(env.AWS),
		ec2: ec2.NewFromConfig(env.AWS), eks: eks.NewFromConfig(env.AWS), alarms: cloudwatch.NewFromConfig(env.AWS),
	}
}

// A Question is what one decision lacked. Those asked together share their
// snapshots' common facts.
type Question struct {
	Snapshot *machine.Snapshot
	Needs    machine.Needs
}

// Answer puts the facts in the snapshots. A read that fails is a fact too.
func (o *Observer) Answer(ctx context.Context, questions ...Question) {
	// A server that hangs must leave the pass the time to store what it knows.
	ctx, cancel := o.env.Clock.WithTimeout(ctx, readLimit)
	defer cancel()
	common := questions[0].Snapshot.Common
	var reads []func()
	var nodes []string
	var moving []*machine.Snapshot
	asked := map[machine.Need]bool{}
	for _, q := range questions {
		for _, need := range q.Needs.Facts {
			switch read := o.own(ctx, q.Snapshot, need); {
			case read != nil:
				reads = append(reads, read)
			case need == machine.NeedMoving:
				moving = append(moving, q.Snapshot)
			case !asked[need]:
				asked[need], reads = true, append(reads, func() { o.shared(ctx, common, need) })
			}
		}
		nodes = append(nodes, q.Needs.Pods...)
	}
	reads = append(reads, func() { o.moving(ctx, moving) })
	slices.Sort(nodes)
	nodes = slices.Compact(nodes)
	pods := make([]machine.Fact[[]*corev1.Pod], len(nodes))
	for i, node := range nodes {
		reads = append(reads, func() { pods[i] = machine.Known(o.kube.PodsOn(ctx, node)) })
	}
	const inFlight = 16
	_ = o.env.Clock.Each(len(reads), inFlight, func(i int) error { reads[i](); return nil }) // The facts hold the errors.
	if common.Pods == nil {
		common.Pods = map[string]machine.Fact[[]*corev1.Pod]{}
	}
	for i, node := range nodes {
		common.Pods[node] = pods[i]
	}
}

// own returns the read of a fact about one group, or nil for one that groups share.
func (o *Observer) own(ctx context.Context, s *machine.Snapshot, need machine.Need) func() {
	return map[machine.Need]func(){
		machine.NeedHooks:      func() { s.Hooks = machine.Known(o.hooks(ctx, s.Name)) },
		machine.NeedAlarms:     func() { s.Alarms = machine.Known(o.alarmStates(ctx, s.Spec.Rollout.Alarms)) },
		machine.NeedRefreshing: func() { s.Refreshing = machine.Known(o.refreshing(ctx, s.Name)) },
		machine.NeedFailure:    func() { s.Failure = machine.Known(asg.LastFailure(ctx, o.scaling, s.Name)) },
		machine.NeedRestorable: func() { s.Restorable = machine.Known(o.launchable(ctx, s.State.LastGood.Images())) },
	}[need]
}

func (o *Observer) shared(ctx context.Context, c *machine.Common, need machine.Need) {
	switch need {
	case machine.NeedCluster:
		c.Cluster = machine.Known(ekscluster.Describe(ctx, o.eks, o.env.Cluster()))
	case machine.NeedQuarantine:
		c.Quarantine = machine.Known(quarantine.Read(ctx, o.table))
	case machine.NeedNodes:
		c.Nodes = machine.Known(o.nodes(ctx))
	case machine.NeedVolumes:
		c.Volumes = machine.Known(o.kube.VolumeAffinities(ctx))
	case machine.NeedBroken:
		c.Broken = machine.Known(o.brokenDaemonSets(ctx))
	case machine.NeedCanaries:
		c.Canaries = machine.Known(o.canaries(ctx))
	case machine.NeedFailedJoins:
		c.FailedJoins = machine.Known(drain.FailedJoins.Values(ctx, o.table))
	}
}
