// Package trial finds out whether a promoted change breaks workloads or nodes. It never
// takes a failure at its word: it moves the failing pods back to old nodes to see whether
// they recover, and blames the change only when that has happened on two new nodes.
package trial

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/planner/disruption"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/members"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/functions/groups/internal/planner/workloads"
	"github.com/nodedrover/drover/shared/kube/workload"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// Watch looks at the nodes that have the change, and at their pods. It returns why the
// change is to blame, or "". Its result then stops while the change is in question.
func Watch(d *draft.Draft) (string, result.Result) {
	trial := d.State.Trial
	isNew := members.New(d)
	if len(isNew) == 0 && trial.Experiment.Began.IsZero() && trial.Retry.Workload == "" {
		return "", result.GoOn()
	}
	j, known := workloads.NewJudge(d)
	if !known {
		trial.Uncompared = trial.Uncompared.Stop()
		return "", result.Unread()
	}
	w := &watch{Draft: d, trial: trial, judge: j, isNew: isNew}
	w.nodes, _ = d.Read.Nodes() // The judge has read them.
	cause, r := w.watchWorkloads()
	if cause != "" {
		return cause, result.GoOn()
	}
	cause, nodes := w.watchNodes()
	j.NoteReturns()
	return cause, r.And(nodes)
}

// A watch is one decision's look at a trial.
type watch struct {
	*draft.Draft
	trial *groupstate.Trial
	judge *workloads.Judge
	// nodes are the cluster's, and isNew has the group's instances with the change, by instance id.
	nodes map[string]*corev1.Node
	isNew map[string]bool
	// badHosts is nil until signsOfBadHost needs it. It gives, by node, the workloads that suggest one.
	badHosts map[string][]workload.ID
	// recalled counts the workloads that this decision has sent back.
	recalled int
}

func (w *watch) watchWorkloads() (string, result.Result) {
	w.forgetOldStrikes()
	if cause := w.readVerdicts(); cause != "" {
		return cause, result.GoOn()
	}
	movable, uncompared := w.sortFailing()
	r := w.experiment(movable)
	if !r.Stops() {
		r = w.retry()
	}
	cause, blocked := w.withoutComparison(uncompared)
	return cause, r.And(blocked)
}

// AwaitUndecided goes on when no pod that was unready at the end of a bake, so long ago, is
// still to show whether it starts or fails. Later ones do not count, or a busy cluster's bake would never end.
func AwaitUndecided(d *draft.Draft, overtime time.Duration) result.Result {
	j, known := workloads.NewJudge(d)
	if !known {
		return result.Unread()
	}
	if id := j.Undecided(overtime); id != "" {
		return result.Wait(result.OnTrial, "waiting for the pods of %s on new nodes to be ready", id).LookAgain(draft.Poll)
	}
	return result.GoOn()
}

// ManyEnough reports whether the nodes that failed are more than bad luck would give: two,
// and a tenth of those that were tried.
func ManyEnough(failed, worked int) bool { return failed >= 2 && failed*10 >= failed+worked }

// replaceSuspect starts to replace a new node, unless something holds it. It reports whether it did.
func (w *watch) replaceSuspect(instance, why string) bool {
	member, _ := w.Group.Member(instance)
	if !member.InService() || w.State.DisruptionOf(instance) != nil || w.State.Unwind != nil {
		return false
	}
	places, _ := disruption.Places(w.Draft, groupstate.Suspect)
	mayStart := disruption.MayStart(w.Draft, groupstate.Suspect, disruption.Waiver{})
	if places == 0 || mayStart.Stops() || members.Hold(w.Draft, member, w.nodes[instance]).Stops() {
		return false
	}
	disruption.Begin(w.Draft, groupstate.Disruption{Instance: instance, Reason: groupstate.Suspect, Message: why})
	w.Note("replacing new instance %s, in case it is a bad host: %s", instance, why)
	return true
}
