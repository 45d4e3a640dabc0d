package launchgate

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

const (
	// labelWait bounds the wait for the labeler, once a node is Ready.
	labelWait = 15 * time.Second
	// blindWait is how long a launch waits while the API server does not answer.
	blindWait      = 2 * time.Minute
	heartbeatEvery = 90 * time.Second
)

// An entry is what is remembered of one instance in the launch hook.
type entry struct {
	// Unready is the time for which it was seen without a Ready node.
	Unready groupstate.Stopwatch `json:"unready,omitzero"`
	// Seen is when the API server last answered, or when the wait began.
	Seen      time.Time `json:"seen"`
	Heartbeat time.Time `json:"heartbeat"`
	Announced time.Time `json:"announced,omitzero"`
	// Done is set once drover's hook is over. Somebody else's may still hold it.
	Done bool `json:"done,omitzero"`
}

// A verdict is what to do about a launching instance.
type verdict int

const (
	wait verdict = iota
	heartbeat
	announce
	admit
	abandon
)

// judge decides on one instance. node is nil when it has none, and seen is false
// when that cannot be told. Only Node readiness counts: CoreDNS may be down too.
func judge(e entry, node *corev1.Node, seen bool, joinTimeout time.Duration, now time.Time) (entry, verdict) {
	if e.Seen.IsZero() {
		e.Seen, e.Heartbeat = now, now
	}
	if seen {
		e.Seen = now
	}
	switch {
	case e.Done:
		return e, wait
	case joinTimeout == 0, now.Sub(e.Seen) >= blindWait:
		return e, admit
	case !seen:
		e.Unready = e.Unready.Stop()
	case node == nil || !kube.Ready(node):
		if e.Unready = e.Unready.Observe(now); e.Unready.Seen >= joinTimeout {
			return e, abandon
		}
	case e.Announced.IsZero():
		return e, announce
	case node.Annotations[names.Labelled] != "" || now.Sub(e.Announced) >= labelWait:
		return e, admit
	}
	if now.Sub(e.Heartbeat) >= heartbeatEvery {
		return e, heartbeat
	}
	return e, wait
}
