package disruption

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/members"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// removeSurplus takes away what an unwind added to desired capacity: first the part that
// has not launched, and then named instances. Lowering the figure alone would let Auto
// Scaling choose which nodes die.
func removeSurplus(d *draft.Draft, u *groupstate.Unwind) result.Result {
	removing := result.Wait(result.RemovingSurplus, "removing the instances that had replaced them")
	// The owner may have raised the minimum meanwhile.
	u.Surplus = min(u.Surplus, max(d.Group.Desired-d.Group.Min, 0))
	if d.State.Disrupting(groupstate.Surplus) {
		return removing
	}
	if unlaunched := min(d.Group.Desired-d.Group.Launched(), u.Surplus); unlaunched > 0 {
		// Just after a change, the instances that a read lacks may be there after all.
		if !d.MayLag(u.Change.At) {
			lowerDesired(d, u, unlaunched)
		}
		return removing
	}
	candidates, known := cheapestToLose(d, int(u.Surplus))
	if !known {
		return removing
	}
	left := u.Surplus
	for _, member := range candidates {
		if member.Weight <= left {
			left -= member.Weight
			Begin(d, groupstate.Disruption{Instance: member.ID, Reason: groupstate.Surplus, Message: "the node that it replaced is back in service"})
		}
	}
	if left > 0 && left == u.Surplus {
		// Every instance weighs more than the surplus, so the group will keep them all.
		lowerDesired(d, u, left)
	}
	return removing
}

func lowerDesired(d *draft.Draft, u *groupstate.Unwind, by int32) {
	u.Change = groupstate.CapacityChange{Delta: -by, At: d.Now}
	d.Do(action.SetDesired{Desired: d.Group.Desired - by})
}

// A loss describes what it would mean to remove one instance.
type loss struct {
	member asg.Member
	// broken is set when the instance is in service but serves no pods.
	broken bool
	// outdated is set when a rollback would replace it anyway.
	outdated  bool
	joined    time.Time
	protected bool
}

// cheapestToLose orders the instances by how little it costs to remove them: broken ones,
// then outdated ones, and then the newest. A node that do-not-disrupt protects goes last.
func cheapestToLose(d *draft.Draft, wanted int) ([]asg.Member, bool) {
	nodes, known := d.Read.Nodes()
	if !known {
		return nil, false
	}
	outdated := outdatedIDs(d)
	var losses []loss
	for _, member := range d.Group.Members {
		if !member.Launched() || d.State.DisruptionOf(member.ID) != nil {
			continue
		}
		node := nodes[member.ID]
		l := loss{member: member, broken: member.InService() && !members.Serving(d.Spec, member, node), outdated: outdated[member.ID], joined: d.Now}
		if node != nil {
			l.joined = node.CreationTimestamp.Time
		}
		losses = append(losses, l)
	}
	slices.SortStableFunc(losses, func(a, b loss) int {
		return cmp.Or(trueFirst(a.broken, b.broken), trueFirst(a.outdated, b.outdated), b.joined.Compare(a.joined))
	})
	// Each node's pods cost a request, so only those of the likely choices are read.
	const extra = 10
	for i := range min(len(losses), wanted+extra) {
		held := members.Hold(d, losses[i].member, nodes[losses[i].member.ID])
		known = known && !held.Has(result.FactUnread)
		losses[i].protected = held.IsBlocked()
	}
	slices.SortStableFunc(losses, func(a, b loss) int { return trueFirst(!a.protected, !b.protected) })
	ordered := make([]asg.Member, len(losses))
	for i, l := range losses {
		ordered[i] = l.member
	}
	return ordered, known
}

// outdatedIDs returns the instances that the running rollout will replace, once it has
// pointed the group at its target.
func outdatedIDs(d *draft.Draft) map[string]bool {
	ids := map[string]bool{}
	run := d.State.Run
	if run == nil || run.Step != groupstate.Replace {
		return ids
	}
	outdated, _ := members.Outdated(d, run.Target)
	for _, member := range outdated {
		ids[member.ID] = true
	}
	return ids
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
