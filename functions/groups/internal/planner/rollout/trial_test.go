package rollout_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
	"github.com/nodedrover/drover/shared/template/built"
)

func TestATrialOutlastsItsRollout(t *testing.T) {
	// promoted has a change that has gone as far as the mode goes, with no new node yet.
	promoted := func(w *world) *groupstate.Trial {
		w.Promote(two)
		w.Stored.Run = nil
		w.Stored.Unconfirmed = false
		w.Alarms["errors"] = "OK"
		return onTrial(w)
	}
	cases := []plannertest.Case{
		{Name: "nothing is read while there is no new node", Code: result.ModeIsPromote, Given: func(w *world) {
			promoted(w)
			w.Unreadable = []facts.Need{facts.NeedCensus, facts.NeedNodes, facts.NeedFailedJoins, facts.NeedAlarms}
		}},
		{Name: "failed joins roll back", Want: condemnsAndRollsBack, Given: func(w *world) {
			promoted(w)
			w.Group.Desired++
			failJoins(w, 2)
		}},
		{Name: "and so does an alarm", Want: condemnsAndRollsBack, Given: func(w *world) {
			promoted(w)
			w.Grow(1)
			w.Alarms["errors"] = "ALARM"
		}},
		{Name: "but not before there is a new node", Given: func(w *world) {
			promoted(w)
			w.Group.Desired++
			w.Alarms["errors"] = "ALARM"
		}},
		{Name: "a new node has to serve", Code: result.OnTrial, Given: func(w *world) {
			promoted(w)
			w.Grow(1)
		}},
		{Name: "for the bake time", Given: func(w *world) {
			promoted(w).Served = groupstate.Stopwatch{Seen: 9 * time.Minute, Last: w.Ago(time.Minute)}
			w.Grow(1)
		}},
	}
	for i := range cases {
		cases[i].Manifest = "rollout: {mode: promote, alarms: [errors]}"
	}
	plannertest.Run(t, cases)
}

func TestAlarmsAtTheEndsOfATrial(t *testing.T) {
	noData := func(w *world, hadData ...string) {
		baked(w)
		onTrial(w).Reporting = hadData
		w.Alarms["errors"] = "INSUFFICIENT_DATA"
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "one after the last node rolls back", Manifest: withAlarm, Want: condemnsAndRollsBack, Given: func(w *world) {
			baked(w)
			removeOldNodes(w)
			w.Alarms["errors"] = "ALARM"
		}},
		{Name: "one that has lost its data holds", Manifest: withAlarm, Code: result.AlarmLostData, Given: func(w *world) { noData(w, "errors") }},
		{Name: "until a resume", Manifest: withAlarm, Want: "accept; i-1 waiting", Given: func(w *world) {
			noData(w, "errors")
			w.Ask(intent.Intent{Kind: intent.Resume})
		}},
		{Name: "one that never had any does not", Manifest: withAlarm, Want: "i-1 waiting", Given: func(w *world) { noData(w) }},
	})
}

func TestOneGroupLeadsOnAnImage(t *testing.T) {
	const starts = "i-1 waiting"
	behind := func(change func(*groupstate.State)) func(*world) {
		return func(w *world) {
			w.Promote(two)
			leader := w.Stored.Clone()
			leader.Run.Replaced = 1
			change(&leader)
			inService := asg.Member{ID: "i-api", State: types.LifecycleStateInService, Template: two.Ref()}
			w.Others = []facts.Peer{{Group: &asg.Group{Name: "prod-api", Members: []asg.Member{inService}}, State: leader}}
		}
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "the others wait", Code: result.FollowsLeader, Given: behind(func(*groupstate.State) {})},
		{Name: "for its first bake only", Want: starts, Given: behind(func(s *groupstate.State) { s.Run.Baked = true })},
		{Name: "and not if it has yet to start", Want: starts, Given: behind(func(s *groupstate.State) { s.Run.Replaced = 0 })},
		{Name: "or is paused", Want: starts, Given: behind(func(s *groupstate.State) { s.Paused = true })},
		{Name: "or blocked", Want: starts, Given: behind(func(s *groupstate.State) { s.Blocker = "a budget" })},
		{Name: "or has another image", Want: starts, Given: behind(func(s *groupstate.State) { s.Live.Templates = []built.Template{older} })},
		{Name: "when it fails they go back, before its entry is even stored", Want: "step restore", Given: behind(func(s *groupstate.State) {
			s.Run.RollbackCause = "a workload"
			s.Outbox.Condemned = []groupstate.Condemnation{{Entry: quarantine.Entry{Kind: quarantine.Image, ID: two.ImageID, By: "groups", Group: "prod-api"}}}
		})},
	})
}

