package promise

import (
	"slices"
	"strings"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2instances"
	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/infra/sandbox/internal/world"
	"github.com/nodedrover/drover/shared/platform/names"
)

// watchTerminations checks that each terminate hook was completed, when the node
// was empty or its time was up, and not much later.
func watchTerminations(w *world.World) Judge {
	const tolerance = 5 * time.Minute
	return func() []Violation {
		var found violations
		for _, h := range w.Journal.Hooks {
			spec := w.SpecOf(h.Group)
			if h.Name != names.TerminateHook || spec == nil || h.Ending == journal.HookDiscarded {
				continue
			}
			early := deadlineOf(w.Journal, h, spec.Drain.ForcedDeadline).Sub(h.At)
			late := h.At.Sub(h.Started) - spec.Drain.ForcedDeadline
			switch {
			case h.Ending != journal.HookCompleted:
				found.add(HookNotCompleted, h.Instance, "the terminate hook of %s was not completed: %s", h.Instance, h.Ending)
			case len(h.Pods) > 0 && early > 0:
				found.add(ReleasedEarly, h.Instance, "%s was let go with %s on it, %s before its deadline", h.Instance, h.Pods[0], early.Round(time.Second))
			case late > tolerance:
				found.add(ReleasedLate, h.Instance, "%s was held for %s past its deadline", h.Instance, late.Round(time.Second))
			}
		}
		return found
	}
}

// deadlineOf is the earliest of the group's deadline, EC2's, and the instance's end.
func deadlineOf(j *journal.Journal, h journal.Hook, forced time.Duration) time.Time {
	ends := []time.Time{h.Started.Add(forced)}
	for _, t := range j.Terminations {
		if t.Instance == h.Instance && t.Caller == journal.EC2 {
			ends = append(ends, t.At.Add(ec2instances.Notice))
		}
	}
	for _, d := range j.Deaths {
		if d.Instance == h.Instance && d.At.Before(h.At) {
			ends = append(ends, d.At)
		}
	}
	return slices.MinFunc(ends, time.Time.Compare).Add(-time.Second) // Events give whole seconds.
}

// watchUnfinished checks that, whatever was lost or killed, no instance is left
// waiting and no launch hook was left to time out.
func watchUnfinished(w *world.World) Judge {
	return func() []Violation {
		var found violations
		for _, g := range w.Managed() {
			for _, m := range g.Members() {
				if strings.HasSuffix(string(m.Phase), ":Wait") {
					found.add(StillWaiting, m.ID, "%s of %s is still in %s", m.ID, g.Name, m.Phase)
				}
			}
		}
		// Letting a launch through unchecked is the right answer to an outage.
		if slices.ContainsFunc(w.Faults, func(f world.Fault) bool { return !f.Until.IsZero() }) {
			return found
		}
		for _, h := range w.Journal.Hooks {
			if h.Name == names.LaunchHook && h.Ending == journal.HookTimedOut && w.SpecOf(h.Group) != nil {
				found.add(LaunchUnanswered, h.Instance, "the launch hook of %s was never answered", h.Instance)
			}
		}
		return found
	}
}
