package drainstep

import "time"

const (
	// registrationWait is how long a termination waits for a Node to appear.
	registrationWait = 90 * time.Second
	// missingNodePoll is the wait between two searches for a Node.
	missingNodePoll = 5 * time.Second
	// lookupRetryLimit is how long a chain without an order outlasts a failing API server.
	lookupRetryLimit = 2 * time.Minute
	// recordExpiry is how long after its deadline a MissingNode still describes the same termination.
	recordExpiry = time.Hour
)

// A MissingNode is the stored record of a termination whose Node is missing or cannot be
// read. It stands in for the Node's annotation: each sweep starts a new chain, and without
// the record each would start the deadline and the wait for a Node again.
type MissingNode struct {
	Generation int64     `json:"generation"`
	Deadline   time.Time `json:"deadline"`
	// Missing is since when the API server has said that there is no Node.
	Missing time.Time `json:"missing,omitzero"`
}

// Apply merges what the chain knows into the stored record, which is zero when there is none.
// It returns the effect to go on with, whose Merged is the record to store.
func (u UpdateMissingNode) Apply(record MissingNode) UpdateMissingNode {
	if u.At.Sub(record.Deadline) > recordExpiry {
		// There is no record, or it is from an earlier trip to a warm pool.
		record = u.Merged
	}
	record.Generation = max(record.Generation, u.Generation)
	if u.Deadline.Before(record.Deadline) {
		record.Deadline = u.Deadline
	}
	if u.LookupFailed {
		record.Missing = time.Time{}
	} else if record.Missing.IsZero() {
		record.Missing = u.At
	}
	u.Merged = record
	return u
}

// nodeMissing leaves FindingNode when there is no Node, or the search for it failed.
func (j *Job) nodeMissing(lookupFailed bool, now time.Time) Effect {
	j.NextLook = now.Add(missingNodePoll)
	order := j.Task.Order
	if order == nil {
		// The order is on the Node alone. If that still exists, a sweep will find the drain there.
		if lookupFailed && now.Sub(j.Task.Started()) <= lookupRetryLimit {
			return j.enter(Yielding)
		}
		return j.enter(Done)
	}
	if j.Task.ReachedNode() && !lookupFailed {
		// The Node has been deleted since the last look, so there is nothing left to drain.
		return j.enter(AnsweringHook)
	}
	if !j.Task.HookWaiting {
		if now.After(order.Deadline) {
			return j.enter(AnsweringHook)
		}
		return j.enter(Yielding)
	}
	known := MissingNode{Generation: j.Task.Generation, Deadline: order.Deadline}
	if !lookupFailed {
		known.Missing = j.Task.Started()
	}
	j.State = WaitingForNode
	return UpdateMissingNode{Generation: known.Generation, Deadline: known.Deadline, LookupFailed: lookupFailed, At: now, Merged: known}
}

// missingNodeUpdated leaves WaitingForNode.
func (j *Job) missingNodeUpdated(seen MissingNodeUpdated) Effect {
	record := seen.Record
	order := *j.Task.Order
	order.Deadline = record.Deadline
	j.Task.Order = &order

	if record.Generation > j.Task.Generation {
		return j.enter(Done)
	}
	neverRegistered := !record.Missing.IsZero() && j.lookedUpAt.Sub(record.Missing) >= registrationWait
	if neverRegistered || j.lookedUpAt.After(record.Deadline) {
		return j.enter(AnsweringHook)
	}
	return j.enter(Yielding)
}
