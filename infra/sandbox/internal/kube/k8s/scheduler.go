package k8s

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// sample is how many fitting nodes are compared for each pod.
const sample = 8

// amounts holds resources in thousandths.
type amounts map[corev1.ResourceName]int64

func amountsOf(list corev1.ResourceList) amounts {
	a := make(amounts, len(list)+1)
	for name, quantity := range list {
		a[name] = quantity.MilliValue()
	}
	return a
}

func (a amounts) add(b amounts, sign int64) {
	for name, amount := range b {
		a[name] += sign * amount
	}
}

// The scheduler files nodes by how welcoming they are, and pods by class, so
// that neither a full cluster nor a tainted one is searched again for each pod.
type scheduler struct {
	// open nodes come first; shunned ones have a PreferNoSchedule taint, and
	// closed ones are cordoned.
	open, shunned, closed pool
	classes               map[string]*class
	// offered are the nodes that may have gained room since the last pass.
	offered pool
	// placed holds the pods that occupy a node, by their labels, and avoiders those
	// with anti-affinity, by the labels that they avoid.
	placed, avoiders podIndex
	// lowest is the lowest priority that a placed pod has had, or zero.
	lowest int32
}

// A class holds pending pods that fit the same nodes.
type class struct {
	pods []*pod
	// stuck is set once no node fitted, so only offered ones are worth a look.
	stuck bool
	// linked is set when other pods decide where these may go, so that any node may come to fit.
	linked   bool
	priority int32
	// told counts the leading pods that have their Unschedulable condition.
	told int
}

// A pool is a ring of nodes, searched from where the last search stopped.
type pool struct {
	nodes []*node
	next  int
}

// fileNode moves a node to the pool that it now belongs in.
func (c *Cluster) fileNode(n *node) {
	if from := n.pool; from != nil {
		last := from.nodes[len(from.nodes)-1]
		from.nodes[n.slot], last.slot = last, n.slot
		from.nodes = from.nodes[:len(from.nodes)-1]
	}
	switch {
	case n.object == nil:
		n.pool = nil
		c.retryPending()
		return
	case n.object.Spec.Unschedulable:
		n.pool = &c.scheduler.closed
	case slices.ContainsFunc(n.object.Spec.Taints, soft):
		n.pool = &c.scheduler.shunned
	default:
		n.pool = &c.scheduler.open
	}
	n.slot = len(n.pool.nodes)
	n.pool.nodes = append(n.pool.nodes, n)
	c.offer(n)
}

func (c *Cluster) offer(n *node) {
	if s := &c.scheduler; len(s.classes) > 0 {
		s.offered.nodes = append(s.offered.nodes, n)
		c.soon("schedule", c.schedule)
	}
}

func (c *Cluster) retryPending() {
	if len(c.scheduler.classes) > 0 {
		c.soon("schedule", c.schedule)
	}
}

func (c *Cluster) enqueue(p *pod) {
	name := string(p.object.UID)
	if o, ok := ownerOf(p.object); ok && len(claimsOf(p.object)) == 0 {
		name = o.key()
	}
	if c.scheduler.classes[name] == nil {
		c.scheduler.classes[name] = &class{priority: p.priority()}
	}
	c.scheduler.classes[name].pods = append(c.scheduler.classes[name].pods, p)
	c.soon("schedule", c.schedule)
}

func (c *Cluster) schedule() {
	s := &c.scheduler
	offered := s.offered
	s.offered = pool{}
	queue := inOrder(s.classes)
	slices.SortStableFunc(queue, func(a, b string) int { return cmp.Compare(s.classes[b].priority, s.classes[a].priority) })
	for _, name := range queue {
		cl := s.classes[name]
		for len(cl.pods) > 0 && (cl.pods[0].gone || c.place(cl, &offered)) {
			cl.pods, cl.told = cl.pods[1:], max(cl.told-1, 0)
		}
		if cl.stuck = true; len(cl.pods) == 0 {
			delete(s.classes, name)
		}
		for ; cl.told < len(cl.pods); cl.told++ {
			c.markUnschedulable(cl.pods[cl.told])
		}
	}
}

// place binds the class's first pod, if a node fits it.
func (c *Cluster) place(cl *class, offered *pool) bool {
	s, p := &c.scheduler, cl.pods[0]
	rules := c.topologyRules(p)
	cl.linked = cl.linked || len(rules) > 0
	admits := c.admits(p, rules)
	fits := func(n *node) bool { return n.room.holds(n.used, p.requests) && admits(n) }
	pools := []*pool{&s.open, &s.shunned}
	if toleration(p.object.Spec.Tolerations, &cordonTaint) != nil {
		pools = append(pools, &s.closed)
	}
	if cl.stuck && !cl.linked {
		pools = []*pool{offered}
	}
	for _, from := range pools {
		if n := from.pick(p, fits); n != nil {
			c.provision(p.object, n.object)
			c.editPod(p, func(o *corev1.Pod) {
				o.Spec.NodeName = n.name
				c.setCondition(o, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue})
			})
			return true
		}
	}
	c.preempt(p, admits)
	return false
}

func (c *Cluster) markUnschedulable(p *pod) {
	if p.gone {
		return
	}
	c.editPod(p, func(o *corev1.Pod) {
		c.setCondition(o, corev1.PodCondition{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable,
			Message: fmt.Sprintf("0/%d nodes are available.", len(c.tables[Nodes].items)),
		})
	})
}

// pick returns the emptiest of the next few nodes that fit.
func (from *pool) pick(p *pod, fits func(*node) bool) *node {
	var best *node
	var bestLoad int64
	for tried, found := 0, 0; tried < len(from.nodes) && found < sample; tried++ {
		from.next = (from.next + 1) % len(from.nodes)
		n := from.nodes[from.next]
		if !fits(n) {
			continue
		}
		found++
		load := n.used[corev1.ResourcePods]
		if !tolerates(p.object, n.object, soft) {
			load += 1 << 40
		}
		if best == nil || load < bestLoad {
			best, bestLoad = n, load
		}
	}
	return best
}

var cordonTaint = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

// holds reports whether the requests fit into a, beside what is used of it.
func (a amounts) holds(used, requests amounts) bool {
	for name, amount := range requests {
		if used[name]+amount > a[name] {
			return false
		}
	}
	return true
}

// admits says which nodes would take the pod if they had room.
func (c *Cluster) admits(p *pod, rules []nodeRule) func(*node) bool {
	affinity := nodeaffinity.GetRequiredNodeAffinity(p.object)
	volumes := c.volumesOf(p.object)
	return func(n *node) bool {
		if n.object == nil {
			return false
		}
		if n.object.Spec.Unschedulable && toleration(p.object.Spec.Tolerations, &cordonTaint) == nil {
			return false
		}
		for _, v := range volumes {
			if v.Spec.NodeAffinity == nil {
				continue
			}
			if matches, _ := schedulinghelper.MatchNodeSelectorTerms(n.object, v.Spec.NodeAffinity.Required); !matches {
				return false
			}
		}
		if slices.ContainsFunc(rules, func(allows nodeRule) bool { return !allows(n.object) }) {
			return false
		}
		matches, _ := affinity.Match(n.object)
		return matches && tolerates(p.object, n.object, hard)
	}
}

func soft(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectPreferNoSchedule }
func hard(t corev1.Taint) bool { return !soft(t) }

func tolerates(p *corev1.Pod, n *corev1.Node, counts func(corev1.Taint) bool) bool {
	return !slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool { return counts(t) && toleration(p.Spec.Tolerations, &t) == nil })
}
