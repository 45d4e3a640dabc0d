package trial

import (
	"fmt"
	"slices"

	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/functions/groups/internal/planner/workloads"
	"github.com/nodedrover/drover/shared/kube/workload"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// withoutComparison deals with the workloads that fail on every new node that they are on,
// and cannot be tried on an old one. One may have a fault of its own, and several may share
// an outage, so it takes several and a long time to blame the change.
func (w *watch) withoutComparison(uncompared []*workloads.Standing) (string, result.Result) {
	uncompared = slices.DeleteFunc(uncompared, func(s *workloads.Standing) bool {
		return s.ProvedOn > 0 || w.judge.MayBeLed(s, s.Failing) || w.judge.Unaccepted(s) == nil
	})
	// A workload that is only presumed to have worked may have been failing all along.
	known := slices.DeleteFunc(slices.Clone(uncompared), func(s *workloads.Standing) bool { return s.Presumed != "" })
	if len(known) < 2 {
		// A pod with no readiness probe is ready between its crashes, so one look does not reset the time.
		if w.Since(w.trial.Uncompared.Last) > draft.BlockAfter {
			w.trial.Uncompared = groupstate.Stopwatch{}
		}
	} else {
		w.trial.Uncompared = w.trial.Uncompared.Observe(w.Now)
	}
	if len(uncompared) == 0 {
		return "", result.GoOn()
	}
	if len(known) >= 2 && w.trial.Uncompared.Seen >= w.judge.Timeout() {
		pod := known[0].Failing[0]
		failure := groupstate.Failure{Pod: workloads.Name(pod), Symptom: workload.Symptom(pod, w.Now), Node: pod.Spec.NodeName}
		return fmt.Sprintf("%d workloads fail on new nodes, and no old node is left to try them on, such as %s: %s",
			len(known), known[0].ID, describe(failure, "was")), result.GoOn()
	}
	first := uncompared[0]
	pod := first.Failing[0]
	return "", result.Block(result.CannotCompare,
		"pod %s of %s fails on new node %s, and cannot be tried on an old one; `drover rollback` goes back, and `drover resume` goes on",
		workloads.Name(pod), first.ID, pod.Spec.NodeName)
}
