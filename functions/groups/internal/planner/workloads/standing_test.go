package workloads_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

const (
	back        = "back"
	onProbation = "whole, with a pod that has yet to last"
	short       = "not whole"
)

func condition(s scene) string {
	switch standing := s.shop(); {
	case standing.Back():
		return back
	case standing.Whole:
		return onProbation
	}
	return short
}

// moved has two ready pods left of a workload that had three, five minutes ago.
func moved(then func(*world), changes ...func(*record)) func(*world) {
	return besideTwo(func(w *world) {
		w.Moved("shop", 3, 5*time.Minute, changes...)
		then(w)
	})
}

func TestWhenAWorkloadIsBack(t *testing.T) {
	lateStarter := func(age time.Duration) func(*world) {
		return moved(func(w *world) {
			w.Ready(w.StartPod("shop", "i-2", age), 2*time.Minute)
			w.StartPod("shop", "i-3", time.Minute)
		}, had(4, 3, 3))
	}
	ask(t, condition, []situation[string]{
		{"one that drover never moved is, whatever its pods do", back, besideTwo(func(w *world) { crashing(w, "i-2", 3) })},
		{"with as many ready pods as before", back, moved(func(w *world) { serving(w, "i-2", 30*time.Second) })},
		{"even while one more starts", back, moved(func(w *world) {
			serving(w, "i-2", time.Minute)
			w.StartPod("shop", "i-2", time.Minute)
		})},
		{"not while the replacement starts", short, moved(func(w *world) { hanging(w, "i-2", time.Minute) })},
		{"not when an old pod has ceased to be ready since", short, moved(func(w *world) { w.Lapse(w.StartPod("shop", "i-2", time.Hour), time.Minute) })},
		{"not while a standby's replacement does not run", short, moved(func(w *world) { w.StartPod("shop", "i-2", time.Minute) }, had(3, 3, 2))},
		{"but once it does, though another was scaled away", back, moved(func(w *world) {
			hanging(w, "i-2", time.Minute)
			w.Replicas["shop"] = 3
		}, had(4, 4, 2))},
		{"not while a led workload has no leader", short, func(w *world) {
			hanging(w, "i-2", time.Hour)
			hanging(w, "i-3", time.Minute)
			w.Moved("shop", 1, 5*time.Minute, had(2, 2, 1))
		}},
		{"one leader is enough, though two were counted in a handover", back, func(w *world) {
			w.Deploy("shop", "i-2")
			hanging(w, "i-3", time.Minute)
			w.Moved("shop", 1, 5*time.Minute, had(2, 2, 2))
		}},
		{"a placeholder needs no node", back, moved(func(w *world) { w.StartPod("shop", "", time.Minute).Spec.Priority = new(int32(-11)) })},
		{"but has to start when it has one", short, moved(func(w *world) { w.StartPod("shop", "i-2", time.Minute).Spec.Priority = new(int32(-11)) })},
		{"a pod that was still starting at the move counts when it is ready", back, lateStarter(5*time.Minute + timeout)},
		{"one that had been given up on does not", short, lateStarter(6*time.Minute + timeout)},
		{"a pod that was unready before is not owed", back, moved(func(w *world) {
			w.Deploy("shop", "i-2")
			w.Lapse(w.StartPod("shop", "i-2", time.Hour), time.Minute)
		}, had(4, 3, 3))},
	})
}

