package drainer

import (
	"context"
	"errors"
	"time"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/functions/lifecycle/internal/drainstep"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/platform/metric"
	"github.com/nodedrover/drover/shared/platform/state"
)

// report logs, records and publishes the drains that finished. It comes after the hooks
// and the queue, because no drain depends on it.
func (d *Drainer) report(ctx context.Context, jobs []*drainstep.Job) {
	ctx, cancel := d.env.Clock.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	var writes []func() error
	var drained []events.Detail
	for _, j := range jobs {
		status := j.Outcome
		if status == nil {
			continue
		}
		timedOut := status.Phase == drain.TimedOut
		if timedOut {
			metric.Put(d.env, metric.IncompleteDrains, 1)
		}
		report := j.OutcomeReport()
		d.log(report)
		if !status.Forced {
			// The owner of a voluntary drain is waiting to hear of its end.
			drained = append(drained, events.NodeDrained{
				Cluster: d.env.Cluster(), Group: status.Group, Instance: j.Task.Instance, Node: j.Task.Node, Owner: status.Owner, TimedOut: timedOut,
			})
		}
		entry := state.Entry{Actor: drainstep.Actor, Group: status.Group, Instance: j.Task.Instance, Message: "node " + report.Message}
		writes = append(writes,
			func() error { return d.kube.Record(ctx, j.Node, report.Event) },
			func() error { return d.table.Audit(ctx, entry) },
		)
	}
	publishErr := events.Publish(ctx, d.bus, drained...)
	writeErr := d.env.Clock.Each(len(writes), kube.Parallel, func(i int) error { return writes[i]() })
	if err := errors.Join(publishErr, writeErr); err != nil {
		d.env.Log.Warn("cannot tell of every drain that ended", "error", err)
	}
	d.logFirstFailure(jobs)
}

// logFirstFailure writes one line at most, since an outage fails every job alike.
func (d *Drainer) logFirstFailure(jobs []*drainstep.Job) {
	for _, j := range jobs {
		if j.State == drainstep.Requeued && j.Err != nil {
			d.env.Log.Warn("a drain will be tried again", "error", j.Err)
			return
		}
	}
}
