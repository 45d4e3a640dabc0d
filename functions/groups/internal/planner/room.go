package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/template/allocatable"
)

// A room finds places for pods that their volumes tie to a zone. A whole group
// is no help to such a pod when the replacement landed in another zone.
type room struct {
	// hosts are the nodes that take pods, newest first: those are the emptiest.
	hosts []*corev1.Node
	free  map[string]corev1.ResourceList
}

// lacksRoom names a pod of the node that would have nowhere to go. The node's
// pods must be in the snapshot.
func (s *mover) lacksRoom(node *corev1.Node) (obstacle string, known bool) {
	if !slices.ContainsFunc(workload(s.Pods[node.Name].Value), func(pod *corev1.Pod) bool { return len(kube.Claims(pod)) > 0 }) {
		return "", true
	}
	if _, ok := fact(s.machine, s.Volumes, facts.NeedVolumes); !ok {
		return "", false
	}
	if s.room == nil {
		s.room = &room{hosts: s.hosts(), free: map[string]corev1.ResourceList{}}
		// The pods of the drains under way have the first claim.
		for _, move := range s.st.Disruptions {
			if other := s.nodes[move.Instance]; move.Stage == groupstate.Draining && other != nil {
				if _, known := s.place(other); !known {
					return "", false
				}
			}
		}
	}
	return s.place(node)
}

func (s *mover) hosts() []*corev1.Node {
	hosts := slices.DeleteFunc(slices.Collect(maps.Values(s.nodes)), func(node *corev1.Node) bool {
		return !kube.Ready(node) || node.Spec.Unschedulable || s.moveOf(kube.InstanceID(node)) != nil
	})
	slices.SortFunc(hosts, func(a, b *corev1.Node) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return hosts
}

func (s *mover) place(node *corev1.Node) (obstacle string, known bool) {
	if !s.pods(node) {
		return "", false
	}
	for _, pod := range workload(s.Pods[node.Name].Value) {
		var volumes []*corev1.NodeSelector
		for _, claim := range kube.Claims(pod) {
			if where := s.Volumes.Value[claim]; where != nil {
				volumes = append(volumes, where)
			}
		}
		if len(volumes) == 0 {
			continue
		}
		if placed, known := s.placePod(pod, volumes); !placed {
			return fmt.Sprintf("pod %s/%s has a volume in %s, where no other node has room for it",
				pod.Namespace, pod.Name, node.Labels[corev1.LabelTopologyZone]), known
		}
	}
	return "", true
}

func (s *mover) placePod(pod *corev1.Pod, volumes []*corev1.NodeSelector) (placed, known bool) {
	// Each host that is looked at costs a request.
	const looksAtOnce = 10
	requests := allocatable.Requests(pod)
	suited := slices.DeleteFunc(slices.Clone(s.room.hosts), func(host *corev1.Node) bool { return !suits(host, pod, volumes) })
	for chunk := range slices.Chunk(suited, looksAtOnce) {
		if !s.pods(chunk...) {
			return false, false
		}
		for _, host := range chunk {
			free, ok := s.room.free[host.Name]
			if !ok {
				running := slices.DeleteFunc(slices.Clone(s.Pods[host.Name].Value), kube.Finished)
				free = allocatable.Subtract(host.Status.Allocatable, allocatable.Requests(running...))
			}
			if len(allocatable.Lacking(free, requests)) == 0 {
				s.room.free[host.Name] = allocatable.Subtract(free, requests)
				return true, true
			}
		}
	}
	return false, true
}

func suits(host *corev1.Node, pod *corev1.Pod, volumes []*corev1.NodeSelector) bool {
	for _, where := range volumes {
		if ok, err := schedulinghelpers.MatchNodeSelectorTerms(host, where); !ok || err != nil {
			return false
		}
	}
	_, repelled := schedulinghelpers.FindMatchingUntoleratedTaint(klog.Background(), host.Spec.Taints, pod.Spec.Tolerations, func(t *corev1.Taint) bool {
		return t.Effect != corev1.TaintEffectPreferNoSchedule
	}, true)
	attracted, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(host)
	return !repelled && attracted && err == nil
}
