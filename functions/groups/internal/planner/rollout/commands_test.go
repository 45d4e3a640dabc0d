package rollout_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
)

const reportOnly = "rollout: {mode: report}"

// asking returns a situation in which the command has just been given.
func asking(kind intent.Kind, given func(*world)) func(*world) {
	return func(w *world) {
		given(w)
		w.Ask(intent.Intent{Kind: kind})
	}
}

func TestRoll(t *testing.T) {
	roll := func(given func(*world)) func(*world) { return asking(intent.Roll, given) }
	plannertest.Run(t, []plannertest.Case{
		{Name: "with nothing to do", Want: "accept", Code: result.UpToDate, Given: roll(func(w *world) { w.Stored.Paused = true })},
		{Name: "on an owner's templates too", Adopted: true, Manifest: selects, Want: "accept", Code: result.UpToDate, Given: roll(func(*world) {})},
		{Name: "which is said only once the quarantine is read", Given: roll(func(w *world) { w.Unreadable = []facts.Need{facts.NeedQuarantine} })},
		{Name: "just after a build, while the phase is still current", Manifest: reportOnly, Want: "accept; " + startsNext, Given: roll(func(w *world) { w.Publish(two) })},
		{Name: "in an empty group", Manifest: reportOnly, Want: "accept; " + startsNext, Given: roll(func(w *world) {
			removeOldNodes(w)
			w.Publish(two)
		})},
		{Name: "replaces old nodes", Manifest: reportOnly, Want: "accept; step replace; i-1 waiting", Given: roll(promoted)},
		{Name: "lifts a pause and an abort, and can skip the canary", Want: "accept; step replace; SetLaunchTemplates ami-2", Given: func(w *world) {
			w.Publish(two)
			w.Stored.Paused = true
			w.Stored.AbortedID = w.LaunchSpec(two).ID()
			w.Ask(intent.Intent{Kind: intent.Roll, SkipCanary: true, IgnoreWindows: true})
		}},
		{Name: "during the last node's bake", Want: "accept", Code: result.OnTrial, Given: roll(func(w *world) {
			baking(w)
			removeOldNodes(w)
		})},
		{Name: "during an unwind", Want: "accept", Given: roll(func(w *world) { w.Stored.Unwind = &groupstate.Unwind{ExpectedDesired: 3} })},
		{Name: "with a quarantined image in somebody's Standby", Want: "accept", Given: roll(func(w *world) {
			w.Build.Known = append(w.Build.Known, older.Version)
			w.Member("i-1").Template = older.Ref()
			w.Member("i-1").State = types.LifecycleStateStandby
			w.QuarantineImage(older.ImageID)
		})},
		{Name: "takes a repointed group back", Want: "accept; " + startsNext, Given: roll(func(w *world) {
			promoted(w)
			removeOldNodes(w)
			w.PointAt(one.Ref())
			w.Stored.Proven = nil
		})},
		{Name: "and first calls off the batch that it had", Want: "accept; no run; i-1 returning; ExitStandby i-1", Code: result.TemplateUnread, Given: roll(func(w *world) {
			baked(w)
			w.Standby("i-1")
			w.Launch()
			w.Disrupt("i-1", groupstate.Outdated, groupstate.Waiting)
			w.PointAt(three.Ref())
		})},
		{Name: "which a promotion that is pending is not", Want: "accept; SetLaunchTemplates ami-2", Given: roll(func(w *world) {
			w.Promote(two)
			w.Stored.Pending = w.Stored.Live
			w.Stored.Live = w.Stored.LastGood
		})},
		{Name: "an owner's templates are no half-tried change", Adopted: true, Manifest: selects, Want: "accept; " + startsNext, Given: roll(func(w *world) {
			w.Publish(plannertest.Copy(2))
			w.Stored.Unconfirmed = true
		})},
		{Name: "not a quarantined image", Want: "refuse", Given: roll(func(w *world) { w.QuarantineImage("ami-1") })},
		{Name: "nor a quarantined template that every node runs", Want: "refuse", Given: roll(func(w *world) {
			w.Quarantine = quarantine.Set{{Kind: quarantine.Template, ID: one.Hash, By: "groups", Reason: "it failed", At: w.Now}}
		})},
		{Name: "whose successor is too young", Want: "refuse", Given: roll(func(w *world) {
			w.QuarantineImage("ami-1")
			w.Build.Awaited = []string{"ami-2"}
		})},
		{Name: "no image is old enough", Want: "refuse", Given: roll(func(w *world) {
			w.Publish()
			w.Build.Awaited = []string{"ami-2"}
		})},
		{Name: "an image that is too young holds no other", Want: "accept", Given: roll(func(w *world) { w.Build.Awaited = []string{"ami-2"} })},
		{Name: "nothing was built", Want: "refuse", Given: roll(func(w *world) {
			w.Publish()
			w.Build.Error = "no subnet matches"
		})},
		{Name: "the group has no selector", Adopted: true, Want: "refuse", Given: roll(func(*world) {})},
		{Name: "it is rolling back", Want: "refuse; i-1 waiting", Given: roll(func(w *world) { rollingBack(w) })},
		{Name: "unless that is halted, and there is a newer change", Manifest: "rollout: {mode: report}", Want: "accept; " + startsNext, Given: roll(func(w *world) {
			haltedRollback(w)
			w.Publish(three)
		})},
		{Name: "but not with none", Want: "refuse", Code: result.CannotRestore, Given: roll(haltedRollback)},
	})
}

