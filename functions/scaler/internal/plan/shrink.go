package plan

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/scaler/internal/fit"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/kube/podrules"
	"github.com/nodedrover/drover/shared/records/autoscale"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
	"github.com/nodedrover/drover/shared/template/allocatable"
)

const (
	pauseAfterGrowth, pauseAfterFailure = 10 * time.Minute, 3 * time.Minute
	removalsAtOnce                      = 10
	// trials bounds the nodes with pods whose removal is tried out in one scan.
	trials = 50
	// listed bounds the reasons in a group's record.
	listed = 50
)

// A candidate is a node of a group that may shrink.
type candidate struct {
	*fit.Host
	group    *group
	instance string
	weight   int32
	options  options
	use      float64
	// movers are the pods that would need another place.
	movers []*fit.Pod
	since  time.Time
}

// shrink marks the nodes that are not needed, and removes those that have not
// been for long enough.
func (w *world) shrink() {
	// A node that is on its way may never come, so no pod is moved on the strength of it.
	w.open = w.open[:w.present]
	candidates := w.candidates()
	// Those that are marked go first, so that the choice does not flap.
	slices.SortStableFunc(candidates, func(a, b *candidate) int {
		return cmp.Or(min(len(a.movers), 1)-min(len(b.movers), 1), cmp.Or(a.since, w.Now).Compare(cmp.Or(b.since, w.Now)), cmp.Compare(a.use, b.use))
	})
	// Pods go to the nodes that are least likely to go themselves.
	rank := map[*fit.Host]int{}
	for i, c := range candidates {
		rank[c.Host] = len(candidates) - i
	}
	slices.SortStableFunc(w.open, func(a, b *fit.Host) int { return rank[a] - rank[b] })
	var unneeded []*candidate
	spare, tried := map[*group]int32{}, 0
	for _, g := range w.groups {
		spare[g] = min(g.Desired, g.ready) - g.Min - int32(len(g.state.Removing))*g.weight()
	}
	for _, c := range candidates {
		reason := "the group is at its minimum size"
		if spare[c.group] >= c.weight {
			if tried += min(len(c.movers), 1); tried > trials {
				reason = "other nodes are being looked at first"
			} else {
				reason = cmp.Or(w.totals.past(w.Cluster.Limits, c.Node, -1), w.vacate(c))
			}
		}
		if reason != "" {
			w.keep(c, reason)
			continue
		}
		spare[c.group] -= c.weight
		w.totals.add(c.Node, -1)
		if unneeded = append(unneeded, c); c.since.IsZero() {
			c.since = w.Now
			w.plan.Marks = append(w.plan.Marks, Mark{c.Node, c.since})
		}
	}
	w.remove(unneeded)
}

// keep records why a node stays, and takes its mark off. A busy one has no reason.
func (w *world) keep(c *candidate, reason string) {
	if !c.since.IsZero() {
		w.plan.Marks = append(w.plan.Marks, Mark{Node: c.Node})
	}
	c.tell(reason)
}

func (c *candidate) tell(reason string) {
	if s := &c.group.state; reason == "" {
		s.Busy++
	} else if len(s.Kept) < listed {
		s.Kept = append(s.Kept, autoscale.Kept{Node: c.Node.Name, Reason: reason})
	}
}

// candidates returns the nodes that are little used, and that nothing holds.
func (w *world) candidates() (candidates []*candidate) {
	for _, g := range w.groups {
		g.state.Busy, g.state.Kept = 0, nil
		o := optionsOf(g.Tags)
		for _, m := range g.Members {
			h := w.hosts[m.ID]
			if h == nil || !m.InService() || g.going(m.ID) {
				continue
			}
			c := &candidate{Host: h, group: g, instance: m.ID, weight: m.Weight, options: o, since: autoscale.UnneededSince(h.Node)}
			if !w.underused(c) {
				w.keep(c, "")
			} else if reason := w.held(c); reason != "" {
				w.keep(c, reason)
			} else {
				candidates = append(candidates, c)
			}
		}
	}
	return candidates
}

// underused judges a GPU node by its GPUs alone. An expendable pod counts for nothing.
func (w *world) underused(c *candidate) bool {
	names, threshold := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}, c.options.threshold
	for _, gpu := range []corev1.ResourceName{allocatable.NVIDIAGPU, allocatable.AMDGPU} {
		if amount(c.Node.Status.Allocatable, gpu) > 0 {
			names, threshold = []corev1.ResourceName{gpu}, c.options.gpuThreshold
		}
	}
	for _, name := range names {
		var used int64
		room := amount(c.Node.Status.Allocatable, name)
		for _, p := range c.Pods {
			if c.options.ignoreDaemons && daemon(p.Pod) {
				room -= w.cluster.Request(p, name)
			} else if !expendable(p.Pod) {
				used += w.cluster.Request(p, name)
			}
		}
		c.use = max(c.use, float64(used)/float64(max(room, 1)))
	}
	return c.use <= threshold || !kube.Ready(c.Node)
}

