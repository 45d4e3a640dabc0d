// Package fit tries pods on nodes as the scheduler's filters do: by requests,
// selectors, affinity, taints, host ports, volume zones and topology.
//
// A Cluster applies every filter to many pods, and what is tried on it can be
// undone. Objection and Room judge one node, and leave out host ports and topology.
package fit

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// A Cluster is a set of hosts and the pods on them.
type Cluster struct {
	// resources names those that some pod requests. Every list of amounts is in
	// this order, and in thousandths.
	resources []corev1.ResourceName
	shapes    []*Shape
	// spreading are the counters of the topology spreads, which count hosts too.
	spreading   []*counter
	allocatable map[*corev1.Node][]int64
	lastHostID  int
	undo        []change
}

// A Host is a Node, or one of the nodes that a model stands for.
type Host struct {
	Node *corev1.Node
	// Pods are those on it, in the order that they came.
	Pods []*Pod

	id      int
	free    []int64
	ports   []corev1.ContainerPort
	removed bool
}

// Removed reports whether the host has been taken away.
func (h *Host) Removed() bool { return h.removed }

type change struct {
	host *Host
	// pod is nil when it was the host that came or went.
	pod *Pod
	// sign is 1 for an arrival and -1 for a departure.
	sign int
}

// New returns a cluster without hosts, and a Pod for each pod, in order. volumes
// says where each claim can be mounted.
func New(pods []*corev1.Pod, volumes map[string]*corev1.NodeSelector) (*Cluster, []*Pod) {
	c := &Cluster{allocatable: map[*corev1.Node][]int64{}}
	shapes := map[string]*Shape{}
	selected := selectedLabels(pods)
	wrapped := make([]*Pod, len(pods))
	for i, pod := range pods {
		wrapped[i] = c.newPod(pod, shapes, selected, volumes)
	}
	c.addCounters()
	return c, wrapped
}

// Add adds an empty host. Many may share one Node, and each is then a machine of
// its own.
func (c *Cluster) Add(node *corev1.Node) *Host {
	room, ok := c.allocatable[node]
	if !ok {
		for _, name := range c.resources {
			quantity := node.Status.Allocatable[name]
			room = append(room, quantity.MilliValue())
		}
		c.allocatable[node] = room
	}
	c.lastHostID++
	h := &Host{Node: node, id: c.lastHostID, free: slices.Clone(room)}
	c.record(change{h, nil, 1})
	return h
}

// Remove takes a host away, with its pods.
func (c *Cluster) Remove(h *Host) {
	for _, p := range slices.Backward(slices.Clone(h.Pods)) {
		c.record(change{h, p, -1})
	}
	c.record(change{h, nil, -1})
}

// Place puts a pod on a host, whether or not it fits.
func (c *Cluster) Place(p *Pod, h *Host) { c.record(change{h, p, 1}) }

// Lift takes a pod off its host.
func (c *Cluster) Lift(p *Pod, h *Host) { c.record(change{h, p, -1}) }

// Mark returns the point that Undo goes back to.
func (c *Cluster) Mark() int { return len(c.undo) }

// Undo takes back all that was done since the mark.
func (c *Cluster) Undo(mark int) {
	for _, ch := range slices.Backward(c.undo[mark:]) {
		ch.sign = -ch.sign
		c.apply(ch)
	}
	c.undo = c.undo[:mark]
}

func (c *Cluster) record(ch change) {
	c.undo = append(c.undo, ch)
	c.apply(ch)
}

func (c *Cluster) apply(ch change) {
	h := ch.host
	p := ch.pod
	if p == nil {
		h.removed = ch.sign < 0
		for _, counter := range c.spreading {
			counter.addHost(h, ch.sign)
		}
		return
	}
	for i, request := range p.requests {
		h.free[i] -= int64(ch.sign) * request
	}
	if ch.sign > 0 {
		h.Pods = append(h.Pods, p)
		h.ports = append(h.ports, p.Shape.ports...)
	} else {
		h.Pods = without(h.Pods, p)
		for _, port := range p.Shape.ports {
			h.ports = without(h.ports, port)
		}
	}
	p.count(h, ch.sign)
}

// without removes an item. It searches from the end, as the last to come is most often the first to go.
func without[T comparable](items []T, item T) []T {
	for i, other := range slices.Backward(items) {
		if other == item {
			return slices.Delete(items, i, i+1)
		}
	}
	return items
}

// Fits reports whether the scheduler could put the pod on the host.
func (c *Cluster) Fits(p *Pod, h *Host) bool {
	return firstLacking(p, h.free) < 0 && p.Shape.Objection(h.Node) == "" && p.Shape.conflictWithPods(h) == ""
}

// Why says what keeps a pod off a host, or "".
func (c *Cluster) Why(p *Pod, h *Host) string {
	if objection := p.Shape.Objection(h.Node); objection != "" {
		return objection
	}
	if i := firstLacking(p, h.free); i >= 0 {
		return "it requests more " + string(c.resources[i]) + " than is free"
	}
	return p.Shape.conflictWithPods(h)
}

// firstLacking returns the index of the first resource of which too little is free, or -1.
func firstLacking(p *Pod, free []int64) int {
	for i, request := range p.requests {
		if request > 0 && request > free[i] {
			return i
		}
	}
	return -1
}

// Exceeds reports whether a pod requests more than the host would have if empty.
func (c *Cluster) Exceeds(p *Pod, h *Host) bool {
	return firstLacking(p, c.allocatable[h.Node]) >= 0
}

// Used returns the share of a host's resource that pods have requested.
func (c *Cluster) Used(h *Host, name corev1.ResourceName) float64 {
	i := slices.Index(c.resources, name)
	if i < 0 || c.allocatable[h.Node][i] == 0 {
		return 0
	}
	return 1 - float64(h.free[i])/float64(c.allocatable[h.Node][i])
}

// conflictWithPods says how the pods that are placed already keep the shape off a host, or "".
func (s *Shape) conflictWithPods(h *Host) string {
	for _, wanted := range s.ports {
		if slices.ContainsFunc(h.ports, func(taken corev1.ContainerPort) bool { return clash(wanted, taken) }) {
			return "its host port " + strconv.Itoa(int(wanted.HostPort)) + " is taken"
		}
	}
	return s.topology(h)
}
