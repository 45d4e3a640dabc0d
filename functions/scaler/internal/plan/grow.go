package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/scaler/internal/fit"
	"github.com/nodedrover/drover/shared/records/intent"
)

const (
	autoscalerPrefix = "cluster-autoscaler.kubernetes.io/"
	// lookBack is how many of a group's newest nodes a pod of another kind is tried
	// on. The bound keeps packing linear, at the price of a little slack.
	lookBack = 32
	// explained bounds the pods whose reasons are worked out in one scan.
	explained = 100
)

// grow gives each pending pod a place: on a node that there is or soon will be,
// or else on new ones of the groups that waste least.
func (w *world) grow() {
	left := w.onOpenHosts(w.due())
	type option struct {
		*group
		waste float64
	}
	var options []option
	for _, g := range w.groups {
		if len(left) == 0 || w.obstacle(g) != "" {
			continue
		}
		mark, load, totals := w.cluster.Mark(), slices.Clone(g.load), w.totals
		if hosts, _ := w.pack(g, left, false); len(hosts) > 0 {
			options = append(options, option{g, w.waste(hosts)})
		}
		w.cluster.Undo(mark)
		g.load, w.totals = load, totals
	}
	slices.SortStableFunc(options, func(a, b option) int { return cmp.Compare(a.waste, b.waste) })
	for _, o := range options {
		hosts, rest := w.pack(o.group, left, true)
		if len(hosts) > 0 {
			o.state.Grew, o.state.Awaiting = w.Now, true
			w.ask(o.group, intent.Intent{
				Kind: intent.Resize, From: o.Desired, Desired: o.Desired + int32(len(hosts))*o.weight(), Reason: "for " + count(len(left)-len(rest), "pending pod"),
			})
		}
		left = rest
	}
	for _, p := range left[:min(len(left), explained)] {
		w.plan.Unfit = append(w.plan.Unfit, Unfit{p.Pod, w.explain(p)})
	}
}

// due returns the pending pods that have waited as long as they ask to, largest
// first, with those that are alike together, oldest first.
func (w *world) due() []*fit.Pod {
	type ranked struct {
		*fit.Pod
		cpu, memory int64
		shape       int
	}
	var pods []ranked
	shapes := map[*fit.Shape]int{}
	for _, p := range w.pending {
		if delay := p.Annotations[autoscalerPrefix+"pod-scale-up-delay"]; delay != "" {
			if d, err := time.ParseDuration(delay); err == nil && w.Now.Sub(p.CreationTimestamp.Time) < d {
				w.plan.Waiting = true
				continue
			}
		}
		if _, seen := shapes[p.Shape]; !seen {
			shapes[p.Shape] = len(shapes)
		}
		pods = append(pods, ranked{p, w.cluster.Request(p, corev1.ResourceCPU), w.cluster.Request(p, corev1.ResourceMemory), shapes[p.Shape]})
	}
	slices.SortFunc(pods, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(b.cpu, a.cpu), cmp.Compare(b.memory, a.memory), a.shape-b.shape, a.CreationTimestamp.Compare(b.CreationTimestamp.Time))
	})
	due := make([]*fit.Pod, len(pods))
	for i := range pods {
		due[i] = pods[i].Pod
	}
	return due
}

// A search goes round some hosts. A pod like the last one starts where that one
// went, and gives up at once if that one did.
type search struct {
	last   *fit.Pod
	at     int
	failed bool
}

// place tries the hosts from first on.
func (s *search) place(c *fit.Cluster, p *fit.Pod, hosts []*fit.Host, first int) bool {
	if !p.Like(s.last) {
		s.at, s.failed = first, false
	}
	s.last = p
	for tries := len(hosts) - first; !s.failed && tries > 0; tries-- {
		if s.at < first || s.at >= len(hosts) {
			s.at = first
		}
		if c.Fits(p, hosts[s.at]) {
			c.Place(p, hosts[s.at])
			return true
		}
		s.at++
	}
	s.failed = true
	return false
}

