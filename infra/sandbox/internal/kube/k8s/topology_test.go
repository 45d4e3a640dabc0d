package k8s

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAnEmptyCordonedNodeHoldsASpreadUntilItGoes(t *testing.T) {
	b := newBench(t, 3)
	b.deploy(Workload{Name: "shop", Replicas: 6, Spread: hostname})
	b.cordon("n0")
	for _, p := range b.PodsOn("n0") {
		b.delete(p)
	}
	b.sim.Run(time.Minute)
	b.wantReady("shop", 4)
	b.Remove(Nodes, "", "n0")
	b.sim.Run(10 * time.Second)
	b.wantReady("shop", 6)
}

func TestWhichNodesCountForASpread(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*corev1.TopologySpreadConstraint)
		want int
	}{
		"a cordoned one, by default": {func(*corev1.TopologySpreadConstraint) {}, 2},
		"not when taints are honoured": {func(s *corev1.TopologySpreadConstraint) {
			s.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
		}, 6},
		"too few domains": {func(s *corev1.TopologySpreadConstraint) {
			s.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
			s.MinDomains = new(int32(3))
		}, 2},
		"a wider skew":  {func(s *corev1.TopologySpreadConstraint) { s.MaxSkew = 2 }, 4},
		"a soft spread": {func(s *corev1.TopologySpreadConstraint) { s.WhenUnsatisfiable = corev1.ScheduleAnyway }, 6},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, 3)
			b.cordon("n0")
			b.sim.Run(time.Second)
			b.deploy(Workload{Name: "shop", Replicas: 6, Spread: hostname, Edit: func(t *corev1.PodTemplateSpec) {
				c.edit(&t.Spec.TopologySpreadConstraints[0])
			}})
			b.wantReady("shop", c.want)
		})
	}
}

func TestATerminatingPodCountsForAntiAffinityAndNotForASpread(t *testing.T) {
	b := newBench(t, 2)
	b.deploy(Workload{Name: "apart", Replicas: 2, Apart: hostname, StopTime: 25 * time.Second})
	b.deploy(Workload{Name: "spread", Replicas: 2, Spread: hostname, StopTime: 25 * time.Second})
	b.cordon("n1")
	for _, p := range b.PodsOn("n0") {
		b.delete(p)
	}
	b.sim.Run(20 * time.Second)
	b.wantReady("apart", 1)
	b.wantReady("spread", 2)
	for _, p := range b.PodsOn("n1") {
		b.delete(p)
	}
	b.sim.Run(15 * time.Second)
	b.wantReady("apart", 1)
	b.wantReady("spread", 1)
}

func towards(app, topology string) []corev1.PodAffinityTerm {
	return []corev1.PodAffinityTerm{{TopologyKey: topology, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{appLabel: app}}}}
}

func seeking(app string) func(*corev1.PodTemplateSpec) {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: towards(app, hostname)}}
	}
}

func TestAffinityWaitsForCompanyUnlessAPodSeeksItsOwnKind(t *testing.T) {
	b := newBench(t, 4)
	b.deploy(Workload{Name: "shop", Replicas: 2, Edit: seeking("cache")})
	b.wantReady("shop", 0)
	b.deploy(Workload{Name: "cache", Replicas: 3, Edit: seeking("cache")})
	if got := len(b.PodsOn(b.pods("cache")[0].Spec.NodeName)); got != 5 {
		t.Errorf("got %d pods on the first cache's node, want all 5", got)
	}
}

func TestAnotherPodsAntiAffinityBarsItsWholeZone(t *testing.T) {
	b := newBench(t, 4)
	b.deploy(Workload{Name: "loner", Kind: Pods, Replicas: 1, Edit: func(t *corev1.PodTemplateSpec) {
		t.Spec.NodeName = "n0"
		t.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: towards("shop", zone)}}
	}})
	b.deploy(Workload{Name: "shop", Replicas: 1, NodeSelector: map[string]string{hostname: "n2"}})
	b.wantReady("shop", 0)
	b.delete(b.pods("loner")[0])
	b.sim.Run(10 * time.Second)
	b.wantReady("shop", 1)
}

func TestAPodReturnsOnlyToTheNodeOfItsLocalVolume(t *testing.T) {
	b := newBench(t, 4)
	b.deploy(Workload{Name: "db", Replicas: 1, LocalVolume: true})
	home := b.pods("db")[0].Spec.NodeName
	b.cordon(home)
	b.delete(b.pods("db")[0])
	b.sim.Run(time.Minute)
	b.wantReady("db", 0)
	b.EditNode(home, func(n *corev1.Node) { n.Spec.Unschedulable = false })
	b.sim.Run(10 * time.Second)
	b.wantReady("db", 1)
}

func TestTheSchedulerCopesWithALargeCluster(t *testing.T) {
	b := newBench(t, 500)
	for i := range 500 {
		b.Deploy(Workload{Name: fmt.Sprint("app-", i), Replicas: 2, Apart: zone})
	}
	b.deploy(Workload{Name: "shop", Replicas: 1000, Spread: hostname})
	b.wantReady("app-499", 2)
	if got := b.count("shop", func(p *corev1.Pod) bool { return p.Spec.NodeName == "n499" }); got != 2 {
		t.Errorf("got %d pods of shop on the last node, want 2", got)
	}
}

func TestAPodPreemptsOnlyWhatItMustOfALowerPriority(t *testing.T) {
	b := newBench(t, 2)
	b.deploy(Workload{Name: "placeholder", Replicas: 4, CPU: "1", Priority: -20})
	b.deploy(Workload{Name: "equal", Replicas: 1, CPU: "1", Priority: -20})
	b.deploy(Workload{Name: "shop", Replicas: 2, CPU: "1"})
	b.sim.Run(time.Minute)
	b.wantReady("equal", 0)
	b.wantReady("shop", 2)
	b.wantReady("placeholder", 2)
}
