package labeler

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/feature"
	"github.com/nodedrover/drover/shared/feature/builtin"
	"github.com/nodedrover/drover/shared/feature/live"
	"github.com/nodedrover/drover/shared/feature/nfd"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/platform/clock"
	"github.com/nodedrover/drover/shared/platform/names"
)

// An evaluator holds a complete read of what the rules rest on.
type evaluator struct {
	settings nfd.Settings
	engine   *feature.Engine
	inputs   live.Inputs
	facts    map[string]builtin.Facts
	now      time.Time
}

// evaluator returns nil when the features are not drover's to write, or when any
// input is unknown: a rule that was not read must not look like one that is gone.
func (h *handler) evaluator(ctx context.Context, targets []target, all bool) (*evaluator, error) {
	e := &evaluator{settings: h.env.Config.Cluster.Features, now: h.env.Clock.Now()}
	if e.settings.NoPublish {
		return nil, nil
	}
	var only, master string
	if !all && len(targets) == 1 {
		only = targets[0].node.Name
	}
	ids := make([]string, len(targets))
	for i, t := range targets {
		ids[i] = t.instance
	}
	reads := []func() error{
		func() (err error) { master, err = live.Master(ctx, h.kube); return err },
		func() (err error) { e.inputs, err = live.Read(ctx, h.kube, h.env.Config, only); return err },
		func() (err error) { e.facts, err = h.facts.Read(ctx, ids); return err },
	}
	if err := clock.Together(h.env.Clock, reads...); err != nil {
		return nil, err
	}
	if master != "" {
		h.warn("standing aside: Node Feature Discovery's master runs as pod " + master + ", so the features are left to it")
		return nil, nil
	}
	e.engine = feature.New(e.settings, e.inputs.Rules)
	return e, nil
}

// describe reports false for a node whose instance EC2 does not list.
func (e *evaluator) describe(node *corev1.Node) (feature.Node, bool) {
	facts, listed := e.facts[kube.InstanceID(node)]
	facts.Node = node
	facts.Now = e.now
	return feature.Node{BuiltIn: builtin.Discover(facts, e.settings), Published: e.inputs.Features[node.Name]}, listed
}

// write evaluates one node after another, and patches them side by side.
func (h *handler) write(ctx context.Context, e *evaluator, targets []target) error {
	outputs := make([]*nfd.Output, len(targets))
	for i := 0; e != nil && i < len(targets) && ctx.Err() == nil; i++ {
		if node, listed := e.describe(targets[i].node); listed {
			result := e.engine.Evaluate(node)
			for _, problem := range result.Problems {
				h.warn(problem)
			}
			outputs[i] = &result.Output
		}
	}
	return h.env.Clock.Each(len(targets), kube.Parallel, func(i int) (err error) {
		t := targets[i]
		labelledBefore := t.node.Annotations[names.Labelled] != ""
		own := func(n *corev1.Node) { applyGroup(n, t.spec) }
		var wrote bool
		if outputs[i] != nil {
			wrote, err = live.Publish(ctx, h.kube, t.node, *outputs[i], e.settings.Restrictions.AllowOverwrite, own)
		} else {
			wrote, err = h.kube.PatchNode(ctx, t.node, own)
			if errors.Is(err, kube.ErrNodeGone) {
				return nil
			}
		}
		if wrote && labelledBefore {
			h.env.Log.Info(t.node.Name+": its labels, taints or resources have changed", "group", t.spec.Name)
		}
		return err
	})
}

// setMembers keeps the NodeFeatureGroups' lists. They hold any of the cluster's
// nodes, each judged by what is known of it.
func (e *evaluator) setMembers(ctx context.Context, client *kube.Client, nodes []*corev1.Node) (failures error) {
	for _, g := range e.inputs.Groups {
		belongs := e.engine.Members(g.Group)
		var members []string
		for _, node := range nodes {
			if described, _ := e.describe(node); belongs(described) {
				members = append(members, node.Name)
			}
		}
		slices.Sort(members)
		failures = errors.Join(failures, g.SetMembers(ctx, client, members))
	}
	return failures
}
