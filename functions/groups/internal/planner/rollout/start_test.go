package rollout_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/template/built"
)

type world = plannertest.World

var (
	one, two, three = plannertest.Template(1), plannertest.Template(2), plannertest.Template(3)
	// older has an image from before the one that the group runs.
	older = plannertest.Template(-1)
)

const (
	selects    = "amiSelectorTerms: [{alias: al2023@latest}]\n"
	withAlarm  = "rollout: {alarms: [errors]}"
	startsNext = "step prove; LaunchCanary"
)

// promoted has a group that launches version 2 and runs version 1, with no rollout.
func promoted(w *world) {
	w.Promote(two)
	w.Stored.Run = nil
}

func TestStartingARollout(t *testing.T) {
	plannertest.Run(t, []plannertest.Case{
		{Name: "nothing has changed", Code: result.UpToDate, Given: func(w *world) {
			w.Stored.Unconfirmed = true
			w.Stored.RollRequest.SpecID = "earlier"
		}},
		{Name: "a new image", Want: startsNext, Given: func(w *world) {
			w.Publish(two)
			w.Stored.AbortedID = "earlier"
		}},
		{Name: "not while a deploy's templates are being built", Code: result.BuildPending, Given: func(w *world) {
			w.Publish(two)
			w.Digest = "config-2"
		}},
		{Name: "not while paused", Code: result.PausedBeforeStart, Given: func(w *world) {
			w.Publish(two)
			w.Stored.Paused = true
		}},
		{Name: "not after an abort", Code: result.Aborted, Given: func(w *world) {
			w.Publish(two)
			w.Stored.AbortedID = w.LaunchSpec(two).ID()
		}},
		{Name: "not a quarantined image", Code: result.TargetQuarantined, Given: func(w *world) {
			w.Publish(two)
			w.QuarantineImage("ami-2")
		}},
		{Name: "nor a quarantined template", Code: result.TargetQuarantined, Given: func(w *world) {
			w.Publish(two)
			w.Quarantine = quarantine.Set{{Kind: quarantine.Template, ID: two.Hash, By: "groups", Reason: "it failed", At: w.Now}}
		}},
		{Name: "nor one that may be", Code: result.FactUnread, Given: func(w *world) {
			w.Publish(two)
			w.Unreadable = []facts.Need{facts.NeedQuarantine}
		}},
		{Name: "report mode only says so", Manifest: "rollout: {mode: report}", Code: result.ModeIsReport, Given: func(w *world) { w.Publish(two) }},
		{Name: "unless somebody has asked", Manifest: "rollout: {mode: report}", Want: startsNext, Given: func(w *world) {
			w.Publish(two)
			w.Stored.RollRequest.SpecID = w.LaunchSpec(two).ID()
		}},
		{Name: "prove mode proves", Manifest: "rollout: {mode: prove}", Want: startsNext, Given: func(w *world) { w.Publish(two) }},
		{Name: "once", Manifest: "rollout: {mode: prove}", Code: result.ModeIsProve, Given: func(w *world) {
			w.Publish(two)
			w.Stored.Proven = []string{two.Hash}
		}},
		{Name: "a template that was proved earlier is promoted", Want: "step replace; SetLaunchTemplates ami-2", Given: func(w *world) {
			w.Publish(two)
			w.Stored.Proven = []string{two.Hash}
		}},
		{Name: "old nodes alone need no canary", Want: "step replace; i-1 waiting", Given: promoted},
		{Name: "and are left in promote mode", Manifest: "rollout: {mode: promote}", Code: result.ModeIsPromote, Given: promoted},
		{Name: "or after an abort", Code: result.Aborted, Given: func(w *world) {
			promoted(w)
			w.Stored.AbortedID = w.Stored.Live.ID()
		}},
		{Name: "which the log hears of only after the unwind", Code: result.Aborted, Given: func(w *world) {
			promoted(w)
			w.Stored.AbortedID = w.Stored.Live.ID()
			w.Stored.Unwind = &groupstate.Unwind{ExpectedDesired: 3}
		}},
		{Name: "or a removal", Code: result.Aborted, Given: func(w *world) {
			promoted(w)
			w.Stored.AbortedID = w.Stored.Live.ID()
			w.Disrupt("i-1", groupstate.Removed, groupstate.Terminating).LastCall = w.Now
		}},
		{Name: "or with the image quarantined", Code: result.TargetQuarantined, Given: func(w *world) {
			promoted(w)
			w.QuarantineImage("ami-2")
		}},
		{Name: "a downgrade that the catalog meant", Want: startsNext, Given: func(w *world) {
			w.Publish(older)
			w.Build.DowngradesFrom = []string{"ami-1"}
		}},
		{Name: "one that it chose on old facts", Want: "Refresh", Code: result.StaleImageChoice, Given: func(w *world) { w.Publish(older) }},
		{Name: "one that waits for an image to age", Code: result.ImageTooYoung, Given: func(w *world) {
			w.Publish(older)
			w.Build.AwaitsImage = true
			w.Build.Awaited = []string{"ami-2"}
		}},
	})
}

