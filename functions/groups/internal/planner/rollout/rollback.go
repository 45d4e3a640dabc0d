package rollout

import (
	"fmt"
	"slices"

	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/gate"
	"github.com/nodedrover/drover/functions/groups/internal/planner/launchspec"
	"github.com/nodedrover/drover/functions/groups/internal/planner/members"
	"github.com/nodedrover/drover/functions/groups/internal/planner/phrase"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/template/built"
)

// This file decides whether a rollout must go back, and whether it can.

// A rollbackCause is a reason to roll back.
type rollbackCause struct {
	message string
	// blamed are the templates to quarantine.
	blamed []built.Template
	// holdTarget is set when no quarantine will keep the rollout from starting again.
	holdTarget bool
	// actor is the person who asked, if anybody did.
	actor string
}

// findRollbackCause looks for a reason to roll the run back. When it finds none, its result
// stops unless it could rule each one out. Only what was seen counts: a launch that EC2
// refused, or an API that did not answer, is not the templates' doing.
func findRollbackCause(d *draft.Draft) (*rollbackCause, result.Result) {
	entry, quarantined, knowsQuarantine := inQuarantine(d, d.State.Run.Target)
	if quarantined {
		return &rollbackCause{message: phrase.Quarantined(entry)}, result.GoOn()
	}
	failures, knowsJoins := d.Read.FailedJoins()
	if cause := tooManyFailedJoins(d, failures); cause != nil {
		return cause, result.GoOn()
	}
	alarm, r := gate.FiringAlarm(d)
	if alarm != "" && changedNodesRecently(d) {
		return alarmWentOff(d, alarm), result.GoOn()
	}
	if !knowsQuarantine || !knowsJoins {
		return nil, r.And(result.Unread())
	}
	return nil, r
}

// tooManyFailedJoins blames a new template once two of its instances, and a tenth of
// them, did not join. One alone may be bad hardware.
func tooManyFailedJoins(d *draft.Draft, failures []drain.FailedJoin) *rollbackCause {
	run := d.State.Run
	var cause rollbackCause
	for _, t := range launchspec.Changes(run.Target, d.State.LastGood) {
		failed := 0
		for _, failure := range failures {
			if failure.Group == d.Name && failure.Template == t.Ref() && failure.At.After(run.Started) {
				failed++
			}
		}
		joined := 0
		for _, member := range d.Group.Members {
			if member.Template == t.Ref() && member.InService() {
				joined++
			}
		}
		if failed >= 2 && failed*10 >= failed+joined {
			cause.message = fmt.Sprintf("%d new instances of image %s did not join the cluster", failed, t.ImageID)
			cause.blamed = append(cause.blamed, t)
		}
	}
	if len(cause.blamed) == 0 {
		return nil
	}
	return &cause
}

// changedNodesRecently reports whether an alarm could be about this rollout. One that goes
// off before the first batch, or days after the last, is about something else.
func changedNodesRecently(d *draft.Draft) bool {
	run := d.State.Run
	if d.State.Disrupting(groupstate.Outdated) || baking(d) {
		return true
	}
	if run.Batches == 0 {
		return false
	}
	return run.BatchEnded.IsZero() || d.Since(run.BatchEnded) <= d.Spec.Rollout.Bake
}

func alarmWentOff(d *draft.Draft, alarm string) *rollbackCause {
	if !hasNewInstance(d) {
		return &rollbackCause{message: fmt.Sprintf("alarm %q went off before there was a new node", alarm), holdTarget: true}
	}
	return &rollbackCause{message: fmt.Sprintf("alarm %q went off", alarm), blamed: launchspec.Changes(d.State.Run.Target, d.State.LastGood)}
}

// onTrial reports whether the group is still partway from its last good templates.
func onTrial(d *draft.Draft) bool {
	if d.State.LastGood.IsZero() {
		return false
	}
	runsLastGood := func(member asg.Member) bool { return !member.Leaving() && members.Runs(d, member, d.State.LastGood) }
	return d.State.Unconfirmed || slices.ContainsFunc(d.Group.Members, runsLastGood)
}

// mayRestore is blocked when the group cannot go back to the rollback's target.
func mayRestore(d *draft.Draft) result.Result {
	lastGood := d.State.Run.Target
	launchable, knowsImages := d.Read.Restorable()
	cluster, knowsCluster := d.Read.Cluster()
	entry, quarantined, knowsQuarantine := inQuarantine(d, lastGood)
	if !knowsImages || !knowsCluster || !knowsQuarantine {
		return result.Unread()
	}
	if quarantined {
		return cannotRestore(phrase.Quarantined(entry))
	}
	for _, id := range lastGood.Images() {
		if !launchable[id] {
			return cannotRestore("image " + id + " can no longer be launched")
		}
	}
	if skew := versionSkew(lastGood, cluster.Version); skew != "" {
		return cannotRestore(skew)
	}
	return result.GoOn()
}

func cannotRestore(obstacle string) result.Result {
	return result.Block(result.CannotRestore, "cannot roll back, and nothing more is replaced: %s", obstacle)
}
