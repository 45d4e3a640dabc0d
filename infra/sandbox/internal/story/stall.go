package story

import (
	"slices"
	"time"
)

// This file has the ending of a story whose images are all sound.

const (
	// silenceLimit is how long a rollout may stand still without saying why. It allows for
	// a drain's timeout, and for a pod's recoveryTimeout on a new node and on an old one.
	silenceLimit = 30 * time.Minute
	// blockedFor is how long a blocker must last, with nothing moving, to be judged.
	blockedFor = 4 * time.Minute
)

// soundEnding leaves the obstacles in place until the rollout has ended or named a true
// blocker. Then it takes them away, and the story's own image must reach every node.
func (r *run) soundEnding() (rested bool) {
	// An injected fault may have lost the news of the image, which the schedules then bring.
	if len(r.Faults) > 0 {
		r.Round()
		r.Round()
	}
	r.endOrBlock()
	r.heal()
	if !r.settle() {
		return false
	}
	r.checkCurrent()
	return true
}

// progress counts the things that bring a rollout nearer to its end.
func (r *run) progress() int {
	ended := 0
	for _, t := range r.Journal.Terminations {
		if r.SpecOf(t.Group) != nil || t.Canary {
			ended++
		}
	}
	return r.evictions + ended + len(r.Journal.TemplateChanges)
}

// endOrBlock runs until no group has work, or the work has stopped.
func (r *run) endOrBlock() {
	start := r.Now()
	progress := r.progress()
	movedAt := start
	blockedSince := map[*group]time.Time{}
	for r.Now().Sub(start) < 2*settleLimit {
		r.Run(time.Minute)
		if latest := r.progress(); latest != progress {
			progress = latest
			movedAt = r.Now()
			clear(blockedSince)
		}
		working := slices.DeleteFunc(r.liveGroups(), func(g *group) bool { return !r.busy(g, r.status(g)) })
		if len(working) == 0 {
			return
		}
		if r.allBlocked(working, blockedSince) {
			r.checkBlockers(working)
			return
		}
		if r.Now().Sub(movedAt) > silenceLimit {
			r.checkStall(working)
			return
		}
	}
	for _, g := range r.liveGroups() {
		r.fail(NeverRests, "with the obstacles in place, %s", r.describe(g, r.status(g)))
	}
}

// allBlocked reports whether each of the groups has had a blocker for blockedFor.
func (r *run) allBlocked(groups []*group, since map[*group]time.Time) bool {
	all := true
	for _, g := range groups {
		if r.status(g).Blocker == "" || since[g].IsZero() {
			since[g] = r.Now()
		}
		all = all && r.Now().Sub(since[g]) >= blockedFor
	}
	return all
}

func (r *run) checkStall(working []*group) {
	for _, g := range working {
		if status := r.status(g); status.Blocker == "" {
			r.fail(SilentStall, "%s", r.describe(g, status))
			r.sayMembers(g)
		}
	}
	r.checkBlockers(working)
}

func (r *run) checkBlockers(groups []*group) {
	for _, g := range groups {
		status := r.status(g)
		if status.Blocker == "" {
			continue
		}
		if r.namesObstacle(status) || r.rightlyBlocked(g, status) {
			r.Say(narrator, g.Name+" names a true blocker: "+status.Blocker)
			r.note(BlockedForReason, true)
		} else {
			r.fail(FalseBlocker, "%s", r.describe(g, status))
			r.sayMembers(g)
		}
	}
}
