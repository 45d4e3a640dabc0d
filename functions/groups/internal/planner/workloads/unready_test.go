package workloads_test

import (
	"testing"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

func TestAWorkloadIsUndecidedAfterTwoMinutesOfTrouble(t *testing.T) {
	// shop-3 has only just begun to start on the new node.
	besideAStarter := func(then func(*world)) func(*world) {
		return besideTwo(func(w *world) {
			w.StartPod("shop", "i-4", time.Second)
			then(w)
		})
	}
	ask(t, func(s scene) bool { return s.Undecided(2*time.Minute) == plannertest.WorkloadID("shop") }, []situation[bool]{
		{"when a pod has been unready on a new node for so long", true, besideTwo(func(w *world) { hanging(w, "i-4", 2*time.Minute) })},
		{"not sooner", false, besideTwo(func(w *world) { hanging(w, "i-4", 119*time.Second) })},
		{"not once it is failing", false, besideTwo(func(w *world) { hanging(w, "i-4", 20*time.Minute) })},
		{"when a pod of that age is ready after a crash", true, besideTwo(func(w *world) { restarted(w, "i-4", 1, time.Minute, time.Minute) })},
		{"not a younger one", false, besideTwo(func(w *world) { restarted(w, "i-4", 1, time.Minute, 59*time.Second) })},
		{"up to its fifth restart", true, besideTwo(func(w *world) { restarted(w, "i-4", 5, 5*time.Minute, time.Minute) })},
		{"and no further", false, besideTwo(func(w *world) { restarted(w, "i-4", 6, 5*time.Minute, time.Minute) })},
		{"not for a pod that works", false, besideAStarter(func(w *world) { w.Deploy("shop", "i-4") })},
		{"not for one that opts out", false, besideAStarter(func(w *world) { unjudged(hanging(w, "i-4", 5*time.Minute)) })},
		{"not for one that it did not move to another group's node", false, besideAStarter(func(w *world) {
			w.AddPeer("i-api", plannertest.Template(2))
			hanging(w, "i-api", 5*time.Minute)
		})},
		{"not for a standby", false, besideTwo(func(w *world) {
			hanging(w, "i-4", 5*time.Minute)
			wasBack(w, func(r *record) { r.Standbys = 1 })
		})},
		{"nor for two while a leader is chosen, long after the move", false, besideTwo(func(w *world) {
			hanging(w, "i-4", 5*time.Minute)
			hanging(w, "i-4", 5*time.Minute)
			wasBack(w, func(r *record) { r.Standbys = 1 })
		})},
		{"a pod that does not run is no standby", true, besideTwo(func(w *world) {
			w.StartPod("shop", "i-4", 5*time.Minute)
			wasBack(w, func(r *record) { r.Standbys = 1 })
		})},
		{"not for a pod that was failing before it moved", false, besideTwo(func(w *world) {
			hanging(w, "i-4", 5*time.Minute)
			wasBack(w, func(r *record) { r.Unwell = 1 })
		})},
		{"not for a straggler among more than ten", false, besideTwo(func(w *world) {
			hanging(w, "i-4", 5*time.Minute)
			w.Deploy("shop", times(10, "i-4")...)
		})},
	})
}

func TestWhichWorkloadsHaveStandbys(t *testing.T) {
	const long = 4*timeout + time.Second
	ask(t, func(s scene) bool { return s.shop().HasStandbys() }, []situation[bool]{
		{"one with a leader, and an idle pod on an old node", true, func(w *world) {
			w.Deploy("shop", "i-2")
			hanging(w, "i-3", time.Minute)
		}},
		{"not if that pod is on a new node", false, func(w *world) {
			w.Deploy("shop", "i-2")
			hanging(w, "i-4", time.Minute)
		}},
		{"unless one was seen on an old node before", true, func(w *world) {
			w.Deploy("shop", "i-2")
			hanging(w, "i-4", time.Minute)
			w.Moved("shop", 1, 2*time.Minute, func(r *record) { r.Led = true })
		}},
		{"not if that pod's node is down", false, func(w *world) {
			w.Deploy("shop", "i-2")
			hanging(w, "i-3", time.Minute)
			w.NotReady("i-3")
		}},
		{"one with a pod that has been idle on an old node for four timeouts", true, besideTwo(func(w *world) { hanging(w, "i-2", long) })},
		{"not if that is on a new node", false, besideTwo(func(w *world) { hanging(w, "i-4", long) })},
		{"nor if it has been pending for so long", false, besideTwo(func(w *world) { w.StartPod("shop", "i-2", long) })},
	})
}

func TestWhenOnePodMayTryTheChange(t *testing.T) {
	// Ten pods work on the new node, so that one more there is a straggler.
	large := func(then func(*world)) func(*world) {
		return besideTwo(func(w *world) {
			w.Deploy("shop", times(10, "i-4")...)
			then(w)
		})
	}
	resumed := func(then func(*world)) func(*world) {
		return func(w *world) {
			w.Stored.Resumed = w.Now
			then(w)
		}
	}
	recalled := func(ago time.Duration, verdict groupstate.Verdict) func(*world) {
		return besideTwo(func(w *world) {
			wasBack(w, func(r *record) { r.Failure = groupstate.Failure{Recalled: w.Ago(ago), Verdict: verdict} })
		})
	}
	ask(t, func(s scene) bool { return s.MayMoveOne(s.shop()) }, []situation[bool]{
		{"when the workload is at rest", true, besideTwo(asItIs)},
		{"not while the last pod has yet to last", false, besideTwo(func(w *world) {
			serving(w, "i-4", 30*time.Second)
			w.Moved("shop", 3, time.Minute)
		})},
		{"not while another has a permit", false, large(func(w *world) { w.Permit(time.Minute, w.Pods["i-2"][0]) })},
		{"not while an experiment watches it", false, recalled(time.Minute, "")},
		{"but once that has a verdict", true, recalled(time.Minute, groupstate.Recovered)},
		{"or has had its time", true, recalled(timeout, "")},
		{"when the pod that tried another group's change is back", true, besideTwo(func(w *world) {
			wasBack(w, func(r *record) {
				r.Alone = true
				r.Group = "prod-api"
			})
		})},

		{"not just after a crash on a new node", false, large(func(w *world) { crashing(w, "i-4", 1) })},
		{"a pod that is only starting there is no crash", true, large(func(w *world) { w.StartPod("shop", "i-4", time.Minute) })},
		{"a crash is over once the pod has run for a minute", true, large(func(w *world) { restarted(w, "i-4", 1, time.Second, time.Minute) })},
		{"a crash on an old node holds nothing", true, large(func(w *world) {
			w.Deploy("shop", times(8, "i-2")...)
			crashing(w, "i-2", 1)
		})},
		{"nor does one of a new release", true, large(func(w *world) { released(crashing(w, "i-4", 1)) })},
		{"nor one of a workload that crashes on old nodes too", true, large(func(w *world) {
			crashing(w, "i-4", 1)
			crashing(w, "i-2", 3)
		})},
		{"nor one of a pod that was failing before it moved", true, large(func(w *world) {
			crashing(w, "i-4", 1)
			wasBack(w, func(r *record) { r.Unwell = 1 })
		})},
		{"not while a pod fails on a new node", false, large(func(w *world) { crashing(w, "i-4", 6) })},
		{"but once a person has accepted that", true, resumed(large(func(w *world) { crashing(w, "i-4", 6) }))},
		{"unless an experiment may yet want its fifth restart", false, resumed(large(func(w *world) { crashing(w, "i-4", 5) }))},
		{"which it does not after recoveryTimeout", true, resumed(large(func(w *world) { w.Crash(w.StartPod("shop", "i-4", 20*time.Minute), 1) }))},
		{"not while pods on new nodes are ready only between crashes", false, besideTwo(func(w *world) {
			restarted(w, "i-4", 5, 5*time.Minute, time.Minute)
		})},
		{"until they are past any experiment", true, besideTwo(func(w *world) { restarted(w, "i-4", 6, 5*time.Minute, time.Minute) })},

		{"not while one of seven pods has just been made", false, besideTwo(func(w *world) {
			w.Deploy("shop", times(4, "i-2")...)
			w.StartPod("shop", "i-2", time.Minute)
		})},
		{"one of eight is not waited for", true, besideTwo(func(w *world) {
			w.Deploy("shop", times(5, "i-2")...)
			w.StartPod("shop", "i-2", time.Minute)
		})},
		{"nor is one that has crashed already", true, besideTwo(func(w *world) { w.Crash(w.StartPod("shop", "i-2", time.Minute), 1) })},
		{"not while a small workload's pod may be hanging on a new node", false, besideTwo(func(w *world) { hanging(w, "i-4", 5*time.Minute) })},
		{"one that does not run there yet gets only a moment", true, besideTwo(func(w *world) { w.StartPod("shop", "i-4", 5*time.Minute) })},
		{"as does one of a new release", true, besideTwo(func(w *world) { released(hanging(w, "i-4", 5*time.Minute)) })},
		{"one that hangs and was accepted holds nothing", true, resumed(besideTwo(func(w *world) { hanging(w, "i-4", 20*time.Minute) }))},
		{"the last ready pod does not wait for one that has restarted three times", true, func(w *world) {
			w.Deploy("shop", "i-2")
			restarted(w, "i-3", 3, 5*time.Minute, time.Second)
		}},
		{"nor for one that cannot pull its image", true, func(w *world) {
			w.Deploy("shop", "i-2")
			unpulled(w, "i-3", 5*time.Minute)
		}},
	})
}
