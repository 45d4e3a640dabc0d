package canary

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/members"
	"github.com/nodedrover/drover/shared/kube"
)

// symptomOf says what is wrong with a canary's Node, which may be nil. It returns ""
// for a healthy one.
func symptomOf(d *draft.Draft, node *corev1.Node) (symptom string, known bool) {
	if node == nil {
		return "did not join the cluster", true
	}
	if !kube.Ready(node) {
		return "did not become Ready", true
	}
	pods, known := d.Read.Pods(node)
	if !known {
		return "", false
	}
	for _, daemonSet := range failingDaemonSets(pods) {
		excused, known := failsAnyway(d, daemonSet, node)
		if !known {
			return "", false
		}
		if !excused {
			return "did not run DaemonSet " + daemonSet, true
		}
	}
	if taint := members.StartupTaint(d.Spec, node); taint != "" {
		return "did not lose its startup taint " + taint, true
	}
	return "", true
}

func failingDaemonSets(pods []*corev1.Pod) []string {
	var failing []string
	for _, pod := range pods {
		daemonSet := kube.DaemonSetOf(pod)
		if daemonSet != "" && !kube.PodReady(pod) {
			failing = append(failing, daemonSet)
		}
	}
	return failing
}

// failsAnyway reports whether a DaemonSet fails without the change too: everywhere, or
// on each of a sample of the group's own nodes.
func failsAnyway(d *draft.Draft, daemonSet string, canary *corev1.Node) (fails, known bool) {
	broken, known := d.Read.BrokenDaemonSets()
	if !known {
		return false, false
	}
	if broken[daemonSet] {
		return true, true
	}
	podsOfPeers, known := d.Read.PodsOfEach(peersOf(d, canary))
	if !known {
		return false, false
	}
	for _, pods := range podsOfPeers {
		if !slices.Contains(failingDaemonSets(pods), daemonSet) {
			return false, true
		}
	}
	return len(podsOfPeers) > 0, true
}

// peersOf returns a few of the group's serving nodes that have the canary's architecture.
func peersOf(d *draft.Draft, canary *corev1.Node) []*corev1.Node {
	const sample = 3
	nodes, _ := d.Read.Nodes() // The canary's own Node came from them.
	var peers []*corev1.Node
	for _, member := range d.Group.Members {
		node := nodes[member.ID]
		if members.Serving(d.Spec, member, node) && node.Labels[corev1.LabelArchStable] == canary.Labels[corev1.LabelArchStable] {
			peers = append(peers, node)
		}
		if len(peers) == sample {
			break
		}
	}
	return peers
}
