package story

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/infra/sandbox/internal/promise"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/records/intent"
)

// This file has the checks that a story adds to the promises.

// watch checks, every few seconds, what leaves no trace in the end state.
func (r *run) watch() {
	for _, i := range r.Instances.Canaries() {
		if pods := i.Kubelet.Undrained(); len(pods) > 0 {
			r.fail(CanaryRunsPods, "canary %s runs %s; %s", i.ID, pods[0], r.whyCanaryTookPods(i.ID))
		}
	}
	draining := 0
	for _, g := range r.groups {
		for _, m := range g.Members() {
			if inVoluntaryDrain(m) {
				draining++
			}
		}
	}
	// A percentage is of the nodes that there were when a drain began.
	r.mostNodes = max(r.mostNodes, r.countNodes())
	if limit := r.plan.MaxDisrupted.Resolve(r.mostNodes); draining > limit {
		r.fail(TooManyDrains, "%d nodes are in voluntary drains, and maxDisrupted allows %d", draining, limit)
	}
}

func (r *run) whyCanaryTookPods(instance string) string {
	i := slices.IndexFunc(r.Journal.Canaries, func(c *journal.Canary) bool { return c.Instance == instance })
	ready := r.Journal.Canaries[i].Ready
	cordonedInTime := func(c journal.Cordon) bool { return c.Instance == instance && c.On && c.At.Before(ready) }
	if slices.ContainsFunc(r.Journal.Cordons, cordonedInTime) {
		return "its cordon did not keep the pod off"
	}
	return "it was Ready before it was cordoned"
}

func (r *run) countNodes() int {
	count := 0
	for _, g := range r.groups {
		count += len(g.Members())
	}
	return count
}

func inVoluntaryDrain(m *autoscaling.Member) bool {
	if !m.Alive() || m.Doomed || terminating(m) || !cordoned(m) {
		return false
	}
	s := drain.StatusOf(m.Kubelet.Node())
	return !s.Forced && (s.Phase == drain.Draining || s.Phase == drain.Drained)
}

// checkRollbacksRan checks that a rollback overrides a pause that came before it.
// It must run before heal, which resumes every group.
func (r *run) checkRollbacksRan() {
	for _, g := range r.liveGroups() {
		if !g.rolledBackSincePause() {
			continue
		}
		held := func() bool {
			s := r.status(g)
			return s.Paused && s.Run != nil && s.Run.RollbackCause != "" && s.Blocker == "" && len(s.Disruptions) == 0
		}
		if !r.RunUntil(10*time.Minute, func() bool { return !held() }) {
			r.fail(RollbackWaits, "%s", r.describe(g, r.status(g)))
		}
	}
}

func (g *group) rolledBackSincePause() bool {
	for _, kind := range slices.Backward(g.commands) {
		if kind == intent.Rollback || kind == intent.Pause {
			return kind == intent.Rollback
		}
	}
	return false
}

// checkEndState compares a cluster at rest with what people asked for.
func (r *run) checkEndState() {
	for _, g := range r.liveGroups() {
		if least, most := g.bounds(); least != g.min || most != g.max {
			r.fail(WrongBounds, "%s has %s", g.Name, boundsDifference(g))
		}
		if want := r.desiredByPeople(g); !g.autoscaled && g.Desired() != want {
			r.fail(Kind(promise.WrongDesired), "%s has desired capacity %d, and people asked for %d", g.Name, g.Desired(), want)
		}
		for _, m := range g.Members() {
			r.checkNode(m)
		}
	}
	pending, err := intent.Pending.List(context.Background(), r.State())
	must(err)
	for _, request := range pending {
		r.fail(RequestUnanswered, "a request to %s is still waiting", request.Value.Kind)
	}
}

func boundsDifference(g *group) string {
	least, most := g.bounds()
	switch {
	case most > g.max:
		return fmt.Sprintf("a maximum of %d, above its owner's %d", most, g.max)
	case most < g.max:
		return fmt.Sprintf("a maximum of %d, below its owner's %d", most, g.max)
	}
	return fmt.Sprintf("a minimum of %d, and its owner's is %d", least, g.min)
}

func (r *run) checkNode(m *autoscaling.Member) {
	node := m.Kubelet.Node()
	if node == nil {
		return
	}
	for _, key := range []string{names.Prefix + "shielded", names.Prefix + "scaling-down", drain.Label} {
		if node.Annotations[key] != "" || node.Labels[key] != "" {
			r.fail(Kind(promise.MarkLeft), "%s is still marked %s", node.Name, key)
		}
	}
	want := r.SpecOf(m.Group.Name).Labels[editionLabel]
	if got := node.Labels[editionLabel]; got != want {
		r.fail(WrongLabel, "%s has the label %s=%s, and its group has %s", node.Name, editionLabel, got, want)
	}
}

