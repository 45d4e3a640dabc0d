// Package planner decides what to do about one Auto Scaling group. Decide is a
// pure function of a snapshot: it makes no call and reads no clock.
//
// rollout.go is the state machine of a rollout, move.go that of one instance on
// its way out, and unwind.go the way back from Standby.
package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// Actor is this function's name, as the owner of drains and in the audit log.
const Actor = "groups"

const (
	// doubt is how long a read may lag a write. Within it, a read that does not
	// show the write is not believed.
	doubt = 30 * time.Second
	// patience is how long something may fail or refuse before it is a blocker.
	patience = 2 * time.Minute
	// poll is the wait between looks at work in progress.
	poll = 15 * time.Second
	// writesAtOnce bounds each kind of write in a plan, to fit an invocation.
	writesAtOnce = 100
)

type machine struct {
	facts.Snapshot
	plan Plan
	// st is the state being decided. Snapshot.State stays as it was read.
	st *groupstate.State
}

// Decide returns the next step for the group.
func Decide(s facts.Snapshot) Plan {
	m := &machine{Snapshot: s, plan: Plan{State: s.Stored.Clone()}}
	m.st = &m.plan.State
	m.st.Next, m.st.Blocker = "", ""
	if s.Spec != nil {
		m.st.NodeGroup, m.st.ReleaseBegan = s.Spec.Name, time.Time{}
	}
	// The scaler does not run for a group that has it off, so its marks go here.
	autoscaled := s.Spec != nil && s.Spec.Autoscale.Enabled
	m.st.Marked, m.st.Autoscaled = m.st.Marked || m.st.Autoscaled && !autoscaled, autoscaled
	switch {
	case s.Spec == nil:
		m.refuseIntents("drover no longer manages " + s.Name)
		m.release()
	case s.Group == nil || s.Group.Deleting():
		m.refuseIntents("Auto Scaling group " + s.Name + " is not there for drover to change")
		m.create()
	default:
		m.tend()
	}
	m.report()
	return m.plan
}

func (m *machine) tend() {
	m.recognize()
	owned := m.settle()
	m.takeIntents()
	if !owned {
		return
	}
	m.forgetGoneMoves()
	m.recordLaunches()
	m.dropLapsedOrders()
	m.rollout()
	m.evacuate()
	m.unwind()
	m.move()
	m.mark()
	m.watchCanaries()
	m.reportQuarantined()
}

// report turns lasting trouble into a blocker, and announces a new blocker.
func (m *machine) report() {
	if m.plan.Unread != nil {
		// What was not read may still be in the way.
		m.st.Next, m.st.Blocker = cmp.Or(m.st.Next, m.Stored.Next), cmp.Or(m.st.Blocker, m.Stored.Blocker)
	}
	if t := m.st.Trouble; t.Message != "" && t.Last.Sub(t.Since) >= patience {
		m.st.Blocker = t.Message
		if m.Spec != nil && m.st.AppliedDigest != m.Digest {
			m.fail(t.Message)
		}
	}
	switch {
	case m.st.Blocker == m.Stored.Blocker || m.st.Blocker == "":
	case m.Stored.Blocker == "" && (m.st.Run != nil || m.st.Unwind != nil || m.st.Phase == groupstate.Held):
		m.announce(events.RolloutBlocked, "blocked: %s", m.st.Blocker)
	default:
		m.note("blocked: %s", m.st.Blocker)
	}
}

// fact returns a fact's value, or records why there is none.
func fact[T any](m *machine, f facts.Fact[T], need facts.Need) (T, bool) {
	if !f.Read && !slices.Contains(m.plan.Needs.Facts, need) {
		m.plan.Needs.Facts = append(m.plan.Needs.Facts, need)
	}
	if m.plan.Unread == nil {
		m.plan.Unread = f.Err
	}
	return f.Value, f.Read && f.Err == nil
}

func (m *machine) nodes() (map[string]*corev1.Node, bool) { return fact(m, m.Nodes, facts.NeedNodes) }

// pods reports whether the pods of all the nodes are in the snapshot.
func (m *machine) pods(nodes ...*corev1.Node) bool {
	known := true
	for _, node := range nodes {
		f := m.Pods[node.Name]
		if !f.Read && !slices.Contains(m.plan.Needs.Pods, node.Name) {
			m.plan.Needs.Pods = append(m.plan.Needs.Pods, node.Name)
		}
		if m.plan.Unread == nil {
			m.plan.Unread = f.Err
		}
		known = known && f.Read && f.Err == nil
	}
	return known
}

func (m *machine) do(actions ...action.Action) { m.plan.Actions = append(m.plan.Actions, actions...) }

func (m *machine) again(d time.Duration) {
	if d = max(d, time.Second); m.plan.Again == 0 || d < m.plan.Again {
		m.plan.Again = d
	}
}

// next says what is being done or waited for. The first to say so stands.
func (m *machine) next(format string, args ...any) {
	m.st.Next = cmp.Or(m.st.Next, fmt.Sprintf(format, args...))
}

// block says what a person may have to see to. The first to say so stands.
func (m *machine) block(format string, args ...any) {
	m.st.Blocker = cmp.Or(m.st.Blocker, fmt.Sprintf(format, args...))
}

func (m *machine) note(format string, args ...any) { m.announce("", format, args...) }

func (m *machine) announce(milestone events.Milestone, format string, args ...any) {
	note := groupstate.Note{Message: fmt.Sprintf(format, args...), Milestone: milestone}
	if m.st.Run != nil && milestone != "" {
		note.Images = m.st.Run.Target.Images()
	}
	// A topic that stays out of reach must not grow the record without end.
	const kept = 50
	notes := append(m.st.Outbox.Notes, note)
	m.st.Outbox.Notes = notes[max(len(notes)-kept, 0):]
}

func (m *machine) since(t time.Time) time.Duration { return m.Now.Sub(t) }

// count spells "1 node" or "3 nodes".
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// some lists the first few names.
func some(names []string) string {
	const shown = 3
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
