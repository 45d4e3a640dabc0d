package trial

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/gate"
	"github.com/nodedrover/drover/functions/groups/internal/planner/members"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/functions/groups/internal/planner/workloads"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/kube/podrules"
	"github.com/nodedrover/drover/shared/kube/workload"
)

// This file brings crash-looping pods off the nodes of a rollback, ahead of their drains.

// rescueEvery spares the nodes the taint for a while, when a pod will not move.
const rescueEvery = 5 * time.Minute

// Rescue moves the pods that crash-loop on a rollback's nodes, if they fit on good ones. A
// drain would come later, and their own unmet budget would refuse it for ever.
func Rescue(d *draft.Draft) result.Result {
	run := d.State.Run
	fenced := d.Since(run.Rescue) < lastCall
	if d.State.Outdated == 0 || gate.NotPaused(d).Stops() || (!fenced && d.Since(run.Rescue) < rescueEvery) {
		return result.GoOn()
	}
	j, known := workloads.NewJudge(d)
	if !known {
		return result.Unread()
	}
	w := &watch{Draft: d, judge: j}
	w.nodes, _ = d.Read.Nodes() // The judge has read them.
	pods, hide := w.fitBack(w.crashingOnBadNodes())
	if len(pods) == 0 || (!fenced && w.someFence()) {
		return result.GoOn()
	}
	if !fenced {
		run.Rescue = d.Now
	}
	if w.raiseFence(pods, hide) {
		w.askToMove(pods, drain.Move{Reason: "it fails on a node that is being rolled back", Failing: true, Until: run.Rescue.Add(fenceLife - draft.QuickPoll)})
	}
	return result.GoOn()
}

func (w *watch) crashingOnBadNodes() []*corev1.Pod {
	var pods []*corev1.Pod
	for _, id := range slices.Sorted(maps.Keys(members.GivenUp(w.Draft))) {
		node := w.nodes[id]
		if node == nil {
			continue
		}
		for _, pod := range w.judge.Census.On(node.Name) {
			if workload.Of(pod) != "" && workload.CrashLooping(pod, w.Now) && podrules.PodHold(pod, w.Now) == "" {
				pods = append(pods, pod)
			}
		}
	}
	return pods
}