func TestAChangeWithNoNewContentIsAppliedAtOnce(t *testing.T) {
	const applied = "SetLaunchTemplates ami-1"
	changed := func(template built.Template, change func(*built.Template)) built.Template {
		change(&template)
		return template
	}
	moreTypes := func(t *built.Template) { t.InstanceTypes = []string{"m5.large", "m6i.large"} }
	onACopy := func(w *world) {
		w.Stored.Live = w.LaunchSpec(plannertest.Copy(1))
		w.PointAt(plannertest.Copy(1).Ref())
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "a version that was made again", Want: applied, Given: func(w *world) { w.Publish(changed(one, func(t *built.Template) { t.Number = 7 })) }},
		{Name: "a template's types", Want: applied, Given: func(w *world) { w.Publish(changed(one, moreTypes)) }},
		{Name: "the group's types", Want: applied, Given: func(w *world) { w.Spec.InstanceTypes = []string{"m6i.large"} }},
		{Name: "the capacity type", Want: "Tag; " + applied, Given: func(w *world) { w.Spec.CapacityType = config.Spot }},
		{Name: "the allocation", Want: applied, Given: func(w *world) { w.Spec.OnDemandAllocation = "lowest-price" }},
		{Name: "not an adopted group's types, which are its owner's", Adopted: true, Manifest: selects, Code: result.UpToDate, Given: func(w *world) {
			onACopy(w)
			w.Publish(changed(plannertest.Copy(1), moreTypes))
		}},
		{Name: "nor a copy that is no different", Adopted: true, Manifest: selects, Code: result.UpToDate, Given: func(*world) {}},
	})
}

func TestGivingWayToANewerChange(t *testing.T) {
	// replacing is between two batches of version 2 when version 3 is built.
	replacing := func(w *world) *groupstate.Run {
		run := w.Promote(two)
		w.Publish(three)
		w.Stored.Paused = true
		return run
	}
	// restoring is a rollback from version 2 that has yet to point the group, when version 3 is built.
	restoring := func(w *world) {
		replacing(w)
		w.Stored.Run = &groupstate.Run{Target: w.Stored.LastGood, Step: groupstate.Restore, RollbackCause: "an alarm"}
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "at once before the promotion", Manifest: "rollout: {mode: report}", Want: "no run", Given: func(w *world) {
			proving(w)
			w.Publish(three)
		}},
		{Name: "or while it waits for that", Manifest: "rollout: {mode: report}", Want: "no run", Given: func(w *world) {
			promoting(w)
			w.Publish(three)
		}},
		{Name: "not to the same content under a new number", Code: result.Paused, Given: func(w *world) {
			promoting(w)
			w.Stored.Paused = true
			again := two
			again.Number = 7
			w.Publish(again)
		}},
		{Name: "between batches", Want: "no run", Given: func(w *world) { replacing(w) }},
		{Name: "not during one", Given: func(w *world) {
			replacing(w)
			w.Disrupt("i-1", groupstate.Outdated, groupstate.Waiting)
		}},
		{Name: "not while a deploy's templates are being built", Given: func(w *world) {
			replacing(w)
			w.Digest = "config-2"
		}},
		{Name: "not to a quarantined change", Given: func(w *world) {
			replacing(w)
			w.QuarantineImage("ami-3")
		}},
		{Name: "nor an aborted one", Given: func(w *world) {
			replacing(w)
			w.Stored.AbortedID = w.LaunchSpec(three).ID()
		}},
		{Name: "nor one that the mode would not finish", Manifest: "rollout: {mode: report}", Given: func(w *world) {
			w.Stored.RollRequest.SpecID = replacing(w).Target.ID()
		}},
		{Name: "nor a downgrade by accident", Want: "Refresh", Given: func(w *world) {
			replacing(w)
			w.Publish(older)
		}},
		{Name: "a rollback goes on", Want: "step replace; SetLaunchTemplates ami-1", Given: restoring},
		{Name: "to the versions that it had, though the build has them under new numbers", Want: "step replace; SetLaunchTemplates ami-1", Given: func(w *world) {
			restoring(w)
			again := one
			again.Number = 7
			w.Publish(again)
			w.Build.DowngradesFrom = []string{"ami-2"}
		}},
		{Name: "unless it cannot", Want: "no run", Given: func(w *world) {
			restoring(w)
			w.Deregistered = []string{"ami-1"}
		}},
		{Name: "which needs something new to go to", Code: result.CannotRestore, Given: func(w *world) {
			restoring(w)
			w.Publish(two)
			w.Deregistered = []string{"ami-1"}
		}},
		{Name: "or has gone back already", Code: result.RollingBack, Given: func(w *world) {
			replacing(w).RollbackCause = "an alarm"
			w.Deregistered = []string{"ami-1", "ami-2"}
		}},
	})
}

