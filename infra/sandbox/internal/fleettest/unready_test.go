package fleettest_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/shared/records/intent"
)

// These tests are about pods that fail in awkward ways, or at awkward moments.

var (
	hang     = k8s.Failure{Symptom: k8s.Hang}
	hangsAll = k8s.Defect{Pods: hang}
)

func (d *downtime) awaitEviction() {
	d.w.t.Helper()
	d.w.await(time.Hour, "an eviction", func() bool {
		for _, a := range d.apps {
			if a.evicted > 0 {
				return true
			}
		}
		return false
	})
}

func TestPodsThatCeaseToBeReadyMinutesAfterTheirStartRollTheImageBack(t *testing.T) {
	w := start(t, web(nodesOf(6)))
	d := w.follow(tenShops)
	good := w.first().Image
	image := w.release(false)
	w.Kube.OnPod(func(before, after *corev1.Pod) {
		if before == nil || after == nil || after.Labels["app"] != "shop" || k8s.PodReady(before) || !k8s.PodReady(after) {
			return
		}
		if w.imageOf(after) != image {
			return
		}
		w.Sim.After(5*time.Minute, func() {
			if pod := w.Kube.Pod("default", after.Name); pod != nil && pod.DeletionTimestamp == nil {
				w.Kube.BreakPod("default", pod.Name, hang)
			}
		})
	})
	w.awaitCondemned(3*time.Hour, image)
	w.awaitImage(good)
	d.wantMostDown(3)
}

func TestPodsThatHangComeBackHoweverTheRolloutEnds(t *testing.T) {
	t.Parallel()
	for name, kind := range map[string]intent.Kind{"by itself": "", "in a rollback by hand": intent.Rollback, "in an abort": intent.Abort} {
		t.Run(name, func(t *testing.T) {
			w := start(t, web(nodesOf(6)))
			d := w.follow(manyApps(15, 1)...)
			w.releaseDefective(hangsAll)
			d.awaitEviction()
			w.Run(2 * time.Minute)
			if kind != "" {
				w.ask(intent.Intent{Kind: kind})
			}
			w.Run(time.Hour)
			d.wantWhole()
		})
	}
}

func TestATrialOutlastsPodsThatHang(t *testing.T) {
	t.Parallel()
	t.Run("with no old node left", func(t *testing.T) {
		w := start(t, web(nodesOf(1), "rollout: {strategy: terminate-first}"))
		d := w.follow(manyApps(3, 1)...)
		w.rollBackFrom(hangsAll)
		w.Run(5 * time.Minute)
		d.wantWhole()
	})
	t.Run("where drover moved none", func(t *testing.T) {
		w := start(t, web(nodesOf(2), "rollout: {mode: promote}"))
		d := w.follow(k8s.Workload{Name: "shop", Replicas: 4})
		w.releaseDefective(hangsAll)
		w.Run(20 * time.Minute)
		w.web().SetDesired(4)
		w.Run(4 * time.Minute)
		w.Kube.Scale("default", "shop", 8)
		w.Run(time.Hour)
		w.want(len(d.apps["shop"].up) == 8, "shop has %d of 8 pods", len(d.apps["shop"].up))
	})
}

func TestPodsThatTheTaintMissesAreStillTriedOnOldNodes(t *testing.T) {
	t.Parallel()
	anyTaint := []corev1.Toleration{{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}}
	for name, load := range map[string]k8s.Workload{
		"they stop slowly": {Name: "db", Replicas: 3, Kind: k8s.StatefulSets, Grace: 5 * time.Minute, StopTime: 3 * time.Minute},
		"they tolerate it": {Name: "shop", Replicas: 4, Tolerations: anyTaint},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, web(nodesOf(4)))
			d := w.follow(load)
			w.rollBackFrom(hangsAll)
			d.wantMostDown(1)
			w.want(d.longestFence <= time.Minute, "a node was tainted for %s", d.longestFence)
		})
	}
}

