package drainstep

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/kube/drain"
)

// nodeLookedUp leaves FindingNode.
func (j *Job) nodeLookedUp(seen NodeLookedUp, now time.Time) Effect {
	j.Node = seen.Node
	j.Err = seen.Err
	j.lookedUpAt = now
	if j.Node == nil {
		return j.nodeMissing(seen.Err != nil, now)
	}
	j.Task.Node = j.Node.Name
	status := j.status()
	if j.Task.ReachedNode() || status.StillDrained(j.Node) {
		j.followNode()
		return nil
	}
	if j.Task.HookWaiting && needsHookCheck(status, now) {
		j.State = CheckingHook
		return Heartbeat{j.hookAction()}
	}
	return j.claimNode()
}

// needsHookCheck reports whether a new chain sends a heartbeat before it claims the Node.
func needsHookCheck(status drain.Status, now time.Time) bool {
	if !status.Forced {
		// The hook's event may be an old one, about an instance that is back at work.
		return true
	}
	// The claim ends the chain that has kept the hook alive, and this one may then be killed.
	return oldEnoughForHeartbeat(status, now)
}

// hookChecked leaves CheckingHook.
func (j *Job) hookChecked(seen HookAnswered, now time.Time) Effect {
	j.noteHeartbeat(seen, now)
	if seen.Active || j.status().Forced {
		return j.claimNode()
	}
	if seen.Err == nil {
		// No hook waits, so the event was an old one.
		return j.enter(Done)
	}
	if j.Task.Terminating {
		// The group was seen terminating the instance, so the drain needs no more proof.
		return j.claimNode()
	}
	return j.fail(seen.Err)
}

func (j *Job) claimNode() Effect {
	j.State = Claiming
	return ClaimNode{Order: j.Task.Order, HookWaiting: j.Task.HookWaiting, Generation: j.Task.Generation, At: j.lookedUpAt}
}

// Apply writes the claim's order and generation on the Node, if either is news to it.
// A generation must rise to end the other chains, so Apply returns the claim to go on with.
func (c ClaimNode) Apply(node *corev1.Node) ClaimNode {
	before := drain.StatusOf(node)
	status := before
	if c.Order != nil {
		status = c.Order.Apply(node, c.At)
		status.HookWaiting = status.HookWaiting || c.HookWaiting
	}
	if status.Phase != drain.Draining {
		return c
	}
	if status == before && status.Generation >= c.Generation {
		return c
	}
	c.Generation = max(c.Generation, status.Generation+1)
	status.Generation = c.Generation
	status.Write(node)
	return c
}

// nodeClaimed leaves Claiming.
func (j *Job) nodeClaimed(seen NodeClaimed) Effect {
	wasDraining := j.status().Phase == drain.Draining
	j.Node = seen.Node
	j.Task.Generation = seen.Generation
	if seen.Err != nil {
		return j.fail(seen.Err)
	}
	j.followNode()
	status := j.status()
	if wasDraining || status.Phase != drain.Draining {
		return nil
	}
	return Report{Message: j.Task.Node + ": cordoned for a " + status.String(), Group: status.Group, Event: drain.Started(status)}
}

// followNode enters the state that the status on the Node calls for.
func (j *Job) followNode() {
	status := j.status()
	if status.Forced {
		// The Task keeps a copy, so that the deadline holds if the API server goes down.
		j.Task.Order = &status.Order
		j.Task.HookWaiting = j.Task.HookWaiting || status.HookWaiting
	}
	switch {
	case status.Phase != drain.Draining:
		j.State = AnsweringHook
	case status.Generation > j.Task.Generation:
		j.State = Done
	case j.Task.ReachedNode():
		j.State = Evicting
	default:
		j.State = LeavingBalancers
		j.Task.Progress = j.lookedUpAt
		if !status.Blocker.Since.IsZero() {
			// A new chain is no progress: the drain has been stuck since the Node says.
			j.Task.Progress = status.Blocker.Since
		}
	}
}
