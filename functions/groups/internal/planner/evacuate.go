package planner

import (
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// evacuate replaces the instances that EC2 has said it will take: like a batch
// of a rollout while there is time, and by force once there is not.
func (m *machine) evacuate() {
	var due []groupstate.Evacuation
	for _, e := range m.st.Evacuations {
		switch {
		case !e.By.IsZero() && e.By.Sub(m.Now) <= m.Spec.Drain.ForcedDeadline+time.Hour:
			m.next("giving up instance %s, as time has run out: %s", e.Instance, e.Message)
			m.force(e)
		case m.moveOf(e.Instance) == nil:
			due = append(due, e)
		}
	}
	if len(due) == 0 || m.st.Unwind != nil || m.moving(groupstate.Evacuated) || !m.canLaunch() {
		return
	}
	room := min(m.Spec.Rollout.Batch.Resolve(m.inService()), m.spare())
	for _, e := range due {
		// With no time given the instance may go at any moment, window or not.
		if member, _ := m.Group.Member(e.Instance); room > 0 && member.InService() && (e.By.IsZero() || m.windowOpen()) {
			room--
			m.addMove(groupstate.Disruption{Instance: e.Instance, Reason: groupstate.Evacuated, Message: e.Message})
			m.note("replacing instance %s ahead of time: %s", e.Instance, e.Message)
		}
	}
}

// force lets the terminate hook drain an instance. The hook may not hold one in
// Standby, so that one is drained first, and its move then terminates it.
func (m *machine) force(e groupstate.Evacuation) {
	if member, _ := m.Group.Member(e.Instance); member.InService() {
		m.do(action.Terminate{Instance: e.Instance})
	} else if nodes, _ := m.nodes(); nodes[e.Instance] != nil && !drain.StatusOf(nodes[e.Instance]).Forced {
		m.do(action.Drain{Node: nodes[e.Instance], Order: drain.Forced(m.Name, m.Spec.Drain, Actor, e.Message, m.Now.Add(m.Spec.Drain.ForcedDeadline))})
	}
}
