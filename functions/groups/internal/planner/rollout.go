package planner

import (
	"slices"
	"time"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// This file holds every transition of a rollout.
//
//	            new templates                passed               pointed
//	no run ─────────────────────▶ Prove ─────────────▶ Promote ───────────▶ Replace ──▶ finished
//	  │ ▲                           │                     │                 ▲  │  ▲
//	  │ └── rejected: a canary failed, or quarantined ────┘         pointed │  │  │
//	  │                                                                Restore ◀┘  │
//	  │                                   failed joins, an alarm, quarantine, `rollback`
//	  └──────────────────────────── outdated nodes ────────────────────────────────┘
//
// The mode ends a run early: report starts none, prove ends it before Promote,
// and promote before Replace. An abort, a newer target, or the owner repointing
// the group ends it at any step. Whatever ends a run calls its batch back.
func (m *machine) rollout() {
	if !m.st.Pending.IsZero() {
		m.point()
		return
	}
	current, ok := m.current()
	m.retractImages(current)
	m.askRefresh(current)
	if !ok {
		return
	}
	// Until a deploy's templates are built, the target is about to change.
	settled := m.Build.Digest == m.Digest
	if m.st.Run != nil && settled && m.superseded(current) {
		m.end("", "a newer change takes over from the rollout")
	}
	if m.st.Run == nil && !settled {
		m.askRebuild(true)
	} else if m.st.Run == nil {
		m.consider(current)
	}
	if m.st.Run == nil {
		return
	}
	outdated, _ := m.outdated(m.st.Run.Target)
	m.st.Outdated = len(outdated)
	switch m.st.Run.Step {
	case groupstate.Prove:
		m.stepProve(current)
	case groupstate.Promote:
		m.stepPromote(current)
	case groupstate.Replace:
		m.stepReplace(current)
	case groupstate.Restore:
		m.stepRestore()
	}
}

// consider starts a run, or says why none is due.
func (m *machine) consider(current groupstate.LaunchSpec) {
	target := m.target()
	outdated, unknown := m.outdated(target)
	changed := changes(target, current)
	m.st.Outdated = len(outdated)
	m.askRebuild(unknown)
	reach := m.reach(target)
	switch {
	case len(changed) == 0 && m.rearranged(target, current):
		m.st.Pending = target
		m.point()
	case len(changed) == 0 && len(outdated) == 0:
		m.st.Phase, m.st.RollRequest, m.st.Unconfirmed = groupstate.Current, groupstate.RollRequest{}, false
	case len(changed) > 0 && m.staleChoice(target, current):
		m.waitForChoice()
	case m.st.AbortedID == target.ID():
		m.rest(groupstate.Held, "the rollout was stopped; `drover roll` starts it again")
	case len(changed) == 0 && reach != config.ModeReplace:
		m.rest(groupstate.Promoted, "new nodes are up to date; `drover roll` replaces the old ones")
	case !m.allowed(target):
	case len(changed) == 0:
		m.start(target, groupstate.Replace, count(len(outdated), "node")+" to replace")
	case reach == config.ModeReport:
		m.rest(groupstate.Available, m.describe(target, current)+" is available; `drover roll` applies it")
	case reach == config.ModeProve && len(m.unproven(target, current)) == 0:
		m.rest(groupstate.Proved, m.describe(target, current)+" has passed its canary; `drover roll` applies it")
	default:
		m.start(target, groupstate.Prove, m.describe(target, current))
		if m.st.Run != nil {
			m.st.Run.Downgrade = len(m.downgraded(current, target)) > 0
		}
	}
}

// waitForChoice leaves the group as it is until its images have been chosen again.
func (m *machine) waitForChoice() {
	m.st.Phase = groupstate.Preparing
	m.st.Outdated = 0
	if m.Build.AwaitsImage {
		m.next("%s", m.awaited())
		return
	}
	m.next("waiting for a refresh, as the last one did not know what the group launches now")
}

func (m *machine) stepProve(current groupstate.LaunchSpec) {
	run := m.st.Run
	m.st.Phase = groupstate.Proving
	if m.rejected() {
		return
	}
	if failure := m.prove(m.unproven(run.Target, current), current); failure != "" {
		m.end(events.RolloutRejected, "rejected: "+failure+"; no node was touched")
		return
	}
	// Only an image that is known not to be quarantined may be published.
	if _, known := m.quarantine(); known && len(m.unproven(run.Target, current)) == 0 {
		m.publishImages(m.proven(run.Target))
		run.Step, run.Canaries = groupstate.Promote, nil
		m.stepPromote(current)
	}
}

func (m *machine) stepPromote(current groupstate.LaunchSpec) {
	run := m.st.Run
	m.st.Phase = groupstate.Promoting
	switch reach := m.reach(run.Target); {
	case m.rejected():
	case reach == config.ModeReport || reach == config.ModeProve:
		m.end(events.RolloutFinished, "finished: the change is proved, which is as far as the mode goes")
	case m.allowed(run.Target) && m.mayPromote(run.Target):
		if !m.st.Unconfirmed {
			m.st.LastGood = current
		}
		m.note("promoting: new nodes get %s", m.describe(run.Target, current))
		m.st.Unconfirmed, m.st.Pending, run.Step = true, run.Target, groupstate.Replace
		m.point()
	}
}

func (m *machine) stepReplace(current groupstate.LaunchSpec) {
	run := m.st.Run
	m.st.Phase = groupstate.Replacing
	if run.RollbackCause != "" {
		m.st.Phase = groupstate.RollingBack
	}
	if current.ID() != run.Target.ID() {
		m.end(events.RolloutAborted, "stopped: the group's owner changed its launch template")
		return
	}
	if run.RollbackCause == "" {
		if fault, ok := m.fault(); fault.reason != "" {
			m.rollBack(fault)
			return
		} else if !ok {
			return
		}
		if m.reach(run.Target) != config.ModeReplace {
			m.st.Unconfirmed = false
			m.end(events.RolloutFinished, "finished: the change is promoted, which is as far as the mode goes")
			return
		}
	}
	if m.replace() {
		m.finish()
	}
}

// rollBack condemns what the fault is blamed on, and turns the run round.
func (m *machine) rollBack(f fault) {
	if m.st.Run == nil {
		m.st.Run = &groupstate.Run{Target: m.st.Live}
	}
	if !f.manual && !m.onTrial() {
		// Templates that the whole group has long run are not what is new.
		m.st.AbortedID = m.st.Run.Target.ID()
		m.end(events.RolloutAborted, "stopped: "+f.reason+"; the templates are not new, so nothing is rolled back")
		return
	}
	if f.shelve {
		m.st.AbortedID = m.st.Run.Target.ID()
	}
	for _, t := range f.blame {
		m.condemn(t, m.st.LastGood, f.reason, f.actor, "")
	}
	m.announce(events.RolloutRolledBack, "rolling back: %s", f.reason)
	m.callBack(groupstate.Outdated)
	m.st.RollRequest = groupstate.RollRequest{}
	m.st.ImageRequests = slices.DeleteFunc(m.st.ImageRequests, func(o groupstate.ImageRequest) bool { return !slices.Contains(m.st.LastGood.Images(), o.Image) })
	m.st.Run = &groupstate.Run{Target: m.st.LastGood, Step: groupstate.Restore, Started: m.Now, RollbackCause: f.reason}
	m.st.Run.Downgrade = len(m.downgraded(m.st.Live, m.st.LastGood)) > 0
	m.again(time.Second)
}

func (m *machine) stepRestore() {
	run := m.st.Run
	obstacle, ok := m.unrestorable(run.Target)
	if !ok {
		return
	}
	if obstacle != "" {
		m.st.Phase = groupstate.Halted
		m.block("cannot roll back, and nothing more is replaced: %s", obstacle)
		return
	}
	m.publishImages(run.Target.Templates)
	m.st.Phase, m.st.Pending, run.Step = groupstate.RollingBack, run.Target, groupstate.Replace
	m.st.LastGood, m.st.Unconfirmed = groupstate.LaunchSpec{}, false
	m.point()
}

// superseded reports whether the run should give way to a newer target. It does
// so between batches, and a rollback only when it is halted.
func (m *machine) superseded(current groupstate.LaunchSpec) bool {
	run, target := m.st.Run, m.target()
	switch {
	case target.ID() == run.Target.ID() && run.RollbackCause == "":
		run.Target = target // The same content, perhaps under new version numbers.
		return false
	case run.Step == groupstate.Prove || run.Step == groupstate.Promote:
		return true
	case len(changes(target, current)) == 0 || m.moving(groupstate.Outdated) || m.staleChoice(target, current):
		return false
	case run.RollbackCause != "" && m.Stored.Phase != groupstate.Halted:
		return false
	}
	_, barred, ok := m.barred(target)
	return ok && !barred && m.reach(target) == config.ModeReplace && m.st.AbortedID != target.ID()
}

func (m *machine) start(target groupstate.LaunchSpec, step groupstate.Step, what string) {
	if m.st.Paused {
		m.rest(groupstate.Held, "paused, with "+what+" waiting; `drover resume` goes on")
		return
	}
	m.st.Run, m.st.AbortedID = &groupstate.Run{Target: target, Step: step, Started: m.Now}, ""
	m.announce(events.RolloutStarted, "rollout started: %s", what)
}

// rejected ends a run whose target was quarantined before it was promoted.
func (m *machine) rejected() bool {
	entry, barred, _ := m.barred(m.st.Run.Target)
	if barred {
		m.end(events.RolloutRejected, "rejected: "+string(entry.Kind)+" "+entry.ID+" is "+entry.String())
	}
	return barred
}

func (m *machine) finish() {
	run := m.st.Run
	m.st.Unconfirmed, m.st.RollRequest = false, groupstate.RollRequest{}
	what := "rollout"
	if run.RollbackCause != "" {
		what = "rollback"
	}
	m.end(events.RolloutFinished, what+" finished: "+count(run.Replaced, "node")+" replaced")
}

// end closes the run. Its canaries are reaped once no run wants them.
func (m *machine) end(milestone events.Milestone, message string) {
	m.announce(milestone, "%s", message)
	m.callBack(groupstate.Outdated)
	m.st.Run = nil
	m.again(time.Second)
}

// rest records a phase in which drover waits for a person, and says so once.
func (m *machine) rest(phase groupstate.Phase, next string) {
	m.st.Phase = phase
	m.next("%s", next)
	if m.st.Next == next && m.Stored.Next != next && len(m.st.Disruptions) == 0 && m.st.Unwind == nil {
		m.note("%s", next)
	}
}

// reach is the mode, unless a person has ordered this target rolled.
func (m *machine) reach(target groupstate.LaunchSpec) config.Mode {
	if m.st.RollRequest.Covers(target) {
		return config.ModeReplace
	}
	return m.Spec.Rollout.Mode
}

// order is what a person asked of the current run.
func (m *machine) order() groupstate.RollRequest {
	if m.st.Run != nil && m.st.RollRequest.Covers(m.st.Run.Target) {
		return m.st.RollRequest
	}
	return groupstate.RollRequest{}
}
