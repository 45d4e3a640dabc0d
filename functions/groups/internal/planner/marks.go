package planner

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// mark gives each Node the marks that the state calls for, and cancels the
// drains that no move accounts for. So whatever ends the work also cleans up.
func (m *machine) mark() {
	if !m.st.Marked {
		return
	}
	nodes, ok := m.nodes()
	if !ok {
		return
	}
	wanted := m.wantedMarks(nodes)
	var urgent, others []action.Action
	for _, member := range m.Group.Members {
		node, move := nodes[member.ID], m.moveOf(member.ID)
		if node == nil || member.Leaving() {
			continue
		}
		status, marks := drain.StatusOf(node), wanted[member.ID]
		marks.Autoscaled = m.st.Autoscaled
		orphan := move == nil || move.Stage == groupstate.Waiting || move.Stage == groupstate.Returning
		switch {
		case status.Forced:
		case status.Owner == Actor && orphan:
			urgent = append(urgent, action.CancelDrain{Node: node})
		case marks.On(node):
		case move != nil:
			urgent = append(urgent, action.Mark{Node: node, Marks: marks})
		default:
			others = append(others, action.Mark{Node: node, Marks: marks})
		}
	}
	actions := slices.Concat(urgent, others)
	m.do(actions[:min(len(actions), 5*writesAtOnce)]...)
	m.st.Marked = len(actions) > 0 || len(wanted) > 0 || len(m.st.Disruptions) > 0
}

func (m *machine) wantedMarks(nodes map[string]*corev1.Node) map[string]action.Marks {
	wanted := map[string]action.Marks{}
	if run := m.st.Run; run != nil && run.Step == groupstate.Replace && run.Batches > 0 {
		outdated, _ := m.outdated(run.Target)
		for _, member := range outdated {
			wanted[member.ID] = action.Marks{Outdated: true}
		}
	}
	var began time.Time
	for _, move := range m.st.Disruptions {
		marks := wanted[move.Instance]
		if move.Reason.Replaces() {
			marks.Shielded = true
			if began.IsZero() || move.Began.Before(began) {
				began = move.Began
			}
		} else if move.ScaleDown && move.Stage != groupstate.Waiting {
			marks.ScalingDownSince = move.Began
		}
		wanted[move.Instance] = marks
	}
	for _, member := range m.Group.Members {
		if node := nodes[member.ID]; node != nil && !began.IsZero() && !node.CreationTimestamp.Time.Before(began) {
			marks := wanted[member.ID]
			marks.Shielded = true
			wanted[member.ID] = marks
		}
	}
	return wanted
}