func TestAPodOnANewNodeHasToLast(t *testing.T) {
	standby := func(r *record) { r.Standbys = 1 }
	wasFailing := func(then func(*world)) func(*world) {
		return besideTwo(func(w *world) {
			w.Moved("shop", 3, 30*time.Minute, had(3, 2, 2), func(r *record) { r.Unwell = 1 })
			then(w)
		})
	}
	ask(t, condition, []situation[string]{
		{"59 seconds are too few", onProbation, moved(func(w *world) { serving(w, "i-4", 59*time.Second) })},
		{"a minute is enough", back, moved(func(w *world) { serving(w, "i-4", time.Minute) })},
		{"a later pod on an old node does not end the wait", onProbation, moved(func(w *world) {
			w.AddPeer("i-api", plannertest.Template(1))
			serving(w, "i-4", 30*time.Second)
			serving(w, "i-api", 30*time.Second)
		})},
		{"a pod that was there before the move is not waited for", back, moved(func(w *world) {
			w.Ready(w.StartPod("shop", "i-4", 10*time.Minute), 30*time.Second)
		})},
		{"a standby has to run for a minute", onProbation, moved(func(w *world) { hanging(w, "i-4", 59*time.Second) }, had(3, 3, 2), standby)},
		{"and no longer", back, moved(func(w *world) { hanging(w, "i-4", time.Minute) }, had(3, 3, 2), standby)},
		{"a pod that crashes there is waited for", onProbation, moved(func(w *world) { crashing(w, "i-4", 3) }, had(3, 2, 2))},
		{"one that was failing before gets the time to start", onProbation, wasFailing(func(w *world) { hanging(w, "i-4", time.Minute) })},
		{"and to last, if it is ready", onProbation, wasFailing(func(w *world) { restarted(w, "i-4", 3, 5*time.Minute, 30*time.Second) })},
		{"but is given up when it cannot pull its image", back, wasFailing(func(w *world) { unpulled(w, "i-4", time.Minute) })},
		{"or hangs", back, wasFailing(func(w *world) { hanging(w, "i-4", 20*time.Minute) })},
		{"or is down after three restarts", back, wasFailing(func(w *world) { unready(w, restarted(w, "i-4", 3, 5*time.Minute, time.Second)) })},
		{"a new release's pod has to last too, once it is ready", onProbation, moved(func(w *world) {
			serving(w, "i-2", time.Minute)
			released(serving(w, "i-4", time.Second))
			ownedBy(w, "Deployment")
		})},
	})
}

func TestWhatAnOwnerDidIsNotTheMovesDoing(t *testing.T) {
	scaledDown := func(kind string) func(*world) {
		return moved(func(w *world) {
			ownedBy(w, kind)
			w.Replicas["shop"] = 2
		})
	}
	operated := func(pods int, ago time.Duration) func(*world) {
		return func(w *world) {
			w.Deploy("shop", times(pods, "i-2")...)
			w.Moved("shop", 3, ago)
			ownedBy(w, "Cluster")
		}
	}
	ask(t, condition, []situation[string]{
		{"a pod that was not made again is missing", short, moved(asItIs)},
		{"one that a ReplicaSet scaled away is not", back, scaledDown("ReplicaSet")},
		{"nor one that a StatefulSet did", back, scaledDown("StatefulSet")},
		{"a controller that cannot be read may want it", short, moved(func(w *world) { clear(w.Replicas) })},
		{"a smaller workload needs its pods only to be up", back, moved(func(w *world) {
			serving(w, "i-2", 30*time.Second)
			w.Replicas["shop"] = 3
		}, had(4, 4, 4))},
		{"and not those that were unready before the move", back, moved(func(w *world) {
			w.StartPod("shop", "i-2", time.Hour)
			w.Replicas["shop"] = 3
		}, had(4, 3, 3))},
		{"an operator's missing pod stays missing", short, operated(2, time.Hour)},
		{"its workload with no pods gets recoveryTimeout", short, operated(0, timeout)},
		{"and is then taken for deleted", back, operated(0, timeout+time.Second)},
		{"a Deployment's bad release is set aside", back, moved(func(w *world) {
			released(crashing(w, "i-4", 3))
			ownedBy(w, "Deployment")
			w.Replicas["shop-v1"] = 2
		})},
		{"a full ReplicaSet does not make up for a short one", short, moved(func(w *world) {
			released(serving(w, "i-2", time.Hour))
			ownedBy(w, "Deployment")
			w.Replicas["shop-v1"] = 3
			w.Replicas["shop-v2"] = 1
		}, had(4, 4, 4))},
		{"a new image from the controller whose pod moved is not set aside", short, moved(func(w *world) {
			released(crashing(w, "i-2", 3))
			w.Replicas["shop"] = 2
		})},
	})
}