func TestWhatTheGroupLaunches(t *testing.T) {
	foreign := asg.Ref{ID: "lt-other", Version: "1"}
	plannertest.Run(t, []plannertest.Case{
		{Name: "a group with no selector has no rollout", Adopted: true, Code: result.NoSelector, Given: func(w *world) { w.QuarantineImage("ami-1") }},
		{Name: "and loses one that it had", Adopted: true, Manifest: selects, Want: "no run", Given: func(w *world) {
			w.Promote(plannertest.Copy(2))
			w.Spec.AMISelectorTerms = nil
		}},
		{Name: "no image is old enough", Code: result.ImageTooYoung, Given: func(w *world) { w.Publish() }},
		{Name: "the first build is pending", Code: result.NoTemplates, Given: func(w *world) {
			w.Publish()
			w.Digest = "config-2"
		}},
		{Name: "or has failed", Code: result.NoTemplates, Given: func(w *world) {
			w.Publish()
			w.Build.Error = "no subnet matches"
		}},
		{Name: "somebody repointed the group", Want: "no run", Code: result.Repointed, Given: func(w *world) {
			w.Promote(two)
			w.Stored.LiveSince = w.Ago(time.Minute)
			w.PointAt(foreign)
		}},
		{Name: "at a launch configuration", Code: result.Repointed, Given: func(w *world) { w.Group.ASG.MixedInstancesPolicy = nil }},
		{Name: "which a lagging read only seems to show", Code: result.ReadLags, Given: func(w *world) {
			w.Promote(two)
			w.Stored.LiveSince = w.Ago(59 * time.Second)
			w.PointAt(one.Ref())
		}},
		{Name: "a new group's record learns its templates", Code: result.UpToDate, Given: func(w *world) { w.Stored.Live = groupstate.LaunchSpec{} }},
		{Name: "even those that no slot names", Code: result.UpToDate, Given: func(w *world) {
			w.Stored.Live = groupstate.LaunchSpec{}
			spare := one
			spare.TemplateID = "lt-2"
			w.Publish(one, spare)
		}},
		{Name: "or earlier ones", Want: startsNext, Given: func(w *world) {
			w.Stored.Live = groupstate.LaunchSpec{}
			w.Publish(two)
		}},
		{Name: "once they have been read", Code: result.TemplateUnread, Given: func(w *world) {
			w.Stored.Live = groupstate.LaunchSpec{}
			w.PointAt(foreign)
		}},
		{Name: "an owner's new template needs a copy first", Adopted: true, Manifest: selects, Code: result.TemplateUnread, Given: func(w *world) {
			w.Build.Known = append(w.Build.Known, built.Version{TemplateID: foreign.ID, Number: 1})
			w.PointAt(foreign)
		}},
		{Name: "a group that is on a copy is known by it", Adopted: true, Manifest: selects, Code: result.UpToDate, Given: func(w *world) {
			w.PointAt(plannertest.Copy(1).Ref())
		}},
		{Name: "and still lacks the build's other copies", Adopted: true, Manifest: selects, Code: result.ModeIsReport, Given: func(w *world) {
			w.Publish(plannertest.Copy(1), plannertest.Copy(2))
			w.PointAt(plannertest.Copy(1).Ref())
		}},
		{Name: "one that is back on its owner's follows them again", Adopted: true, Manifest: selects, Code: result.UpToDate, Given: func(w *world) {
			owners := plannertest.Copy(1)
			owners.Version = owners.Source.Version
			w.Stored.Live = w.LaunchSpec(owners)
		}},
		{Name: "a pending change is made before all else", Want: "SetLaunchTemplates ami-2", Given: func(w *world) {
			w.Stored.Pending = w.LaunchSpec(two)
			w.Publish(three)
		}},
		{Name: "an adopted group gets each copy in its source's place", Adopted: true, Manifest: selects, Want: "SetLaunchTemplates ami-3 ami-2", Given: func(w *world) {
			w.Stored.Pending = w.LaunchSpec(three, plannertest.Copy(2))
		}},
		{Name: "or its only one", Adopted: true, Manifest: selects, Want: "SetLaunchTemplates ami-2", Given: func(w *world) {
			w.Stored.Pending = w.LaunchSpec(plannertest.Copy(2))
		}},
		{Name: "unless the owner has changed the source", Adopted: true, Manifest: selects, Given: func(w *world) {
			w.Stored.Pending = w.LaunchSpec(plannertest.Copy(2))
			w.PointAt(foreign)
		}},
		{Name: "an instance that somebody put in Standby is theirs", Code: result.UpToDate, Given: func(w *world) {
			w.Member("i-1").Template = asg.Ref{}
			w.Member("i-1").State = types.LifecycleStateStandby
		}},
	})
}
