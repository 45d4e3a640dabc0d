package launchgate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/shared/aws/hook"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/platform/metric"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/platform/state"
)

// Auto Scaling's calls share one rate limit, which the drains need too.
const (
	callsPerLook = 40
	callEvery    = 150 * time.Millisecond
)

// due returns the launches whose hooks this look answers. A late heartbeat goes before
// the admissions: a hook that times out admits its instance too, Ready or not.
func due(launches []*launch, now time.Time) []*launch {
	rank := func(l *launch) int {
		switch {
		case l.verdict == abandon, l.verdict == heartbeat && now.Sub(l.entry.Heartbeat) >= config.HookTimeout/2:
			return 0
		case l.verdict == admit:
			return 1
		}
		return 2
	}
	calls := slices.DeleteFunc(slices.Clone(launches), func(l *launch) bool { return l.verdict == wait || l.verdict == announce })
	slices.SortStableFunc(calls, func(a, b *launch) int {
		return cmp.Or(rank(a)-rank(b), a.entry.Heartbeat.Compare(b.entry.Heartbeat))
	})
	return calls[:min(len(calls), callsPerLook)]
}

// act carries out the verdicts. One that fails is reached again at the next look.
func (g *Gate) act(ctx context.Context, launches []*launch) error {
	ctx, cancel := g.env.Clock.WithTimeout(ctx, 8*time.Second)
	defer cancel()
	var joined []events.Detail
	for _, l := range launches {
		if l.verdict == announce || l.verdict == admit && l.entry.Announced.IsZero() && l.node != nil {
			l.entry.Announced = g.env.Clock.Now()
			joined = append(joined, events.NodeJoined{Cluster: g.env.Cluster(), Group: l.group.Name, Instance: l.member.ID, Node: l.node.Name})
		}
	}
	const inFlight = 8
	calls := due(launches, g.env.Clock.Now())
	answered := g.env.Clock.Each(len(calls), inFlight, func(i int) error { return g.answer(ctx, calls[i]) })
	return errors.Join(answered, events.Publish(ctx, g.bus, joined...))
}

func (g *Gate) answer(ctx context.Context, l *launch) error {
	action := hook.Action{Group: l.group.Name, Hook: names.LaunchHook, Instance: l.member.ID}
	if l.verdict == admit {
		return g.admit(ctx, l, action)
	}
	// Before an instance is blamed, this also shows that the hook is ours to answer.
	active, err := action.Heartbeat(ctx, g.scaling)
	if err != nil {
		return err
	}
	l.entry.Heartbeat, l.entry.Done = g.env.Clock.Now(), !active
	if l.verdict == abandon && active {
		return g.abandon(ctx, l, action)
	}
	return nil
}

func (g *Gate) admit(ctx context.Context, l *launch, action hook.Action) error {
	if l.node != nil {
		// A node that comes back from a warm pool was drained on its way there.
		if s := drain.StatusOf(l.node); s.HookWaiting && s.Phase != drain.Draining {
			if _, err := g.kube.PatchNode(ctx, l.node, s.Undo); err != nil {
				return err
			}
		}
	}
	active, err := action.Complete(ctx, g.scaling, hook.Continue)
	switch l.entry.Done = err == nil; {
	case !active:
	case l.node != nil && kube.Ready(l.node):
		g.env.Log.Info(l.node.Name+": Ready, so its instance enters service", "group", l.group.Name)
	default:
		g.env.Log.Warn(l.member.ID+": enters service unchecked", "group", l.group.Name)
	}
	return err
}

func (g *Gate) abandon(ctx context.Context, l *launch, action hook.Action) error {
	err := drain.FailedJoins.Update(ctx, g.table, l.member.ID, func(failure *drain.FailedJoin) error {
		*failure = drain.FailedJoin{Group: l.group.Name, Instance: l.member.ID, Template: l.member.Template, At: g.env.Clock.Now(), Registered: l.node != nil}
		return nil
	})
	if err != nil {
		return err
	}
	active, err := action.Complete(ctx, g.scaling, hook.Abandon)
	if l.entry.Done = err == nil; !active {
		return err
	}
	message := fmt.Sprintf("abandoned, as it did not become a Ready node within %s", l.group.Spec.Rollout.JoinTimeout)
	g.env.Log.Warn(l.member.ID+": "+message, "group", l.group.Name)
	metric.Put(g.env, metric.FailedJoins, 1)
	return g.table.Audit(ctx, state.Entry{Actor: "lifecycle", Group: l.group.Name, Instance: l.member.ID, Message: message})
}
