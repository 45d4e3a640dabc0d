package fleettest_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2instances"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
)

// wantStranded fails the test unless, after hours, an application is untouched and named as the blocker.
func (d *downtime) wantStranded(app string) {
	d.w.t.Helper()
	d.w.Run(2 * time.Hour)
	d.wantMostDown(0)
	blocker := d.w.state().Blocker
	d.w.want(strings.Contains(blocker, "default/"+app), "got the blocker %q, want it to name a pod of %s", blocker, app)
	d.w.want(len(d.w.quarantined()) == 0, "got the quarantine %+v", d.w.quarantined())
}

func TestNoPodIsEvictedForNodesThatAreTooSmall(t *testing.T) {
	w := start(t, web(nodesOf(6), "instanceTypes: [m5.xlarge]"))
	d := w.follow(k8s.Workload{Name: "shop", Replicas: 6, CPU: "3"})
	w.redeploy(web(nodesOf(6), "instanceTypes: [m5.large]"))
	d.wantStranded("shop")
}

func TestNoPodIsEvictedThatNeedsALabelWhichWasAddedByHand(t *testing.T) {
	w := start(t, web())
	for _, m := range w.web().Members() {
		w.Kube.EditNode(m.NodeName(), func(n *corev1.Node) { n.Labels["ingress"] = "true" })
	}
	d := w.follow(k8s.Workload{Name: "ingress", Replicas: 3, NodeSelector: map[string]string{"ingress": "true"}})
	w.release(false)
	d.wantStranded("ingress")
}

func TestNoPodIsEvictedThatNeedsALabelWhichWasRenamed(t *testing.T) {
	w := start(t, web("labels: {team: web}"))
	d := w.follow(k8s.Workload{Name: "shop", Replicas: 6, NodeSelector: map[string]string{"team": "web"}})
	w.redeploy(web("labels: {team: frontend}"))
	w.Run(time.Hour)
	w.release(false)
	d.wantStranded("shop")
}

func TestPodsThatAvoidOrNeedEachOtherAreRolled(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		load     k8s.Workload
		mostDown int
	}{
		"one on each node":          {k8s.Workload{Replicas: 6, Apart: corev1.LabelHostname}, 1},
		"one in each zone":          {k8s.Workload{Replicas: 3, Apart: corev1.LabelTopologyZone}, 1},
		"spread, two on each node":  {k8s.Workload{Replicas: 12, Spread: corev1.LabelHostname}, 3},
		"spread, five on each node": {k8s.Workload{Replicas: 30, Spread: corev1.LabelHostname}, 7},
		"spread unevenly":           {k8s.Workload{Replicas: 15, Spread: corev1.LabelHostname}, 3},
		"spread over zones":         {k8s.Workload{Replicas: 12, Spread: corev1.LabelTopologyZone}, 3},
		"each filling its node":     {k8s.Workload{Replicas: 6, CPU: "1500m"}, 1},
		"with volumes":              {k8s.Workload{Replicas: 6, Volume: true}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, web(nodesOf(6)))
			c.load.Name = "shop"
			d := w.follow(c.load)
			var longest time.Duration
			w.Kube.OnPod(func(before, _ *corev1.Pod) {
				if before != nil && before.Spec.NodeName == "" {
					longest = max(longest, w.Now().Sub(before.CreationTimestamp.Time))
				}
			})
			w.awaitFinished(w.release(false))
			d.wantMostDown(c.mostDown)
			w.want(longest <= 3*time.Minute, "a pod was Pending for %s", longest)
		})
	}
}

func TestANodeThatCannotBeDrainedHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	for name, pin := range map[string]func(world){
		"a budget at zero": func(w world) { w.Kube.SetBudget(k8s.Budget{Name: "ledger", MinAvailable: "1"}) },
		"two budgets": func(w world) {
			w.Kube.SetBudget(k8s.Budget{Name: "ledger", MaxUnavailable: "1"})
			w.Kube.SetBudget(k8s.Budget{Name: "second", App: "ledger", MaxUnavailable: "1"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, web(quick, nodesOf(5)))
			pinned := w.first()
			w.host(pinned, k8s.Workload{Name: "ledger"})
			pin(w)
			w.release(false)
			w.await(6*time.Hour, "the other nodes to go", func() bool { return w.runs(pinned.Image) == 1 })
			w.want(pinned.Alive(), "the pinned node has gone")
			w.awaitBlocker(3*time.Hour, "default/ledger")
		})
	}
}

func TestTerminateFirstRollsAGroupThatHasNoSpareInstance(t *testing.T) {
	w := start(t, reservedClass, web("size: {min: 4, max: 4}", "capacityType: reserved", "rollout: {bake: 1m, strategy: terminate-first}"))
	d := w.follow(k8s.Workload{Name: "shop", Replicas: 4, CPU: "1500m"})
	most := 0
	w.Instances.Boot = func(*ec2instances.Instance, *k8s.Machine) {
		alive := slices.DeleteFunc(w.web().Members(), func(m *autoscaling.Member) bool { return !m.Alive() })
		most = max(most, len(alive))
	}
	w.awaitFinished(w.release(false))
	w.want(most == 4, "the group had %d instances at once", most)
	d.wantMostDown(1)
}

func TestTerminateFirstStillRollsABadImageBack(t *testing.T) {
	w := start(t, web(nodesOf(4), "rollout: {strategy: terminate-first}"))
	d := w.follow(manyApps(3, 8)...)
	w.rollBackFrom(breaksAll)
	d.wantMostDown(2)
}
