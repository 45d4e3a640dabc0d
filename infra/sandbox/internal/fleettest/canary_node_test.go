package fleettest_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2instances"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/platform/names"
)

// readyAtOnce makes canaries Ready sooner than any poll could cordon them.
func (w world) readyAtOnce() {
	w.Instances.Boot = func(i *ec2instances.Instance, m *k8s.Machine) {
		if i.Owner == nil {
			m.ReadyAfter = time.Millisecond
			m.ProviderIDAfter = 2 * time.Second
		}
	}
}

// runsOn reports whether a workload has a pod on the instance.
func (w world) runsOn(workload string, i *ec2instances.Instance) bool {
	return i.NodeName() != "" && slices.ContainsFunc(w.Kube.PodsOf("default", workload), func(p *corev1.Pod) bool { return p.Spec.NodeName == i.NodeName() })
}

func TestNoPendingPodLandsOnACanaryOfAnyFamily(t *testing.T) {
	for _, alias := range []string{"al2023", "al2", "bottlerocket", "windows2022"} {
		for taints, line := range map[string]string{"alone": "", "beside others": "taints: [{key: a, effect: PreferNoSchedule}, {key: z, effect: PreferNoSchedule}]"} {
			t.Run(alias+" "+taints, func(t *testing.T) {
				t.Parallel()
				manifests := []string{class("amiSelectorTerms: [{alias: " + alias + "@latest}]"), web("size: {min: 0, max: 1}", "rollout: {bake: 1m, mode: promote}", line)}
				w := prepare(t, sandboxtest.Options{Version: "1.32"}, manifests...).deploy()
				w.Kube.Deploy(k8s.Workload{Name: "waiting", Replicas: 2})
				w.readyAtOnce()
				w.release(false)
				canary := w.awaitCanary()
				w.await(time.Hour, "the canary to end", func() bool {
					w.want(!w.runsOn("waiting", canary), "a Pending pod landed on the canary")
					return canary.Ended()
				})
				// The journal names the group's version only if the canary's differs from it by the taint alone.
				proved := w.Journal.Canaries[0].Template
				w.want(w.web().Templates()[0] == proved, "the group launches %v, and the canary proved %v", w.web().Templates()[0], proved)
			})
		}
	}
}

func TestACanaryRunsTheDaemonSetsThatItsGroupsLabelsSelect(t *testing.T) {
	const role = "node-role.kubernetes.io/gpu"
	const rule = `apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata: {name: fleet}
spec: {rules: [{name: fleet, labels: {example.com/fleet: "true"}}]}
`
	for name, label := range map[string]string{"a label that kubelet may not set": role, "a feature rule's label": "example.com/fleet"} {
		t.Run(name, func(t *testing.T) {
			w := start(t, rule, web("rollout: {bake: 0s}", "labels: {"+role+": 'true'}"))
			w.Kube.Deploy(k8s.Workload{Name: "driver", Kind: k8s.DaemonSets, NodeSelector: map[string]string{label: "true"}})
			// A canary that were judged while it waits for its labels would pass without the driver.
			w.Run(time.Minute)
			w.Lambda.Function("labeler").Down = true
			w.release(false)
			canary := w.awaitCanary()
			w.awaitBlocker(15*time.Minute, "the labeler has not labelled canary")
			w.Lambda.Function("labeler").Down = false
			w.await(5*time.Minute, "the driver on the canary", func() bool { return w.runsOn("driver", canary) })
			w.want(len(w.Journal.TemplateChanges) == 1, "the canary passed before the driver ran")
			w.awaitImage(canary.Image)
		})
	}
}

func TestANodeThatOnlyClaimsToBeACanaryGetsNoLabels(t *testing.T) {
	const role = "node-role.kubernetes.io/gpu"
	w := start(t, web("labels: {"+role+": 'true'}"))
	stranger := w.AddGroup(sandboxtest.OwnersGroup{Name: "strangers", Size: 1}).Members()[0]
	w.Kube.EditNode(stranger.NodeName(), func(n *corev1.Node) { n.Annotations = map[string]string{names.CanaryNode: "true"} })
	w.release(false)
	canary := w.awaitCanary()
	w.Run(5 * time.Minute)
	w.want(canary.Kubelet.Node().Labels[role] == "true", "the canary is not labelled")
	w.want(stranger.Kubelet.Node().Labels[role] == "", "the stranger is labelled")
}

func TestPodsThatLandOnAnAdoptedGroupsCanaryAreClearedAtOnce(t *testing.T) {
	w := adopt(t, sandboxtest.OwnersGroup{Size: 0}, "rollout: {mode: prove}")
	w.Kube.Deploy(k8s.Workload{Name: "waiting", Replicas: 2})
	w.readyAtOnce()
	w.release(false)
	canary := w.awaitCanary()
	w.await(5*time.Minute, "a pod to land", func() bool { return w.runsOn("waiting", canary) })
	w.await(30*time.Second, "the pods to leave", func() bool { return !w.runsOn("waiting", canary) })
	w.await(time.Hour, "the canary to end", func() bool {
		w.want(!w.runsOn("waiting", canary), "a pod came back")
		return canary.Ended()
	})
}

func TestACanaryThatABudgetKeepsIsNamedAndEndsWhenItYields(t *testing.T) {
	w := adopt(t, sandboxtest.OwnersGroup{Size: 0}, "rollout: {mode: prove}")
	w.Kube.Deploy(k8s.Workload{Name: "ledger", Replicas: 1, MinAvailable: "1", StartTime: time.Millisecond})
	w.readyAtOnce()
	w.release(false)
	canary := w.awaitCanary()
	w.Run(3 * time.Hour)
	w.want(canary.Alive() && w.runsOn("ledger", canary), "the pod was taken past its budget")
	w.awaitBlocker(5*time.Minute, "canary "+canary.ID+" cannot be drained: pod default/ledger")
	w.Kube.SetBudget(k8s.Budget{Name: "ledger", MaxUnavailable: "1"})
	w.await(10*time.Minute, "the canary to end", canary.Ended)
}

func TestAHardHostnameSpreadDoesNotCountACanary(t *testing.T) {
	w := start(t, web())
	w.Kube.Deploy(k8s.Workload{Name: "shop", Replicas: 3, Spread: corev1.LabelHostname})
	w.release(false)
	canary := w.awaitCanary()
	w.await(5*time.Minute, "the canary's cordon", func() bool { return canary.Kubelet.Node() != nil && canary.Kubelet.Node().Spec.Unschedulable })
	w.Kube.Scale("default", "shop", 6)
	w.Run(time.Minute)
	placed := slices.DeleteFunc(w.Kube.PodsOf("default", "shop"), func(p *corev1.Pod) bool { return p.Spec.NodeName == "" })
	w.want(len(placed) == 6 && canary.Alive(), "%d of 6 pods have a node while the canary is %s", len(placed), canary.State)
}
