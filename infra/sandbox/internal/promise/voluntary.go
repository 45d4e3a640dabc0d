package promise

import (
	"slices"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/infra/sandbox/internal/world"
)

// watchVoluntary checks the work that drover chose to do: it goes past no budget,
// ends no live node that has pods, and drains only while the group's Ready
// capacity meets its desired capacity.
func watchVoluntary(w *world.World) Judge {
	return func() []Violation {
		var found violations
		j := w.Journal
		for _, d := range j.PodDeletions {
			if d.ByDrover() && !d.Doomed {
				found.add(PodDeleted, d.Instance, "%s deleted pod %s of a node that nobody else was taking", d.Caller, d.Pod)
			}
		}
		for _, t := range j.Terminations {
			live := func(d journal.Death) bool { return d.Instance == t.Instance && d.Live }
			if t.ByDrover() && !t.Doomed && len(t.Pods) > 0 && slices.ContainsFunc(j.Deaths, live) {
				found.add(TerminatedUndrained, t.Instance, "%s terminated %s while it ran %s", t.Caller, t.Instance, t.Pods[0])
			}
		}
		for _, c := range j.Cordons {
			replacing := c.On && c.ByDrover() && !c.Doomed && c.State == "Standby"
			if replacing && !hadReadyCapacity(j, c) {
				found.add(DrainedWhileShort, c.Instance, "the drain of %s began with %d Ready of the %d that %s wants", c.Node, c.Capacity.Ready, c.Capacity.Desired, c.Group)
			}
		}
		return found
	}
}

// hadReadyCapacity reports whether the group had all its capacity Ready at the
// cordon or just before. Capacity can fall between drover's read and its cordon,
// and no lock could prevent that.
func hadReadyCapacity(j *journal.Journal, c journal.Cordon) bool {
	const race = 30 * time.Second
	for _, change := range slices.Backward(j.Capacity) {
		if change.Group != c.Group || change.At.After(c.At) {
			continue
		}
		if change.Ready >= change.Desired {
			return true
		}
		if c.At.Sub(change.At) > race {
			return false
		}
	}
	return false
}
