package planner

import (
	"slices"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// Record returns the state with what came of a plan's actions. Were it lost,
// the next decision would repeat them, to the same effect.
func Record(plan Plan, results []action.Outcome, now time.Time) groupstate.State {
	st := plan.State.Clone()
	var trouble action.Outcome
	if plan.Unread != nil {
		trouble.Failure = plan.Unread.Error()
	}
	for _, r := range results {
		if launch, ok := r.Action.(action.LaunchCanary); ok && (r.Failure == "" || r.Refused) {
			recordLaunch(&st, launch, r, now)
		} else if r.Failure != "" {
			trouble = r
		} else {
			recordSuccess(&st, r.Action, now)
		}
	}
	// A look that tries nothing says nothing about a call that has been failing.
	const forgetAfter = 90 * time.Second
	switch {
	case trouble.Failure != "":
		if st.Trouble.Message == "" {
			st.Trouble.Since = now
		}
		st.Trouble.Message, st.Trouble.Last = trouble.Failure, now
	case len(results) > 0 || now.Sub(st.Trouble.Last) > forgetAfter:
		st.Trouble = groupstate.Trouble{}
	}
	return st
}

func recordSuccess(st *groupstate.State, act action.Action, now time.Time) {
	switch a := act.(type) {
	case action.Create:
		st.Outbox.Notes = append(st.Outbox.Notes, groupstate.Note{Message: "created the group, with " + count(int(a.Desired), "node")})
	case action.Update:
		if a.Min != nil && a.Max != nil {
			st.Bounds = &config.Bounds{Min: *a.Min, Max: *a.Max}
		}
	case action.SetLaunchTemplates:
		st.Live, st.Pending, st.LiveSince = a.Spec, groupstate.LaunchSpec{}, now
	}
}

func recordLaunch(st *groupstate.State, launch action.LaunchCanary, r action.Outcome, now time.Time) {
	i := slices.IndexFunc(st.Run.Canaries, func(c groupstate.Canary) bool { return c.Token == launch.Token })
	if canary := &st.Run.Canaries[i]; r.Failure != "" {
		*canary = retry(*canary, "it could not be launched: "+r.Failure, now)
	} else {
		canary.Instance, canary.Launched = r.Instance, now
	}
}
