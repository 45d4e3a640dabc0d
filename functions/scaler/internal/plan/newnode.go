package plan

import (
	"slices"

	"github.com/nodedrover/drover/shared/kube/fit"
)

// A newNode is one that a group has lately added. It shows whether the group's
// model is true: were a wrong one trusted, one pod would grow the group to its maximum.
type newNode struct {
	*fit.Host
	zone int
	// unbalanced is set when the node is not in one of the emptiest zones, which
	// means that Auto Scaling could not launch in those.
	unbalanced bool
}

func (w *world) findNewNodes(g *group) {
	for _, m := range g.Members {
		h := w.hosts[m.ID]
		zone := g.zone(m.Zone)
		if h == nil || zone < 0 || g.leaving(m.ID) {
			continue
		}
		if young(h.Node, w.Now) && schedulable(h.Node) {
			g.newNodes = append(g.newNodes, newNode{Host: h, zone: zone, unbalanced: g.load[zone] > slices.Min(g.load)+1})
		}
	}
}

// previousNodeUnfit says how a node that came while the pod was pending failed it, in a way
// that the next one would too. It returns "" if none did.
func (w *world) previousNodeUnfit(g *group, p *fit.Pod) string {
	for _, n := range g.newNodes {
		if !n.Node.CreationTimestamp.After(p.CreationTimestamp.Time) {
			continue
		}
		why := w.cluster.Why(p, n.Host)
		if why == "" || w.takenByOthers(n, p) {
			continue
		}
		if w.whyNotOnModel(g, n.zone, p) == "" {
			return "its new node " + n.Node.Name + " is not as expected: " + why
		}
		if n.unbalanced {
			return "its new node " + n.Node.Name + " came in a zone that does not suit the pod"
		}
	}
	return ""
}

// takenByOthers reports whether the node suits the pod, but other work got there first.
func (w *world) takenByOthers(n newNode, p *fit.Pod) bool {
	hasWork := slices.ContainsFunc(n.Pods, func(other *fit.Pod) bool { return !isDaemon(other.Pod) })
	return hasWork && p.Shape.Objection(n.Node) == "" && !w.cluster.Exceeds(p, n.Host)
}

// whyNotOnModel says what would keep a pod off the group's next node in a zone, or "".
func (w *world) whyNotOnModel(g *group, zone int, p *fit.Pod) string {
	undo := w.checkpoint(g)
	defer undo()
	return w.cluster.Why(p, w.launch(g, zone))
}
