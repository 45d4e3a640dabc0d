package story

import (
	"slices"
	"strconv"
	"strings"

	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/infra/sandbox/internal/promise"
	"github.com/nodedrover/drover/infra/sandbox/internal/world"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/platform/names"
)

// rulesOfRest are those that hold only once drover has finished its work.
var rulesOfRest = []promise.Rule{
	promise.StillWaiting, promise.IdleWrite, promise.CanaryLeft, promise.StandbyLeft, promise.MarkLeft, promise.HooksBlockScaling,
}

// checkPromises turns the broken promises into failures.
func (r *run) checkPromises(judges []promise.Judge, rested bool) {
	for _, judge := range judges {
		for _, v := range judge() {
			unfinished := !rested && slices.Contains(rulesOfRest, v.Rule)
			if !unfinished && !r.excused(v) {
				r.fail(Kind(v.Rule), "%s%s", v.Message, r.circumstances(v))
			}
		}
	}
}

// excused reports whether one of the story's own steps brought the violation about.
// The promises' checks assume that nodes work and that nobody gives commands.
func (r *run) excused(v promise.Violation) bool {
	switch v.Rule {
	case promise.WrongDesired:
		// checkEndState judges this, and knows of the operator's requests.
		return true
	case promise.SoundImageCondemned:
		return r.condemnedOnRequest(v.Subject)
	case promise.SoundInstanceAbandoned, promise.ReleasedEarly:
		// A node whose kubelet is silent neither joins nor lets its pods go.
		return r.silenced[v.Subject] || r.absentDuringHook(v.Subject)
	case promise.HookNotCompleted, promise.ReleasedLate, promise.LaunchUnanswered:
		return r.absentDuringHook(v.Subject)
	}
	return false
}

// condemnedOnRequest reports whether an operator or the story's alarm had the
// quarantine's entry made.
func (r *run) condemnedOnRequest(id string) bool {
	return slices.ContainsFunc(r.quarantined(), func(e quarantine.Entry) bool {
		alarmed := r.plan.Has("alarm") && strings.Contains(e.Reason, strconv.Quote(alarmName))
		return e.ID == id && (e.By == world.Operator || alarmed)
	})
}

func (r *run) absentDuringHook(instance string) bool {
	return slices.ContainsFunc(r.Journal.Hooks, func(h journal.Hook) bool {
		return h.Instance == instance && r.absent(h.Group, h.Started, h.At)
	})
}

// circumstances adds what the model knows of a violation's cause, so that a known
// fault can be told from another that breaks the same rule.
func (r *run) circumstances(v promise.Violation) string {
	switch v.Rule {
	case promise.SoundInstanceAbandoned:
		takenByEC2 := func(t journal.Termination) bool { return t.Instance == v.Subject && t.Caller == journal.EC2 }
		if slices.ContainsFunc(r.Journal.Terminations, takenByEC2) {
			return "; EC2 had taken it back"
		}
	case promise.CanaryLeft:
		owner := r.Instances.Get(v.Subject).Tags[names.TagCanary]
		ownerDeleted := func(g *group) bool { return g.Name == owner && g.deleted }
		if slices.ContainsFunc(r.groups, ownerDeleted) {
			return "; its group was deleted"
		}
	}
	return ""
}
