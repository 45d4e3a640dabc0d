package trial_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/functions/groups/internal/planner/trial"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

func TestWhatAnExperimentShows(t *testing.T) {
	const goesOn = "i-1 draining; Drain i-1"
	const oneStrike = "i-4 waiting"
	inAPI := func(w *world) func(*groupstate.Workload) {
		w.AddPeer("i-api", plannertest.Template(2))
		return func(r *groupstate.Workload) {
			r.Failure.Node = "i-api"
			r.Failure.Instance = "i-api"
		}
	}
	missed := func(w *world, times int) {
		recalled(w, 3*time.Minute, func(r *groupstate.Workload) {
			r.Failure.Verdict = groupstate.NotMoved
			r.Misses = times
		})
		w.Stored.Trial.Experiment = groupstate.Experiment{}
		w.DrainsAllowed = 0
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "nothing until the pod has lasted", Code: result.Experimenting, Given: func(w *world) { w.Ready(back(w), 59*time.Second) }},
		{Name: "one recovery replaces the new node", Want: oneStrike, Code: result.Retrying, Given: func(w *world) { back(w) }},
		{Name: "a second, on another node, rolls back", Want: rollback, Given: func(w *world) { back(w, struck(w, same)) }},
		{Name: "also on another group's", Want: rollback, Given: func(w *world) { back(w, struck(w, same), inAPI(w)) }},
		{Name: "unless the workload works on this group's own", Code: result.Retrying, Want: "Fence i-api", Given: func(w *world) {
			back(w, struck(w, same), inAPI(w))
			w.Deploy("shop", "i-4")
			w.Stored.Fenced = false
		}},
		{Name: "not on the same node", Want: oneStrike, Given: func(w *world) { back(w, struck(w, func(f *groupstate.Failure) { f.Node = "i-4" })) }},
		{Name: "nor with another symptom", Want: oneStrike, Given: func(w *world) {
			back(w, struck(w, func(f *groupstate.Failure) { f.Symptom = "OOMKilled" }))
		}},
		{Name: "nor if the first was in doubt", Want: oneStrike, Given: func(w *world) {
			back(w, struck(w, func(f *groupstate.Failure) { f.Doubtful = true }))
		}},
		{Name: "nor after a restart on the old node, as in an outage", Want: oneStrike, Given: func(w *world) {
			back(w, struck(w, same)).Status.ContainerStatuses[0].RestartCount = 1
		}},
		{Name: "nor where a workload that works on other new nodes failed too", Want: oneStrike, Given: func(w *world) {
			back(w, struck(w, same))
			w.Moved("mail", 1, time.Hour, func(r *groupstate.Workload) {
				r.Proved = w.Ago(10 * time.Minute)
				r.Failure = w.Workloads[plannertest.WorkloadID("shop")].Failure
				r.Failure.Verdict = groupstate.Recovered
			})
			w.Deploy("mail", "i-3")
		}},
		{Name: "nor if it was late, and is slow on old nodes too", Want: oneStrike, Given: func(w *world) {
			w.Delete(recalled(w, 10*time.Minute, struck(w, same)))
			w.Ready(w.StartPod("shop", "i-3", 9*time.Minute), time.Minute)
		}},
		{Name: "nor after an earlier trial's", Want: oneStrike, Given: func(w *world) {
			back(w, struck(w, func(f *groupstate.Failure) { f.Experiment = w.Ago(2 * time.Hour) }))
		}},
		{Name: "nor if the workload works on many new nodes", Want: oneStrike, Given: func(w *world) {
			back(w, struck(w, same))
			for range 19 {
				w.Deploy("shop", w.Launch())
			}
		}},
		{Name: "a third rolls back, whatever failed", Want: rollback, Given: func(w *world) {
			back(w)
			twoStrikes(w, 10*time.Minute)
		}},
		{Name: "unless the others were hours ago", Want: oneStrike, Given: func(w *world) {
			back(w)
			twoStrikes(w, 2*time.Hour)
		}},
		{Name: "the pod must outlast the one that failed", Code: result.Experimenting, Given: func(w *world) {
			back(w, struck(w, same), func(r *groupstate.Workload) { r.Failure.Worked = 5 * time.Minute })
		}},
		{Name: "a failure from before the last experiment is no new one", Want: goesOn, Given: func(w *world) {
			back(w, struck(w, same))
			w.Stored.Trial.LastStrike = w.Ago(80 * time.Second)
		}},
		{Name: "a pod that fails there too blames nothing", Want: goesOn, Given: func(w *world) { w.Crash(back(w, struck(w, same)), 3) }},
		{Name: "one crash there decides nothing", Code: result.Experimenting, Given: func(w *world) { w.Crash(back(w), 1) }},
		{Name: "nor does one that is as slow there", Want: goesOn, Given: func(w *world) {
			w.Delete(recalled(w, 18*time.Minute, struck(w, same)))
			w.Ready(w.StartPod("shop", "i-3", 17*time.Minute), time.Minute)
		}},
		{Name: "nor its owner's own cure", Code: result.Experimenting, Given: func(w *world) { back(w, struck(w, same)).Spec.Containers[0].Image = "v2" }},
		{Name: "a pod that could not be moved is named", Code: result.CannotCompare, Given: func(w *world) {
			missed(w, 3)
		}},
		{Name: "but is first tried again", Want: "Fence i-4", Given: func(w *world) { missed(w, 2) }},
		{Name: "as soon as the taint is off", Given: func(w *world) {
			recalled(w, 46*time.Second)
			w.DrainsAllowed = 0
		}},
	})
}

