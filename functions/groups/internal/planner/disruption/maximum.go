package disruption

import (
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// This file raises a group's maximum size for an unwind, and puts the owner's back. A call
// is stored before it is made and may then be lost, so the unwind remembers every figure
// that it has asked for. Any other is the owner's.

// maxSize is Auto Scaling's own maximum. Group.Max may be a manifest's instead.
func maxSize(group *asg.Group) int32 { return aws.ToInt32(group.ASG.MaxSize) }

// raiseMax sets a maximum that is above the owner's.
func raiseMax(d *draft.Draft, u *groupstate.Unwind, size int32) {
	if u.RaisedMax == 0 {
		u.OwnerMax = maxSize(d.Group)
	} else if u.RaisedMax != size && !slices.Contains(u.EarlierMaxes, u.RaisedMax) {
		// The stored record shares the list, so an append must copy it.
		u.EarlierMaxes = append(slices.Clip(u.EarlierMaxes), u.RaisedMax)
	}
	u.RaisedMax = size
	u.RaisedAt = d.Now
	d.Do(action.Update{Max: &size})
}

// syncMax forgets a raise once the owner has set a new maximum, which stands.
func syncMax(d *draft.Draft, u *groupstate.Unwind) result.Result {
	current := maxSize(d.Group)
	accountedFor := current == u.OwnerMax || current == u.RaisedMax || slices.Contains(u.EarlierMaxes, current)
	if u.RaisedMax == 0 || accountedFor {
		return result.GoOn()
	}
	if d.MayLag(u.RaisedAt) {
		return result.WaitQuietly(result.ReadLags)
	}
	u.OwnerMax = 0
	u.RaisedMax = 0
	u.EarlierMaxes = nil
	return result.GoOn()
}

// restoreMax goes on once the maximum is the owner's again, or as near to that as the
// group's size allows. Below desired capacity, Auto Scaling would choose nodes to end.
func restoreMax(d *draft.Draft, u *groupstate.Unwind) result.Result {
	current := maxSize(d.Group)
	lowest := max(u.OwnerMax, d.Group.Desired)
	switch {
	case u.RaisedMax == 0:
		return result.GoOn()
	case current > lowest && exceedsOwnersMax(d, u):
		raiseMax(d, u, lowest)
		return result.WaitQuietly(result.ReadLags)
	case current > lowest:
		d.Do(action.Update{Max: &lowest})
		return result.WaitQuietly(result.ReadLags)
	case d.MayLag(u.RaisedAt):
		// This read may be from before the raise.
		return result.WaitQuietly(result.ReadLags)
	}
	return result.GoOn()
}

func exceedsOwnersMax(d *draft.Draft, u *groupstate.Unwind) bool {
	return u.RaisedMax != 0 && d.Group.Desired > u.OwnerMax
}

// MaxOwed is the code of a group whose maximum is still above its owner's.
const MaxOwed result.Code = "MaxOwed"

// forgetOverruledMax drops the debt once the owner has set a maximum again.
func forgetOverruledMax(d *draft.Draft) {
	owed := d.State.OwedMax
	if maxSize(d.Group) != owed.Raised && !d.MayLag(owed.Tried) {
		d.State.OwedMax = groupstate.OwedMax{}
	}
}

// owedMaxIsDue reports whether another unwind should try to restore the maximum: at once
// when the group has shrunk, and otherwise every hour, when it has no other work.
func owedMaxIsDue(d *draft.Draft) bool {
	state := d.State
	if state.OwedMax.Raised == 0 || len(state.Disruptions) > 0 || d.MayLag(state.OwedMax.Tried) {
		return false
	}
	if d.Group.Desired <= state.OwedMax.Owners {
		return true
	}
	idle := d.Spec != nil && state.Run == nil && !state.Paused
	return idle && d.Since(state.OwedMax.Tried) >= time.Hour
}

// takeUpOwedMax hands the debt to a new unwind, whose surplus is all that is above the owner's figure.
func takeUpOwedMax(d *draft.Draft, u *groupstate.Unwind) {
	u.OwnerMax = d.State.OwedMax.Owners
	u.RaisedMax = d.State.OwedMax.Raised
	acceptOwnersFigure(u, d.Group.Desired)
	d.State.OwedMax = groupstate.OwedMax{}
}

func reportOwedMax(d *draft.Draft) result.Result {
	owed := d.State.OwedMax
	if owed.Raised == 0 {
		return result.GoOn()
	}
	return result.Wait(MaxOwed, "the maximum is %d, and goes back to %d once a node can be drained; that is tried every hour", owed.Raised, owed.Owners)
}
