package disruption

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/members"
	"github.com/nodedrover/drover/functions/groups/internal/planner/phrase"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/kube/podrules"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// scaleDownLimit is how long the scaler's removals wait for anything. The scaler can
// always choose another node.
const scaleDownLimit = 2 * time.Minute

// beginDrain asks the lifecycle function to empty the node, once the policy's gates allow.
func (r *disrupter) beginDrain(l leaver) result.Result {
	if l.Stage == groupstate.Draining {
		// The Node has no drain, so the request was lost. It passes the gates again.
		l.Stage = groupstate.Waiting
		r.drainsLeft++
	}
	if paused := r.pause(l); paused.Stops() {
		return paused
	}
	if l.ScaleDown && r.Since(l.Began) > scaleDownLimit {
		giveUp(r.Draft, l.Disruption, "too many other nodes are being drained")
		return result.GoOn()
	}
	if !r.atReadyCapacity && r.needsCapacity(l) {
		return AwaitCapacity(r.Draft, l.Since)
	}
	if l.node == nil || members.Emptied(l.node) {
		return r.terminate(l)
	}
	if l.drain.Forced {
		return r.awaitForcedDrain(l)
	}
	if l.drain.Phase != drain.None {
		// SyncMarks is about to clear the last drain's report.
		return result.WaitQuietly(result.DrainRetryDue)
	}
	if gates := r.mayDrain(l); gates.Stops() {
		return r.giveUpIfBlocked(l, gates)
	}
	r.drainsLeft--
	setStage(l.Disruption, groupstate.Draining, r.Now)
	r.Do(action.Drain{Node: l.node, Order: r.drainOrder(l)})
	return result.GoOn()
}

func (r *disrupter) needsCapacity(l leaver) bool {
	switch l.policy.needsCapacity {
	case never:
		return false
	case ifServing:
		return members.Serving(r.Spec, l.member, l.node)
	}
	return true
}

func (r *disrupter) mayDrain(l leaver) result.Result {
	if r.drainsLeft <= 0 {
		return result.Wait(result.MaxDisrupted, "waiting for other drains to end, as maxDisrupted allows no more")
	}
	isStuck := func(other groupstate.Disruption) bool { return other.Stage == groupstate.Stuck }
	if l.policy.waitsBehindStuck && slices.ContainsFunc(r.State.Disruptions, isStuck) {
		return result.WaitQuietly(result.BehindStuckDrain)
	}
	pods, protection := unprotected(r.Draft, l.node)
	if protection.Stops() || !l.policy.needsRoom {
		return protection
	}
	return r.findRoom(l.node, pods)
}

// unprotected returns a node's pods, and goes on unless do-not-disrupt protects the node.
func unprotected(d *draft.Draft, node *corev1.Node) ([]*corev1.Pod, result.Result) {
	pods, known := d.Read.Pods(node)
	if !known {
		return nil, result.Unread()
	}
	if protection := members.Protection(node, pods); protection != "" {
		return pods, result.Block(result.NodeHeld, "%s", protection)
	}
	return pods, result.GoOn()
}

// giveUpIfBlocked drops the disruption in place of a blocker, if its policy says so.
func (r *disrupter) giveUpIfBlocked(l leaver, stopped result.Result) result.Result {
	if !stopped.IsBlocked() || !l.policy.givesUp {
		return stopped
	}
	giveUp(r.Draft, l.Disruption, stopped.Message(result.Blocked))
	return result.GoOn()
}

func (r *disrupter) drainOrder(l leaver) drain.Order {
	order := drain.Voluntary(r.Name, config.DrainOf(r.Spec), draft.Actor, l.Message, r.Now)
	if !l.ScaleDown {
		return order
	}
	order.GiveUpAfter = scaleDownLimit
	// These are Cluster Autoscaler's defaults for DaemonSet pods.
	order.DaemonSets = drain.DaemonSetsUnlessOptOut
	if l.Empty {
		order.DaemonSets = drain.DaemonSetsThatOptIn
	}
	return order
}

// followDrain acts on what the lifecycle function has written on the Node.
func (r *disrupter) followDrain(l leaver) result.Result {
	uncordoned := l.drain.Phase == drain.Drained
	refusedForLong := l.drain.Blocker.Refusal() && r.Since(l.drain.Blocker.Since) >= draft.BlockAfter
	switch {
	case members.Emptied(l.node):
		return r.terminateUnlessDelayed(l)
	case l.drain.Forced:
		return r.awaitForcedDrain(l)
	case l.drain.Phase == drain.TimedOut && l.policy.givesUp:
		giveUp(r.Draft, l.Disruption, l.drain.Blocker.String())
		return result.GoOn()
	case l.drain.Phase == drain.TimedOut:
		setStage(l.Disruption, groupstate.Stuck, r.Now)
		return r.awaitRetry(l)
	case uncordoned || r.pause(l).Stops():
		// SyncMarks cancels the drain of a Waiting instance, so it will start anew.
		setStage(l.Disruption, groupstate.Waiting, r.Now)
		return result.GoOn()
	case refusedForLong && !l.ScaleDown:
		return cannotDrain(l)
	}
	return result.Wait(result.Draining, "draining %s", phrase.Count(r.State.Draining(), "node"))
}

func cannotDrain(l leaver) result.Result {
	return result.Block(result.DrainRefused, "node %s cannot be drained: %s", l.node.Name, l.drain.Blocker)
}

// awaitForcedDrain sees a forced drain out. One that has run out of time is not tried
// again, and AWS may never take the instance after all, so then the pods decide.
func (r *disrupter) awaitForcedDrain(l leaver) result.Result {
	waiting := result.Wait(result.ForcedDrain, "waiting for the forced drain of node %s", l.node.Name)
	if l.drain.Phase != drain.TimedOut {
		return waiting
	}
	pods, known := r.Read.Pods(l.node)
	if !known {
		return waiting
	}
	if slices.ContainsFunc(pods, podrules.MustMove) {
		return cannotDrain(l)
	}
	return r.terminate(l)
}

// terminateUnlessDelayed keeps a scaled-down node a little longer if somebody has asked
// for that with Cluster Autoscaler's annotation.
func (r *disrupter) terminateUnlessDelayed(l leaver) result.Result {
	if !l.ScaleDown || !asksForDelay(l.node) {
		return r.terminate(l)
	}
	// A removal makes no call before its termination, so LastCall is free to time the delay.
	if l.LastCall.IsZero() {
		l.LastCall = r.Now
	}
	if r.Since(l.LastCall) < scaleDownLimit {
		return result.WaitQuietly(result.DeletionDelayed)
	}
	return r.terminate(l)
}

func asksForDelay(node *corev1.Node) bool {
	for key := range node.Annotations {
		if strings.HasPrefix(key, "delay-deletion.cluster-autoscaler.kubernetes.io/") {
			return true
		}
	}
	return false
}

// awaitRetry leaves a Stuck node at work for as long as its drain took to time out, and at least an hour.
func (r *disrupter) awaitRetry(l leaver) result.Result {
	retryAt := l.Since.Add(max(config.DrainOf(r.Spec).VoluntaryTimeout, time.Hour))
	if l.node == nil || !r.Now.Before(retryAt) {
		setStage(l.Disruption, groupstate.Waiting, r.Now)
		return result.GoOn()
	}
	return cannotDrain(l).And(result.Wait(result.DrainRetryDue,
		"node %s is back at work until the next try, at %s or on `drover resume`", l.node.Name, retryAt.UTC().Format(time.RFC3339)))
}
