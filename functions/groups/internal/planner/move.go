package planner

import (
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// scaleDownPatience is how long the scaler's removals wait for anything.
const scaleDownPatience = 2 * time.Minute

// This file takes each instance through its stages:
//
//	Waiting ──▶ Draining ──▶ Terminating ──▶ gone
//	   ▲            │
//	   └── Stuck ◀──┘ the drain timed out
//
// One that is being replaced waits in Standby until the group is whole again.
func (m *machine) move() {
	if len(m.st.Disruptions) == 0 {
		return
	}
	nodes, ok := m.nodes()
	if !ok {
		return
	}
	s := &mover{machine: m, nodes: nodes, whole: m.shortfall(nodes) == 0, desired: m.Group.Desired}
	for i := range m.st.Disruptions {
		s.advance(&m.st.Disruptions[i])
	}
	if len(s.standby) > 0 {
		m.do(action.EnterStandby{Instances: s.standby})
	}
	m.st.Disruptions = slices.DeleteFunc(m.st.Disruptions, func(move groupstate.Disruption) bool { return move.Stage == "" })
	if m.st.Blocker == "" {
		m.again(poll)
	}
}

// A mover holds what the moves of one decision share.
type mover struct {
	*machine
	nodes map[string]*corev1.Node
	whole bool
	// desired is desired capacity less the decrements planned so far.
	desired int32
	standby []string
	room    *room
}

func (s *mover) advance(move *groupstate.Disruption) {
	member, _ := s.Group.Member(move.Instance)
	node := s.nodes[move.Instance]
	switch {
	case move.Stage == groupstate.Returning:
	case move.Stage == groupstate.Terminating:
		s.terminate(move, member)
	case move.Reason.Replaces() && s.dead(move.Instance):
		// Auto Scaling checks no health in Standby, and would keep it for ever.
		s.terminate(move, member)
	case move.Reason.Replaces() && member.State != types.LifecycleStateStandby:
		s.enterStandby(move, member, node)
	case move.Stage == groupstate.Stuck:
		s.stuck(move, node)
	case move.Stage == groupstate.Draining && node != nil && drain.StatusOf(node).Phase != drain.None:
		s.draining(move, member, node)
	default:
		s.beginDrain(move, member, node)
	}
}

func (s *mover) dead(id string) bool {
	instances, _ := fact(s.machine, s.Disrupted, facts.NeedDisrupted)
	return slices.ContainsFunc(instances, func(i facts.Instance) bool { return i.ID == id && i.Dead() })
}

func (s *mover) enterStandby(move *groupstate.Disruption, member asg.Member, node *corev1.Node) {
	s.next("putting %s in Standby, so that the group launches replacements", count(len(s.st.Disruptions), "instance"))
	s.again(5 * time.Second)
	if move.Stage != groupstate.Waiting {
		if s.since(move.Since) < doubt {
			return
		}
		s.setStage(move, groupstate.Waiting) // Somebody put it back in service.
	}
	if member.InService() && (node == nil || action.Shielded(node)) && s.since(move.LastCall) >= doubt && !s.paused(move) {
		move.LastCall = s.Now
		s.standby = append(s.standby, move.Instance)
	}
}

func (s *mover) paused(move *groupstate.Disruption) bool {
	return s.st.Paused && move.Reason == groupstate.Outdated
}

func (s *mover) beginDrain(move *groupstate.Disruption, member asg.Member, node *corev1.Node) {
	if move.Stage == groupstate.Draining {
		// The request was lost, so it passes the gates again.
		move.Stage, s.DrainsAllowed = groupstate.Waiting, s.DrainsAllowed+1
	}
	switch {
	case s.paused(move):
		s.next("paused; `drover resume` goes on")
	case move.ScaleDown && s.since(move.Began) > scaleDownPatience:
		s.giveUp(move, "too many other nodes are being drained")
	case node == nil && !move.Reason.Replaces():
		s.terminate(move, member)
	// To lose a surplus node that does not serve makes the group no less whole.
	case !s.whole && move.Reason != groupstate.Removed && (move.Reason != groupstate.Surplus || s.serving(member, node)):
		s.awaitCapacity(&move.Since)
	case node == nil:
		s.terminate(move, member)
	case drain.StatusOf(node).Phase != drain.None:
		// A forced drain has it, or our last one has yet to be cleared.
		if emptied(node) {
			s.terminate(move, member)
		} else if drain.StatusOf(node).Forced {
			s.awaitForced(move, member, node)
		}
	case s.DrainsAllowed <= 0:
		s.next("waiting for other drains to end, as maxDisrupted allows no more")
	case s.mayDrain(move, node):
		s.DrainsAllowed--
		s.setStage(move, groupstate.Draining)
		s.do(action.Drain{Node: node, Order: s.drainOrder(*move)})
	}
}

func (s *mover) mayDrain(move *groupstate.Disruption, node *corev1.Node) bool {
	if i := slices.IndexFunc(s.st.Disruptions, func(o groupstate.Disruption) bool { return o.Stage == groupstate.Stuck }); i >= 0 && move.Reason == groupstate.Outdated {
		return false
	}
	if !s.pods(node) {
		return false
	}
	obstacle := s.protector(node)
	if obstacle == "" && move.Reason != groupstate.Removed {
		var known bool
		if obstacle, known = s.lacksRoom(node); !known {
			return false
		}
	}
	switch {
	case obstacle == "":
	case move.Reason == groupstate.Removed:
		s.giveUp(move, obstacle)
	default:
		s.block("%s", obstacle)
	}
	return obstacle == ""
}

func (s *mover) drainOrder(move groupstate.Disruption) drain.Order {
	order := drain.Voluntary(s.Name, config.DrainOf(s.Spec), Actor, move.Message, s.Now)
	if move.ScaleDown {
		order.GiveUpAfter, order.DaemonSets = scaleDownPatience, drain.DaemonSetsUnlessOptOut
		if move.Empty {
			order.DaemonSets = drain.DaemonSetsThatOptIn
		}
	}
	return order
}

func (s *mover) draining(move *groupstate.Disruption, member asg.Member, node *corev1.Node) {
	status := drain.StatusOf(node)
	switch {
	case emptied(node):
		if !s.delayed(move, node) {
			s.terminate(move, member)
		}
	case status.Forced:
		s.awaitForced(move, member, node)
	case status.Phase == drain.TimedOut && move.Reason == groupstate.Removed:
		s.giveUp(move, status.Blocker.String())
	case status.Phase == drain.TimedOut:
		s.setStage(move, groupstate.Stuck)
		s.stuck(move, node)
	case status.Phase == drain.Drained || s.paused(move):
		// Uncordoned by somebody, or paused: the drain is cancelled, to start anew.
		s.setStage(move, groupstate.Waiting)
	case status.Blocker.Refusal() && s.since(status.Blocker.Since) >= patience && !move.ScaleDown:
		s.block("node %s cannot be drained: %s", node.Name, status.Blocker)
	default:
		s.next("draining %s", count(s.st.Draining(), "node"))
	}
}

// awaitForced sees a forced drain out. One that has run out of time is not tried
// again, and AWS may never take the instance after all.
func (s *mover) awaitForced(move *groupstate.Disruption, member asg.Member, node *corev1.Node) {
	switch status := drain.StatusOf(node); {
	case status.Phase != drain.TimedOut || !s.pods(node):
		s.next("waiting for the forced drain of node %s", node.Name)
	case len(workload(s.Pods[node.Name].Value)) == 0:
		s.terminate(move, member)
	default:
		s.block("node %s cannot be drained: %s", node.Name, status.Blocker)
	}
}

// delayed reports whether somebody has asked for a scaled-down node to be kept a
// little longer, as Cluster Autoscaler's annotations do.
func (s *mover) delayed(move *groupstate.Disruption, node *corev1.Node) bool {
	for key := range node.Annotations {
		if move.ScaleDown && strings.HasPrefix(key, "delay-deletion.cluster-autoscaler.kubernetes.io/") {
			if move.LastCall.IsZero() {
				move.LastCall = s.Now
			}
			return s.since(move.LastCall) < scaleDownPatience
		}
	}
	return false
}

func (s *mover) stuck(move *groupstate.Disruption, node *corev1.Node) {
	wait := max(config.DrainOf(s.Spec).VoluntaryTimeout, time.Hour)
	if node == nil || s.since(move.Since) >= wait {
		s.setStage(move, groupstate.Waiting)
		return
	}
	s.block("node %s cannot be drained: %s", node.Name, drain.StatusOf(node).Blocker)
	s.next("node %s is back at work until the next try, at %s or on `drover resume`", node.Name, move.Since.Add(wait).UTC().Format(time.RFC3339))
}

// terminate gives the instance up by id. A decrement is not safe to repeat, so
// it is tried again only after a later read shows that it had no effect.
func (s *mover) terminate(move *groupstate.Disruption, member asg.Member) {
	if move.Stage == groupstate.Terminating && s.since(move.LastCall) < doubt {
		s.again(2 * time.Second)
		return
	}
	// The scaler removes only a few at once, and they must not queue behind a rollout.
	if s.plan.Terminations >= s.TerminationsAllowed && !move.ScaleDown {
		s.plan.Deferred = true
		s.again(2 * time.Second)
		return
	}
	decrement := !move.Reason.Replaces()
	if decrement && !s.mayDecrement(move, member) {
		return
	}
	s.setStage(move, groupstate.Terminating)
	move.LastCall = s.Now
	s.plan.Terminations++
	s.do(action.Terminate{Instance: move.Instance, Decrement: decrement})
	s.again(2 * time.Second)
}

func (s *mover) mayDecrement(move *groupstate.Disruption, member asg.Member) bool {
	if move.Reason == groupstate.Surplus {
		return s.spendSurplus(member)
	}
	if s.desired-member.Weight < s.Group.Min {
		s.giveUp(move, "the group has since reached its minimum size")
		return false
	}
	s.desired -= member.Weight
	return true
}

// giveUp drops a removal, and tells whoever asked for it.
func (m *machine) giveUp(move *groupstate.Disruption, why string) {
	message := "instance " + move.Instance + " stays: " + why
	m.note("%s", message)
	if move.Intent != "" {
		m.reply(move.Intent, true, true, message)
	}
	move.Stage = ""
}

func (m *machine) setStage(move *groupstate.Disruption, stage groupstate.Stage) {
	if move.Stage != stage {
		move.Stage, move.Since = stage, m.Now
	}
}

func (m *machine) addMove(move groupstate.Disruption) {
	move.Stage, move.Began, move.Since = groupstate.Waiting, m.Now, m.Now
	m.st.Disruptions, m.st.Marked = append(m.st.Disruptions, move), true
}

func (m *machine) moveOf(id string) *groupstate.Disruption {
	for i := range m.st.Disruptions {
		if m.st.Disruptions[i].Instance == id {
			return &m.st.Disruptions[i]
		}
	}
	return nil
}

func (m *machine) moving(purpose groupstate.Reason) bool {
	return slices.ContainsFunc(m.st.Disruptions, func(move groupstate.Disruption) bool { return move.Reason == purpose })
}

// forgetGoneMoves drops what the group has given up, by our doing or another's.
func (m *machine) forgetGoneMoves() {
	gone := func(id string) bool {
		member, listed := m.Group.Member(id)
		return !listed || member.Leaving()
	}
	m.st.Disruptions = slices.DeleteFunc(m.st.Disruptions, func(move groupstate.Disruption) bool { return gone(move.Instance) })
	m.st.Evacuations = slices.DeleteFunc(m.st.Evacuations, func(e groupstate.Evacuation) bool { return gone(e.Instance) })
	if len(m.st.Disruptions) == 0 {
		m.st.Disruptions = nil
	}
	if len(m.st.Evacuations) == 0 {
		m.st.Evacuations = nil
	}
}
