package promise

import (
	"slices"
	"time"

	asg "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/infra/sandbox/internal/world"
)

// watchOutage switches every function off, and has an instance of each group
// replaced. It changes the world, so it is the last check.
func watchOutage(w *world.World) Judge {
	return func() []Violation {
		if !w.Deployed() {
			return nil
		}
		for _, spec := range w.Functions {
			w.Lambda.Function(spec.Name).Down = true
		}
		before := len(w.Journal.Hooks)
		for _, g := range w.Managed() {
			if members := g.Members(asg.LifecycleStateInService); len(members) > 0 {
				members[0].Terminate(journal.Outsider, "a test of the hooks' defaults")
			} else {
				g.SetDesired(1)
			}
		}
		const limit = 10 * time.Minute
		w.Run(limit + time.Minute)
		var found violations
		for _, g := range w.Managed() {
			abandoned := func(h journal.Hook) bool { return h.Group == g.Name && h.Result != "CONTINUE" }
			if !g.Steady() || slices.ContainsFunc(w.Journal.Hooks[before:], abandoned) {
				found.add(HooksBlockScaling, g.Name, "with drover down, the hooks of %s do not let instances through within %s", g.Name, limit)
			}
		}
		return found
	}
}
