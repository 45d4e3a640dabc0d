package trial

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/census"
	"github.com/nodedrover/drover/functions/groups/internal/planner/health"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/kube/podrules"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// This file finds places for failing pods on nodes without the change.

// fitBack returns the pods that have a place on a node without the change. The rollout's own
// nodes count, since the experiment uncordons them.
//
// A tainted node still counts in a hard spread over hostnames, and as its emptiest domain
// would keep the pod off every other. So hide is set when the nodes with the change must
// also go without their hostname label.
func (w *watch) fitBack(pods []*corev1.Pod) (fitting []*corev1.Pod, hide bool) {
	if len(pods) == 0 {
		return nil, false
	}
	isOld := func(node *corev1.Node) bool {
		if !w.judge.WithoutChange(node) {
			return false
		}
		return w.judge.Open(node) || (w.isWayBack(kube.InstanceID(node)) && health.ByItself(census.Unmarked(node)).None())
	}
	fitting = w.judge.Fitting(pods, isOld)
	spread := slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !spreadsOverHosts(pod) || slices.Contains(fitting, pod) })
	if len(spread) == 0 {
		return fitting, false
	}
	spread = w.judge.FittingWithout(spread, isOld, w.mayHide)
	return append(fitting, spread...), len(spread) > 0
}

func spreadsOverHosts(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable == corev1.DoNotSchedule && c.TopologyKey == corev1.LabelHostname
	})
}

// mayHide leaves a node with a local volume its hostname, which is how that volume is known to be there.
func (w *watch) mayHide(node *corev1.Node) bool {
	volumes, _ := w.Read.Volumes() // The judge has read them.
	return !w.judge.WithoutChange(node) && podrules.Volumes(volumes).LocalTo(node, nil) == ""
}

func (w *watch) isWayBack(instance string) bool {
	disruption := w.State.DisruptionOf(instance)
	if disruption == nil || disruption.Force || (disruption.Reason != groupstate.Outdated && disruption.Reason != groupstate.Swapped) {
		return false
	}
	return disruption.Stage != groupstate.Terminating && !drain.StatusOf(w.nodes[instance]).Forced
}
