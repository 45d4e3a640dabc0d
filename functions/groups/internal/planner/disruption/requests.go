package disruption

import (
	"slices"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/phrase"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
)

// This file answers the intents that change a group's capacity.

const refusedWhileUnwinding = "the group's capacity is being restored after a stopped rollout"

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

// Remove starts to drain the instances, each of which will lower desired capacity. It
// refuses them all or none.
func Remove(d *draft.Draft, request intent.Intent) draft.Answer {
	if d.State.Unwind != nil {
		return draft.Refuse(refusedWhileUnwinding)
	}
	// The minimum has to hold for the removals under way and these together.
	all := slices.Clone(request.Instances)
	for _, disruption := range d.State.Disruptions {
		p, _ := policyOf(disruption)
		if p.capacity == shrink {
			all = append(all, disruption.Instance)
		} else if slices.Contains(request.Instances, disruption.Instance) {
			return draft.Refuse("instance %s is already being replaced", disruption.Instance)
		}
	}
	if err := d.Group.CheckRemoval(all); err != nil {
		return draft.Refuse("%v", err)
	}
	if len(all) > 2*LargestBatch {
		return draft.Refuse("at most %d nodes of a group can be removed at a time", 2*LargestBatch)
	}
	for _, id := range request.Instances {
		member, _ := d.Group.Member(id)
		if member.Leaving() || d.State.DisruptionOf(id) != nil {
			continue
		}
		removal := groupstate.Disruption{
			Instance: id, Reason: groupstate.Removed, Message: "it is being removed" + phrase.Because(request.Reason),
			ScaleDown: request.ScaleDown, Empty: request.Empty,
		}
		if request.Reply {
			removal.Intent = request.ID()
		}
		Begin(d, removal)
	}
	return draft.Accept("draining and removing %s", phrase.Some(request.Instances))
}

// ReplaceNow terminates instances that EC2 is about to take anyway. The group then
// launches replacements while the terminate hook holds them for their drain. The hook
// may not hold one that is not in service, so that one is left to EC2.
func ReplaceNow(d *draft.Draft, request intent.Intent) draft.Answer {
	answer := draft.Accept("replacing %s", phrase.Some(request.Instances))
	for _, id := range request.Instances {
		if member, _ := d.Group.Member(id); !member.InService() {
			continue
		}
		answer = draft.Later()
		terminate := action.Terminate{Instance: id}
		if len(d.Actions) < draft.WritesAtOnce && !slices.Contains(d.Actions, action.Action(terminate)) {
			d.Do(terminate)
		}
	}
	return answer
}
