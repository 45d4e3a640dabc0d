package fleettest_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/intent"
)

// A nodeHold is one way to keep voluntary work away from a node, and the words that name it.
type nodeHold struct {
	place func(world, *autoscaling.Member)
	named string
}

func hosting(load k8s.Workload) func(world, *autoscaling.Member) {
	load.Name = "precious"
	return func(w world, m *autoscaling.Member) { w.host(m, load) }
}

var nodeHolds = map[string]nodeHold{
	"a bare pod": {hosting(k8s.Workload{Kind: k8s.Pods}), "has no controller"},
	"safe-to-evict": {
		hosting(k8s.Workload{Annotations: map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}), "safe-to-evict=false",
	},
	"do-not-disrupt as a duration": {
		hosting(k8s.Workload{Annotations: map[string]string{"karpenter.sh/do-not-disrupt": "12h"}}), "do-not-disrupt",
	},
	"a local volume": {hosting(k8s.Workload{LocalVolume: true}), "default/data-precious-0"},
	"a local volume without its pod": {func(w world, m *autoscaling.Member) {
		hosting(k8s.Workload{LocalVolume: true})(w, m)
		w.Run(time.Minute)
		w.Kube.Scale("default", "precious", 0)
	}, "default/data-precious-0"},
	"scale-in protection": {func(_ world, m *autoscaling.Member) { m.Protected = true }, "protected from scale-in"},
}

// eachHold plays a case with each hold on the group's first node.
func eachHold(t *testing.T, manifest string, play func(w world, held *autoscaling.Member, named string)) {
	t.Parallel()
	for name, hold := range nodeHolds {
		t.Run(name, func(t *testing.T) {
			w := start(t, manifest)
			held := w.first()
			hold.place(w, held)
			w.Run(time.Minute)
			play(w, held, hold.named)
		})
	}
}

func (w world) evictionsOf(app string) int {
	count := 0
	for _, e := range w.Journal.Evictions {
		if strings.HasPrefix(e.Pod, "default/"+app+"-") {
			count++
		}
	}
	return count
}

func (w world) wantUntouched(m *autoscaling.Member) {
	w.t.Helper()
	w.want(m.Alive() && !cordoned(m), "the held node is gone or cordoned")
	w.want(w.evictionsOf("precious") == 0, "its pod was evicted")
}

func TestARolloutNamesAHeldNodeAndReplacesTheOthers(t *testing.T) {
	eachHold(t, web(quick), func(w world, held *autoscaling.Member, named string) {
		image := w.release(false)
		w.await(2*time.Hour, "the other nodes to be replaced", func() bool { return w.runs(image) == 2 })
		w.awaitBlocker(time.Hour, named)
		w.Run(10 * time.Minute)
		w.wantUntouched(held)
		w.want(len(w.web().Members()) == 3, "the group has %d instances", len(w.web().Members()))
	})
}

func TestTheScalerKeepsAHeldNodeAndRemovesTheOthers(t *testing.T) {
	eachHold(t, web(autoscaled), func(w world, held *autoscaling.Member, _ string) {
		w.Run(40 * time.Minute)
		w.wantUntouched(held)
		w.want(w.web().Desired() == 1, "the group wants %d nodes", w.web().Desired())
		w.want(!hasTaint(held, "DeletionCandidateOfClusterAutoscaler"), "the held node is marked as unneeded")
	})
}

func TestAHeldNodeIsRemovedOrReplacedOnlyByForce(t *testing.T) {
	t.Parallel()
	for kind, size := range map[intent.Kind]int{intent.Remove: 2, intent.Swap: 3} {
		t.Run(string(kind), func(t *testing.T) {
			eachHold(t, web(), func(w world, held *autoscaling.Member, named string) {
				outcome := w.ask(intent.Intent{Kind: kind, Instances: []string{held.ID}})
				w.want(outcome.Refused && strings.Contains(outcome.Message, named), "got %+v", outcome)
				w.Run(5 * time.Minute)
				w.wantUntouched(held)
				w.want(len(w.web().Members(inService)) == 3 && len(w.web().Members()) == 3, "a refusal changed the group")

				outcome = w.ask(intent.Intent{Kind: kind, Instances: []string{held.ID}, Force: true})
				w.want(!outcome.Refused, "refused: %s", outcome.Message)
				w.await(time.Hour, "the node to go", func() bool { return !held.Alive() })
				w.settle()
				w.want(w.web().Desired() == size, "the group wants %d nodes", w.web().Desired())
				w.want(len(w.Journal.Deaths[0].Pods) == 0, "it was not drained of %q", w.Journal.Deaths[0].Pods)
			})
		})
	}
}

