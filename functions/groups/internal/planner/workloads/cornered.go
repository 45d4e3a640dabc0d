package workloads

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/census"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/kube/podrules"
	"github.com/nodedrover/drover/shared/kube/workload"
)

// This file is about the pods that have a place only once their own node has gone. An empty,
// cordoned node still counts in a hard topology spread, a pod's affinity may be for others
// on its node, and with terminate-first there is no replacement before then. Such pods go
// last and together, so that they are pending only for as long as the node takes to go.

// placeNow tries a pod on the cluster as it is, after its workload's other pods that are on their way.
func (g *grant) placeNow(s *Standing, pod *corev1.Pod) census.Misfit {
	if g.terms.Force || g.nodeIsDown(pod) {
		return census.Misfit{}
	}
	if g.terms.InPlace {
		if misfit := g.Census.Planned(g.site).Homeless([]*corev1.Pod{pod}); misfit.Pod != nil {
			return misfit
		}
	}
	if !census.Spreads(pod) && !census.Follows(pod) {
		return census.Misfit{}
	}
	room := g.Census.Actual(g.site)
	defer room.Undo(room.Mark())
	for _, other := range s.Pods {
		if other != pod && (other.Spec.NodeName == "" || g.mayBeEvicted(other, s.Record)) {
			room.Move(other, g.Open)
		}
	}
	return room.Move(pod, g.Open)
}

// lastTogether permits the cornered pods if nothing else keeps their node, and their
// workloads can spare them all at once. Otherwise it withdraws their permits.
func (g *grant) lastTogether(cornered []census.Misfit) bool {
	allowed := g.onlyThese(cornered) && g.canSpare(cornered) && (g.terms.InPlace || g.fitOnceGone())
	for _, misfit := range cornered {
		g.decide(g.Standing(workload.Of(misfit.Pod)), misfit.Pod, allowed)
	}
	return allowed
}

// onlyThese reports whether the node will be empty as soon as the cornered pods and the critical ones have left.
func (g *grant) onlyThese(cornered []census.Misfit) bool {
	staying := 0
	for _, pod := range g.Census.On(g.node.Name) {
		isCornered := slices.ContainsFunc(cornered, func(m census.Misfit) bool { return m.Pod == pod })
		toLeave := podrules.MustMove(pod) && pod.DeletionTimestamp == nil && !g.endsWithNode(pod)
		if toLeave && !podrules.Critical(pod) && !isCornered {
			staying++
		}
	}
	return staying == 0
}

func (g *grant) canSpare(cornered []census.Misfit) bool {
	wanted := map[workload.ID]int{}
	for _, misfit := range cornered {
		pod := misfit.Pod
		s := g.Standing(workload.Of(pod))
		if g.mayBeEvicted(pod, s.Record) || g.lost(s, pod) {
			continue
		}
		wanted[s.ID]++
		budgets := g.Census.Budgets(pod)
		// With no replacement yet, no pod can prove the change before this node has gone.
		leeway := g.leeway(s, len(budgets) > 0, g.terms.NeedsProof && !g.terms.InPlace)
		for _, budget := range budgets {
			// A budget at zero is still tried for one pod, as its operator may yield.
			leeway = min(leeway, max(int(budget.Status.DisruptionsAllowed)-s.Leaving, 1-s.Leaving))
		}
		if wanted[s.ID] > leeway || !s.Whole || !g.ComesBack(s, pod) {
			return false
		}
	}
	return true
}

func (g *grant) fitOnceGone() bool {
	room := g.Census.Actual(g.site)
	defer room.Undo(room.Mark())
	return room.Vacate(g.node.Name, g.Open).Pod == nil
}

// HeldPending returns a pod that the emptied nodes keep pending, by counting in its topology spread. It may return nil.
func (j *Judge) HeldPending() *corev1.Pod {
	pending := slices.DeleteFunc(slices.Clone(j.Census.On("")), func(pod *corev1.Pod) bool {
		return !workload.Unschedulable(pod) || !census.Spreads(pod)
	})
	if len(pending) == 0 {
		return nil
	}
	room := j.Census.Actual(j.site)
	defer room.Undo(room.Mark())
	// The scheduler will use any node that takes pods, even one that is to leave later.
	schedulable := func(node *corev1.Node) bool { return kube.Ready(node) && !node.Spec.Unschedulable }
	pending = slices.DeleteFunc(pending, func(pod *corev1.Pod) bool { return room.Place(pod, schedulable).Pod == nil })
	for name, node := range j.byName {
		if drain.StatusOf(node).StillDrained(node) {
			room.TakeAway(name)
		}
	}
	for _, pod := range pending {
		if room.Place(pod, schedulable).Pod == nil {
			return pod
		}
	}
	return nil
}
