package workloads_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/workloads"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

func cpus(n string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(n), corev1.ResourcePods: resource.MustParse("110")}
}

func TestALikenessLeavesOutTheCanarysCordon(t *testing.T) {
	dedicated := corev1.Taint{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	canary := &corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{cordon, dedicated}}}
	got := workloads.LikenessOf("hash-2", canary).Taints
	if want := []corev1.Taint{dedicated}; !slices.Equal(got, want) {
		t.Errorf("got taints %v, want %v", got, want)
	}
}

func TestWhichPodsAChangeDoesNotSuit(t *testing.T) {
	unsuited := func(s scene) string {
		var pods []*corev1.Pod
		for _, misfit := range s.Unsuited(s.w.Nodes["i-2"], s.w.LaunchSpec(s.w.Build.Templates...)) {
			pods = append(pods, misfit.Pod)
		}
		return podNames(pods...)
	}
	// shop-1 wants 3 CPUs, and is on an m5.xlarge that has 4. The canary was an m5.large with 2.
	smaller := func(then func(*world, *corev1.Pod)) func(*world) {
		return func(w *world) {
			pod := serving(w, "i-2", time.Hour)
			request("3", pod)
			offer(w, "4", "i-2")
			w.Nodes["i-2"].Labels[corev1.LabelInstanceTypeStable] = "m5.xlarge"
			labels := map[string]string{corev1.LabelInstanceTypeStable: "m5.large", "team": "web"}
			w.Stored.Likenesses = []groupstate.Likeness{{Hash: "hash-2", Labels: labels, Allocatable: cpus("2")}}
			then(w, pod)
		}
	}
	unseen := func(types ...string) func(*world) {
		return smaller(func(w *world, _ *corev1.Pod) {
			other := plannertest.Template(3)
			other.InstanceTypes = types
			w.Build.Templates = append(w.Build.Templates, other)
		})
	}
	predicted := func(name, n string) func(*world) {
		return smaller(func(w *world, _ *corev1.Pod) {
			w.Build.Templates[0].InstanceTypes = []string{"m5.large", "c5.xlarge"}
			w.Build.Templates[0].Allocatable = map[string]corev1.ResourceList{name: cpus(n)}
		})
	}
	ask(t, unsuited, []situation[string]{
		{"one that is too large for the new type", "shop-1", smaller(func(*world, *corev1.Pod) {})},
		{"not one that selects a label of the canary", "", smaller(func(_ *world, pod *corev1.Pod) {
			request("1", pod)
			pod.Spec.NodeSelector = map[string]string{"team": "web"}
		})},
		{"not a Job's", "", smaller(func(_ *world, pod *corev1.Pod) { pod.Spec.RestartPolicy = corev1.RestartPolicyNever })},
		{"not an expendable one", "", smaller(func(_ *world, pod *corev1.Pod) { pod.Spec.Priority = new(int32(-11)) })},
		{"not one that is terminating", "", smaller(terminating)},
		{"not one that a new node of the group would take", "", smaller(func(w *world, _ *corev1.Pod) { offer(w, "4", "i-4") })},
		{"unless that node is down", "shop-1", smaller(func(w *world, _ *corev1.Pod) {
			offer(w, "4", "i-4")
			w.NotReady("i-4")
		})},
		{"none if a template that had no canary has the node's type", "", unseen("m5.xlarge")},
		{"or may have any type", "", unseen()},
		{"but one for other types does not help", "shop-1", unseen("m6g.large")},
		{"none if the template leaves the types to the group", "", smaller(func(w *world, _ *corev1.Pod) { w.Build.Templates[0].InstanceTypes = nil })},
		{"unless the canary shows that the node's own type offers less", "shop-1", smaller(func(w *world, _ *corev1.Pod) {
			w.Nodes["i-2"].Labels[corev1.LabelInstanceTypeStable] = "m5.large"
		})},
		{"none if another of its types is predicted to be large enough", "", predicted("c5.xlarge", "4")},
		{"but not if that is too small as well", "shop-1", predicted("c5.xlarge", "2")},
		{"the canary outweighs the prediction for its own type", "shop-1", predicted("m5.large", "4")},
		{"another template's prediction does not count", "shop-1", smaller(func(w *world, _ *corev1.Pod) {
			w.Build.Templates[0].InstanceTypes = []string{"m5.large", "c5.xlarge"}
			other := plannertest.Template(3)
			other.Allocatable = map[string]corev1.ResourceList{"c5.xlarge": cpus("4")}
			w.Build.Templates = append(w.Build.Templates, other)
		})},
	})
}

func TestWhetherMostNodesSuitAPod(t *testing.T) {
	// The pod is on i-1. That and i-3 are in zone a.
	labelled := func(hasVolume bool, ids ...string) func(*world) {
		return func(w *world) {
			pod := serving(w, "i-1", time.Hour)
			pod.Spec.NodeSelector = map[string]string{"ingress": "true"}
			for _, id := range ids {
				w.Nodes[id].Labels["ingress"] = "true"
			}
			if hasVolume {
				mounting(pod)
				zone := corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{"a"}}
				terms := []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{zone}}}
				w.Volumes["default/shop-1"] = &corev1.NodeSelector{NodeSelectorTerms: terms}
			}
		}
	}
	ask(t, func(s scene) bool { return s.SuitsMost(s.w.Pods["i-1"][0]) }, []situation[bool]{
		{"three of four are most", true, labelled(false, "i-1", "i-2", "i-4")},
		{"half are not", false, labelled(false, "i-1", "i-3")},
		{"only its volume's zone counts", true, labelled(true, "i-1", "i-3")},
		{"an instance with no Node does not count", true, func(w *world) {
			labelled(false, "i-1", "i-3")(w)
			delete(w.Nodes, "i-4")
		}},
	})
}
