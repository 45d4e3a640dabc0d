package planner

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// watchCanaries reaps the group's canaries for as long as there may be any.
func (m *machine) watchCanaries() {
	if m.st.LastCanary.IsZero() {
		return
	}
	instances, ok := fact(m, m.Canaries, facts.NeedCanaries)
	if !ok {
		return
	}
	left := false
	for _, instance := range instances {
		if instance.Group == m.Name && instance.State != "terminated" && instance.State != "shutting-down" {
			left = true
			if !wanted(instance, *m.st) {
				m.discard(instance)
			}
		}
	}
	// EC2 can take a while to list an instance that it has started.
	if !left && m.since(m.st.LastCanary) > 4*doubt && (m.st.Run == nil || len(m.st.Run.Canaries) == 0) {
		m.st.LastCanary = time.Time{}
	}
}

func wanted(instance facts.Instance, st groupstate.State) bool {
	if st.Run != nil && slices.ContainsFunc(st.Run.Canaries, func(c groupstate.Canary) bool { return c.Token == instance.Token }) {
		return true
	}
	// Its console output goes with it.
	return slices.ContainsFunc(st.Outbox.Condemned, func(v groupstate.Condemnation) bool { return v.Canary == instance.ID })
}

// discard terminates a canary, after draining what landed before its cordon.
func (m *machine) discard(instance facts.Instance) {
	nodes, ok := m.nodes()
	if !ok {
		return
	}
	node := nodes[instance.ID]
	if node == nil || instance.Dead() {
		m.do(action.TerminateCanary{Instance: instance.ID})
		return
	}
	m.again(poll)
	status := drain.StatusOf(node)
	switch {
	case !action.Isolated(node):
		m.do(action.IsolateCanary{Node: node})
	case !m.pods(node):
	case len(workload(m.Pods[node.Name].Value)) == 0 && status.Phase != drain.Draining, emptied(node):
		m.do(action.TerminateCanary{Instance: instance.ID})
	case status.Phase == drain.None:
		m.do(action.Drain{Node: node, Order: drain.Voluntary(instance.Group, config.DrainOf(m.Spec), Actor, "the canary has served its purpose", m.Now)})
	case status.Phase == drain.TimedOut:
		m.block("canary %s cannot be drained: %s", instance.ID, status.Blocker)
		m.do(action.CancelDrain{Node: node})
	}
}

// emptied reports whether a Node's drain leaves nothing to lose. The pods of a
// dead kubelet never confirm their exit, so there it is enough to evict them.
func emptied(node *corev1.Node) bool {
	status := drain.StatusOf(node)
	return status.Phase == drain.Drained && node.Spec.Unschedulable ||
		status.Phase == drain.TimedOut && status.Blocker.Cause == drain.Exiting && !kube.Ready(node)
}

// Reap plans the end of the expired canaries that no group's record accounts
// for, as when the table was replaced. It uses only the snapshot's time and
// common facts.
func Reap(s facts.Snapshot, states map[string]groupstate.State) Plan {
	m := &machine{Snapshot: s}
	m.st = &m.plan.State
	instances, _ := fact(m, m.Canaries, facts.NeedCanaries)
	for _, instance := range instances {
		if instance.State != "terminated" && instance.State != "shutting-down" &&
			states[instance.Group].LastCanary.IsZero() && m.Now.After(instance.Expires) {
			m.discard(instance)
		}
	}
	return m.plan
}
