package k8s

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/klog/v2"

	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
)

// A node is what the controllers know of one node name. It outlives the Node
// while pods are still bound to the name.
type node struct {
	name    string
	object  *corev1.Node
	kubelet *Kubelet
	pods    map[string]*pod
	// used sums the requests of the pods that have not finished.
	used amounts
	room amounts
	// pool and slot are the node's place in the scheduler.
	pool *pool
	slot int
}

func (c *Cluster) node(name string) *node {
	n := c.nodes[name]
	if n == nil {
		n = &node{name: name, pods: map[string]*pod{}, used: amounts{}}
		c.nodes[name] = n
	}
	return n
}

// Node returns a Node, or nil.
func (c *Cluster) Node(name string) *corev1.Node { return as[*corev1.Node](c.Get(Nodes, "", name)) }

// PodsOn returns the pods that are bound to a node.
func (c *Cluster) PodsOn(name string) []*corev1.Pod {
	n := c.nodes[name]
	if n == nil {
		return nil
	}
	pods := make([]*corev1.Pod, 0, len(n.pods))
	for _, k := range inOrder(n.pods) {
		pods = append(pods, n.pods[k].object)
	}
	return pods
}

// Undrained names the pods that a drain of the node would have to move or is
// still waiting for.
func (c *Cluster) Undrained(name string) []string {
	var left []string
	for _, p := range c.PodsOn(name) {
		if _, mirror := p.Annotations[corev1.MirrorPodAnnotationKey]; !mirror && !finished(p) && !isDaemon(p) {
			left = append(left, keyOf(p))
		}
	}
	return left
}

// Place locates a node for the journal.
func (c *Cluster) Place(name string) journal.Place {
	var instance string
	if n := c.nodes[name]; n != nil && n.kubelet != nil {
		instance = n.kubelet.providerID[strings.LastIndex(n.kubelet.providerID, "/")+1:]
	}
	return c.journal.Place(instance, name)
}

// PutNode stores a Node on a caller's behalf, and notes a cordon or its end.
func (c *Cluster) PutNode(caller string, n *corev1.Node) {
	if before := c.Node(n.Name); before != nil && before.Spec.Unschedulable != n.Spec.Unschedulable {
		c.journal.Cordons = append(c.journal.Cordons, journal.Cordon{Stamp: c.stamp(caller), Place: c.Place(n.Name), On: n.Spec.Unschedulable})
	}
	c.Put(Nodes, n)
}

// EditNode changes a Node as a person with kubectl would.
func (c *Cluster) EditNode(name string, change func(*corev1.Node)) {
	n := c.Node(name).DeepCopy()
	change(n)
	c.PutNode(journal.Outsider, n)
}

// NodeReady reports whether there is a Node and its Ready condition is true.
func NodeReady(n *corev1.Node) bool { return readiness(n) == corev1.ConditionTrue }

func readiness(n *corev1.Node) corev1.ConditionStatus { return nodeCondition(n, corev1.NodeReady) }

func nodeCondition(n *corev1.Node, kind corev1.NodeConditionType) corev1.ConditionStatus {
	if n != nil {
		for _, cond := range n.Status.Conditions {
			if cond.Type == kind {
				return cond.Status
			}
		}
	}
	return ""
}

func (c *Cluster) nodeChanged(before, after *corev1.Node) {
	if after == nil {
		c.nodeDeleted(c.node(before.Name))
		return
	}
	n := c.node(after.Name)
	n.object, n.room = after, amountsOf(after.Status.Allocatable)
	if n.kubelet != nil && NodeReady(before) != NodeReady(after) {
		n.kubelet.notify()
	}
	if !equality.Semantic.DeepEqual(after.Spec.Taints, c.conditionTaints(after)) {
		c.soon("taints/"+n.name, func() { c.syncTaints(n) })
	}
	if before != nil && n.kubelet != nil && !maps.EqualFunc(before.Status.Capacity, after.Status.Capacity, resource.Quantity.Equal) {
		c.sim.After(statusPeriod, n.kubelet.advertise)
	}
	if before != nil && !placementChanged(before, after) {
		return
	}
	c.fileNode(n)
	c.placeDaemonsSoon(n.name)
	if slices.ContainsFunc(after.Spec.Taints, noExecute) {
		for _, k := range inOrder(n.pods) {
			c.enforceTaints(n.pods[k])
		}
	}
}

