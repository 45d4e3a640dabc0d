package trial_test

import (
	"testing"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/planner/disruption"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/functions/groups/internal/planner/trial"
	"github.com/nodedrover/drover/shared/kube/workload"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

func TestWhichFailuresAddUpToBlame(t *testing.T) {
	blamed := func(d decision) bool { return d.cause != "" }
	struckAgo := func(w *world, ago, trialAge time.Duration) {
		back(w, struck(w, func(f *groupstate.Failure) { f.Experiment = w.Ago(ago) }))
		w.Stored.Trial.Since = w.Ago(trialAge)
	}
	check(t, trial.Watch, blamed, []row[bool]{
		{"two on the group's own nodes do, though the workload works on a third", true, func(w *world) {
			back(w, struck(w, same))
			w.Deploy("shop", w.Launch())
		}},
		{"one from just before the trial does not count", false, func(w *world) { struckAgo(w, 61*time.Minute, time.Hour) }},
		{"a workload's failure counts for six recovery timeouts", true, func(w *world) { struckAgo(w, 89*time.Minute, 3*time.Hour) }},
		{"a workload's failure is then forgotten", false, func(w *world) { struckAgo(w, 90*time.Minute, 3*time.Hour) }},
		{"other workloads' failures count for as long", true, func(w *world) {
			back(w)
			twoStrikes(w, 89*time.Minute)
		}},
		{"other workloads' failures are then forgotten", false, func(w *world) {
			back(w)
			twoStrikes(w, 90*time.Minute)
		}},
		{"two of different workloads are not enough", false, func(w *world) {
			back(w)
			twoStrikes(w, 10*time.Minute)
			w.Stored.Trial.Strikes = 1
		}},
		{"three on one node are not enough", false, func(w *world) {
			back(w)
			twoStrikes(w, 10*time.Minute)
			w.Stored.Trial.Struck = []string{"i-4"}
		}},
	})
}

func TestTheNodesOfStrikesAreRemembered(t *testing.T) {
	count := func(d decision) int { return len(d.State.Trial.Struck) }
	after := func(w *world, instances ...string) {
		back(w)
		w.Stored.Trial.LastStrike = w.Ago(10 * time.Minute)
		w.Stored.Trial.Strikes = 1
		w.Stored.Trial.Struck = instances
	}
	check(t, trial.Watch, count, []row[int]{
		{"another node is added", 2, func(w *world) { after(w, "i-0") }},
		{"the same node counts once", 1, func(w *world) { after(w, "i-4") }},
		{"the list does not outgrow the record", disruption.LargestBatch, func(w *world) { after(w, plannertest.Times(disruption.LargestBatch, "i-0")...) }},
	})
}

func TestAStrikeRestartsTheBake(t *testing.T) {
	baked := func(d decision) time.Duration { return d.State.Run.Bake.Seen }
	baking := func(w *world, over bool) {
		back(w)
		w.Stored.Run.Bake = groupstate.Stopwatch{Seen: 5 * time.Minute, Last: w.Now}
		w.Stored.Run.Baked = over
	}
	check(t, trial.Watch, baked, []row[time.Duration]{
		{"one that is under way starts again", 0, func(w *world) { baking(w, false) }},
		{"one that is over stands", 5 * time.Minute, func(w *world) { baking(w, true) }},
	})
}

func TestOnlyARolloutThatMovesPodsHasARetry(t *testing.T) {
	attempted := func(d decision) bool { return d.Result.Has(result.Retrying) || logged("no pod of")(d) > 0 }
	check(t, trial.Watch, attempted, []row[bool]{
		{"a strike calls for one while nodes are replaced", true, func(w *world) { back(w) }},
		{"there is none before the first batch", false, func(w *world) {
			back(w)
			w.Stored.Run.Batches = 0
		}},
		{"there is none in another step", false, func(w *world) {
			back(w)
			w.Stored.Run.Step = groupstate.Promote
		}},
		{"there is none once the rollout is over", false, func(w *world) {
			back(w)
			w.Stored.Run = nil
		}},
	})
}

func TestAFailureOnAnOldNodeEndsThatWorkloadsRetry(t *testing.T) {
	retried := func(d decision) workload.ID { return workload.ID(d.State.Trial.Retry.Workload) }
	shopFailsThereToo := func(w *world, retrying string) {
		w.Crash(back(w), 3)
		w.Deploy("mail", "i-2", "i-3")
		w.Stored.Trial.Retry = groupstate.Retry{Workload: string(plannertest.WorkloadID(retrying)), Since: w.Ago(2 * time.Minute)}
	}
	check(t, trial.Watch, retried, []row[workload.ID]{
		{"its own retry ends", "", func(w *world) { shopFailsThereToo(w, "shop") }},
		{"another workload's goes on", plannertest.WorkloadID("mail"), func(w *world) { shopFailsThereToo(w, "mail") }},
	})
}