// haltedRollback is from version 2, and finds that the image of version 1 has gone.
func haltedRollback(w *world) {
	w.Promote(two)
	w.Stored.Run = &groupstate.Run{Target: w.Stored.LastGood, Step: groupstate.Restore, RollbackCause: "an alarm"}
	w.Deregistered = []string{"ami-1"}
}

func TestAbort(t *testing.T) {
	abort := func(given func(*world)) func(*world) { return asking(intent.Abort, given) }
	pending := func(w *world) {
		w.Promote(two)
		w.Stored.Pending = w.Stored.Live
		w.Stored.Live = w.Stored.LastGood
		w.PointAt(one.Ref())
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "with no rollout", Want: "accept", Given: abort(func(*world) {})},
		{Name: "keeps the change from starting again", Want: "accept; no run", Code: result.Aborted, Given: abort(func(w *world) {
			w.Stored.RollRequest.SpecID = proving(w).Target.ID()
		})},
		{Name: "lets a promotion that was decided happen", Want: "accept; no run; SetLaunchTemplates ami-2", Given: abort(pending)},
		{Name: "unless AWS is refusing it", Want: "accept; no run", Given: abort(func(w *world) {
			pending(w)
			w.Stored.Trouble = groupstate.Trouble{Message: "access denied", Since: w.Now, Last: w.Now}
		})},
	})
}

func TestRollBackByHand(t *testing.T) {
	const rollsBack = "accept; quarantine template hash-2; quarantine image ami-2; "
	rollBack := func(given func(*world)) func(*world) { return asking(intent.Rollback, given) }
	// provingNext has a rollout of version 3 before its promotion, in a group that launches version 2.
	provingNext := func(w *world, unconfirmed bool) {
		promoted(w)
		w.Publish(three)
		w.Stored.Paused = true
		w.Stored.Unconfirmed = unconfirmed
		w.Stored.Run = &groupstate.Run{Target: w.LaunchSpec(three), Step: groupstate.Prove, Started: w.Ago(time.Minute)}
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "in mid-rollout", Want: rollsBack + "SetLaunchTemplates ami-1", Given: rollBack(func(w *world) {
			baked(w)
			w.Stored.Unconfirmed = false
		})},
		{Name: "after it has finished", Want: rollsBack + "step replace; SetLaunchTemplates ami-1", Given: rollBack(func(w *world) {
			promoted(w)
			w.Stored.Unconfirmed = false
		})},
		{Name: "a half-tried change, while the next is being proved", Want: rollsBack + "step replace; SetLaunchTemplates ami-1", Given: rollBack(func(w *world) { provingNext(w, true) })},
		{Name: "but not a confirmed one", Want: "refuse", Given: rollBack(func(w *world) { provingNext(w, false) })},
		{Name: "says what is in the way, though there is a newer change", Want: rollsBack + "step restore", Code: result.CannotRestore, Given: rollBack(func(w *world) {
			promoted(w)
			w.Publish(three)
			w.Deregistered = []string{"ami-1"}
		})},
		{Name: "only once", Want: "accept; i-1 waiting", Given: rollBack(func(w *world) { rollingBack(w) })},
		{Name: "waits for a pending change", Want: "SetLaunchTemplates ami-2", Given: rollBack(func(w *world) { w.Stored.Pending = w.LaunchSpec(two) })},
		{Name: "needs an earlier version", Want: "refuse", Given: rollBack(func(*world) {})},
		{Name: "and a group that drover has pointed", Adopted: true, Manifest: selects, Want: "refuse", Given: rollBack(func(w *world) { w.Stored.LastGood = w.LaunchSpec(older) })},
		{Name: "and that nobody has repointed", Want: "refuse", Given: rollBack(func(w *world) {
			promoted(w)
			w.PointAt(three.Ref())
		})},
	})
}
