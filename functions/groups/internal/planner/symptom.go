package planner

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/shared/kube"
)

// symptom says what is wrong with a canary's Node, if that can be told.
func (m *machine) symptom(node *corev1.Node) (string, bool) {
	switch {
	case node == nil:
		return "did not join the cluster", true
	case !kube.Ready(node):
		return "did not become Ready", true
	case !m.pods(node):
		return "", false
	}
	for _, pod := range m.Pods[node.Name].Value {
		set := kube.DaemonSetOf(pod)
		if set == "" || kube.PodReady(pod) {
			continue
		}
		if excused, known := m.excused(set, node); !known {
			return "", false
		} else if !excused {
			return "did not run DaemonSet " + set, true
		}
	}
	if taint := m.startupTaint(node); taint != "" {
		return "did not lose its startup taint " + taint, true
	}
	return "", true
}

// excused reports whether a DaemonSet fails without the change too: everywhere, or
// on a sample of the group's own nodes of the canary's architecture.
func (m *machine) excused(set string, canary *corev1.Node) (excused, known bool) {
	const sample = 3
	broken, ok := fact(m, m.BrokenDaemonSets, facts.NeedBrokenDaemonSets)
	if !ok || broken[set] {
		return ok, ok
	}
	var peers []*corev1.Node
	for _, member := range m.Group.Members {
		node := m.Nodes.Value[member.ID]
		if len(peers) < sample && m.serving(member, node) && node.Labels[corev1.LabelArchStable] == canary.Labels[corev1.LabelArchStable] {
			peers = append(peers, node)
		}
	}
	if !m.pods(peers...) {
		return false, false
	}
	return len(peers) > 0 && !slices.ContainsFunc(peers, func(peer *corev1.Node) bool {
		return !slices.ContainsFunc(m.Pods[peer.Name].Value, func(pod *corev1.Pod) bool { return kube.DaemonSetOf(pod) == set && !kube.PodReady(pod) })
	}), true
}
