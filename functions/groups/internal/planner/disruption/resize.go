package disruption

import (
	"slices"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
)

// Resize sets desired capacity, and answers once a read shows the new figure.
func Resize(d *draft.Draft, request intent.Intent) draft.Answer {
	switch {
	case d.Group.Desired == request.Desired:
		return draft.Accept("desired capacity is now %d", request.Desired)
	case d.Group.Desired != request.From:
		return draft.Refuse("desired capacity has moved from %d to %d meanwhile, and that figure stands", request.From, d.Group.Desired)
	case d.State.Unwind != nil:
		return draft.Refuse(refusedWhileUnwinding)
	case desiredIsChanging(d):
		return draft.Later()
	}
	if err := d.Group.CheckResize(request.Desired); err != nil {
		return draft.Refuse("%v", err)
	}
	d.Do(action.SetDesired{Desired: request.Desired})
	return draft.Later()
}

// desiredIsChanging reports whether the desired capacity that was read is about to be out of date.
func desiredIsChanging(d *draft.Draft) bool {
	for _, disruption := range d.State.Disruptions {
		if disruption.Stage != groupstate.Terminating {
			continue
		}
		p, known := policyOf(disruption)
		if known && p.capacity != replaceFirst {
			return true
		}
		// With no policy the call is not repeated, but the last one may have been a decrement.
		if !known && d.MayLag(disruption.LastCall) {
			return true
		}
	}
	return slices.ContainsFunc(d.Actions, func(a action.Action) bool {
		_, sets := a.(action.SetDesired)
		return sets
	})
}