func TestForceGoesPastNoBudget(t *testing.T) {
	w := start(t, web())
	m := w.first()
	w.host(m, k8s.Workload{Name: "ledger", MinAvailable: "1", Annotations: map[string]string{"karpenter.sh/do-not-disrupt": "true"}})
	w.ask(intent.Intent{Kind: intent.Remove, Instances: []string{m.ID}, Force: true})
	w.await(30*time.Minute, "an eviction to be tried", func() bool { return w.evictionsOf("ledger") > 0 })
	w.Run(15 * time.Minute)
	accepted := slices.ContainsFunc(w.Journal.Evictions, func(e journal.Eviction) bool { return e.Code == 201 })
	w.want(m.Alive() && !accepted && len(w.Journal.PodDeletions) == 0, "the budget was overridden")
}

func TestARolloutWaitsForAJobAndForADuration(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		load      k8s.Workload
		evictions int
	}{
		"a Job":          {k8s.Workload{Kind: k8s.Jobs, RunTime: 25 * time.Minute}, 0},
		"do-not-disrupt": {k8s.Workload{Annotations: map[string]string{"karpenter.sh/do-not-disrupt": "25m"}}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, web(quick))
			m := w.first()
			hosting(c.load)(w, m)
			image := w.release(false)
			w.Run(24 * time.Minute)
			w.want(m.Alive() && w.evictionsOf("precious") == 0, "the pod was not waited for")
			w.awaitImage(image)
			w.want(w.evictionsOf("precious") == c.evictions, "got %d evictions, want %d", w.evictionsOf("precious"), c.evictions)
		})
	}
}

func TestARolloutNamesAJobThatOutlastsTheDrain(t *testing.T) {
	w := start(t, web(quick, "drain: {voluntaryTimeout: 10m}"))
	m := w.first()
	hosting(k8s.Workload{Kind: k8s.Jobs})(w, m)
	image := w.release(false)
	w.awaitBlocker(3*time.Hour, "runs to completion")
	w.await(3*time.Hour, "the other nodes to be replaced", func() bool { return w.runs(image) >= 2 })
	w.want(m.Alive() && w.evictionsOf("precious") == 0, "the Job was ended")
}

func TestAnEmptiedNodeThatSomebodyThenProtectsIsNotTerminated(t *testing.T) {
	t.Parallel()
	for name, protect := range map[string]func(world, *autoscaling.Member){
		"scale-in protection": nodeHolds["scale-in protection"].place,
		"do-not-disrupt": func(w world, m *autoscaling.Member) {
			w.Kube.EditNode(m.NodeName(), func(n *corev1.Node) { n.Annotations["karpenter.sh/do-not-disrupt"] = "true" })
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, web("rollout: {bake: 5m}"))
			w.Kube.Deploy(k8s.Workload{Name: "shop", Replicas: 3})
			w.release(false)
			m := w.awaitStandby()
			w.await(time.Hour, "the drain", func() bool { return statusOf(m).Phase == drain.Drained })
			protect(w, m)
			w.Run(20 * time.Minute)
			w.want(m.Alive(), "the node was terminated")
		})
	}
}

func TestWhatDoesNotHoldARollout(t *testing.T) {
	w := start(t, web(quick))
	w.web().Settings.NewInstancesProtectedFromScaleIn = new(true)
	for _, m := range w.web().Members() {
		m.Protected = true
	}
	w.Kube.Deploy(k8s.Workload{Name: "zonal", Replicas: 1, Volume: true})
	w.Kube.Deploy(k8s.Workload{Name: "scratch", Replicas: 3, Edit: func(t *corev1.PodTemplateSpec) {
		t.Spec.Volumes = []corev1.Volume{
			{Name: "cache", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
			{Name: "logs", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/var/log"}}},
		}
	}})
	w.Run(2 * time.Minute)
	w.awaitImage(w.release(false))
}
