package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// callBack turns the moves of a purpose round, but for those past return.
func (m *machine) callBack(purpose groupstate.Reason) {
	for i := range m.st.Disruptions {
		if move := &m.st.Disruptions[i]; move.Reason == purpose && move.Stage != groupstate.Terminating {
			m.setStage(move, groupstate.Returning)
		}
	}
}

// unwind brings the instances that were called back into service. Leaving Standby
// raises desired capacity, and fails above the maximum. So it raises the maximum
// if it must, exits, removes the surplus by id, and restores the maximum.
func (m *machine) unwind() {
	returning := m.returning()
	if m.st.Unwind == nil {
		if len(returning) == 0 {
			return
		}
		m.st.Unwind = &groupstate.Unwind{ExpectedDesired: m.Group.Desired}
		m.cancelRemovals("the group's capacity is being restored")
	}
	u := m.st.Unwind
	if m.Spec != nil && m.st.Phase != groupstate.Halted && m.st.Phase != groupstate.RollingBack {
		m.st.Phase = groupstate.Unwinding
	}
	m.again(5 * time.Second)
	switch {
	case !m.account(u):
	case len(returning) > 0:
		m.exitStandby(u, returning[:min(len(returning), action.StandbyLimit)])
	case m.calledBack():
	case u.Surplus > 0:
		m.trim(u)
	case m.moving(groupstate.Surplus):
	case u.RaisedMax != 0 && m.max() == u.RaisedMax:
		m.do(action.Update{Max: new(u.OwnerMax)})
	case u.RaisedMax != 0 && m.since(u.Change.At) < doubt && m.max() != u.OwnerMax:
	default:
		m.st.Unwind = nil
		m.note("the batch is back in service, and the group has the size that its owner asked for")
	}
}

func (m *machine) max() int32 { return aws.ToInt32(m.Group.ASG.MaxSize) }

func (m *machine) calledBack() bool {
	return slices.ContainsFunc(m.st.Disruptions, func(move groupstate.Disruption) bool { return move.Stage == groupstate.Returning })
}

// returning forgets the instances that are back, and returns those in Standby.
func (m *machine) returning() []asg.Member {
	var standby []asg.Member
	for i := range m.st.Disruptions {
		move := &m.st.Disruptions[i]
		if move.Stage != groupstate.Returning {
			continue
		}
		m.next("bringing instances back from Standby")
		m.again(5 * time.Second)
		switch member, _ := m.Group.Member(move.Instance); {
		case member.State == types.LifecycleStateStandby:
			instances, ok := fact(m, m.Disrupted, facts.NeedDisrupted)
			if slices.ContainsFunc(instances, func(i facts.Instance) bool { return i.ID == member.ID && i.Dead() }) {
				move.Stage = groupstate.Terminating
			} else if ok {
				standby = append(standby, member)
			}
		case !member.InStandby() && m.since(move.LastCall) >= doubt:
			move.Stage = ""
		}
	}
	m.st.Disruptions = slices.DeleteFunc(m.st.Disruptions, func(move groupstate.Disruption) bool { return move.Stage == "" })
	return standby
}

// account books the last change once it shows, and reports whether the books
// agree with the group. When somebody else has set desired capacity, their
// figure stands, and nothing of it is drover's surplus.
func (m *machine) account(u *groupstate.Unwind) bool {
	moved, change := m.Group.Desired-u.ExpectedDesired, u.Change
	recent := m.since(change.At) < doubt
	if change.Delta != 0 {
		shown := m.shown(change)
		if recent && (shown != change.Delta || moved != shown) {
			return false
		}
		if min(0, shown) <= moved && moved <= max(0, shown) {
			u.ExpectedDesired, u.Surplus, moved = u.ExpectedDesired+moved, u.Surplus+moved, 0
		}
		u.Change = groupstate.CapacityChange{At: change.At}
	}
	if moved != 0 {
		if recent {
			return false
		}
		u.ExpectedDesired, u.Surplus = m.Group.Desired, 0
		if u.RaisedMax != 0 {
			u.Surplus = max(m.Group.Desired-u.OwnerMax, 0)
		}
	}
	if u.Surplus <= 0 {
		m.st.Disruptions = slices.DeleteFunc(m.st.Disruptions, func(move groupstate.Disruption) bool { return move.Reason == groupstate.Surplus })
	}
	return true
}

// shown is how much of a change the group's instances bear out.
func (m *machine) shown(change groupstate.CapacityChange) int32 {
	shown := change.Delta
	for _, id := range change.Instances {
		switch member, listed := m.Group.Member(id); {
		case change.Delta > 0 && member.InStandby():
			shown -= member.Weight
		case change.Delta < 0 && listed && !member.Leaving():
			shown += member.Weight
		}
	}
	return shown
}

