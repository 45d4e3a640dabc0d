package fleettest_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/shared/kube/podrules"
	"github.com/nodedrover/drover/shared/records/intent"
)

// These tests are about failures that are easy to miss, or to blame on the wrong thing.

func (w world) imageOf(pod *corev1.Pod) string {
	if pod.Spec.NodeName == "" {
		return ""
	}
	return w.Instances.Get(w.Kube.Place(pod.Spec.NodeName).Instance).Image
}

func (w world) protect(m *autoscaling.Member) {
	w.Kube.EditNode(m.NodeName(), func(n *corev1.Node) {
		metav1.SetMetaDataAnnotation(&n.ObjectMeta, podrules.DoNotDisruptAnnotation, "true")
	})
}

func (w world) unprotect(m *autoscaling.Member) {
	w.Kube.EditNode(m.NodeName(), func(n *corev1.Node) { delete(n.Annotations, podrules.DoNotDisruptAnnotation) })
}

// crashOne makes one pod on an image crash for a reason of its own. A fresh pod is well anywhere.
func (w world) crashOne(app, image string) {
	w.t.Helper()
	for _, pod := range w.Kube.PodsOf("default", app) {
		if w.imageOf(pod) == image {
			w.Kube.BreakPod("default", pod.Name, crash)
			return
		}
	}
	w.t.Fatalf("no pod of %s is on %s", app, image)
}

func TestPodsThatAreKilledEveryFewMinutesRollTheImageBack(t *testing.T) {
	w := start(t, web(nodesOf(5)))
	d := w.follow(tenShops)
	w.rollBackFrom(k8s.Defect{Pods: k8s.Failure{Symptom: k8s.Flap, After: 3 * time.Minute, ExitCode: 137}})
	d.wantMostDown(2)
}

func TestAReleaseThatCrashesLateCondemnsNothing(t *testing.T) {
	w := start(t, web(nodesOf(8)))
	w.follow(k8s.Workload{Name: "shop", Replicas: 8, StartTime: time.Minute})
	image := w.release(false)
	w.await(2*time.Hour, "four new nodes", func() bool { return w.runs(image) >= 4 })
	late := k8s.Failure{Symptom: k8s.CrashLater, After: 5 * time.Minute}
	w.Kube.Release("default", "shop", k8s.Release{Failure: late, MaxSurge: "1", MaxUnavailable: "0"})
	w.Run(time.Hour)
	w.want(len(w.quarantined()) == 0, "got the quarantine %+v", w.quarantined())
}

func TestPodsThatFailHoursApartCondemnNothing(t *testing.T) {
	w := start(t, web(nodesOf(4)))
	w.follow(tenShops)
	held := w.first()
	w.protect(held)
	image := w.release(false)
	w.await(4*time.Hour, "the other nodes to go", func() bool { return w.runs(held.Image) == 1 })
	w.Kube.OnRemoval(func(r k8s.Removal) {
		w.want(r.Pod.Spec.NodeName != held.NodeName(), "%s took pod %s off the protected node", r.Caller, r.Pod.Name)
	})
	for range 3 {
		w.crashOne("shop", image)
		w.Run(2 * time.Hour)
	}
	w.want(len(w.quarantined()) == 0, "got the quarantine %+v", w.quarantined())
}

func TestAFailingPodThatFitsNoOldNodeIsNamedUntilAResume(t *testing.T) {
	w := start(t, web(nodesOf(5)))
	w.follow(k8s.Workload{Name: "db", Replicas: 5, Apart: corev1.LabelHostname})
	good := w.first().Image
	later := w.web().Members()[2:]
	for _, m := range later {
		w.protect(m)
	}
	image := w.release(false)
	w.await(4*time.Hour, "two nodes to go", func() bool { return w.runs(good) == len(later) })
	w.Run(10 * time.Minute)
	w.crashOne("db", image)
	w.Run(10 * time.Minute)
	for _, m := range later {
		w.unprotect(m)
	}
	w.awaitBlocker(10*time.Minute, "of Deployment default/db fails on new node")
	w.ask(intent.Intent{Kind: intent.Resume})
	w.awaitFinished(image)
}

func TestAPodThatHangsOnANewNodeIsNoStandbyForItsOnlySibling(t *testing.T) {
	w := start(t, web(nodesOf(4)))
	w.hostOn(w.web().Members()[2:], k8s.Workload{Name: "pair", Replicas: 2, Apart: corev1.LabelHostname})
	w.hostOn(w.web().Members()[:2], k8s.Workload{Name: "other", Replicas: 4})
	d := w.follow()
	image := w.releaseDefective(k8s.Defect{Pods: hang, Workloads: []string{"pair"}})
	d.awaitEviction()
	w.want(d.apps["pair"].evicted == 0, "the pair moved first")
	w.Run(2 * time.Minute)
	w.Kube.DeletePod("somebody", w.Kube.PodsOf("default", "pair")[0], nil)
	w.awaitCondemned(2*time.Hour, image)
	w.Run(10 * time.Minute)
	d.wantMostDown(1)
}

