package trial_test

import (
	"testing"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/planner/trial"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

const (
	clearCut = "recovered"
	inDoubt  = "recovered, with another likely cause"
)

func recovery(d decision) string {
	failure := failureOf(d, "shop")
	if failure.Verdict == groupstate.Recovered && failure.Doubtful {
		return inDoubt
	}
	return string(failure.Verdict)
}

func TestAPodThatHadServedForLongLeavesDoubt(t *testing.T) {
	served := func(w *world, worked time.Duration) {
		w.Ready(replaced(w, 17*time.Minute, "i-3", func(r *groupstate.Workload) { r.Failure.Worked = worked }), 16*time.Minute)
	}
	check(t, trial.Watch, recovery, []row[string]{
		{"the recovery timeout can be outlasted", clearCut, func(w *world) { served(w, 15*time.Minute) }},
		{"a longer time cannot", inDoubt, func(w *world) { served(w, 15*time.Minute+time.Second) }},
	})
}

func TestSignsOfAnOutageLeaveDoubt(t *testing.T) {
	restarted := func(w *world, node string, ago time.Duration) {
		back(w)
		pod := w.StartPod("shop", node, time.Hour)
		w.Ready(pod, ago)
		pod.Status.ContainerStatuses[0].RestartCount = 1
	}
	check(t, trial.Watch, recovery, []row[string]{
		{"a recent restart on an old node is one", inDoubt, func(w *world) { restarted(w, "i-2", 5*time.Minute-time.Second) }},
		{"a restart five minutes ago is none", clearCut, func(w *world) { restarted(w, "i-2", 5*time.Minute) }},
		{"a restart on a new node is none", clearCut, func(w *world) { restarted(w, "i-4", time.Minute) }},
		{"a pod that has no node is none", clearCut, func(w *world) {
			back(w)
			w.StartPod("shop", "", time.Second)
		}},
	})
}

func TestSignsOfABadHostLeaveDoubt(t *testing.T) {
	check(t, trial.Watch, recovery, []row[string]{
		{"it also broke a workload that works on another new node", inDoubt, func(w *world) {
			back(w)
			alsoRecalled(w, "mail")
			w.Deploy("mail", w.Launch())
		}},
		{"a workload that has worked on no new node is no sign", clearCut, func(w *world) {
			back(w)
			alsoRecalled(w, "mail")
		}},
		{"one that has failed on another new node is no sign", clearCut, func(w *world) {
			back(w)
			alsoRecalled(w, "mail", struck(w, same))
			w.Deploy("mail", w.Launch())
		}},
	})
}

func TestASlowStartLeavesDoubt(t *testing.T) {
	const half = 7*time.Minute + 30*time.Second
	took := func(w *world, start time.Duration, crashed bool) {
		w.Ready(replaced(w, start+70*time.Second, "i-3", func(r *groupstate.Workload) { r.Failure.Crashed = crashed }), time.Minute)
	}
	check(t, trial.Watch, recovery, []row[string]{
		{"a late pod's replacement took more than half its time", inDoubt, func(w *world) { took(w, half+time.Second, false) }},
		{"half is not slow", clearCut, func(w *world) { took(w, half, false) }},
		{"a slow start does not explain a crash loop", clearCut, func(w *world) { took(w, half+time.Second, true) }},
		{"a pod from before the experiment says nothing", clearCut, func(w *world) {
			back(w)
			w.Ready(w.StartPod("shop", "i-2", time.Hour), 10*time.Minute)
		}},
	})
}
