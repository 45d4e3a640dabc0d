package disruption

import (
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/gate"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// LargestBatch keeps a group's record far below DynamoDB's limit for an item.
const LargestBatch = 500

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
	disruption.Began = d.Now
	disruption.Since = d.Now
	d.State.Disruptions = append(d.State.Disruptions, disruption)
	d.State.Marked = true
}

// BatchSize is how many of the group's instances its manifest lets be replaced at a time.
func BatchSize(d *draft.Draft) int { return d.Spec.Rollout.Batch.Resolve(d.Group.InService()) }

// MayEnterStandby returns how many instances may enter Standby now. Standby takes them
// out of the group's load balancers at once, so half of such a group has to stay.
func MayEnterStandby(d *draft.Draft) (int, result.Result) {
	group := d.Group.ASG
	if len(group.TargetGroupARNs)+len(group.LoadBalancerNames)+len(group.TrafficSources) == 0 {
		return LargestBatch, result.GoOn()
	}
	inService := d.Group.InService()
	if inService == 1 {
		return 0, result.Block(result.OnlyInstance, "the group's only instance would leave its load balancer before a replacement is ready; grow the group to two")
	}
	chosen := 0
	for disruption, p := range understood(d) {
		if p.capacity == replaceFirst && disruption.Stage == groupstate.Waiting {
			chosen++
		}
	}
	return max(inService/2-chosen, 0), result.GoOn()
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
	return all
}

// startBatch starts as many of the candidates as a batch may hold, once the last batch is over.
func startBatch(d *draft.Draft, p policy, candidates []candidate) result.Result {
	if len(candidates) == 0 || d.State.Unwind != nil || d.State.Disrupting(p.reason) {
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
	places, r := MayEnterStandby(d)
	places = min(places, BatchSize(d))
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
		Begin(d, groupstate.Disruption{Instance: c.instance, Reason: p.reason, Message: c.message})
		d.Note("%s", c.note)
	}
	return r.And(passedOver)
}

// holds says why a candidate must be passed over. A protected node would otherwise
// sit in Standby, out of its load balancers, for as long as its drain is blocked.
func holds(d *draft.Draft, p policy, c candidate, window result.Result) result.Result {
	if window.Stops() && !c.urgent {
		return window
	}
	if p.cannotWait {
		return result.GoOn()
	}
	nodes, known := d.Read.Nodes()
	if !known {
		return result.Unread()
	}
	node := nodes[c.instance]
	if node == nil {
		return result.GoOn()
	}
	_, r := unprotected(d, node)
	return r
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
