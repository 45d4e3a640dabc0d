package planner

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
)

// errNotYet keeps an intent pending: its write is planned, and it is answered
// when a later read shows the effect.
var errNotYet = errors.New("not yet")

// pending returns the intents that have not been answered, oldest first.
func (m *machine) pending() []intent.Intent {
	return slices.DeleteFunc(slices.Clone(m.Intents), func(i intent.Intent) bool {
		return slices.ContainsFunc(m.st.Outbox.Replies, func(r groupstate.Reply) bool { return r.Intent == i.ID() })
	})
}

func (m *machine) reply(id string, wanted, refused bool, message string) {
	m.st.Outbox.Replies = append(m.st.Outbox.Replies, groupstate.Reply{
		Intent: id, Wanted: wanted, Outcome: intent.Outcome{Refused: refused, Message: message, At: m.Now},
	})
}

func (m *machine) refuseIntents(why string) {
	for _, i := range m.pending() {
		m.reply(i.ID(), i.Reply, true, why)
	}
}

func (m *machine) takeIntents() {
	// An intent whose write keeps failing is refused, not kept for ever.
	const expiry = 10 * time.Minute
	for _, i := range m.pending() {
		planned := len(m.plan.Actions)
		message, err := m.take(i)
		if errors.Is(err, errNotYet) {
			if m.since(i.At) < expiry || m.st.Trouble.Message == "" {
				m.again(2 * time.Second)
				continue
			}
			m.plan.Actions, err = m.plan.Actions[:planned], errors.New(m.st.Trouble.Message)
		}
		if err != nil {
			message = err.Error()
		}
		m.reply(i.ID(), i.Reply, err != nil, message)
		m.st.Outbox.Replies[len(m.st.Outbox.Replies)-1].Outcome.OtherHardware = errors.Is(err, errOtherHardware)
		if i.Kind != intent.Replace || err != nil {
			if err != nil {
				message = "refused " + string(i.Kind) + ": " + message
			}
			m.note("%s%s", message, because(i))
			m.st.Outbox.Notes[len(m.st.Outbox.Notes)-1].Actor = i.Actor
		}
	}
}

func (m *machine) take(i intent.Intent) (string, error) {
	switch i.Kind {
	case intent.Resize:
		return m.resize(i)
	case intent.Remove:
		return m.remove(i)
	case intent.Replace:
		return m.giveUpDoomed(i)
	case intent.Evacuate:
		return m.planEvacuation(i), nil
	case intent.Roll:
		return m.roll(i)
	case intent.Pause:
		m.st.Paused = true
		return "paused: no rollout starts or drains a node", nil
	case intent.Resume:
		m.resume()
		return "resumed", nil
	case intent.Abort:
		return m.abort(), nil
	case intent.Rollback:
		return m.rollBackByHand(i)
	}
	return "", fmt.Errorf("this version of drover does not know the request %q", i.Kind)
}

func (m *machine) resize(i intent.Intent) (string, error) {
	switch g := m.Group; {
	case g.Desired == i.Desired:
		return fmt.Sprintf("desired capacity is now %d", i.Desired), nil
	case g.Desired != i.From:
		return "", fmt.Errorf("desired capacity has moved from %d to %d meanwhile, and that figure stands", i.From, g.Desired)
	case m.st.Unwind != nil:
		return "", errors.New("the group's capacity is being restored after a stopped rollout")
	case slices.ContainsFunc(m.st.Disruptions, func(move groupstate.Disruption) bool {
		return move.Stage == groupstate.Terminating && !move.Reason.Replaces()
	}),
		slices.ContainsFunc(m.plan.Actions, func(a action.Action) bool { _, ok := a.(action.SetDesired); return ok }):
		return "", errNotYet // The figure that was read is about to change.
	}
	if err := m.Group.CheckResize(i.Desired); err != nil {
		return "", err
	}
	m.do(action.SetDesired{Desired: i.Desired})
	return "", errNotYet
}

func because(i intent.Intent) string {
	if i.Reason == "" {
		return ""
	}
	return " (" + i.Reason + ")"
}

func (m *machine) remove(i intent.Intent) (string, error) {
	if m.st.Unwind != nil {
		return "", errors.New("the group's capacity is being restored after a stopped rollout")
	}
	all := slices.Clone(i.Instances)
	for _, move := range m.st.Disruptions {
		if move.Reason == groupstate.Removed {
			all = append(all, move.Instance)
		} else if slices.Contains(i.Instances, move.Instance) {
			return "", fmt.Errorf("instance %s is already being replaced", move.Instance)
		}
	}
	if err := m.Group.CheckRemoval(all); err != nil {
		return "", err
	}
	if len(all) > 2*largestBatch {
		return "", fmt.Errorf("at most %d nodes of a group can be removed at a time", 2*largestBatch)
	}
	for _, id := range i.Instances {
		if member, _ := m.Group.Member(id); !member.Leaving() && m.moveOf(id) == nil {
			move := groupstate.Disruption{Instance: id, Reason: groupstate.Removed, Message: "it is being removed" + because(i), ScaleDown: i.ScaleDown, Empty: i.Empty}
			if i.Reply {
				move.Intent = i.ID()
			}
			m.addMove(move)
		}
	}
	return "draining and removing " + some(i.Instances), nil
}

