package k8s

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
)

func released(p *corev1.Pod) bool { return strings.Contains(p.Spec.Containers[0].Image, ":") }

func TestARollingUpdateKeepsItsLimits(t *testing.T) {
	b := newBench(t, 3)
	b.deploy(Workload{Name: "shop", Replicas: 8})
	leastReady := 8
	most := 8
	b.OnPod(func(_, _ *corev1.Pod) {
		leastReady = min(leastReady, b.count("shop", serving))
		most = max(most, b.count("shop", func(p *corev1.Pod) bool { return p.DeletionTimestamp == nil }))
	})
	b.Release("default", "shop", Release{MaxSurge: "1", MaxUnavailable: "2"})
	b.sim.Run(2 * time.Minute)
	b.wantReady("shop", 8)
	if got := b.count("shop", released); got != 8 || leastReady != 6 || most != 9 {
		t.Errorf("got %d new pods, at least %d ready and at most %d in all, want 8, 6 and 9", got, leastReady, most)
	}
	p := b.pods("shop")[0]
	if want := "shop-" + p.Labels[appsv1.DefaultDeploymentUniqueLabelKey]; p.OwnerReferences[0].Name != want {
		t.Errorf("got the ReplicaSet %s, want %s", p.OwnerReferences[0].Name, want)
	}
}

func TestABadReleaseStallsUntilAGoodOneComes(t *testing.T) {
	b := newBench(t, 3)
	b.deploy(Workload{Name: "shop", Replicas: 8, MaxUnavailable: "3"})
	b.Release("default", "shop", Release{Failure: Failure{Symptom: Crash}})
	b.sim.Run(10 * time.Minute)
	b.wantReady("shop", 6)
	budget := b.Get(Budgets, "default", "shop").(*policyv1.PodDisruptionBudget).Status
	if got := b.count("shop", released); got != 4 || budget.ExpectedPods != 8 {
		t.Errorf("got %d new pods and a budget that expects %d, want 4 and 8", got, budget.ExpectedPods)
	}
	b.Scale("default", "shop", 12)
	b.Release("default", "shop", Release{})
	b.sim.Run(2 * time.Minute)
	b.wantReady("shop", 12)
	if got := b.count("shop", released); got != 12 {
		t.Errorf("got %d new pods, want 12", got)
	}
}

func TestAStatefulSetUpdatesFromItsLastPod(t *testing.T) {
	b := newBench(t, 3)
	b.deploy(Workload{Name: "db", Kind: StatefulSets, Replicas: 3})
	b.Release("default", "db", Release{Failure: Failure{Symptom: Hang}})
	b.sim.Run(10 * time.Minute)
	b.wantReady("db", 2)
	revision := func(pod string) string { return b.Pod("default", pod).Labels[appsv1.ControllerRevisionHashLabelKey] }
	if revision("db-2") == revision("db-1") || revision("db-1") != revision("db-0") {
		t.Errorf("got the revisions %s, %s and %s, want only the last to be new", revision("db-0"), revision("db-1"), revision("db-2"))
	}
	b.Release("default", "db", Release{})
	b.sim.Run(time.Minute)
	b.wantReady("db", 3)
}

func TestScaleInTakesTheUnreadyAndThenTheCrowded(t *testing.T) {
	b := newBench(t, 1)
	b.deploy(Workload{Name: "shop", Replicas: 3})
	b.join(Machine{})
	b.join(Machine{HostDefect: &Defect{Pods: Failure{Symptom: Hang}}})
	b.Scale("default", "shop", 5)
	b.sim.Run(time.Minute)
	b.Scale("default", "shop", 2)
	b.sim.Run(time.Minute)
	if got := [3]int{len(b.PodsOn("n0")), len(b.PodsOn("n1")), len(b.PodsOn("n2"))}; got != [3]int{1, 1, 0} {
		t.Errorf("got %v pods on the nodes, want 1, 1 and none on the bad one", got)
	}
}
