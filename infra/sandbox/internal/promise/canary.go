package promise

import (
	"slices"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/infra/sandbox/internal/world"
)

// watchCanaries checks that drover points a group only at templates that it has
// run before, or that a healthy canary has run for the bake time.
func watchCanaries(w *world.World) Judge {
	return func() []Violation {
		var found violations
		launchedBefore := map[string][]journal.Template{}
		for _, change := range w.Journal.TemplateChanges {
			spec := w.SpecOf(change.Group)
			// A new group's first templates need no canary.
			needsProof := change.ByDrover() && spec != nil && len(change.From) > 0
			for _, t := range change.To {
				if !needsProof || slices.Contains(launchedBefore[change.Group], t) {
					continue
				}
				if !baked(w, t, change.At, spec.Rollout.Bake) {
					found.add(UnprovedTemplate, change.Group, "%s was pointed at version %d of %s, which no canary had passed", change.Group, t.Version, t.Name)
				}
			}
			launchedBefore[change.Group] = append(launchedBefore[change.Group], change.To...)
		}
		return found
	}
}

// baked reports whether a canary of the template had been healthy for the bake time by then.
func baked(w *world.World, t journal.Template, by time.Time, bake time.Duration) bool {
	// A node is Ready a moment before its DaemonSet pods appear.
	const slack = 10 * time.Second
	return slices.ContainsFunc(w.Journal.Canaries, func(c *journal.Canary) bool {
		end := by
		if !c.Ended.IsZero() && c.Ended.Before(by) {
			end = c.Ended
		}
		return c.Template == t && !c.Healthy.IsZero() && end.Sub(c.Healthy) >= bake-slack
	})
}