// giveUpDoomed terminates instances that are going anyway. The group then
// launches replacements while the terminate hook holds them for their drain. The
// hook may not hold one that is not in service, so that one is left to EC2.
func (m *machine) giveUpDoomed(i intent.Intent) (string, error) {
	var err error
	for _, id := range i.Instances {
		if member, _ := m.Group.Member(id); member.InService() {
			err = errNotYet
			if len(m.plan.Actions) < writesAtOnce && !slices.Contains(m.plan.Actions, action.Action(action.Terminate{Instance: id})) {
				m.do(action.Terminate{Instance: id})
			}
		}
	}
	return "replacing " + some(i.Instances), err
}

func (m *machine) planEvacuation(i intent.Intent) string {
	for _, id := range i.Instances {
		k := slices.IndexFunc(m.st.Evacuations, func(e groupstate.Evacuation) bool { return e.Instance == id })
		if k < 0 {
			m.st.Evacuations = append(m.st.Evacuations, groupstate.Evacuation{Instance: id, Message: i.Reason, By: i.By})
		} else if e := &m.st.Evacuations[k]; !i.By.IsZero() && (e.By.IsZero() || i.By.Before(e.By)) {
			e.By = i.By
		}
	}
	return "will replace " + some(i.Instances)
}

func (m *machine) roll(i intent.Intent) (string, error) {
	if i.Image != "" {
		return m.rollImage(i)
	}
	if err := m.mayRoll(); err != nil {
		return "", err
	}
	target := m.target()
	_, barred, known := m.barred(target)
	switch {
	case len(m.Build.Awaited) > 0 && (barred || target.IsZero()):
		return "", errors.New("there is nothing to roll yet: " + m.awaited())
	case target.IsZero():
		return "", errors.New("the group's launch templates have not been built: " + m.Build.Error)
	case known && !barred && m.Stored.Phase == groupstate.Current:
		return "every node is up to date", nil
	}
	return m.orderRollout(i)
}

func (m *machine) mayRoll() error {
	switch {
	case len(m.Config.Selector(m.Spec)) == 0:
		return errors.New("the group has no amiSelectorTerms, so drover builds no template for it")
	case m.st.Run != nil && m.st.Run.RollbackCause != "":
		return errors.New("the group is rolling back; `drover abort` stops that")
	}
	return nil
}

// orderRollout has the target taken all the way, whatever the mode.
func (m *machine) orderRollout(i intent.Intent) (string, error) {
	target := m.target()
	entry, barred, known := m.barred(target)
	if !known {
		return "", errNotYet
	}
	if barred {
		return "", fmt.Errorf("%s %s is %s; `drover quarantine remove` lifts that", entry.Kind, entry.ID, entry)
	}
	if m.Stored.Phase == groupstate.Held && !m.shows(m.st.Live) {
		m.st.Live, m.st.Unconfirmed = groupstate.LaunchSpec{}, false
	}
	m.st.RollRequest = groupstate.RollRequest{SpecID: target.ID(), Image: i.Image, SkipCanary: i.SkipCanary, IgnoreWindows: i.IgnoreWindows}
	m.st.AbortedID = ""
	message := "rolling"
	if i.SkipCanary {
		message += ", without a canary"
	}
	if m.st.Paused {
		message += ", and no longer paused"
	}
	m.resume()
	return message, nil
}

func (m *machine) resume() {
	m.st.Paused = false
	for i := range m.st.Disruptions {
		if move := &m.st.Disruptions[i]; move.Stage == groupstate.Stuck {
			m.setStage(move, groupstate.Waiting)
		}
	}
}

func (m *machine) abort() string {
	m.st.RollRequest = groupstate.RollRequest{}
	m.withdrawOrders()
	if m.st.Run == nil {
		return "no rollout is running"
	}
	m.st.AbortedID = m.st.Run.Target.ID()
	if m.st.Trouble.Message != "" {
		m.st.Pending = groupstate.LaunchSpec{} // AWS is refusing it.
	}
	m.end(events.RolloutAborted, "aborted: the nodes stay as they are")
	return "aborting"
}

func (m *machine) rollBackByHand(i intent.Intent) (string, error) {
	switch run := m.st.Run; {
	case !m.st.Pending.IsZero():
		return "", errNotYet
	case run != nil && run.RollbackCause != "":
		return "already rolling back", nil
	case run != nil && run.Step != groupstate.Replace && !m.st.Unconfirmed:
		return "", errors.New("this rollout has not reached the group; `drover abort` stops it")
	case m.st.LastGood.IsZero() || m.st.Live.IsZero():
		return "", errors.New("there is no earlier version to go back to")
	case !m.shows(m.st.Live):
		return "", errors.New("somebody else has pointed the group at another launch template")
	}
	m.rollBack(fault{reason: "asked for by " + i.Actor + because(i), blame: changes(m.st.Live, m.st.LastGood), actor: i.Actor, manual: true})
	return "rolling back", nil
}
