package fit

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/template/allocatable"
)

// Volumes returns where each of a pod's volumes can be mounted, leaving out those
// that can be anywhere. The keys of byClaim are namespace/name.
func Volumes(pod *corev1.Pod, byClaim map[string]*corev1.NodeSelector) []*corev1.NodeSelector {
	var volumes []*corev1.NodeSelector
	for _, claim := range kube.Claims(pod) {
		if where := byClaim[claim]; where != nil {
			volumes = append(volumes, where)
		}
	}
	return volumes
}

// Objection says what a node's labels and taints have against a pod with those volumes, or
// returns "". It looks neither at free room nor at other pods.
func Objection(node *corev1.Node, pod *corev1.Pod, volumes []*corev1.NodeSelector) string {
	return newNodeRules(pod, volumes).objection(node)
}

// nodeRules are what a pod demands of a Node's own labels and taints.
type nodeRules struct {
	selector    map[string]string
	affinity    nodeaffinity.RequiredNodeAffinity
	tolerations []corev1.Toleration
	volumes     []*corev1.NodeSelector
}

func newNodeRules(pod *corev1.Pod, volumes []*corev1.NodeSelector) nodeRules {
	return nodeRules{selector: pod.Spec.NodeSelector, affinity: nodeaffinity.GetRequiredNodeAffinity(pod), tolerations: pod.Spec.Tolerations, volumes: volumes}
}

func (r nodeRules) objection(node *corev1.Node) string {
	if !r.matchesAffinity(node) {
		return r.mismatch(node)
	}
	if taint, found := r.untoleratedTaint(node); found {
		return "it does not tolerate the taint " + taint.ToString()
	}
	for _, where := range r.volumes {
		if ok, _ := schedulinghelpers.MatchNodeSelectorTerms(node, where); !ok {
			return "its volume is in another zone"
		}
	}
	return ""
}

// mismatch names a label that the node lacks, if it is the selector that does not match.
func (r nodeRules) mismatch(node *corev1.Node) string {
	for _, key := range slices.Sorted(maps.Keys(r.selector)) {
		if value, found := node.Labels[key]; !found || value != r.selector[key] {
			return "its node selector wants the label " + key + "=" + r.selector[key]
		}
	}
	return "its node affinity does not match"
}

func (r nodeRules) matchesAffinity(node *corev1.Node) bool {
	ok, _ := r.affinity.Match(node) // A term that cannot be parsed matches nothing.
	return ok
}

func (r nodeRules) untoleratedTaint(node *corev1.Node) (corev1.Taint, bool) {
	binding := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	return schedulinghelpers.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, r.tolerations, binding, true)
}

// A Room is what is free on one node, for a caller that reads pods node by node. A
// Cluster counts the same requests, but must be given every pod at the start.
type Room struct{ free corev1.ResourceList }

// RoomOn returns what the node's pods leave free. A finished pod takes nothing.
func RoomOn(node *corev1.Node, pods []*corev1.Pod) *Room {
	running := slices.DeleteFunc(slices.Clone(pods), kube.Finished)
	return &Room{free: allocatable.Subtract(node.Status.Allocatable, allocatable.Requests(running...))}
}

// Reserve sets aside what the pod requests, or reports false and changes nothing.
func (r *Room) Reserve(pod *corev1.Pod) bool {
	requests := allocatable.Requests(pod)
	if len(allocatable.Lacking(r.free, requests)) > 0 {
		return false
	}
	r.free = allocatable.Subtract(r.free, requests)
	return true
}
