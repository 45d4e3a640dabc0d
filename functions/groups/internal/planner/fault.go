package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/template/built"
)

// A fault is a reason to roll back.
type fault struct {
	reason string
	blame  []built.Template
	// shelve is set when no quarantine will keep the rollout from starting again.
	shelve bool
	// actor is the person who asked, when manual is set.
	actor  string
	manual bool
}

// fault looks for a reason to roll the run back, and reports whether it could
// rule each one out. Only what was seen counts: a launch that EC2 refused, or an
// API that did not answer, is not the templates' doing.
func (m *machine) fault() (f fault, known bool) {
	run := m.st.Run
	entry, barred, knowsQuarantine := m.barred(run.Target)
	if barred {
		return fault{reason: fmt.Sprintf("%s %s is %s", entry.Kind, entry.ID, entry)}, true
	}
	f, knowsJoins := m.failedJoins()
	if f.reason != "" {
		return f, true
	}
	alarm, knowsAlarms := m.ringing()
	// An alarm that goes off days after the last batch is about something else.
	exposed := m.moving(groupstate.Outdated) || m.baking() || run.Batches > 0 && (run.BatchEnded.IsZero() || m.since(run.BatchEnded) <= m.Spec.Rollout.Bake)
	if alarm != "" && exposed {
		if !m.tried() {
			return fault{reason: fmt.Sprintf("alarm %q went off before there was a new node", alarm), shelve: true}, true
		}
		return fault{reason: fmt.Sprintf("alarm %q went off", alarm), blame: changes(run.Target, m.st.LastGood)}, true
	}
	return fault{}, knowsQuarantine && knowsJoins && knowsAlarms
}

// failedJoins blames a template once two of its instances, and a tenth of them,
// did not join. One alone may be bad hardware.
func (m *machine) failedJoins() (f fault, known bool) {
	failures, known := fact(m, m.FailedJoins, facts.NeedFailedJoins)
	for _, t := range changes(m.st.Run.Target, m.st.LastGood) {
		failed, joined := 0, 0
		for _, failure := range failures {
			if failure.Group == m.Name && failure.Template == t.Ref() && failure.At.After(m.st.Run.Started) {
				failed++
			}
		}
		for _, member := range m.Group.Members {
			if member.Template == t.Ref() && member.InService() {
				joined++
			}
		}
		if failed >= 2 && failed*10 >= failed+joined {
			f.reason = fmt.Sprintf("%d new instances of image %s did not join the cluster", failed, t.ImageID)
			f.blame = append(f.blame, t)
		}
	}
	return f, known
}

// onTrial reports whether the group is still partway from its Good layout.
func (m *machine) onTrial() bool {
	return !m.st.LastGood.IsZero() && (m.st.Unconfirmed || slices.ContainsFunc(m.Group.Members, func(member asg.Member) bool {
		version, _ := m.version(member.Template)
		return !member.Leaving() && runs(m.st.LastGood, version)
	}))
}

// condemn queues a template for the quarantine, and its image too when nothing
// else sets it apart from a layout that works.
func (m *machine) condemn(t built.Template, works groupstate.LaunchSpec, reason, actor, canary string) {
	entry := quarantine.Entry{
		Kind: quarantine.Template, ID: t.Hash, Image: t.ImageID,
		Reason: reason, By: cmp.Or(actor, Actor), At: m.Now, Group: m.Name,
	}
	m.st.Outbox.Condemned = append(m.st.Outbox.Condemned, groupstate.Condemnation{Entry: entry, Canary: canary})
	m.st.Proven = slices.DeleteFunc(m.st.Proven, func(hash string) bool { return hash == t.Hash })
	if onlyImageChanged(t, works) {
		entry.Kind, entry.ID, entry.Image = quarantine.Image, t.ImageID, ""
		m.st.Outbox.Condemned = append(m.st.Outbox.Condemned, groupstate.Condemnation{Entry: entry})
	}
}

// unrestorable says why the group cannot go back to a layout.
func (m *machine) unrestorable(good groupstate.LaunchSpec) (obstacle string, known bool) {
	images, ok := fact(m, m.Restorable, facts.NeedRestorable)
	_, ok2 := fact(m, m.Cluster, facts.NeedCluster)
	entry, barred, ok3 := m.barred(good)
	if !ok || !ok2 || !ok3 {
		return "", false
	}
	if barred {
		return fmt.Sprintf("%s %s is %s", entry.Kind, entry.ID, entry), true
	}
	for _, id := range good.Images() {
		if !images[id] {
			return "image " + id + " can no longer be launched", true
		}
	}
	return m.skew(good), true
}
