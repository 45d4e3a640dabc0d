package plan

import (
	"slices"
	"time"

	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/records/autoscale"
	"github.com/nodedrover/drover/shared/records/intent"
)

const (
	firstBackoff, longestBackoff = 5 * time.Minute, 30 * time.Minute
	backoffMemory                = 3 * time.Hour
	// settling is how long a read may lag the answer to an intent.
	settling = 20 * time.Second
)

// followUp sees what came of the group's last growth and removals.
func (w *world) followUp(g *group) {
	if g.Asked {
		return
	}
	g.state.Removing = slices.DeleteFunc(slices.Clone(g.state.Removing), func(id string) bool {
		if m, _ := g.Member(id); m.InService() && !g.moving(id) {
			g.state.RemovalFailed = w.Now
		}
		return !g.moving(id)
	})
	if len(g.state.Removing) == 0 {
		g.state.Removing = nil
	}
	switch waited := w.Now.Sub(g.state.Grew); {
	case !g.state.Awaiting && g.Launched() < g.Desired && w.Now.Sub(g.Failure.At) < provisioning && !w.Now.Before(g.state.Backoff.Until()):
		// It cannot replace what it lost. That size was not the scaler's to cancel.
		w.backOff(g, g.Failure.Message)
	case !g.state.Awaiting || waited < settling || g.state.Hold != "":
	case g.ready >= g.Desired:
		g.state.Awaiting = false
	case g.Launched() < g.Desired && g.Failure.At.After(g.state.Grew):
		w.backOff(g, g.Failure.Message)
		w.cancel(g, nil)
	case waited > provisioning:
		w.backOff(g, "its new nodes were not ready within "+provisioning.String())
		w.cancel(g, w.idle(g.stuck))
	}
}

// idle leaves out the instances that run pods, whatever else they lack.
func (w *world) idle(instances []string) []string {
	nodes := kube.ByInstance(w.Nodes)
	return slices.DeleteFunc(slices.Clone(instances), func(id string) bool { return nodes[id] != nil && w.working[nodes[id].Name] })
}

// backOff stops counting on the group for a while, so that another gets its turn.
func (w *world) backOff(g *group, reason string) {
	length := firstBackoff
	if last := g.state.Backoff; w.Now.Sub(last.Since) < backoffMemory {
		length = min(2*last.Length, longestBackoff)
	}
	g.state.Awaiting, g.state.Backoff = false, autoscale.Backoff{Since: w.Now, Length: length, Reason: reason}
}

// cancel takes back what the group could not deliver.
func (w *world) cancel(g *group, stuck []string) {
	reason := "backing off for " + g.state.Backoff.Length.String() + ": " + g.state.Backoff.Reason
	desired := min(max(g.Launched(), g.Min), g.Desired)
	if desired < g.Desired {
		w.ask(g, intent.Intent{Kind: intent.Resize, From: g.Desired, Desired: desired, Reason: reason})
	}
	if spare := int((desired - g.Min) / g.weight()); min(len(stuck), spare) > 0 {
		w.ask(g, intent.Intent{Kind: intent.Remove, Instances: stuck[:min(len(stuck), spare)], Reason: reason})
	}
}
