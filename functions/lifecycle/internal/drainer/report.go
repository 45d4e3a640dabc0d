package drainer

import (
	"context"
	"errors"
	"time"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/platform/metric"
	"github.com/nodedrover/drover/shared/platform/state"
)

// report tells of the drains that ended. It comes last, and nothing rests on it.
func (d *Drainer) report(ctx context.Context, jobs []*job) {
	ctx, cancel := d.env.Clock.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	var told []func() error
	var ended []events.Detail
	var failure error
	for _, j := range jobs {
		if failure == nil && !j.ended {
			failure = j.err
		}
		s := j.outcome
		if s == nil {
			continue
		}
		event := kube.Event{Reason: "Drained", Message: s.String()}
		if s.Phase == drain.TimedOut {
			event.Warning, event.Reason = true, "DrainTimedOut"
			metric.Put(d.env, metric.IncompleteDrains, 1)
			d.env.Log.Warn(j.Node+": "+event.Message, "group", s.Group)
		} else {
			d.env.Log.Info(j.Node+": "+event.Message, "group", s.Group)
		}
		if !s.Forced {
			ended = append(ended, events.NodeDrained{
				Cluster: d.env.Cluster(), Group: s.Group, Instance: j.Instance, Node: j.Node, Owner: s.Owner, TimedOut: s.Phase == drain.TimedOut,
			})
		}
		told = append(told, func() error { return d.kube.Record(ctx, j.node, event) }, func() error {
			return d.table.Audit(ctx, state.Entry{Actor: Actor, Group: s.Group, Instance: j.Instance, Message: "node " + j.Node + ": " + event.Message})
		})
	}
	published := events.Publish(ctx, d.bus, ended...)
	if err := errors.Join(published, d.env.Clock.Each(len(told), kube.Parallel, func(i int) error { return told[i]() })); err != nil {
		d.env.Log.Warn("cannot tell of every drain that ended", "error", err)
	}
	if failure != nil {
		d.env.Log.Warn("a drain will be tried again", "error", failure)
	}
}
