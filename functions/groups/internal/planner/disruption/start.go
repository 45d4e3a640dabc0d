package disruption

import (
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/gate"
	"github.com/nodedrover/drover/functions/groups/internal/planner/members"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// A Waiver lifts some of a policy's gates, for work that is urgent.
type Waiver struct{ Windows, Alarms bool }

// MayStart applies the gates that a reason must pass before a disruption starts.
func MayStart(d *draft.Draft, reason groupstate.Reason, waived Waiver) result.Result {
	p, known := policyFor(reason)
	if !known {
		return result.Block(result.UnknownDisruption, "this version of drover has no policy for the reason %q", reason)
	}
	var gates []gate.Gate
	if p.obeysWindows && !waived.Windows {
		gates = append(gates, gate.WindowOpen)
	}
	if p.obeysPause {
		gates = append(gates, gate.NotPaused)
	}
	if p.needsQuietCluster {
		gates = append(gates, gate.ClusterActive)
	}
	if p.capacity == replaceFirst {
		gates = append(gates, gate.CanReplace)
	}
	if p.needsQuietCluster {
		gates = append(gates, gate.NoInstanceRefresh)
	}
	if p.obeysAlarms && !waived.Alarms {
		gates = append(gates, gate.AlarmsQuiet)
	}
	return gate.All(d, gates...)
}

// Begin stores a new disruption. Advance takes it from there.
func Begin(d *draft.Draft, disruption groupstate.Disruption) {
	disruption.Stage = groupstate.Waiting
	p, _ := policyFor(disruption.Reason)
	disruption.InPlace = p.capacity == replaceFirst && d.Spec.Rollout.Strategy == config.TerminateFirst
	disruption.Began = d.Now
	disruption.Since = d.Now
	d.State.Disruptions = append(d.State.Disruptions, disruption)
	d.State.Marked = true
}

// A candidate is an instance that a policy's detector wants gone.
type candidate struct {
	instance string
	// message says why, in the Node's drain. note is the line for the audit log.
	message, note string
	// deadline is when the instance will go whatever drover does. It may be zero.
	deadline time.Time
	// urgent candidates do not wait for a window.
	urgent bool
	// force and intent are those of the person's request, if there was one.
	force  bool
	intent string
}

// StartDetected asks each policy's detector, and starts the disruptions that are due.
func StartDetected(d *draft.Draft) result.Result {
	var all result.Result
	for _, p := range policies {
		if p.detect == nil {
			continue
		}
		candidates, r := p.detect(d)
		all = all.And(r)
		if r.Stops() {
			continue // A detector that lacked a fact may have named the wrong instances.
		}
		var due []candidate
		for _, c := range candidates {
			switch {
			case p.forcedNearDeadline && deadlineIsNear(d, c):
				all = all.And(force(d, c))
			case d.State.DisruptionOf(c.instance) == nil:
				due = append(due, c)
			}
		}
		all = all.And(startBatch(d, p, due))
	}
	forgetStartedSwaps(d)
	return all
}

// startBatch starts as many of the candidates as there are places for.
func startBatch(d *draft.Draft, p policy, candidates []candidate) result.Result {
	if len(candidates) == 0 || d.State.Unwind != nil {
		return result.GoOn()
	}
	if !p.cannotWait {
		if r := gate.Settled(d); r.Stops() {
			return r
		}
	}
	// The window is judged for each candidate below.
	if r := MayStart(d, p.reason, Waiver{Windows: true}); r.Stops() {
		return r
	}
	places, r := Places(d, p.reason)
	window := result.GoOn()
	if p.obeysWindows {
		window = gate.WindowOpen(d)
	}
	// Only the last reason to pass a candidate over is reported, as there may be thousands.
	var passedOver result.Result
	for _, c := range candidates {
		member, _ := d.Group.Member(c.instance)
		if places == 0 || !member.InService() {
			continue
		}
		if held := holds(d, p, c, window); held.Stops() {
			passedOver = held
			if held.Has(result.FactUnread) {
				places-- // It may yet take this place, and the others' pods need not be read.
			}
			continue
		}
		places--
		Begin(d, groupstate.Disruption{Instance: c.instance, Reason: p.reason, Message: c.message, Force: c.force, Intent: c.intent})
		d.Note("%s", c.note)
	}
	return r.And(passedOver)
}

// holds says why a candidate must be passed over. A node that is held would otherwise
// sit in Standby, out of its load balancers, for as long as its drain is blocked.
func holds(d *draft.Draft, p policy, c candidate, window result.Result) result.Result {
	if window.Stops() && !c.urgent {
		return window
	}
	// One that will be lost at a known time needs its replacement whatever holds it.
	if c.force || (p.forcedNearDeadline && !c.deadline.IsZero()) {
		return result.GoOn()
	}
	nodes, known := d.Read.Nodes()
	if !known {
		return result.Unread()
	}
	member, _ := d.Group.Member(c.instance)
	return members.Hold(d, member, nodes[c.instance])
}

// deadlineIsNear reports whether only a forced drain, and an hour to spare, still fit before the deadline.
func deadlineIsNear(d *draft.Draft, c candidate) bool {
	return !c.deadline.IsZero() && c.deadline.Sub(d.Now) <= d.Spec.Drain.ForcedDeadline+time.Hour
}

// force terminates an instance, so that the terminate hook drains it. The hook may not
// hold one that is in Standby, so that one is drained first, and Advance terminates it.
func force(d *draft.Draft, c candidate) result.Result {
	r := result.Wait(result.DeadlineNear, "giving up instance %s, as time has run out: %s", c.instance, c.message)
	if member, _ := d.Group.Member(c.instance); member.InService() {
		d.Do(action.Terminate{Instance: c.instance})
		return r
	}
	nodes, _ := d.Read.Nodes()
	node := nodes[c.instance]
	if node != nil && !drain.StatusOf(node).Forced {
		order := drain.Forced(d.Name, d.Spec.Drain, draft.Actor, c.message, d.Now.Add(d.Spec.Drain.ForcedDeadline))
		d.Do(action.Drain{Node: node, Order: order})
	}
	return r
}
