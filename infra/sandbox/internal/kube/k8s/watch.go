package k8s

import corev1 "k8s.io/api/core/v1"

// A Removal is an accepted eviction, or a deletion, of a pod that was not yet terminating.
type Removal struct {
	// Caller is a principal's name, or one of package journal's constants.
	Caller string
	// Pod is as it was just before.
	Pod     *corev1.Pod
	Evicted bool
}

type watchers struct {
	pods     []func(before, after *corev1.Pod)
	nodes    []func(before, after *corev1.Node)
	removals []func(Removal)
}

// OnPod has see told of every write to a pod. before is nil for a new pod, and
// after for one that is gone. see must not change the cluster.
func (c *Cluster) OnPod(see func(before, after *corev1.Pod)) {
	c.watchers.pods = append(c.watchers.pods, see)
}

// OnNode is OnPod for Nodes.
func (c *Cluster) OnNode(see func(before, after *corev1.Node)) {
	c.watchers.nodes = append(c.watchers.nodes, see)
}

// OnRemoval has see told of each Removal, before it takes effect. A pod that goes
// with its Node is not one. see must not change the cluster.
func (c *Cluster) OnRemoval(see func(Removal)) {
	c.watchers.removals = append(c.watchers.removals, see)
}

func (c *Cluster) announce(r Removal) {
	if r.Pod.DeletionTimestamp != nil {
		return
	}
	for _, see := range c.watchers.removals {
		see(r)
	}
}
