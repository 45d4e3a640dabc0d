package trial

import (
	"fmt"

	"github.com/nodedrover/drover/functions/groups/internal/planner/health"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/functions/groups/internal/planner/workloads"
	"github.com/nodedrover/drover/shared/kube/workload"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// This file blames a change for new nodes that are Ready, and have something wrong that the old ones do not.

// watched bounds the nodes that are timed at once. Two are enough, unless hundreds of others work.
const watched = 50

// watchNodes replaces a new node that has had such a fault for the whole join timeout. It
// returns why the change is to blame once enough have.
func (w *watch) watchNodes() (string, result.Result) {
	examiner := health.NewExaminer(w.Draft, w.nodes, w.isNew)
	timeout := w.Spec.Rollout.JoinTimeout
	var faulty []groupstate.FaultyNode
	cause := ""
	for _, member := range w.Group.Members {
		if !w.isNew[member.ID] || !member.InService() || w.State.DisruptionOf(member.ID) != nil || len(faulty) == watched {
			continue
		}
		fault, known := examiner.Examine(w.nodes[member.ID])
		if !known {
			return "", result.Unread()
		}
		if !fault.Evidence {
			continue
		}
		node := w.timed(member.ID)
		if node.For.Seen < timeout {
			node.For = node.For.Observe(w.Now)
			if node.For.Seen >= timeout {
				w.trial.FaultyNodes++
				cause = fmt.Sprintf("%d new nodes had faults that the old ones do not: node %s did not %s within %s",
					w.trial.FaultyNodes, w.nodes[member.ID].Name, fault.Lack, timeout)
				if fault.Pod != nil {
					cause += fmt.Sprintf("; pod %s was %s", workloads.Name(fault.Pod), workload.Symptom(fault.Pod, w.Now))
				}
			}
		}
		faulty = append(faulty, node)
		if node.For.Seen >= timeout && !w.tooManyFaulty() {
			w.replaceSuspect(member.ID, "it does not "+fault.Lack)
		}
	}
	w.trial.Faulty = faulty
	if !w.tooManyFaulty() {
		cause = ""
	}
	return cause, result.GoOn()
}

func (w *watch) timed(instance string) groupstate.FaultyNode {
	for _, node := range w.trial.Faulty {
		if node.Instance == instance {
			return node
		}
	}
	return groupstate.FaultyNode{Instance: instance}
}

func (w *watch) tooManyFaulty() bool {
	return ManyEnough(w.trial.FaultyNodes, max(len(w.isNew)-w.trial.FaultyNodes, 0))
}