// held says what keeps a node whatever room there is elsewhere, and finds its movers.
func (w *world) held(c *candidate) string {
	r := c.group.Rollout
	switch {
	case c.group.state.Hold != "":
		return "the group is not being scaled"
	case r.Unwind != nil || r.Run != nil && r.Run.Step == groupstate.Replace && r.Run.Batches > 0 && len(r.Disruptions) > len(c.group.state.Removing):
		return "a rollout is replacing the group's nodes"
	case drain.StatusOf(c.Node).Phase != drain.None:
		return "it is being drained"
	}
	for _, key := range []string{autoscalerPrefix + "scale-down-disabled", podrules.DoNotDisruptAnnotation} {
		if c.Node.Annotations[key] == "true" {
			return "it is annotated " + key
		}
	}
	for _, p := range c.Pods {
		if stays(p.Pod, w.Now) {
			continue
		}
		if reason := w.Shrink.blocks(p.Pod, w.Now); reason != "" {
			return "pod " + p.Namespace + "/" + p.Name + " " + reason
		}
		if !expendable(p.Pod) && p.DeletionTimestamp == nil {
			c.movers = append(c.movers, p)
		}
	}
	return ""
}

// vacate imagines the node gone and its pods elsewhere, or says why that fails.
func (w *world) vacate(c *candidate) string {
	if slices.ContainsFunc(c.Pods, func(p *fit.Pod) bool { return p.Spec.NodeName != c.Node.Name }) {
		return "it is where other pods would go"
	}
	mark := w.cluster.Mark()
	w.cluster.Remove(c.Host)
	others := slices.DeleteFunc(slices.Clone(w.open), func(h *fit.Host) bool { return h == c.Host })
	var s search
	for _, p := range c.movers {
		if !s.place(w.cluster, p, others, 0) {
			w.cluster.Undo(mark)
			return "pod " + p.Namespace + "/" + p.Name + " fits on no other node"
		}
	}
	w.open = others
	return ""
}

// remove asks for the nodes whose time has come, one at most with pods to move.
func (w *world) remove(unneeded []*candidate) {
	pause, room, draining := w.pause()
	empty := map[*group][]string{}
	asked := map[*group]bool{}
	for _, g := range w.groups {
		asked[g] = g.Asked
	}
	for _, c := range unneeded {
		wait := c.options.unneeded
		if !kube.Ready(c.Node) {
			wait = c.options.unready
		}
		switch due := c.since.Add(wait); {
		case w.Now.Before(due):
			c.tell("it is unneeded, and goes at " + due.Truncate(time.Second).UTC().Format(time.RFC3339))
		case pause != "":
			c.tell("it is unneeded; " + pause)
		case room <= 0 || asked[c.group] || draining && len(c.movers) > 0:
			c.tell("it is unneeded, and waits for other nodes to go")
		case len(c.movers) > 0:
			room, draining = room-1, true
			w.askRemoval(c.group, false, c.instance)
		default:
			room, empty[c.group] = room-1, append(empty[c.group], c.instance)
		}
	}
	for _, g := range w.groups {
		if len(empty[g]) > 0 {
			w.askRemoval(g, true, empty[g]...)
		}
	}
}

func (w *world) askRemoval(g *group, empty bool, instances ...string) {
	g.state.Removing = append(g.state.Removing, instances...)
	w.ask(g, intent.Intent{Kind: intent.Remove, Instances: instances, ScaleDown: true, Empty: empty, Reason: "not needed"})
}

// pause says why nothing is removed now, how many more nodes may go at once, and
// whether one is being drained.
func (w *world) pause() (reason string, room int, draining bool) {
	room = removalsAtOnce
	for _, g := range w.groups {
		if w.Now.Sub(g.state.Grew) < pauseAfterGrowth {
			reason = "removals wait for " + pauseAfterGrowth.String() + " after a group grows"
		} else if w.Now.Sub(g.state.RemovalFailed) < pauseAfterFailure {
			reason = "removals wait for " + pauseAfterFailure.String() + " after one fails"
		}
		room -= len(g.state.Removing)
		draining = draining || g.Asked && len(g.state.Removing) > 0 ||
			slices.ContainsFunc(g.Rollout.Disruptions, func(m groupstate.Disruption) bool { return m.ScaleDown && !m.Empty })
	}
	return reason, min(room, w.Shrink.Slots), draining
}
