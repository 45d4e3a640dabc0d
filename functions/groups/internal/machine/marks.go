package machine

import (
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/records/autoscale"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

const (
	outdatedTaint = names.Prefix + "outdated"
	// Cluster Autoscaler's marks are put on a Node along with one of drover's,
	// so that those that somebody else set are never taken off.
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	ownShield         = names.Prefix + "shielded"
	toBeDeleted       = "ToBeDeletedByClusterAutoscaler"
	ownToBeDeleted    = names.Prefix + "scaling-down"
)

// Marks are what drover puts on a Node for the length of some work.
type Marks struct {
	// Outdated steers pods to other nodes, so that they move only once.
	Outdated bool
	// Shielded keeps autoscalers off. They count an instance in Standby as
	// capacity, and would remove its idle replacement.
	Shielded bool
	// Doomed is since when the node is being scaled down.
	Doomed time.Time
	// Autoscaled leaves the scaler's own mark as it is.
	Autoscaled bool
}

// Apply makes the Node carry these marks and no other of ours.
func (k Marks) Apply(node *corev1.Node) {
	if !k.Autoscaled {
		autoscale.MarkUnneeded(node, time.Time{})
	}
	setTaint(node, k.Outdated, corev1.Taint{Key: outdatedTaint, Effect: corev1.TaintEffectPreferNoSchedule})

	if k.Shielded && !shielded(node) {
		node.Annotations = with(with(node.Annotations, scaleDownDisabled, "true"), ownShield, "true")
	} else if !k.Shielded && node.Annotations[ownShield] != "" {
		delete(node.Annotations, scaleDownDisabled)
		delete(node.Annotations, ownShield)
	}

	taint := corev1.Taint{Key: toBeDeleted, Value: strconv.FormatInt(k.Doomed.Unix(), 10), Effect: corev1.TaintEffectNoSchedule}
	if doomed := !k.Doomed.IsZero(); doomed && !hasTaint(node, toBeDeleted) {
		node.Annotations = with(node.Annotations, ownToBeDeleted, "true")
		setTaint(node, true, taint)
	} else if !doomed && node.Annotations[ownToBeDeleted] != "" {
		delete(node.Annotations, ownToBeDeleted)
		setTaint(node, false, taint)
	}
}

// on reports whether Apply would leave the Node as it is.
func (k Marks) on(node *corev1.Node) bool {
	doomed := !k.Doomed.IsZero()
	return k.Outdated == hasTaint(node, outdatedTaint) && (k.Autoscaled || autoscale.UnneededSince(node).IsZero()) &&
		(k.Shielded && shielded(node) || !k.Shielded && node.Annotations[ownShield] == "") &&
		(doomed && hasTaint(node, toBeDeleted) || !doomed && node.Annotations[ownToBeDeleted] == "")
}

func shielded(node *corev1.Node) bool { return node.Annotations[scaleDownDisabled] == "true" }

func hasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
}

func setTaint(node *corev1.Node, wanted bool, taint corev1.Taint) {
	if !wanted {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == taint.Key })
	} else if !hasTaint(node, taint.Key) {
		node.Spec.Taints = append(node.Spec.Taints, taint)
	}
}

func with(values map[string]string, key, value string) map[string]string {
	if values == nil {
		values = map[string]string{}
	}
	values[key] = value
	return values
}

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
	var urgent, others []Action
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
			urgent = append(urgent, CancelDrain{node})
		case marks.on(node):
		case move != nil:
			urgent = append(urgent, Mark{node, marks})
		default:
			others = append(others, Mark{node, marks})
		}
	}
	actions := slices.Concat(urgent, others)
	m.do(actions[:min(len(actions), 5*writesAtOnce)]...)
	m.st.Marked = len(actions) > 0 || len(wanted) > 0 || len(m.st.Disruptions) > 0
}

func (m *machine) wantedMarks(nodes map[string]*corev1.Node) map[string]Marks {
	wanted := map[string]Marks{}
	if run := m.st.Run; run != nil && run.Step == groupstate.Replace && run.Batches > 0 {
		outdated, _ := m.outdated(run.Target)
		for _, member := range outdated {
			wanted[member.ID] = Marks{Outdated: true}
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
			marks.Doomed = move.Began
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