// desiredByPeople follows the changes of desired capacity that people made, or had
// drover make. It leaves out those that drover made for its own work.
func (r *run) desiredByPeople(g *group) int {
	want := 0
	for _, c := range r.Journal.DesiredChanges {
		if c.Group != g.Name {
			continue
		}
		scaledUp := c.Action == "SetDesiredCapacity" && c.To > c.From && slices.Contains(g.scaledTo, c.To)
		// Auto Scaling moves desired capacity inside the bounds that a deploy sets.
		newBounds := c.Action == "UpdateAutoScalingGroup"
		removal := slices.ContainsFunc(r.Journal.Terminations, func(t journal.Termination) bool {
			return t.At.Equal(c.At) && r.removed[t.Instance]
		})
		switch {
		case !c.ByDrover() || c.Action == "CreateAutoScalingGroup" || scaledUp || newBounds:
			want = c.To
		case removal:
			want -= c.From - c.To
		}
	}
	return want
}

// checkHistory looks for harm that the promises allow, because somebody else did
// it, although drover was its cause.
func (r *run) checkHistory() {
	r.checkTerminations()
	r.checkDeaths()
	for _, change := range r.Journal.TemplateChanges {
		for _, t := range change.To {
			if change.ByDrover() && r.EC2.Image(t.Image).Broken {
				r.fail(BrokenImageLaunched, "%s was pointed at %s, which never joins", change.Group, t.Image)
			}
		}
	}
	if len(r.Faults) > 0 {
		return
	}
	for _, body := range r.DeadLetters() {
		r.fail(DeadLetter, "%.300s", body)
	}
	for _, line := range r.Timeline {
		// With every image quarantined there is nothing to build, and drover rightly says so.
		noImage := line.Who == "templates" && strings.Contains(line.Message, "no image suits it") && r.plan.mayQuarantine()
		if line.Level >= slog.LevelError && !noImage {
			r.fail(ErrorLogged, "%s: %s", line.Who, line.Message)
		}
	}
}

func (p Plan) mayQuarantine() bool {
	return slices.ContainsFunc([]Action{"quarantine", "rollback", "alarm", "release-broken"}, p.Has)
}

func (r *run) checkTerminations() {
	for _, t := range r.Journal.Terminations {
		if r.SpecOf(t.Group) == nil {
			continue
		}
		if t.Cause == "scale-in" && t.ByDrover() && len(t.Pods) > 0 {
			r.fail(CausedScaleIn, "Auto Scaling chose to end %s, which ran %s, after %s lowered the %s of %s",
				t.Instance, t.Pods[0], t.Caller, r.whatWasLowered(t), t.Group)
		}
		if t.Cause == "rebalancing" && len(t.Pods) > 0 && r.unevenByDrover(t) {
			r.fail(CausedRebalance, "Auto Scaling ended %s, which ran %s, to even out the zones of %s after drover had removed a node", t.Instance, t.Pods[0], t.Group)
		}
	}
}

// whatWasLowered says which of a group's sizes brought a scale-in about.
func (r *run) whatWasLowered(t journal.Termination) string {
	for _, c := range slices.Backward(r.Journal.DesiredChanges) {
		if c.Group != t.Group || c.At.After(t.At) || c.To > c.From {
			continue
		}
		switch c.Action {
		case "UpdateAutoScalingGroup":
			return "maximum"
		case "SetDesiredCapacity":
			return "desired capacity"
		}
	}
	return "size"
}

// unevenByDrover reports whether drover's removal of a node is the only reason that
// Auto Scaling can have had to replace an instance of its own accord.
func (r *run) unevenByDrover(t journal.Termination) bool {
	for _, other := range []Action{"instance-refresh", "rebalance-recommendation", "capacity-shortage"} {
		if r.plan.Has(other) {
			return false
		}
	}
	return slices.ContainsFunc(r.Journal.DesiredChanges, func(c journal.DesiredChange) bool {
		return c.Group == t.Group && c.ByDrover() && c.Action == "TerminateInstanceInAutoScalingGroup" && c.At.Before(t.At)
	})
}

func (r *run) checkDeaths() {
	if r.plan.Faults {
		// An outage can use up a spot warning's two minutes.
		return
	}
	for _, d := range r.Journal.Deaths {
		if r.SpecOf(d.Group) == nil || !d.Live || len(d.Pods) == 0 {
			continue
		}
		if r.sudden[d.Instance] || r.silenced[d.Instance] || r.absent(d.Group, r.condemnedAt(d), d.At) {
			continue
		}
		r.fail(PodsLost, "%s died in %s with %s on it; %s ended it: %s", d.Instance, d.State, d.Pods[0], d.Caller, d.Cause)
	}
}

// condemnedAt is when somebody decided on an instance's end.
func (r *run) condemnedAt(d journal.Death) time.Time {
	for _, t := range r.Journal.Terminations {
		if t.Instance == d.Instance {
			return t.At
		}
	}
	return d.At
}

func (r *run) checkDefects() {
	for _, defect := range r.Account.Defects {
		// drover's permissions go by its tags, so AWS refuses it until it has put them back.
		refusedForTags := func(g *group) bool {
			return g.untagged && strings.Contains(defect, "is not allowed") && strings.HasSuffix(defect, "/"+g.Name)
		}
		if !slices.ContainsFunc(r.groups, refusedForTags) {
			r.fail(Defect, "%s", defect)
		}
	}
}