func TestWhyAWorkloadIsNotBack(t *testing.T) {
	const (
		notReady  = "pod default/shop-3 is not ready"
		noneStays = "no new pod of it stays ready"
		// patience is the time to start, and twice that to prove a change.
		patience = timeout + 2*time.Minute
	)
	since := func(ago time.Duration, then func(*world)) func(*world) {
		return besideTwo(func(w *world) {
			w.Moved("shop", 3, ago)
			then(w)
		})
	}
	why := func(s scene) string {
		return strings.TrimPrefix(s.shop().Stalled, "ReplicaSet default/shop is not back since one of its pods moved: ")
	}
	ask(t, why, []situation[string]{
		{"a moved pod that keeps restarting is named at once", notReady, moved(func(w *world) { restarted(w, "i-2", 3, time.Minute, time.Second) })},
		{"not after two restarts", "", moved(func(w *world) { restarted(w, "i-2", 2, time.Minute, time.Second) })},
		{"an old pod's old restarts are no reason", "", moved(func(w *world) { restarted(w, "i-2", 3, time.Hour, time.Second) })},
		{"its crash loop is", notReady, moved(func(w *world) {
			pod := w.StartPod("shop", "i-2", time.Hour)
			w.Crash(pod, 3)
			unready(w, pod)
		})},
		{"a crash loop is none while the workload is whole", "", moved(func(w *world) { crashing(w, "i-4", 3) }, had(3, 2, 2))},
		{"a missing pod gets its time", "", since(patience, asItIs)},
		{"and is then counted", "it has 2 pods, and had 3", since(patience+time.Second, asItIs)},
		{"unless another is leaving", "", since(time.Hour, func(w *world) { w.Permit(time.Minute, w.Pods["i-2"][0]) })},
		{"a replacement that is always young never stays", noneStays, since(time.Hour, func(w *world) { w.StartPod("shop", "i-2", time.Minute) })},
		{"nor does one that never lasts a minute on a new node", noneStays, since(time.Hour, func(w *world) { serving(w, "i-4", 30*time.Second) })},
		{"which is no matter once another has", "", since(time.Hour, func(w *world) {
			serving(w, "i-4", 30*time.Second)
			w.Deploy("shop", "i-4")
		})},
		{"one that is back has no reason", "", since(time.Hour, func(w *world) { w.Deploy("shop", "i-2") })},
	})
}

func TestAWorkloadsPodsAreCounted(t *testing.T) {
	ask(t, func(s scene) groupstate.Headcount { return s.shop().Now }, []situation[groupstate.Headcount]{
		{"an idle pod runs", groupstate.Headcount{Pods: 3, Running: 3, Ready: 2}, besideTwo(func(w *world) { hanging(w, "i-1", time.Hour) })},
		{"unless its node is down", groupstate.Headcount{Pods: 3, Running: 2, Ready: 2}, besideTwo(func(w *world) {
			hanging(w, "i-1", time.Hour)
			w.NotReady("i-1")
		})},
	})
}

func TestAGroupWithNoChangeGoesByOtherGroupsNewNodes(t *testing.T) {
	on := func(id string) func(*world) {
		return func(w *world) {
			w.Stored.Trial = nil
			w.AddPeer("i-api", plannertest.Template(3))
			w.Others[0].State.Trial = &groupstate.Trial{Since: w.Ago(time.Hour)}
			w.Others[0].State.LastGood = w.LaunchSpec(plannertest.Template(1))
			w.Others[0].State.Unconfirmed = true
			w.Deploy("shop", id)
		}
	}
	ask(t, func(s scene) int { return s.shop().ProvedOn }, []situation[int]{
		{"a pod there has proved the change", 1, on("i-api")},
		{"one on its own nodes has not", 0, on("i-2")},
	})
}

func TestWhichPodsAreLeaving(t *testing.T) {
	retried := func(uid string, ago time.Duration) func(*world) {
		return besideTwo(func(w *world) { w.Moved("shop", 2, ago, func(r *record) { r.Retried = uid }) })
	}
	ask(t, func(s scene) int { return s.shop().Leaving }, []situation[int]{
		{"one that has a permit", 1, func(w *world) { w.Permit(time.Minute, serving(w, "i-1", time.Hour)) }},
		{"not if it does no work", 0, func(w *world) { w.Permit(time.Minute, crashing(w, "i-1", 3)) }},
		{"nor if it has yet to start on a new node", 0, func(w *world) { w.Permit(time.Minute, w.StartPod("shop", "i-4", time.Minute)) }},
		{"one that was sent to try another node, while its eviction may not show", 1, retried("shop-1", 89*time.Second)},
		{"and no longer", 0, retried("shop-1", 90*time.Second)},
	})
}
