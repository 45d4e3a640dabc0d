package k8s

import (
	"cmp"
	"math/bits"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// scaleInOrder sorts a ReplicaSet's pods as its controller does, the first to go first.
func (c *Cluster) scaleInOrder(o owner) []*corev1.Pod {
	related := []owner{o}
	if parent := c.deploymentOf(o); parent != o {
		related = c.deployments[key(parent.namespace, parent.name)].sets
	}
	neighbours := map[string]int{}
	for _, set := range related {
		for name := range c.owned[set.key()] {
			neighbours[c.Pod(o.namespace, name).Spec.NodeName]++
		}
	}
	var pods []*corev1.Pod
	ranks := map[*corev1.Pod][]int{}
	for _, name := range inOrder(c.owned[o.key()]) {
		p := c.Pod(o.namespace, name)
		pods = append(pods, p)
		ranks[p] = c.scaleInRank(p, neighbours[p.Spec.NodeName])
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(slices.Compare(ranks[a], ranks[b]), cmp.Compare(a.UID, b.UID))
	})
	return pods
}

// scaleInRank lists the controller's criteria in order. The lower pod goes first.
func (c *Cluster) scaleInRank(p *corev1.Pod, neighbours int) []int {
	var progress, readyFor, restarts int
	switch {
	case PodReady(p):
		progress = 3
		readyFor = c.magnitude(podCondition(p, corev1.PodReady).LastTransitionTime.Time)
	case p.Status.Phase == corev1.PodRunning:
		progress = 2
	case p.Spec.NodeName != "":
		progress = 1
	}
	// A missing cost is zero.
	cost, _ := strconv.Atoi(p.Annotations[corev1.PodDeletionCost])
	for _, container := range p.Status.ContainerStatuses {
		restarts = max(restarts, int(container.RestartCount))
	}
	return []int{progress, cost, -neighbours, readyFor, -restarts, c.magnitude(p.CreationTimestamp.Time)}
}

// magnitude is the binary logarithm of an age, by which the controller compares ages.
func (c *Cluster) magnitude(since time.Time) int { return bits.Len64(uint64(c.sim.Now().Sub(since))) }
