// Package scenario holds what `drover sandbox` can rehearse, a file each, and
// plays one while it watches the promises. A scenario is about one thing; package
// story overlaps many.
package scenario

import (
	"fmt"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/internal/faults"
	"github.com/nodedrover/drover/infra/sandbox/internal/world"
	"github.com/nodedrover/drover/shared/config"
)

// All returns every scenario. The first is the default.
func All() []Scenario {
	return []Scenario{
		refresh(), badAMI(), badWorkload(), adopt(), scaleIn(), blockedDrain(), spotStorm(), features(), autoscale(),
	}
}

// A Scenario is something that happens to a cluster. It must work with any
// valid manifests, and judge its end from the world, not from the functions' words.
type Scenario struct {
	Name, Summary string
	// Adapt, when set, changes the run's own copy of the manifests before the
	// account is built, and returns a sentence for each change that it made.
	Adapt func(*config.Config) []string
	// Undeployed is set when Play deploys drover itself.
	Undeployed bool
	// Prepare, when set, runs after the deploy, before the faults and the timeline start.
	Prepare func(*Stage) error
	// Play returns an error unless the scenario reaches its end.
	Play func(*Stage) error
}

// Narrator is who the timeline names for the scenario's own lines.
const Narrator = "sandbox"

// A Stage is the world that a scenario plays in.
type Stage struct {
	*world.World
	// Disturbed is set when faults or a kill may strike during Play.
	Disturbed bool
}

// Tell adds a line to the timeline.
func (s *Stage) Tell(format string, args ...any) { s.Say(Narrator, fmt.Sprintf(format, args...)) }

// Await runs until missing returns "". Once limit has passed, it fails with what
// missing says. A disturbed run gets longer: enough for the faults to end and for
// the next refresh to make up for a lost one.
func (s *Stage) Await(limit time.Duration, missing func() string) error {
	if s.Disturbed {
		limit += faults.Span + s.Config.Cluster.RefreshEvery
	}
	if !s.RunUntil(limit, func() bool { return missing() == "" }) {
		return fmt.Errorf("after %s, %s", limit, missing())
	}
	return nil
}

// count spells a number of things with a regular plural.
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
