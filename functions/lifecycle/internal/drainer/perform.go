package drainer

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/lifecycle/internal/drainstep"
	"github.com/nodedrover/drover/functions/lifecycle/internal/evict"
	"github.com/nodedrover/drover/shared/aws/hook"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/platform/state"
)

// missingNodes holds the records by instance id.
var missingNodes = state.Kind[drainstep.MissingNode]{Name: "vigil", Format: 1, Keep: 24 * time.Hour}

// perform carries out an effect, and returns the observation that answers it, if one does.
func (b *batch) perform(ctx context.Context, j *drainstep.Job, effect drainstep.Effect) drainstep.Observation {
	switch effect := effect.(type) {
	case nil:
		return nil
	case drainstep.UpdateMissingNode:
		return b.updateMissingNode(ctx, j.Task.Instance, effect)
	case drainstep.Heartbeat:
		return b.heartbeat(ctx, effect.Action)
	case drainstep.CompleteHook:
		active, err := effect.Action.Complete(ctx, b.scaling, hook.Continue)
		return drainstep.HookAnswered{Active: active, Err: err}
	case drainstep.ClaimNode:
		node, err := b.patch(ctx, j.Node, func(n *corev1.Node) { effect = effect.Apply(n) })
		return drainstep.NodeClaimed{Node: node, Generation: effect.Generation, Err: err}
	case drainstep.ReadPods:
		return b.readPods(ctx, j.Task.Node, effect.Cached)
	case drainstep.EvictPods:
		outcome, err := b.senders[j.Task.Instance].Send(ctx, effect.Targets)
		return drainstep.PodsEvicted{Outcome: outcome, Err: err}
	case drainstep.ExplainBlocker:
		return drainstep.BlockerExplained{Blocker: evict.Explain(ctx, b.kube, effect.Blocker, effect.Pods)}
	case drainstep.WriteStatus:
		node, err := b.patch(ctx, j.Node, func(n *corev1.Node) { effect.Apply(n, b.env.Clock.Now()) })
		return drainstep.StatusWritten{Node: node, Err: err}
	case drainstep.Report:
		b.log(effect)
		b.recordEvent(ctx, j.Node, effect.Event)
		return effect.Then
	}
	panic(fmt.Sprintf("drainer: cannot perform %T", effect))
}

func (d *Drainer) updateMissingNode(ctx context.Context, instance string, update drainstep.UpdateMissingNode) drainstep.MissingNodeUpdated {
	ctx, cancel := d.env.Clock.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	err := missingNodes.Update(ctx, d.table, instance, func(record *drainstep.MissingNode) error {
		update = update.Apply(*record)
		*record = update.Merged
		return nil
	})
	if err != nil && !errors.Is(err, state.ErrConflict) {
		d.env.Log.Debug("cannot record the missing node", "instance", instance, "error", err)
	}
	return drainstep.MissingNodeUpdated{Record: update.Merged}
}

func (d *Drainer) heartbeat(ctx context.Context, action hook.Action) drainstep.HookAnswered {
	// A heartbeat that hangs must leave time for the claim that follows it.
	ctx, cancel := d.env.Clock.WithTimeout(ctx, callLimit/2)
	defer cancel()
	active, err := action.Heartbeat(ctx, d.scaling)
	return drainstep.HookAnswered{Active: active, Err: err}
}

// patch returns the Node as it was last seen, also after an error. It leaves the job's own
// copy alone, so that the next step can compare the two.
func (d *Drainer) patch(ctx context.Context, node *corev1.Node, change func(*corev1.Node)) (*corev1.Node, error) {
	patched := *node
	_, err := d.kube.PatchNode(ctx, &patched, change)
	return &patched, err
}

func (d *Drainer) readPods(ctx context.Context, node string, cached bool) drainstep.PodsRead {
	list := d.kube.PodsOn
	if cached {
		list = d.kube.CachedPodsOn
	}
	pods, err := list(ctx, node)
	return drainstep.PodsRead{Pods: pods, Cached: cached, Err: err}
}

func (d *Drainer) log(report drainstep.Report) {
	if report.Warning {
		d.env.Log.Warn(report.Message, "group", report.Group)
		return
	}
	d.env.Log.Info(report.Message, "group", report.Group)
}

// recordEvent only logs a failure, because no drain depends on an Event.
func (d *Drainer) recordEvent(ctx context.Context, node *corev1.Node, event kube.Event) {
	if event == (kube.Event{}) {
		return
	}
	if err := d.kube.Record(ctx, node, event); err != nil {
		d.env.Log.Warn("cannot record an event", "error", err)
	}
}