func TestAPredecessorsLockCondemnsNothing(t *testing.T) {
	t.Parallel()
	for lock := 30 * time.Second; lock <= 2*time.Minute; lock += 10 * time.Second {
		t.Run(lock.String(), func(t *testing.T) {
			w := start(t, web(nodesOf(3)))
			w.follow(k8s.Workload{Name: "lock", Replicas: 1})
			// A pod that starts so soon after a working pod's eviction crashes, on any node.
			w.Kube.OnRemoval(func(r k8s.Removal) {
				if r.Pod.Labels["app"] == "lock" && k8s.PodReady(r.Pod) && (journal.Stamp{Caller: r.Caller}).ByDrover() {
					w.Kube.StartOutage(k8s.Outage{Workloads: []string{"lock"}, For: lock})
				}
			})
			w.awaitFinished(w.release(false))
		})
	}
}

func TestARollbackIsNotHeldByTheBudgetThatItsCrashesLeaveUnmet(t *testing.T) {
	w := start(t, web(nodesOf(4)))
	d := w.follow(k8s.Workload{Name: "shop", Replicas: 8, MaxUnavailable: "1"})
	good := w.first().Image
	w.releaseDefective(breaksAll)
	d.awaitEviction()
	w.Kube.Scale("default", "shop", 10)
	w.Run(20 * time.Second)
	w.ask(intent.Intent{Kind: intent.Rollback})
	w.awaitImage(good)
	w.want(len(d.apps["shop"].up) == 10, "shop has %d of 10 pods", len(d.apps["shop"].up))
}

func TestAPassingCrashOnAnOldNodeExcusesNoImage(t *testing.T) {
	w := start(t, web(nodesOf(4)))
	d := w.follow(k8s.Workload{Name: "shop", Replicas: 8})
	image := w.releaseDefective(breaksAll)
	w.awaitStandby()
	var sick string
	for _, pod := range w.Kube.PodsOf("default", "shop") {
		if pod.Spec.NodeName != w.web().Members(standby)[0].NodeName() {
			sick = pod.Name
		}
	}
	w.Kube.BreakPod("default", sick, crash)
	d.awaitEviction()
	w.Kube.BreakPod("default", sick, k8s.Failure{})
	w.awaitCondemned(time.Hour, image)
}

func TestTwoGroupsOnABadImageDoNotExcuseEachOther(t *testing.T) {
	w := start(t, web(nodesOf(3)), group("works", nodesOf(3)))
	works := w.Group("works")
	d := w.follow(k8s.Workload{Name: "shop", Replicas: 12})
	image := w.releaseDefective(breaksAll)
	w.await(time.Hour, "both promotions", func() bool { return w.web().Templates()[0].Image == image && works.Templates()[0].Image == image })
	w.web().SetDesired(w.web().Desired() + 1)
	works.SetDesired(works.Desired() + 1)
	d.awaitEviction()
	w.Kube.Scale("default", "shop", 16)
	w.awaitCondemned(2*time.Hour, image)
}

func TestAnotherGroupsDrainSendsOnePodToNodesOnTrial(t *testing.T) {
	w := start(t, web(nodesOf(2), "rollout: {mode: promote}"), group("works", nodesOf(1), "rollout: {mode: report}"))
	works := w.Group("works")
	w.host(works.Members()[0], k8s.Workload{Name: "shop", Replicas: 12})
	d := w.follow()
	w.releaseDefective(breaksAll)
	w.Run(20 * time.Minute)
	w.web().SetDesired(6)
	w.Run(4 * time.Minute)
	w.ask(intent.Intent{Kind: intent.Remove, Group: works.Name, Instances: []string{works.Members()[0].ID}})
	w.Run(30 * time.Minute)
	w.want(d.apps["shop"].evicted > 0, "no pod was evicted")
	d.wantMostDown(1)
}

func TestPendingPlaceholdersHoldNoNode(t *testing.T) {
	w := start(t, web(nodesOf(4)))
	w.follow(k8s.Workload{Name: "spare", Replicas: 8, CPU: "700m", Priority: -100})
	w.ask(intent.Intent{Kind: intent.Remove, Instances: []string{w.first().ID}})
	w.Run(time.Hour)
	w.want(w.web().Desired() == 3, "the node was not removed")
	image := w.release(false)
	w.await(2*time.Hour, "the rollout", func() bool { return w.runs(image) == 3 && len(w.web().Members()) == 3 })
}
