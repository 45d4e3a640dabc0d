package promise

import (
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/infra/sandbox/internal/world"
)

// SuspectTaint is on the nodes of a change while drover moves failing pods off them.
const SuspectTaint = "drover/suspect"

// watchVoluntary checks the work that drover chose to do: it goes past no budget,
// ends no live node that has pods, and drains a node only once its replacement has come.
func watchVoluntary(w *world.World) Judge {
	deletions := watchDeletions(w)
	drains := watchDrainStarts(w)
	return func() []Violation { return slices.Concat(deletions(), undrained(w.Journal), drains()) }
}

func undrained(j *journal.Journal) (found violations) {
	for _, t := range j.Terminations {
		live := func(d journal.Death) bool { return d.Instance == t.Instance && d.Live }
		if t.ByDrover() && !t.Doomed && len(t.Pods) > 0 && slices.ContainsFunc(j.Deaths, live) {
			found.add(TerminatedUndrained, t.Instance, "%s terminated %s while it ran %s", t.Caller, t.Instance, t.Pods[0])
		}
	}
	return found
}

// watchDeletions checks that drover goes past the Eviction API only where P2 lets it.
func watchDeletions(w *world.World) Judge {
	// untainted holds when each Node last lost the suspect taint.
	untainted := map[string]time.Time{}
	w.Kube.OnNode(func(before, after *corev1.Node) {
		if hasTaint(before, SuspectTaint) && !hasTaint(after, SuspectTaint) {
			untainted[before.Name] = w.Now()
		}
	})
	var found violations
	watchRemovals(w, func(r *removal) {
		if r.evicted || !r.ByDrover() || r.Doomed || finished(r.pod) {
			return
		}
		suspect := hasTaint(r.node, SuspectTaint) || r.At.Sub(untainted[r.Node]) <= race
		if !suspect {
			found.add(PodDeleted, r.Instance, "%s deleted pod %s of a node that nobody else was taking", r.Caller, nameOf(r.pod))
			return
		}
		if objection := objectionToDeleting(w.Journal, r); objection != "" {
			found.add(PodDeleted, r.Instance, "%s deleted pod %s of a suspect node, but %s", r.Caller, nameOf(r.pod), objection)
		}
	})
	return func() []Violation { return found }
}

// objectionToDeleting says why a pod on a suspect node should not have been deleted, or
// returns "". An unmet budget refuses to evict even a pod that only crashes.
func objectionToDeleting(j *journal.Journal, r *removal) string {
	const crashLoop = 3
	refused := slices.ContainsFunc(j.Evictions, func(e journal.Eviction) bool {
		turnedDown := e.Code == http.StatusTooManyRequests || e.Code == http.StatusInternalServerError
		return e.Pod == nameOf(r.pod) && e.ByDrover() && turnedDown && r.At.Sub(e.At) <= race
	})
	switch {
	case serving(r.pod):
		return "it was ready"
	case restarts(r.pod) < crashLoop:
		return "it was not crash-looping"
	case claimsVolume(r.pod):
		return "it has a persistent volume"
	case !refused:
		return "its eviction had not been refused"
	}
	return ""
}
