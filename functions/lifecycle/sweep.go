package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/lifecycle/internal/launchgate"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/aws/hook"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/platform/clock"
	"github.com/nodedrover/drover/shared/platform/metric"
	"github.com/nodedrover/drover/shared/platform/names"
)

// sweep finds the unfinished work in AWS and in Kubernetes themselves, and starts
// a new chain for each piece. Either side may be down without stopping the other.
func (h *handler) sweep(ctx context.Context) error {
	var set *asg.Set
	var nodes []*corev1.Node
	reads := []func(context.Context) error{
		func(ctx context.Context) (err error) { set, err = h.groups.Refresh(ctx); return err },
		func(ctx context.Context) (err error) { nodes, err = h.kube.Nodes(ctx, drain.Label); return err },
	}
	unread := h.env.Clock.Each(len(reads), len(reads), func(i int) error {
		ctx, cancel := h.env.Clock.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		return reads[i](ctx)
	})
	if unread == nil {
		metric.Put(h.env, metric.Sweeps, 1)
		metric.Put(h.env, metric.BlockedDrains, blocked(nodes))
	} else {
		// The alarm on the metric tells of it, and the next sweep is the retry.
		h.env.Log.Warn("the sweep sees only a part", "error", unread)
	}
	if set == nil {
		return h.resume(ctx, unfinished(nodes, nil, h.env.Clock.Now()))
	}
	parts := []func() error{func() error {
		held, err := h.held(ctx, set)
		return errors.Join(err, h.resume(ctx, unfinished(nodes, held, h.env.Clock.Now())))
	}, func() error {
		return errors.Join(h.gate.Look(ctx, launchgate.Request{Groups: set}), h.reprieve(ctx, set, nodes))
	}}
	return clock.Together(h.env.Clock, parts...)
}

// resume takes the first step itself, so that a hook's heartbeat does not hang on
// the queue too. Only what one invocation cannot manage is queued.
func (h *handler) resume(ctx context.Context, tasks []drain.Task) error {
	const own = 100
	parts := []func() error{
		func() error { return h.drainer.Run(ctx, tasks[:min(len(tasks), own)]) },
		func() error { return h.queue.Send(ctx, 0, tasks[min(len(tasks), own):]...) },
	}
	return clock.Together(h.env.Clock, parts...)
}

func blocked(nodes []*corev1.Node) int {
	n := 0
	for _, node := range nodes {
		if s := drain.StatusOf(node); s.Phase == drain.Draining && s.Blocker.Refusal() {
			n++
		}
	}
	return n
}

// unfinished joins the hooks' tasks with those for the other draining Nodes. A
// chain that has only just begun is left to itself.
func unfinished(nodes []*corev1.Node, held []drain.Task, now time.Time) []drain.Task {
	const young = 45 * time.Second
	byInstance, waiting := kube.ByInstance(nodes), map[string]bool{}
	var tasks []drain.Task
	for _, task := range held {
		var s drain.Status
		if node := byInstance[task.Instance]; node != nil {
			task.Node, s = node.Name, drain.StatusOf(node)
		}
		if waiting[task.Instance] = true; !s.HookWaiting || s.Phase != drain.Draining || now.Sub(time.UnixMilli(s.Generation)) > young {
			tasks = append(tasks, task)
		}
	}
	for _, node := range nodes {
		id, s := kube.InstanceID(node), drain.StatusOf(node)
		if id != "" && !waiting[id] && s.Phase == drain.Draining && now.Sub(time.UnixMilli(s.Generation)) > young {
			tasks = append(tasks, drain.Task{Instance: id, Node: node.Name, Generation: now.UnixMilli()})
		}
	}
	return tasks
}

// held returns a task for each instance that a terminate hook may be holding.
func (h *handler) held(ctx context.Context, set *asg.Set) (tasks []drain.Task, failures error) {
	for _, g := range slices.Concat(set.Groups, set.Strays) {
		var ids []string
		for _, member := range g.Members {
			if member.State == types.LifecycleStateTerminatingWait {
				ids = append(ids, member.ID)
			}
		}
		if g.ASG.WarmPoolConfiguration != nil && g.Tags[names.TagCluster] != "" {
			pooled, err := h.pool(ctx, g)
			ids, failures = append(ids, pooled...), errors.Join(failures, err)
		}
		for _, id := range ids {
			if g.Tags[names.TagCluster] != "" {
				tasks = append(tasks, h.hold(g, id, h.env.Clock.Now()))
			}
		}
	}
	return tasks, failures
}

// pool lets new instances into a warm pool, and returns those that wait for the
// terminate hook. Their state is the same, so only trying tells them apart.
func (h *handler) pool(ctx context.Context, g *asg.Group) (held []string, err error) {
	for pages := autoscaling.NewDescribeWarmPoolPaginator(h.scaling, &autoscaling.DescribeWarmPoolInput{AutoScalingGroupName: &g.Name}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return held, fmt.Errorf("read the warm pool of %s: %w", g.Name, err)
		}
		for _, i := range page.Instances {
			if i.LifecycleState != types.LifecycleStateWarmedPendingWait && i.LifecycleState != types.LifecycleStateWarmedTerminatingWait {
				continue
			}
			id := aws.ToString(i.InstanceId)
			launched, err := hook.Action{Group: g.Name, Hook: names.LaunchHook, Instance: id}.Complete(ctx, h.scaling, hook.Continue)
			if err != nil {
				return held, err
			}
			if !launched {
				held = append(held, id)
			}
		}
	}
	return held, nil
}

// reprieve puts back to work the nodes that outlived their forced drain: an
// instance that was stopped and started, or came back from a warm pool unseen.
func (h *handler) reprieve(ctx context.Context, set *asg.Set, nodes []*corev1.Node) (failures error) {
	const outlived = 10 * time.Minute
	for _, node := range nodes {
		id, s := kube.InstanceID(node), drain.StatusOf(node)
		g := set.Owner(id)
		if g == nil || !s.Forced || s.Phase == drain.Draining || !kube.Ready(node) || h.env.Clock.Now().Sub(s.Deadline) < outlived {
			continue
		}
		if member, _ := g.Member(id); member.InService() {
			cleared, err := h.kube.PatchNode(ctx, node, s.Undo)
			if failures = errors.Join(failures, err); cleared {
				h.env.Log.Info(node.Name + ": back at work, as its instance is still in service")
			}
		}
	}
	return failures
}