// verdict is what the decision has newly found of shop, or "".
func verdict(d decision) groupstate.Verdict { return failureOf(d, "shop").Verdict }

func TestWhenAPodCountsAsNotMoved(t *testing.T) {
	stopping := func(w *world, ago time.Duration) {
		recalled(w, ago).DeletionTimestamp = new(metav1.NewTime(w.Ago(ago)))
	}
	unplaced := func(w *world, age time.Duration) {
		w.Delete(recalled(w, 3*time.Minute))
		w.StartPod("shop", "", age)
	}
	check(t, trial.Watch, verdict, []row[groupstate.Verdict]{
		{"not if a replacement has reached an old node beside it", "", func(w *world) {
			recalled(w, time.Minute)
			w.StartPod("shop", "i-3", 30*time.Second)
		}},
		{"not within two minutes of going", "", func(w *world) { w.Delete(recalled(w, 2*time.Minute)) }},
		{"if it has no replacement after that", groupstate.NotMoved, func(w *world) { w.Delete(recalled(w, 2*time.Minute+time.Second)) }},
		{"if its replacement is on a new node, however well it does", groupstate.NotMoved, func(w *world) {
			w.Ready(replaced(w, 3*time.Minute, "i-4"), 2*time.Minute)
		}},
		{"if its replacement has only just come to a new node", groupstate.NotMoved, func(w *world) {
			w.Delete(recalled(w, 3*time.Minute))
			w.StartPod("shop", "i-4", time.Second)
		}},
		{"not while it is stopping", "", func(w *world) { stopping(w, 15*time.Minute) }},
		{"if it stops for longer than the recovery timeout", groupstate.NotMoved, func(w *world) { stopping(w, 15*time.Minute+time.Second) }},
		{"not while its replacement has only just been made", "", func(w *world) { unplaced(w, 44*time.Second) }},
		{"if its replacement finds no node", groupstate.NotMoved, func(w *world) { unplaced(w, 45*time.Second) }},
	})
}

func TestHowLongAPodHasOnAnOldNode(t *testing.T) {
	worked := func(d time.Duration) func(*groupstate.Workload) {
		return func(r *groupstate.Workload) { r.Failure.Worked = d }
	}
	check(t, trial.Watch, verdict, []row[groupstate.Verdict]{
		{"it has two minutes to land, and the recovery timeout to start", "", func(w *world) { replaced(w, 17*time.Minute, "i-3") }},
		{"it has failed there too after that", groupstate.FailedThereToo, func(w *world) { replaced(w, 17*time.Minute+time.Second, "i-3") }},
		{"it may take the whole timeout to be ready", groupstate.Recovered, func(w *world) {
			w.Ready(replaced(w, 16*time.Minute+10*time.Second, "i-3"), time.Minute)
		}},
		{"a minute is enough if the failing pod worked no longer", groupstate.Recovered, func(w *world) { back(w, worked(time.Minute)) }},
		{"a minute is not enough if it worked for longer", "", func(w *world) { back(w, worked(time.Minute+time.Second)) }},
	})
}

func TestAStandbyRecoversByRunning(t *testing.T) {
	// standby has shop-1 lead, and shop-2's replacement run on an old node for that long.
	standby := func(w *world, running time.Duration, changes ...func(*groupstate.Workload)) {
		led := func(r *groupstate.Workload) {
			r.Standbys = 1
			r.Before.Ready = 1
			r.Failure.Crashed = true
		}
		w.Running(replaced(w, 80*time.Second, "i-3", slices.Insert(changes, 0, led)...), running)
	}
	check(t, trial.Watch, verdict, []row[groupstate.Verdict]{
		{"a minute without a crash cures a crash loop", groupstate.Recovered, func(w *world) { standby(w, time.Minute) }},
		{"less does not", "", func(w *world) { standby(w, 59*time.Second) }},
		{"running proves nothing if the failing pod ran too", "", func(w *world) {
			standby(w, time.Minute, func(r *groupstate.Workload) { r.Failure.Crashed = false })
		}},
		{"running proves nothing in a workload that has no standbys", "", func(w *world) {
			standby(w, time.Minute, func(r *groupstate.Workload) { r.Standbys = 0 })
		}},
		{"running proves nothing while the workload lacks a ready pod", "", func(w *world) {
			standby(w, time.Minute, func(r *groupstate.Workload) { r.Before.Ready = 2 })
		}},
	})
}

func TestRecordingVerdicts(t *testing.T) {
	check(t, trial.Watch, logged("did no better on old nodes"), []row[int]{
		{"a verdict stands though the pod gets well later", 1, func(w *world) {
			back(w, func(r *groupstate.Workload) { r.Failure.Verdict = groupstate.FailedThereToo })
		}},
	})
	check(t, trial.Watch, countRecords, []row[int]{
		{"one decision records no more than fit an invocation", 500, func(w *world) {
			w.Delete(recalled(w, 3*time.Minute))
			for i := range 500 {
				alsoRecalled(w, fmt.Sprint("app", i))
			}
		}},
	})
}
