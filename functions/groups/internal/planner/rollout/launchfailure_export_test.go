package rollout

import (
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
)

// CannotLaunch reports whether cannotLaunch finds a cause that holds the target and blames nothing.
func CannotLaunch(d *draft.Draft, since time.Time) (bool, result.Result) {
	cause, r := cannotLaunch(d, since)
	return cause != nil && cause.holdTarget && len(cause.blamed) == 0, r
}
