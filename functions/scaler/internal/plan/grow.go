package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/kube/fit"
	"github.com/nodedrover/drover/shared/records/intent"
)

const (
	autoscalerPrefix = "cluster-autoscaler.kubernetes.io/"
	// lookBack is how many of a group's newest nodes a pod of another kind is tried
	// on. The bound keeps packing linear, at the price of a little slack.
	lookBack = 32
	// maxExplained bounds the pods whose reasons are worked out in one scan.
	maxExplained = 100
)

// grow gives each pending pod a place: on a node that there is or soon will be,
// or else on new ones of the groups that waste least.
func (w *world) grow() {
	left := w.placeOnOpenHosts(w.due())
	for _, g := range w.byLeastWaste(left) {
		var fitted []*corev1.Pod
		var rest []*fit.Pod
		hosts := w.pack(g, left, func(p *fit.Pod, placed bool) {
			if placed {
				fitted = append(fitted, p.Pod)
			} else {
				rest = append(rest, p)
			}
		})
		if len(hosts) > 0 {
			g.state.Grew = w.Now
			g.state.Awaiting = true
			// This claims an unwind's surplus too, whose nodes then stay.
			desired := min(g.Desired+int32(len(hosts))*g.weight(), g.Record.MayGrowTo(g.Group.Group))
			w.ask(g, intent.Intent{Kind: intent.Resize, From: g.Desired, Desired: desired, Reason: "for " + count(len(fitted), "pending pod")})
		}
		w.plan.Fitted = append(w.plan.Fitted, fitted...)
		left = rest
	}
	for _, p := range left[:min(len(left), maxExplained)] {
		w.plan.Unfit = append(w.plan.Unfit, Unfit{p.Pod, w.explain(p)})
	}
}

// byLeastWaste tries the pods on each group alone, and returns the groups that could grow for some.
func (w *world) byLeastWaste(pods []*fit.Pod) []*group {
	var groups []*group
	waste := map[*group]float64{}
	for _, g := range w.groups {
		if w.obstacle(g) != "" {
			continue
		}
		undo := w.checkpoint(g)
		if hosts := w.pack(g, pods, func(*fit.Pod, bool) {}); len(hosts) > 0 {
			groups = append(groups, g)
			waste[g] = w.waste(hosts)
		}
		undo()
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(waste[a], waste[b]) })
	return groups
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
		s.at = first
		s.failed = false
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

// placeOnOpenHosts also tries the nodes that the scheduler has refused. A pod that seems
// to fit one is held back by something that a new node would not change.
func (w *world) placeOnOpenHosts(pods []*fit.Pod) (left []*fit.Pod) {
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

// pack adds nodes to a group for the pods that suit it, and reports on each pod in turn.
func (w *world) pack(g *group, pods []*fit.Pod, report func(p *fit.Pod, placed bool)) (hosts []*fit.Host) {
	var s search
	// Pods that are alike come together, so what fails for one is not tried for the next.
	var hopeless, last *fit.Pod
	for _, p := range pods {
		if !p.Like(last) && w.previousNodeUnfit(g, p) != "" {
			hopeless = p
		}
		last = p
		if p.Like(hopeless) {
			report(p, false)
			continue
		}
		if s.place(w.cluster, p, hosts, max(len(hosts)-lookBack, 0)) {
			report(p, true)
			continue
		}
		var extended bool
		hosts, extended = w.extend(g, p, hosts)
		if extended {
			s.at = len(hosts) - 1
			s.failed = false
		} else {
			hopeless = p
		}
		report(p, extended)
	}
	return hosts
}

// extend adds a node for the pod. Auto Scaling chooses the zone, so a pod that
// needs another may take several; with no luck, none is added.
func (w *world) extend(g *group, p *fit.Pod, hosts []*fit.Host) ([]*fit.Host, bool) {
	suitsPod := func(n *corev1.Node) bool { return p.Shape.Objection(n) == "" }
	if w.whyFull(g, len(hosts)) != "" || !slices.ContainsFunc(g.Models, suitsPod) {
		return hosts, false
	}
	undo := w.checkpoint(g)
	more := hosts
	// The zones may be uneven by one node, so reaching each can take almost two rounds.
	for range 2*len(g.Models) - 1 {
		if w.whyFull(g, len(more)) != "" {
			break
		}
		h := w.launch(g, g.nextZone())
		more = append(more, h)
		if w.cluster.Fits(p, h) {
			w.cluster.Place(p, h)
			return more, true
		}
	}
	undo()
	return hosts, false
}

// waste is the share of the new nodes' CPU, and of their memory, that is left unused.
func (w *world) waste(hosts []*fit.Host) (waste float64) {
	for _, h := range hosts {
		waste += 2 - w.cluster.Used(h, corev1.ResourceCPU) - w.cluster.Used(h, corev1.ResourceMemory)
	}
	return waste / float64(len(hosts))
}

// whyFull says why a group cannot have one more node than it has been given.
func (w *world) whyFull(g *group, given int) string {
	size := g.Desired - g.Record.Surplus()
	if size+int32(given+1)*g.weight() > g.Record.MayGrowTo(g.Group.Group) {
		return "it is at its maximum size"
	}
	return w.totals.limitPassed(w.Cluster.Limits, g.Models[0], 1)
}

// obstacle says why a group cannot grow now, for any pod.
func (w *world) obstacle(g *group) string {
	switch {
	case g.state.Hold != "":
		return g.state.Hold
	case len(g.Models) == 0:
		return g.Unmodelled
	case w.backedOff(g):
		return "it is backed off: " + g.state.Backoff.Reason
	case g.Asked:
		return "its size is being changed"
	}
	return w.whyFull(g, 0)
}

// explain says, group by group, why a pod gets no node.
func (w *world) explain(p *fit.Pod) string {
	reasons := make([]string, len(w.groups))
	for i, g := range w.groups {
		reason := ""
		for zone := range g.Models {
			reason = w.whyNotOnModel(g, zone, p)
			if reason == "" {
				break
			}
		}
		// Once an earlier scan's request is answered, the group may be able to grow.
		askedInThisScan := slices.ContainsFunc(w.plan.Intents, func(i intent.Intent) bool { return i.Group == g.Name })
		if g.Asked && !askedInThisScan {
			w.plan.Waiting = true
		}
		reasons[i] = fmt.Sprintf("%s: %s", g.Name, cmp.Or(reason, w.obstacle(g), w.previousNodeUnfit(g, p), "the group would not launch in a zone that suits it"))
	}
	return strings.Join(reasons, "; ")
}
