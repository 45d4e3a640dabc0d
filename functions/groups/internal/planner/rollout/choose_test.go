package rollout_test

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/functions/groups/internal/planner/rollout"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// reconciled returns what the rollout alone makes of a world.
func reconciled(w *world) (*draft.Draft, result.Result) {
	d := draft.New(w.Informed())
	return d, rollout.Reconcile(d)
}

// started lists the instances that a decision began to replace.
func started(d *draft.Draft) string {
	var ids []string
	for _, disruption := range d.State.Disruptions[len(d.Stored.Disruptions):] {
		ids = append(ids, disruption.Instance)
	}
	return strings.Join(ids, " ")
}

func TestWhichNodeGoesNext(t *testing.T) {
	for name, c := range map[string]struct {
		given func(*world)
		want  string
	}{
		"after the first, an empty node is as good as any": {func(w *world) {
			baked(w)
			delete(w.Pods, "i-1")
		}, "i-1"},
		"and so it is in a rollback": {func(w *world) {
			rollingBack(w)
			delete(w.Pods, "i-1")
		}, "i-1"},
		"a budget that allows a disruption delays no node": {func(w *world) {
			baked(w)
			w.AddBudget("app-i-1", 1)
		}, "i-1"},
		"nor does one that only waits for a pod that is down": {func(w *world) {
			baked(w)
			w.AddBudget("app-i-1", 0)
			w.Budgets[0].Status.ExpectedPods = 1
		}, "i-1"},
		"a node with a pod under two budgets goes later": {func(w *world) {
			baked(w)
			w.AddBudget("app-i-1", 1)
			w.AddBudget("app-i-1", 1)
			w.Budgets[1].Name = "second"
		}, "i-2"},
	} {
		w := plannertest.New(t, "")
		c.given(w)
		if d, r := reconciled(w); started(d) != c.want {
			t.Errorf("%s: got %q and %v, want %q", name, started(d), r.Conditions, c.want)
		}
	}
}

func TestANodeBehindTheBudgetOfAStuckDrainIsPassedOver(t *testing.T) {
	for name, c := range map[string]struct {
		given func(*world)
		want  string
	}{
		"while the budget allows nothing": {func(*world) {}, ""},
		"not once it allows a disruption": {func(w *world) { w.Budgets[0].Status.DisruptionsAllowed = 1 }, "i-2"},
		"nor behind another budget":       {func(w *world) { w.Budgets[0].Name = "other" }, "i-2"},
		"nor for a pod that stays":        {func(w *world) { w.Pods["i-2"][1].OwnerReferences[0].Kind = "DaemonSet" }, "i-2"},
		"nor if the stuck Node has gone":  {func(w *world) { delete(w.Nodes, "i-1") }, "i-2"},
		"nor if the drain has yet to time out": {func(w *world) {
			w.Stored.Disruptions[0].Stage = groupstate.Draining
			w.SetDrain("i-1", drain.Status{Phase: drain.Draining, Blocker: plannertest.Budget(w.Now)})
		}, "i-2"},
	} {
		w := plannertest.New(t, twoAtATime)
		baked(w)
		w.Remove("i-3")
		w.Group.Desired = 2
		leaving(groupstate.Stuck)(w)
		w.SetDrain("i-1", drain.Status{Phase: drain.TimedOut, Blocker: plannertest.Budget(w.Now)})
		w.Deploy("app", "i-2")
		w.AddBudget("app", 0)
		c.given(w)
		if d, r := reconciled(w); started(d) != c.want {
			t.Errorf("%s: got %q and %v, want %q", name, started(d), r.Conditions, c.want)
		}
	}
}

func TestAMissingReplacementHoldsOnlyItsOwnPlaceWithTerminateFirst(t *testing.T) {
	for strategy, want := range map[string]string{", strategy: terminate-first": "i-1", "": ""} {
		w := plannertest.New(t, "rollout: {batch: 2"+strategy+"}")
		baked(w)
		w.Group.Desired++
		if d, r := reconciled(w); started(d) != want {
			t.Errorf("with %q: got %q and %v, want %q", strategy, started(d), r.Conditions, want)
		}
	}
}

func TestAGroupFollowsOnlyALeaderThatStillTriesTheImage(t *testing.T) {
	finished := func(change func(*facts.Peer)) func(*world) {
		return func(w *world) {
			w.AddPeer("i-batch", two)
			peer := &w.Others[1]
			peer.Group.Name = "prod-batch"
			peer.Group.Members[0].State = types.LifecycleStateInService
			change(peer)
		}
	}
	proving := &groupstate.Run{Step: groupstate.Prove, Baked: true}
	for name, c := range map[string]struct {
		given func(*world)
		want  bool
	}{
		"one whose first node bakes":               {func(*world) {}, true},
		"not one that is rolling back to it":       {func(w *world) { w.Others[0].State.Run.RollbackCause = "an alarm" }, false},
		"nor one that has gone on to a canary":     {func(w *world) { w.Others[0].State.Run.Step = groupstate.Prove }, false},
		"nor any, once a third group has finished": {finished(func(*facts.Peer) {}), false},
		"unless that one's trial is still open":    {finished(func(p *facts.Peer) { p.State.Trial = &groupstate.Trial{} }), true},
		"or its rollout was aborted":               {finished(func(p *facts.Peer) { p.State.Unconfirmed = true }), true},
		"or it has another rollout":                {finished(func(p *facts.Peer) { p.State.Run = proving }), true},
		"or its node is not in service":            {finished(func(p *facts.Peer) { p.Group.Members[0].State = types.LifecycleStatePending }), true},
		"or its node has the old image":            {finished(func(p *facts.Peer) { p.Group.Members[0].Template = one.Ref() }), true},
	} {
		w := plannertest.New(t, "")
		w.Promote(two)
		w.AddPeer("i-api", two)
		w.Others[0].State.Run = &groupstate.Run{Step: groupstate.Replace, Replaced: 1}
		c.given(w)
		d, r := reconciled(w)
		if r.Has(result.FollowsLeader) != c.want || (started(d) == "") != c.want {
			t.Errorf("%s: got %q and %v, want a wait: %t", name, started(d), r.Conditions, c.want)
		}
	}
}