func TestTheWindowSlides(t *testing.T) {
	leaving := func(w *world, stage groupstate.Stage) *groupstate.Disruption {
		w.Standby("i-1")
		w.Group.Desired--
		w.DrainsAllowed = 0
		return w.Disrupt("i-1", groupstate.Outdated, stage)
	}
	stuck := func(w *world) {
		baked(w)
		leaving(w, groupstate.Stuck)
		w.SetDrain("i-1", drain.Status{Phase: drain.TimedOut, Blocker: plannertest.Budget(w.Now)})
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "the next starts while another is in flight", Manifest: twoAtATime, Want: "i-2 waiting", Given: func(w *world) {
			baked(w)
			leaving(w, groupstate.Waiting)
		}},
		{Name: "a node that is stuck makes way", Want: "i-2 waiting", Given: stuck},
		{Name: "but not for one behind the same budget", Want: "i-3 waiting", Given: func(w *world) {
			stuck(w)
			w.Deploy("app", "i-2")
			w.AddBudget("app", 0)
		}},
		{Name: "the first node goes alone", Manifest: twoAtATime, Given: func(w *world) {
			baking(w)
			leaving(w, groupstate.Waiting)
		}},
		{Name: "unless its pods lack room", Manifest: twoAtATime, Want: "i-2 waiting", Given: func(w *world) {
			baking(w)
			leaving(w, groupstate.Waiting).LacksRoom = true
		}},
		{Name: "within the batch", Given: func(w *world) {
			baking(w)
			leaving(w, groupstate.Waiting).LacksRoom = true
		}},
		{Name: "the first node is one with workloads", Want: "i-3 waiting", Given: func(w *world) {
			w.Promote(two)
			delete(w.Pods, "i-1")
			delete(w.Pods, "i-2")
		}},
		{Name: "one with a Job goes last", Want: "i-2 waiting", Given: func(w *world) {
			baked(w)
			w.AddPod("i-1", "report").Spec.RestartPolicy = corev1.RestartPolicyNever
		}},
		{Name: "so does one behind a budget at zero", Want: "i-2 waiting", Given: func(w *world) {
			baked(w)
			w.AddBudget("app-i-1", 0)
		}},
		{Name: "one with a workload that is not back is passed over", Want: "i-2 waiting", Given: func(w *world) {
			baked(w)
			w.Moved("app-i-1", 2, time.Hour)
		}},
		{Name: "two old nodes that are down hold nothing up", Want: "i-2 waiting", Given: func(w *world) {
			baked(w)
			w.NotReady("i-2", "i-3")
		}},
		{Name: "with terminate-first a node is drained in service", Manifest: "rollout: {strategy: terminate-first}", Want: "i-1 draining; Drain i-1", Given: func(w *world) { baked(w) }},
		{Name: "and keeps its place until its replacement works", Manifest: "rollout: {strategy: terminate-first}", Code: result.CapacityShort, Given: func(w *world) {
			baked(w)
			w.Group.Desired++
		}},
	})
}

func TestARollbackOverridesAnEarlierPause(t *testing.T) {
	paused := func(w *world) {
		rollingBack(w).OverridesPause = true
		w.Stored.Paused = true
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "it is noted", Want: "accept; " + condemnsAndRollsBack[:len(condemnsAndRollsBack)-len("step restore")] + "SetLaunchTemplates ami-1", Given: func(w *world) {
			baked(w)
			w.Stored.Paused = true
			w.Ask(intent.Intent{Kind: intent.Rollback})
		}},
		{Name: "nodes are replaced", Want: "i-1 waiting", Given: paused},
		{Name: "until the next pause", Want: "accept", Code: result.Paused, Given: func(w *world) {
			paused(w)
			w.Ask(intent.Intent{Kind: intent.Pause})
		}},
	})
}
