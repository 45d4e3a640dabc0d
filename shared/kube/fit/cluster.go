// Package fit tries pods on nodes as the scheduler's filters do: by requests,
// selectors, affinity, taints, host ports, volume zones and topology. What is
// tried can be undone.
package fit

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// A Cluster is a set of hosts and the pods on them.
type Cluster struct {
	resources []corev1.ResourceName
	shapes    []*Shape
	spreading []*counter
	room      map[*corev1.Node][]int64
	hosts     int
	undo      []change
}

// A Host is a Node, or one of the nodes that a model stands for.
type Host struct {
	Node *corev1.Node
	// Pods are those on it, in the order that they came.
	Pods []*Pod

	id    int
	free  []int64
	ports []corev1.ContainerPort
}

type change struct {
	host *Host
	// pod is nil when it was the host that came or went.
	pod  *Pod
	sign int
}

// New returns a cluster without hosts, and a Pod for each pod, in order. volumes
// says where each claim can be mounted.
func New(pods []*corev1.Pod, volumes map[string]*corev1.NodeSelector) (*Cluster, []*Pod) {
	c := &Cluster{room: map[*corev1.Node][]int64{}}
	shapes, telling, wrapped := map[string]*Shape{}, tellingLabels(pods), make([]*Pod, len(pods))
	for i, pod := range pods {
		wrapped[i] = c.newPod(pod, shapes, telling, volumes)
	}
	c.addCounters()
	return c, wrapped
}

// Add adds an empty host. Many may share one Node, and each is then a machine of
// its own.
func (c *Cluster) Add(node *corev1.Node) *Host {
	room, ok := c.room[node]
	if !ok {
		for _, name := range c.resources {
			quantity := node.Status.Allocatable[name]
			room = append(room, quantity.MilliValue())
		}
		c.room[node] = room
	}
	c.hosts++
	h := &Host{Node: node, id: c.hosts, free: slices.Clone(room)}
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
	h, p := ch.host, ch.pod
	if p == nil {
		for _, counter := range c.spreading {
			counter.addHost(h, ch.sign)
		}
		return
	}
	for i, request := range p.requests {
		h.free[i] -= int64(ch.sign) * request
	}
	// Pods leave a host in the reverse of the order that they came in.
	if ch.sign > 0 {
		h.Pods, h.ports = append(h.Pods, p), append(h.ports, p.Shape.ports...)
	} else {
		h.Pods, h.ports = h.Pods[:len(h.Pods)-1], h.ports[:len(h.ports)-len(p.Shape.ports)]
	}
	p.count(h, ch.sign)
}

// Fits reports whether the scheduler could put the pod on the host.
func (c *Cluster) Fits(p *Pod, h *Host) bool {
	return short(p, h) < 0 && p.Shape.Objection(h.Node) == "" && p.Shape.crowding(h) == ""
}

// Why says what keeps a pod off a host, or "".
func (c *Cluster) Why(p *Pod, h *Host) string {
	if objection := p.Shape.Objection(h.Node); objection != "" {
		return objection
	}
	if i := short(p, h); i >= 0 {
		return "it requests more " + string(c.resources[i]) + " than is free"
	}
	return p.Shape.crowding(h)
}

// short returns the first resource that the host has too little of, or -1.
func short(p *Pod, h *Host) int {
	for i, request := range p.requests {
		if request > 0 && request > h.free[i] {
			return i
		}
	}
	return -1
}

// Exceeds reports whether a pod requests more than the host would have if empty.
func (c *Cluster) Exceeds(p *Pod, h *Host) bool { return short(p, &Host{free: c.room[h.Node]}) >= 0 }

// Used returns the share of a host's resource that pods have requested.
func (c *Cluster) Used(h *Host, name corev1.ResourceName) float64 {
	i := slices.Index(c.resources, name)
	if i < 0 || c.room[h.Node][i] == 0 {
		return 0
	}
	return 1 - float64(h.free[i])/float64(c.room[h.Node][i])
}

func (s *Shape) crowding(h *Host) string {
	for _, wanted := range s.ports {
		if slices.ContainsFunc(h.ports, func(taken corev1.ContainerPort) bool { return clash(wanted, taken) }) {
			return "its host port " + strconv.Itoa(int(wanted.HostPort)) + " is taken"
		}
	}
	return s.topology(h)
}