func TestAWorkloadThatComesUpFromZeroOnABadImageRollsItBack(t *testing.T) {
	w := start(t, web(nodesOf(4)))
	d := w.follow(tenShops, k8s.Workload{Name: "worker", Replicas: 3})
	w.Kube.Scale("default", "worker", 0)
	image := w.releaseDefective(k8s.Defect{Pods: crash, Workloads: []string{"worker"}})
	d.awaitEviction()
	w.Run(2 * time.Minute)
	w.Kube.Scale("default", "worker", 3)
	w.awaitCondemned(time.Hour, image)
	w.Run(10 * time.Minute)
	d.wantWhole()
}

func TestTheNodesOfAnOvertakenImageDoNotExcuseTheNext(t *testing.T) {
	w := start(t, web(nodesOf(6)))
	host := w.web().Members()[5]
	w.host(host, k8s.Workload{Name: "rare", Replicas: 4, CPU: "300m"})
	d := w.follow(k8s.Workload{Name: "shop", Replicas: 6})
	w.protect(host)
	defect := k8s.Defect{Pods: crash, Workloads: []string{"rare"}}
	w.releaseDefective(defect)
	w.await(4*time.Hour, "the other nodes to go", func() bool { return w.runs(host.Image) == 1 })
	w.Run(time.Hour)
	next := w.releaseDefective(defect)
	w.await(4*time.Hour, "a node of the next image", func() bool { return w.runs(next) > 0 })
	w.unprotect(host)
	w.awaitCondemned(4*time.Hour, next)
	w.Run(time.Hour)
	d.wantWhole()
}

func TestAnAcquittalEndsWithItsTrial(t *testing.T) {
	w := start(t, web(nodesOf(3)))
	w.follow(k8s.Workload{Name: "solo", Replicas: 1}, tenShops)
	mend := w.Kube.StartOutage(k8s.Outage{Workloads: []string{"solo"}, Failure: hang})
	first := w.release(false)
	w.await(6*time.Hour, "the rollout's end", func() bool { return w.runs(first) == 3 && w.state().Run == nil })
	w.Run(time.Hour)
	mend()
	w.Kube.Release("default", "solo", k8s.Release{})
	w.Run(10 * time.Minute)
	w.awaitCondemned(2*time.Hour, w.releaseDefective(k8s.Defect{Pods: crash, Workloads: []string{"solo"}}))
}

func TestTheNodeThatAPersonReplacesIsAWayBack(t *testing.T) {
	w := start(t, web(nodesOf(3), "rollout: {mode: promote}"))
	d := w.follow(k8s.Workload{Name: "big", Replicas: 3, CPU: "1200m"})
	image := w.releaseDefective(breaksAll)
	w.await(time.Hour, "the promotion", func() bool { return w.web().Templates()[0].Image == image })
	w.ask(intent.Intent{Kind: intent.Swap, Instances: []string{w.first().ID}})
	w.Run(time.Hour)
	w.want(d.apps["big"].evicted > 0, "no pod was evicted")
	d.wantMostDown(1)
}

func TestAPersonMayReplaceANodeOfAPausedRollout(t *testing.T) {
	w := start(t, web(nodesOf(3)))
	w.follow(tenShops)
	w.release(false)
	m := w.awaitStandby()
	w.ask(intent.Intent{Kind: intent.Pause})
	w.ask(intent.Intent{Kind: intent.Swap, Instances: []string{m.ID}})
	w.await(time.Hour, "the node to go", func() bool { return !m.Alive() })
}

func TestAMovedPodThatFailsOnAnotherGroupsNodeRollsItsOwnGroupBack(t *testing.T) {
	w := start(t, web(nodesOf(2), "rollout: {mode: report}"), group("works", nodesOf(2)))
	w.host(w.first(), k8s.Workload{Name: "solo"})
	w.hostOn(w.web().Members()[1:], k8s.Workload{Name: "fill", Replicas: 4})
	d := w.follow()
	landedInWorks := false
	w.Kube.OnPod(func(_, after *corev1.Pod) {
		if after != nil && w.Kube.CauseOf(after) == k8s.ByImage && w.Kube.Place(after.Spec.NodeName).Group == w.Group("works").Name {
			landedInWorks = true
		}
	})
	// The image breaks nothing that runs in works, so that group's trial ends well.
	image := w.releaseDefective(k8s.Defect{Pods: crash, Workloads: []string{"solo"}})
	w.Run(2 * time.Hour)

	w.ask(intent.Intent{Kind: intent.Roll})
	w.awaitCondemned(2*time.Hour, image)

	w.want(landedInWorks, "the pod never failed on a node of works, so this shows nothing")
	d.wantQuickReturns()
	d.wantWhole()
}
