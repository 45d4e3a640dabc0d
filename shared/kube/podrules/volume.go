package podrules

import (
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/component-helpers/storage/ephemeral"

	"github.com/nodedrover/drover/shared/kube"
)

// Volumes says where each bound claim, as namespace/name, can be mounted.
// kube.Client.VolumeAffinities reads it.
type Volumes map[string]*corev1.NodeSelector

// MountedBy returns the volumes of one pod's claims.
func (v Volumes) MountedBy(pod *corev1.Pod) Volumes {
	mounted := Volumes{}
	for _, claim := range kube.Claims(pod) {
		mounted[claim] = v[claim]
	}
	return mounted
}

// LocalTo returns the first claim whose data is on the node, or "". The claim need not
// have a pod. The node's pods only show which claims are ephemeral, and so go with them.
func (v Volumes) LocalTo(node *corev1.Node, pods []*corev1.Pod) string {
	identities := []string{node.Name, node.Labels[corev1.LabelHostname], kube.InstanceID(node)}
	first := ""
	for claim, where := range v {
		if !pinned(where, node, identities) || isEphemeral(claim, pods) {
			continue
		}
		if first == "" || claim < first {
			first = claim
		}
	}
	return first
}

// pinned reports whether a volume can be mounted on the node, and only on nodes that it
// names. No new node can take the place of those, as one can in a zone.
func pinned(where *corev1.NodeSelector, node *corev1.Node, identities []string) bool {
	if where == nil {
		return false
	}
	namesNodes := func(r corev1.NodeSelectorRequirement) bool { return picksNodes(r, identities) }
	for _, term := range where.NodeSelectorTerms {
		if !slices.ContainsFunc(term.MatchExpressions, namesNodes) && !slices.ContainsFunc(term.MatchFields, namesNodes) {
			return false
		}
	}
	matches, _ := nodeaffinity.NewLazyErrorNodeSelector(where).Match(node) // A term that is not valid matches no node.
	return matches
}

// picksNodes reports whether a requirement lists single nodes. Each storage driver has a
// label of its own for that, such as topology.topolvm.io/node or openebs.io/nodeid, so
// either the label's name or its value gives it away.
func picksNodes(r corev1.NodeSelectorRequirement, identities []string) bool {
	if r.Operator != corev1.NodeSelectorOpIn {
		return false
	}
	switch path.Base(r.Key) {
	case "hostname", "node", "nodename", "nodeid", "metadata.name":
		return true
	}
	return slices.ContainsFunc(r.Values, func(value string) bool {
		return value != "" && slices.Contains(identities, value)
	})
}

func isEphemeral(claim string, pods []*corev1.Pod) bool {
	for _, pod := range pods {
		for _, volume := range pod.Spec.Volumes {
			if volume.Ephemeral != nil && claim == pod.Namespace+"/"+ephemeral.VolumeClaimName(pod, &volume) {
				return true
			}
		}
	}
	return false
}
