package promise

import (
	"fmt"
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
func watchTerminations(w *world.World) Check {
	return func() (violations []string) {
		for _, h := range w.Journal.Hooks {
			spec := w.SpecOf(h.Group)
			if h.Name != names.TerminateHook || spec == nil || h.Ending == journal.HookDiscarded {
				continue
			}
			deadline := deadlineOf(w.Journal, h, spec.Drain.ForcedDeadline)
			switch late := h.At.Sub(h.Started) - spec.Drain.ForcedDeadline; {
			case h.Ending != journal.HookCompleted:
				violations = append(violations, fmt.Sprintf("the terminate hook of %s was not completed: %s", h.Instance, h.Ending))
			case len(h.Pods) > 0 && h.At.Before(deadline):
				violations = append(violations, fmt.Sprintf("%s was let go with %s on it, %s before its deadline", h.Instance, h.Pods[0], deadline.Sub(h.At).Round(time.Second)))
			case late > 5*time.Minute:
				violations = append(violations, fmt.Sprintf("%s was held for %s past its deadline", h.Instance, late.Round(time.Second)))
			}
		}
		return violations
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
func watchUnfinished(w *world.World) Check {
	return func() (violations []string) {
		for _, g := range w.Managed() {
			for _, m := range g.Members() {
				if strings.HasSuffix(string(m.Phase), ":Wait") {
					violations = append(violations, fmt.Sprintf("%s of %s is still in %s", m.ID, g.Name, m.Phase))
				}
			}
		}
		// Letting a launch through unchecked is the right answer to an outage.
		outage := slices.ContainsFunc(w.Faults, func(f world.Fault) bool { return !f.Until.IsZero() })
		for _, h := range w.Journal.Hooks {
			if h.Name == names.LaunchHook && h.Ending == journal.HookTimedOut && w.SpecOf(h.Group) != nil && !outage {
				violations = append(violations, fmt.Sprintf("the launch hook of %s was never answered", h.Instance))
			}
		}
		return violations
	}
}
