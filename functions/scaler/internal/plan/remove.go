package plan

import (
	"slices"
	"time"

	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
)

const (
	pauseAfterGrowth  = 10 * time.Minute
	pauseAfterFailure = 3 * time.Minute
	removalsAtOnce    = 10
)

// remove asks for the nodes whose time has come, one at most with pods to move.
func (w *world) remove(unneeded []*candidate) {
	pause := w.removalPause()
	allowed := w.removalsAllowed()
	draining := slices.ContainsFunc(w.groups, (*group).drainingForScaleDown)
	// Asking sets Asked, which must not hold back the group's other nodes in this scan.
	askedBefore := map[*group]bool{}
	for _, g := range w.groups {
		askedBefore[g] = g.Asked
	}
	empty := map[*group][]string{}
	for _, c := range unneeded {
		waitsForDrain := draining && !c.empty()
		switch due := c.due(); {
		case w.Now.Before(due):
			c.recordReason("it is unneeded, and goes at " + due.Truncate(time.Second).UTC().Format(time.RFC3339))
		case pause != "":
			c.recordReason("it is unneeded; " + pause)
		case allowed <= 0 || askedBefore[c.group] || waitsForDrain:
			c.recordReason("it is unneeded, and waits for other nodes to go")
		case c.empty():
			allowed--
			empty[c.group] = append(empty[c.group], c.instance)
		default:
			allowed--
			draining = true
			w.askRemoval(c.group, false, c.instance)
		}
	}
	for _, g := range w.groups {
		if len(empty[g]) > 0 {
			w.askRemoval(g, true, empty[g]...)
		}
	}
}

// due returns when an unneeded node has waited long enough.
func (c *candidate) due() time.Time {
	if kube.Ready(c.Node) {
		return c.since.Add(c.options.unneeded)
	}
	return c.since.Add(c.options.unready)
}

func (w *world) askRemoval(g *group, empty bool, instances ...string) {
	g.state.Removing = append(g.state.Removing, instances...)
	w.ask(g, intent.Intent{Kind: intent.Remove, Instances: instances, ScaleDown: true, Empty: empty, Reason: "not needed"})
}

// removalPause says why no group loses a node now, or "".
func (w *world) removalPause() (reason string) {
	for _, g := range w.groups {
		if w.Now.Sub(g.state.Grew) < pauseAfterGrowth {
			reason = "removals wait for " + pauseAfterGrowth.String() + " after a group grows"
		} else if w.Now.Sub(g.state.RemovalFailed) < pauseAfterFailure {
			reason = "removals wait for " + pauseAfterFailure.String() + " after one fails"
		}
	}
	return reason
}

// removalsAllowed returns how many more nodes may go at once.
func (w *world) removalsAllowed() int {
	allowed := removalsAtOnce
	for _, g := range w.groups {
		allowed -= len(g.state.Removing)
	}
	return min(allowed, w.Shrink.DrainsAllowed)
}

// drainingForScaleDown reports whether the scaler is removing a node that has pods to move.
func (g *group) drainingForScaleDown() bool {
	// Until a request is answered, the records do not show whether its nodes are empty.
	if g.Asked && len(g.state.Removing) > 0 {
		return true
	}
	return slices.ContainsFunc(g.Record.Disruptions, func(d groupstate.Disruption) bool { return d.ScaleDown && !d.Empty })
}
