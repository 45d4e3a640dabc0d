package k8s

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
)

func (p *pod) priority() int32 { return ptr.Deref(p.object.Spec.Priority, 0) }

// preempt makes room for a pod by deleting pods of a lower priority, on the node
// where that takes the fewest. It does not try to spare their budgets.
func (c *Cluster) preempt(p *pod, admits func(*node) bool) {
	s := &c.scheduler
	if p.priority() <= s.lowest {
		return
	}
	var fewest []*pod
	for _, n := range slices.Concat(s.open.nodes, s.shunned.nodes) {
		if !admits(n) {
			continue
		}
		victims, enough := n.victimsFor(p)
		if !enough {
			continue
		}
		if len(victims) == 0 {
			// The room is already on its way.
			return
		}
		if fewest == nil || len(victims) < len(fewest) {
			fewest = victims
		}
	}
	for _, victim := range fewest {
		c.DeletePod(journal.Kubernetes, victim.object, nil)
	}
}

// victimsFor returns the pods that must go for p to fit, besides those that are going.
func (n *node) victimsFor(p *pod) (victims []*pod, enough bool) {
	used := maps.Clone(n.used)
	var lower []*pod
	for _, name := range inOrder(n.pods) {
		other := n.pods[name]
		if other.priority() >= p.priority() || finished(other.object) {
			continue
		}
		if other.live() {
			lower = append(lower, other)
		} else {
			used.add(other.requests, -1)
		}
	}
	slices.SortStableFunc(lower, func(a, b *pod) int { return cmp.Compare(a.priority(), b.priority()) })
	for _, other := range lower {
		if n.room.holds(used, p.requests) {
			break
		}
		used.add(other.requests, -1)
		victims = append(victims, other)
	}
	return victims, n.room.holds(used, p.requests)
}
