package planner

import (
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// A Plan is a decision. While it has Needs it is void: read them, and decide
// again. Otherwise store State, and only then take the Actions.
type Plan struct {
	Needs facts.Needs
	State groupstate.State
	// Forget is set when the group's record has served its purpose.
	Forget bool
	// Actions do not depend on each other, and each may be repeated. One that
	// must follow another is planned only once the other's effect is seen.
	Actions []action.Action
	// Unread is the first fact that was asked for and could not be read.
	Unread error
	// Again is how soon to look again; zero leaves it to the next tick.
	Again time.Duration
	// Terminations is how many of the snapshot's it used, and Deferred is set when it
	// wanted more. Those of instances that are doomed anyway do not count.
	Terminations int
	Deferred     bool
}