func placementChanged(before, after *corev1.Node) bool {
	return before.Spec.Unschedulable != after.Spec.Unschedulable || !maps.Equal(before.Labels, after.Labels) ||
		!slices.EqualFunc(before.Spec.Taints, after.Spec.Taints, func(a, b corev1.Taint) bool { return a.MatchTaint(&b) && a.Value == b.Value }) ||
		!maps.EqualFunc(before.Status.Allocatable, after.Status.Allocatable, resource.Quantity.Equal)
}

func (c *Cluster) nodeDeleted(n *node) {
	n.object = nil
	c.fileNode(n)
	if n.kubelet != nil {
		n.kubelet.notify()
	}
	c.sim.After(orphanGrace, func() {
		if n.object == nil {
			for _, p := range c.PodsOn(n.name) {
				c.Remove(Pods, p.Namespace, p.Name)
			}
		}
	})
}

// conditionTaints returns the Node's taints once the node controller has
// brought its own in line with the cordon and the conditions.
func (c *Cluster) conditionTaints(n *corev1.Node) []corev1.Taint {
	taints := slices.Clone(n.Spec.Taints)
	set := func(on bool, key string, effect corev1.TaintEffect) {
		at := slices.IndexFunc(taints, func(t corev1.Taint) bool { return t.Key == key && t.Effect == effect })
		if on && at < 0 {
			taints = append(taints, corev1.Taint{Key: key, Effect: effect, TimeAdded: new(c.now())})
		} else if !on && at >= 0 {
			taints = slices.Delete(taints, at, at+1)
		}
	}
	set(n.Spec.Unschedulable, corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule)
	for _, effect := range []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute} {
		set(readiness(n) == corev1.ConditionFalse, corev1.TaintNodeNotReady, effect)
		set(readiness(n) == corev1.ConditionUnknown, corev1.TaintNodeUnreachable, effect)
	}
	for _, p := range pressures {
		set(nodeCondition(n, p.condition) == corev1.ConditionTrue, p.taint, corev1.TaintEffectNoSchedule)
	}
	return taints
}

func (c *Cluster) syncTaints(n *node) {
	Edit(c, Nodes, "", n.name, func(o *corev1.Node) { o.Spec.Taints = c.conditionTaints(o) })
}

func noExecute(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectNoExecute }

func toleration(tolerations []corev1.Toleration, taint *corev1.Taint) *corev1.Toleration {
	for i := range tolerations {
		if tolerations[i].ToleratesTaint(klog.Logger{}, taint, false) {
			return &tolerations[i]
		}
	}
	return nil
}

// enforceTaints deletes a pod, with no regard for budgets, once it has stopped
// tolerating a NoExecute taint of its node.
func (c *Cluster) enforceTaints(p *pod) {
	stay, limited := p.tolerated()
	if !limited {
		p.expelAt = time.Time{}
		return
	}
	at := c.sim.Now().Add(stay)
	if !p.expelAt.IsZero() && !at.Before(p.expelAt) {
		return
	}
	p.expelAt = at
	c.sim.After(stay, func() {
		if _, limited := p.tolerated(); limited && !p.gone && p.expelAt.Equal(at) {
			c.DeletePod(journal.Kubernetes, p.object, nil)
		} else if p.expelAt.Equal(at) {
			p.expelAt = time.Time{}
		}
	})
}

// tolerated returns how long the pod may stay under its node's taints.
func (p *pod) tolerated() (stay time.Duration, limited bool) {
	if p.node.object == nil {
		return 0, false
	}
	for _, taint := range p.node.object.Spec.Taints {
		if !noExecute(taint) {
			continue
		}
		t := toleration(p.object.Spec.Tolerations, &taint)
		if t == nil {
			return 0, true
		}
		if t.TolerationSeconds != nil {
			if d := time.Duration(*t.TolerationSeconds) * time.Second; !limited || d < stay {
				stay, limited = d, true
			}
		}
	}
	return stay, limited
}