// onOpenHosts also tries the nodes that the scheduler has refused. A pod that seems
// to fit one is held back by something that a new node would not change.
func (w *world) onOpenHosts(pods []*fit.Pod) (left []*fit.Pod) {
	var s search
	for _, p := range pods {
		if s.place(w.cluster, p, w.open, 0) {
			w.plan.Fitted = append(w.plan.Fitted, p.Pod)
		} else {
			left = append(left, p)
		}
	}
	return left
}

// pack adds nodes to a group for the pods that suit it. With keep unset it is a
// trial, and does not list the pods that are left.
func (w *world) pack(g *group, pods []*fit.Pod, keep bool) (hosts []*fit.Host, left []*fit.Pod) {
	var s search
	var hopeless, last *fit.Pod
	for _, p := range pods {
		if len(g.delivered) > 0 && !p.Like(last) && w.letDown(g, p) != "" {
			hopeless = p
		}
		last = p
		placed := !p.Like(hopeless) && s.place(w.cluster, p, hosts, max(len(hosts)-lookBack, 0))
		if !placed && !p.Like(hopeless) {
			if hosts, placed = w.extend(g, p, hosts); placed {
				s.at, s.failed = len(hosts)-1, false
			} else {
				hopeless = p
			}
		}
		if keep && placed {
			w.plan.Fitted = append(w.plan.Fitted, p.Pod)
		} else if keep {
			left = append(left, p)
		}
	}
	return hosts, left
}

// extend adds a node for the pod. Auto Scaling chooses the zone, so a pod that
// needs another may take several; with no luck, none is added.
func (w *world) extend(g *group, p *fit.Pod, hosts []*fit.Host) ([]*fit.Host, bool) {
	if w.full(g, len(hosts)) != "" || !slices.ContainsFunc(g.Models, func(n *corev1.Node) bool { return p.Shape.Objection(n) == "" }) {
		return hosts, false
	}
	mark, load, totals, more := w.cluster.Mark(), slices.Clone(g.load), w.totals, hosts
	for len(more)-len(hosts) < 2*len(g.Models)-1 && w.full(g, len(more)) == "" {
		h := w.launch(g, g.nextZone())
		if more = append(more, h); w.cluster.Fits(p, h) {
			w.cluster.Place(p, h)
			return more, true
		}
	}
	w.cluster.Undo(mark)
	g.load, w.totals = load, totals
	return hosts, false
}

// waste is the share of the new nodes' CPU, and of their memory, that is left unused.
func (w *world) waste(hosts []*fit.Host) (waste float64) {
	for _, h := range hosts {
		waste += 2 - w.cluster.Used(h, corev1.ResourceCPU) - w.cluster.Used(h, corev1.ResourceMemory)
	}
	return waste / float64(len(hosts))
}

// full says why a group cannot have one more node than it has been given.
func (w *world) full(g *group, given int) string {
	if g.Desired+int32(given+1)*g.weight() > g.Max {
		return "it is at its maximum size"
	}
	return w.totals.past(w.Cluster.Limits, g.Models[0], 1)
}

// obstacle says why a group cannot grow now, for any pod.
func (w *world) obstacle(g *group) string {
	switch {
	case g.state.Hold != "":
		return g.state.Hold
	case len(g.Models) == 0:
		return g.Unmodelled
	case w.Now.Before(g.state.Backoff.Until()):
		return "it is backed off: " + g.state.Backoff.Reason
	case g.Asked || g.Rollout.Unwind != nil:
		return "its size is being changed"
	}
	return w.full(g, 0)
}

// explain says, group by group, why a pod gets no node.
func (w *world) explain(p *fit.Pod) string {
	reasons := make([]string, len(w.groups))
	for i, g := range w.groups {
		reason := ""
		for zone := range g.Models {
			if reason = w.onModel(g, zone, p); reason == "" {
				break
			}
		}
		if g.Asked && !slices.ContainsFunc(w.plan.Intents, func(i intent.Intent) bool { return i.Group == g.Name }) {
			w.plan.Waiting = true
		}
		reasons[i] = fmt.Sprintf("%s: %s", g.Name, cmp.Or(reason, w.obstacle(g), w.letDown(g, p), "the group would not launch in a zone that suits it"))
	}
	return strings.Join(reasons, "; ")
}
