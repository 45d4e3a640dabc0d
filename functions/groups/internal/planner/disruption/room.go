package disruption

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/fit"
	"github.com/nodedrover/drover/shared/kube/podrules"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// A room finds places for pods that their volumes tie to a zone. Full capacity is no
// help to such a pod when the replacement landed in another zone.
type room struct {
	read    *facts.Reader
	volumes map[string]*corev1.NodeSelector
	// hosts are the nodes that take pods, newest first, as those are the emptiest.
	hosts []*corev1.Node
	// free is what is left on the hosts that have been looked at, by name.
	free map[string]*fit.Room
}

// findRoom goes on when each of the node's pods that a volume ties down has a place to go.
func (r *disrupter) findRoom(node *corev1.Node, pods []*corev1.Pod) result.Result {
	hasClaims := func(pod *corev1.Pod) bool { return podrules.MustMove(pod) && len(kube.Claims(pod)) > 0 }
	if !slices.ContainsFunc(pods, hasClaims) {
		return result.GoOn()
	}
	volumes, known := r.Read.Volumes()
	if !known {
		return result.Unread()
	}
	if r.room == nil {
		r.room = &room{read: r.Read, volumes: volumes, hosts: r.hosts(), free: map[string]*fit.Room{}}
		// The pods of the drains under way take their places first.
		for _, other := range r.State.Disruptions {
			draining := r.nodes[other.Instance]
			if other.Stage != groupstate.Draining || draining == nil {
				continue
			}
			if placed := r.room.place(draining); placed.Has(result.FactUnread) {
				return placed
			}
		}
	}
	return r.room.place(node)
}

func (r *disrupter) hosts() []*corev1.Node {
	hosts := slices.DeleteFunc(slices.Collect(maps.Values(r.nodes)), func(node *corev1.Node) bool {
		return !kube.Ready(node) || node.Spec.Unschedulable || r.State.DisruptionOf(kube.InstanceID(node)) != nil
	})
	slices.SortFunc(hosts, func(a, b *corev1.Node) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return hosts
}

// place reserves room for the node's tied pods, and is blocked by the first that has none.
func (r *room) place(node *corev1.Node) result.Result {
	pods, known := r.read.Pods(node)
	if !known {
		return result.Unread()
	}
	for _, pod := range pods {
		ties := fit.Volumes(pod, r.volumes)
		if len(ties) == 0 || !podrules.MustMove(pod) {
			continue
		}
		placed, known := r.placePod(pod, ties)
		if !known {
			return result.Unread()
		}
		if !placed {
			return result.Block(result.NoRoom, "pod %s/%s has a volume in %s, where no other node has room for it",
				pod.Namespace, pod.Name, node.Labels[corev1.LabelTopologyZone])
		}
	}
	return result.GoOn()
}

func (r *room) placePod(pod *corev1.Pod, ties []*corev1.NodeSelector) (placed, known bool) {
	// Each host that is looked at costs a request.
	const hostsAtOnce = 10
	suited := slices.DeleteFunc(slices.Clone(r.hosts), func(host *corev1.Node) bool { return !fit.Admits(host, pod, ties) })
	for hosts := range slices.Chunk(suited, hostsAtOnce) {
		podsOfHosts, known := r.read.PodsOfEach(hosts)
		if !known {
			return false, false
		}
		for i, host := range hosts {
			if r.free[host.Name] == nil {
				r.free[host.Name] = fit.RoomOn(host, podsOfHosts[i])
			}
			if r.free[host.Name].Reserve(pod) {
				return true, true
			}
		}
	}
	return false, true
}
