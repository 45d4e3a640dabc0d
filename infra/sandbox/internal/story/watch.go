package story

import (
	"slices"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/intent"
)

// This file has the checks that must be made while the story goes on.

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
