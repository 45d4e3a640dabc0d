package drainer

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/aws/hook"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/platform/state"
)

const (
	heartbeatEvery = 100 * time.Second
	// registrationWait is how long a termination waits for a Node to appear.
	registrationWait = 90 * time.Second
	absentPoll       = 5 * time.Second
)

// claim puts a new task's order on its Node, and makes its chain the one that
// counts. A chain that has been overtaken ends here.
func (d *Drainer) claim(ctx context.Context, j *job) error {
	if j.node == nil {
		return d.absent(ctx, j)
	}
	j.Node = j.node.Name
	before, now := drain.StatusOf(j.node), d.env.Clock.Now()
	drained := before.Phase == drain.Drained && j.node.Spec.Unschedulable
	if j.Progress.IsZero() && !drained {
		if err := d.touchHook(ctx, j, before); err != nil || j.ended {
			return err
		}
		if _, err := d.kube.PatchNode(ctx, j.node, func(n *corev1.Node) { j.stake(n, now) }); err != nil {
			return err
		}
	}
	s := drain.StatusOf(j.node)
	j.follow(s, now)
	if before.Phase != drain.Draining && s.Phase == drain.Draining {
		d.env.Log.Info(j.Node+": cordoned for a "+s.String(), "group", s.Group)
		d.note(ctx, j, drain.Started(s))
	}
	return nil
}

// touchHook sends a new chain's first heartbeat, and ends the chain if no hook waits.
func (d *Drainer) touchHook(ctx context.Context, j *job, s drain.Status) error {
	switch {
	case !j.HookWaiting:
	case !s.Forced:
		// An event may be an old one, about an instance that is back at work.
		if active, err := d.heartbeat(ctx, j); !active && (err == nil || !j.Terminating) {
			j.ended = err == nil
			return err
		}
	case d.env.Clock.Now().Sub(s.Since) >= heartbeatEvery/2:
		// This chain is about to end the one that kept the hook alive, and may itself be killed.
		_, _ = d.heartbeat(ctx, j) // It is tried again when the hook is answered.
	}
	return nil
}

// follow takes the job's part from what the Node says.
func (j *job) follow(s drain.Status, now time.Time) {
	if s.Forced {
		j.Order, j.HookWaiting = &s.Order, j.HookWaiting || s.HookWaiting
	}
	switch {
	case s.Phase != drain.Draining:
		j.over = true
	case s.Generation > j.Generation:
		j.ended = true
	case j.Progress.IsZero():
		j.fresh, j.Progress = true, now
		if !s.Blocker.Since.IsZero() {
			j.Progress = s.Blocker.Since
		}
	}
}

// stake writes the task's order and generation, where they are news.
func (j *job) stake(node *corev1.Node, now time.Time) {
	before := drain.StatusOf(node)
	s := before
	if j.Order != nil {
		s = j.Order.Apply(node, now)
		s.HookWaiting = s.HookWaiting || j.HookWaiting
	}
	if s.Phase != drain.Draining || s == before && s.Generation >= j.Generation {
		return
	}
	s.Generation = max(j.Generation, s.Generation+1)
	j.Generation = s.Generation
	s.Write(node)
}

// A vigil is a termination whose Node is missing or out of sight. It stands in
// for the annotation, so that each sweep's new chain keeps the first one's clock.
type vigil struct {
	Generation int64     `json:"generation"`
	Deadline   time.Time `json:"deadline"`
	// Missing is since when the API server has said that there is no Node.
	Missing time.Time `json:"missing,omitzero"`
}

var vigils = state.Kind[vigil]{Name: "vigil", Format: 1, Keep: 24 * time.Hour}

// absent deals with a task whose Node was not found.
func (d *Drainer) absent(ctx context.Context, j *job) error {
	now := d.env.Clock.Now()
	j.next = now.Add(absentPoll)
	switch {
	case j.Order == nil:
		// The Node has the rest of the story, and the sweep finds it there.
		j.ended = !j.unseen || now.Sub(time.UnixMilli(j.Generation)) > 2*time.Minute
		return nil
	case !j.HookWaiting || !j.unseen && !j.Progress.IsZero():
		j.over = now.After(j.Order.Deadline) || !j.Progress.IsZero() && !j.unseen
		return nil
	}
	v := d.keepVigil(ctx, j, now)
	order := *j.Order
	order.Deadline, j.Order = v.Deadline, &order
	j.ended = v.Generation > j.Generation
	j.over = now.After(v.Deadline) || !v.Missing.IsZero() && now.Sub(v.Missing) >= registrationWait
	return nil
}

// keepVigil merges what the chain knows with the record. With the table down it
// goes by the chain alone.
func (d *Drainer) keepVigil(ctx context.Context, j *job, now time.Time) vigil {
	ctx, cancel := d.env.Clock.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	merged := vigil{Generation: j.Generation, Deadline: j.Order.Deadline}
	if !j.unseen {
		merged.Missing = time.UnixMilli(j.Generation).UTC()
	}
	err := vigils.Update(ctx, d.table, j.Instance, func(v *vigil) error {
		if now.Sub(v.Deadline) > time.Hour {
			*v = merged // There is none, or it is of an earlier trip to a warm pool.
		}
		if v.Generation = max(v.Generation, j.Generation); j.Order.Deadline.Before(v.Deadline) {
			v.Deadline = j.Order.Deadline
		}
		if j.unseen {
			v.Missing = time.Time{}
		} else if v.Missing.IsZero() {
			v.Missing = now
		}
		merged = *v
		return nil
	})
	if err != nil && !errors.Is(err, state.ErrConflict) {
		d.env.Log.Debug("cannot keep the vigil", "instance", j.Instance, "error", err)
	}
	return merged
}

// answerHook completes the hook once the drain is over, and keeps it alive till then.
func (d *Drainer) answerHook(ctx context.Context, j *job) error {
	now := d.env.Clock.Now()
	// Whatever else is failing, the deadline holds.
	expired := j.Order != nil && j.err != nil && now.After(j.Order.Deadline)
	switch {
	case !j.HookWaiting:
		j.ended = j.over || expired
	case j.over || expired:
		active, err := j.action().Complete(ctx, d.scaling, hook.Continue)
		if j.ended = err == nil; active && j.outcome == nil && (j.node == nil || expired) {
			d.env.Log.Warn(j.Instance+": let go, as there is no node that could be drained", "group", j.Order.Group)
		}
		return err
	case now.Sub(j.Heartbeat) >= heartbeatEvery && (j.node == nil || now.Sub(drain.StatusOf(j.node).Since) >= heartbeatEvery/2):
		active, err := d.heartbeat(ctx, j)
		j.ended = !active && err == nil && j.node == nil
		return err
	}
	return nil
}

func (d *Drainer) heartbeat(ctx context.Context, j *job) (bool, error) {
	// The drain must have time left, whatever becomes of this.
	ctx, cancel := d.env.Clock.WithTimeout(ctx, callLimit/2)
	defer cancel()
	active, err := j.action().Heartbeat(ctx, d.scaling)
	if err == nil {
		j.Heartbeat = d.env.Clock.Now()
	}
	return active, err
}

func (j *job) action() hook.Action {
	return hook.Action{Group: j.Order.Group, Hook: names.TerminateHook, Instance: j.Instance}
}

// note records an Event, which is worth no failure.
func (d *Drainer) note(ctx context.Context, j *job, e kube.Event) {
	if err := d.kube.Record(ctx, j.node, e); err != nil {
		d.env.Log.Warn("cannot record an event", "error", err)
	}
}
