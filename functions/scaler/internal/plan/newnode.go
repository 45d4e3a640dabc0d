package plan

import (
	"slices"

	"github.com/nodedrover/drover/functions/scaler/internal/fit"
	"github.com/nodedrover/drover/shared/kube"
)

// A delivery is a node that a group has lately added. It shows whether the group's
// model is true: were a wrong one trusted, one pod would grow the group to its maximum.
type delivery struct {
	*fit.Host
	zone int
	// astray is set when it is not in one of the emptiest zones, so that Auto Scaling
	// could not launch in those.
	astray bool
}

func (w *world) noteDeliveries(g *group) {
	for _, m := range g.Members {
		h, zone := w.hosts[m.ID], g.zone(m.Zone)
		if h != nil && zone >= 0 && young(h.Node, w.Now) && kube.Ready(h.Node) && !h.Node.Spec.Unschedulable && !g.going(m.ID) {
			g.delivered = append(g.delivered, delivery{h, zone, g.load[zone] > slices.Min(g.load)+1})
		}
	}
}

// letDown says how a node that came while the pod was pending failed it, in a way
// that the next one would too.
func (w *world) letDown(g *group, p *fit.Pod) string {
	for _, d := range g.delivered {
		if !d.Node.CreationTimestamp.After(p.CreationTimestamp.Time) {
			continue
		}
		full := slices.ContainsFunc(d.Pods, func(other *fit.Pod) bool { return !daemon(other.Pod) })
		why := w.cluster.Why(p, d.Host)
		if why == "" || full && p.Shape.Objection(d.Node) == "" && !w.cluster.Exceeds(p, d.Host) {
			continue
		}
		if w.onModel(g, d.zone, p) == "" {
			return "its new node " + d.Node.Name + " is not as expected: " + why
		} else if d.astray {
			return "its new node " + d.Node.Name + " came in a zone that does not suit the pod"
		}
	}
	return ""
}

// onModel says what would keep a pod off the group's next node in a zone.
func (w *world) onModel(g *group, zone int, p *fit.Pod) string {
	mark, load, totals := w.cluster.Mark(), slices.Clone(g.load), w.totals
	why := w.cluster.Why(p, w.launch(g, zone))
	w.cluster.Undo(mark)
	g.load, w.totals = load, totals
	return why
}