func (m *machine) exitStandby(u *groupstate.Unwind, members []asg.Member) {
	change := groupstate.CapacityChange{At: m.Now}
	for _, member := range members {
		change.Delta, change.Instances = change.Delta+member.Weight, append(change.Instances, member.ID)
	}
	if need := m.Group.Desired + change.Delta; need > m.max() {
		if u.RaisedMax == 0 || m.max() != u.RaisedMax && m.max() != u.OwnerMax && m.since(u.Change.At) >= doubt {
			u.OwnerMax = m.max()
		}
		u.RaisedMax, u.Change.At = need, m.Now
		m.do(action.Update{Max: &need})
		return
	}
	u.Change = change
	m.do(action.ExitStandby{Instances: change.Instances})
}

// trim takes the surplus away: first what has not launched, then named instances.
func (m *machine) trim(u *groupstate.Unwind) {
	m.next("removing the instances that had replaced them")
	if m.Group.Desired-u.Surplus < m.Group.Min {
		u.Surplus = max(m.Group.Desired-m.Group.Min, 0) // The owner has raised the minimum.
	}
	if m.moving(groupstate.Surplus) {
		return
	}
	if cancel := min(m.Group.Desired-m.Group.Launched(), u.Surplus); cancel > 0 {
		// The group may be about to launch what a fresh exit has asked for.
		if m.since(u.Change.At) >= doubt {
			u.Change = groupstate.CapacityChange{Delta: -cancel, At: m.Now}
			m.do(action.SetDesired{Desired: m.Group.Desired - cancel})
		}
		return
	}
	victims, ok := m.victims(int(u.Surplus))
	left := u.Surplus
	for _, member := range victims {
		if member.Weight <= left {
			left -= member.Weight
			m.addMove(groupstate.Disruption{Instance: member.ID, Reason: groupstate.Surplus, Message: "the node that it replaced is back in service"})
		}
	}
	if ok && left == u.Surplus && left > 0 {
		// Every instance weighs more than the surplus, so the group keeps them all.
		u.Change = groupstate.CapacityChange{Delta: -left, At: m.Now}
		m.do(action.SetDesired{Desired: m.Group.Desired - left})
	}
}

// victims orders the instances by how little it costs to lose them: those that
// do not serve, those that a rollback is after, and then the newest. The pods of
// the first few are looked at, and a node that they protect goes to the end.
func (m *machine) victims(wanted int) ([]asg.Member, bool) {
	nodes, ok := m.nodes()
	if !ok {
		return nil, false
	}
	bad := map[string]int{}
	if run := m.st.Run; run != nil && run.Step == groupstate.Replace {
		outdated, _ := m.outdated(run.Target)
		for _, member := range outdated {
			bad[member.ID] = 1
		}
	}
	born := func(member asg.Member) time.Time {
		if node := nodes[member.ID]; node != nil {
			return node.CreationTimestamp.Time
		}
		return m.Now
	}
	victims := slices.DeleteFunc(slices.Clone(m.Group.Members), func(member asg.Member) bool {
		return !member.InService() && !member.Launching() || m.moveOf(member.ID) != nil
	})
	for _, member := range victims {
		if member.InService() && !m.serving(member, nodes[member.ID]) {
			bad[member.ID] += 2
		}
	}
	slices.SortStableFunc(victims, func(a, b asg.Member) int {
		return cmp.Or(bad[b.ID]-bad[a.ID], born(b).Compare(born(a)))
	})
	protected := map[string]int{}
	for _, member := range victims[:min(len(victims), wanted+10)] {
		if node := nodes[member.ID]; node != nil {
			if ok = m.pods(node) && ok; m.protector(node) != "" {
				protected[member.ID] = 1
			}
		}
	}
	if !ok {
		return nil, false
	}
	slices.SortStableFunc(victims, func(a, b asg.Member) int { return protected[a.ID] - protected[b.ID] })
	return victims, true
}

// spendSurplus books the decrement of a surplus instance, if the books are open
// for it: they hold one decision's changes at a time.
func (s *mover) spendSurplus(member asg.Member) bool {
	u := s.st.Unwind
	if u == nil || s.Group.Desired != u.ExpectedDesired || u.Change.Delta != 0 && s.desired == s.Group.Desired || member.Weight-u.Change.Delta > u.Surplus {
		return false
	}
	s.desired -= member.Weight
	u.Change = groupstate.CapacityChange{Delta: u.Change.Delta - member.Weight, Instances: append(slices.Clone(u.Change.Instances), member.ID), At: s.Now}
	return true
}

func (m *machine) cancelRemovals(why string) {
	for i := range m.st.Disruptions {
		if move := &m.st.Disruptions[i]; move.Reason == groupstate.Removed && move.Stage != groupstate.Terminating {
			m.giveUp(move, why)
		}
	}
	m.st.Disruptions = slices.DeleteFunc(m.st.Disruptions, func(move groupstate.Disruption) bool { return move.Stage == "" })
}
