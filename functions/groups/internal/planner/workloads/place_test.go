package workloads_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/functions/groups/internal/planner/workloads"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

func request(cpu string, pods ...*corev1.Pod) {
	for _, pod := range pods {
		pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}
	}
}

func offer(w *world, cpu string, ids ...string) {
	for _, id := range ids {
		w.Nodes[id].Status.Allocatable[corev1.ResourceCPU] = resource.MustParse(cpu)
	}
}

func TestEachPodNeedsAPlace(t *testing.T) {
	const drains = "i-1 draining; Drain i-1"
	// Only the new node has any CPU, and just enough.
	tight := func(change func(*world, *corev1.Pod)) func(*world) {
		return func(w *world) {
			w.Trying(groupstate.Waiting)
			pod := w.Deploy("shop", "i-1")[0]
			request("2", pod)
			offer(w, "2", "i-4")
			change(w, pod)
		}
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "it has one", Want: drains, Given: tight(func(*world, *corev1.Pod) {})},
		{Name: "another pod has the room", Code: result.NoRoom, Given: tight(func(w *world, _ *corev1.Pod) { request("1", w.AddPod("i-4", "mail")) })},
		{Name: "or is waiting for it", Code: result.NoRoom, Given: tight(func(w *world, _ *corev1.Pod) { request("1", w.StartPod("mail", "", time.Second)) })},
		{Name: "but not an expendable one", Want: drains, Given: tight(func(w *world, _ *corev1.Pod) {
			filler := w.AddPod("i-4", "filler")
			request("2", filler)
			filler.Spec.Priority = new(int32(-11))
		})},
		{Name: "which needs none itself", Want: drains, Given: tight(func(_ *world, pod *corev1.Pod) {
			request("9", pod)
			pod.Spec.Priority = new(int32(-11))
		})},
		{Name: "nor does a Job, which is waited for", Want: drains, Given: tight(func(_ *world, pod *corev1.Pod) {
			request("9", pod)
			pod.Spec.RestartPolicy = corev1.RestartPolicyNever
		})},
		{Name: "no node is large enough", Code: result.NoPlace, Given: tight(func(_ *world, pod *corev1.Pod) { request("3", pod) })},
		{Name: "an old node under pressure offers no room", Code: result.NoPlace, Given: tight(func(w *world, pod *corev1.Pod) {
			request("3", pod)
			offer(w, "3", "i-2")
			w.Nodes["i-2"].Status.Conditions = append(w.Nodes["i-2"].Status.Conditions, corev1.NodeCondition{Type: corev1.NodeDiskPressure, Status: "True"})
		})},
		{Name: "two drains of one decision cannot share it", Want: drains, Code: result.NoRoom, Given: tight(func(w *world, _ *corev1.Pod) {
			w.Standby("i-2")
			w.Launch()
			w.Disrupt("i-2", groupstate.Outdated, groupstate.Waiting)
			request("2", w.AddPod("i-2", "mail"))
		})},
		{Name: "--force needs none", Want: drains, Given: tight(func(w *world, pod *corev1.Pod) {
			request("3", pod)
			w.Stored.Disruptions[0].Force = true
		})},
		{Name: "a drain whose room has been taken stops", Want: backToWork, Code: result.NoRoom, Given: func(w *world) {
			request("2", draining(w, 1, 0)...)
			offer(w, "2", "i-4")
			request("1", w.AddPod("i-4", "mail"))
		}},
	})
}

func spread(pods ...*corev1.Pod) {
	for _, pod := range pods {
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.DoNotSchedule,
			LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "shop"}},
		}}
	}
}

func TestAHardSpreadCountsTheNodeThatIsLeaving(t *testing.T) {
	// Each node had four pods, and two of i-1's have moved. The next would be too uneven while i-1 is there.
	halfway := func(w *world) {
		w.Trying(groupstate.Draining)
		spread(w.Deploy("shop", slices.Concat(times(2, "i-1"), times(4, "i-2"), times(4, "i-3"), times(2, "i-4"))...)...)
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "the pods that fit now go first", Want: "Permit shop-1", Given: func(w *world) {
			w.Trying(groupstate.Draining)
			spread(w.Deploy("shop", slices.Concat(times(3, "i-1"), times(4, "i-2"), times(4, "i-3"), times(1, "i-4"))...)...)
		}},
		{Name: "and the rest together", Want: "Permit shop-1 shop-2", Given: halfway},
		{Name: "once nothing else keeps the node", Want: "Permit mail-1", Given: func(w *world) {
			halfway(w)
			w.Deploy("mail", "i-1")
		}},
		{Name: "and not if their budget cannot spare both", Code: result.PodsWait, Given: func(w *world) {
			halfway(w)
			w.AddBudget("shop", 1)
		}},
		{Name: "which is named at the deadline", Want: "i-1 stuck; CancelDrain i-1", Given: func(w *world) {
			halfway(w)
			w.AddBudget("shop", 1)
			w.SetDrain("i-1", drain.Status{Phase: drain.Draining, Order: drain.Order{Paced: true, Deadline: w.Ago(time.Second)}})
		}},
		{Name: "the emptied node is let go for them, even in the bake", Want: "i-1 terminating; Terminate i-1", Given: func(w *world) {
			w.Trying(groupstate.Kept)
			w.Stored.Run.Baked = false
			spread(w.Deploy("shop", "i-2", "i-3", "i-4")...)
			spread(w.StartPod("shop", "", time.Second))
		}},
		{Name: "but not for a pod that lacks room anyway", Code: result.NodeKept, Given: func(w *world) {
			w.Trying(groupstate.Kept)
			w.Stored.Run.Baked = false
			pending := w.StartPod("shop", "", time.Second)
			spread(pending)
			request("1", pending)
		}},
	})
}

func TestAPodFollowsThoseThatItMustBeBeside(t *testing.T) {
	pair := func(w *world, stage groupstate.Stage) {
		w.Trying(stage)
		beside := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "cache"}}}
		affinity := &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{beside}}
		w.Deploy("shop", "i-1")[0].Spec.Affinity = &corev1.Affinity{PodAffinity: affinity}
		w.Deploy("cache", "i-1")
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "both have a place", Want: "i-1 draining; Drain i-1", Given: func(w *world) { pair(w, groupstate.Waiting) }},
		{Name: "the one that it follows goes first", Want: "Permit cache-1", Given: func(w *world) { pair(w, groupstate.Draining) }},
		{Name: "and then it does", Want: "Permit shop-1", Given: func(w *world) {
			pair(w, groupstate.Draining)
			w.Delete(w.Pods["i-1"][1])
			w.Deploy("cache", "i-4")
		}},
	})
}

func TestTerminateFirstWaivesTheRoom(t *testing.T) {
	full := func(w *world, here, elsewhere int) {
		w.Trying(groupstate.Draining).InPlace = true
		w.Member("i-1").State = types.LifecycleStateInService
		w.Remove("i-4")
		offer(w, fmt.Sprint(elsewhere), "i-2")
		request("1", w.Deploy("shop", slices.Concat(times(here, "i-1"), times(elsewhere, "i-2"))...)...)
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "the pods go together, and wait for the replacement", Want: "Permit shop-1 shop-2", Given: func(w *world) { full(w, 2, 6) }},
		{Name: "but never more than a quarter", Code: result.PodsWait, Given: func(w *world) { full(w, 2, 5) }},
		{Name: "or than a budget allows", Want: "Permit shop-1 shop-2", Given: func(w *world) {
			full(w, 2, 5)
			w.AddBudget("shop", 2)
		}},
		{Name: "the emptied node is not kept", Want: "i-1 terminating; Terminate i-1", Given: func(w *world) {
			full(w, 1, 3)
			w.Moved("shop", 4, time.Second)
			w.Left("i-1", "shop")
			w.SetDrain("i-1", drain.Status{Phase: drain.Drained})
		}},
	})
}

func TestPodsMustFitANodeLikeTheCanary(t *testing.T) {
	const promotes = "step replace; SetLaunchTemplates ami-2"
	promoting := func(change func(*world, *corev1.Pod, *groupstate.Likeness)) func(*world) {
		return func(w *world) {
			w.Publish(plannertest.Template(2))
			w.Stored.Proven = []string{"hash-2"}
			w.Stored.Run = &groupstate.Run{Target: w.LaunchSpec(plannertest.Template(2)), Step: groupstate.Promote}
			offer(w, "4", "i-1", "i-2", "i-3")
			w.Stored.Likenesses = []groupstate.Likeness{workloads.LikenessOf("hash-2", w.Nodes["i-2"].DeepCopy())}
			change(w, w.Pods["i-1"][0], &w.Stored.Likenesses[0])
		}
	}
	byHand := func(w *world, pod *corev1.Pod, ids ...string) {
		pod.Spec.NodeSelector = map[string]string{"ingress": "true"}
		for _, id := range ids {
			w.Nodes[id].Labels["ingress"] = "true"
		}
	}
	smaller := func(_ *world, pod *corev1.Pod, l *groupstate.Likeness) {
		request("3", pod)
		l.Allocatable[corev1.ResourceCPU] = resource.MustParse("2")
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "they do", Want: promotes, Given: promoting(func(*world, *corev1.Pod, *groupstate.Likeness) {})},
		{Name: "whatever zone it was in", Want: promotes, Given: promoting(func(_ *world, pod *corev1.Pod, _ *groupstate.Likeness) {
			pod.Spec.NodeSelector = map[string]string{corev1.LabelTopologyZone: "a"}
		})},
		{Name: "it is smaller", Code: result.NoPlace, Given: promoting(smaller)},
		{Name: "but another group's node would do", Want: promotes, Given: promoting(func(w *world, pod *corev1.Pod, l *groupstate.Likeness) {
			smaller(w, pod, l)
			w.AddNode("i-other")
			offer(w, "4", "i-other")
		})},
		{Name: "or the old node's own type, which the group still launches", Want: promotes, Given: promoting(func(w *world, pod *corev1.Pod, l *groupstate.Likeness) {
			smaller(w, pod, l)
			w.Nodes["i-1"].Labels[corev1.LabelInstanceTypeStable] = "m5.large"
		})},
		{Name: "a label was put on the old nodes by hand", Code: result.NoPlace, Given: promoting(func(w *world, pod *corev1.Pod, _ *groupstate.Likeness) {
			byHand(w, pod, "i-1", "i-2", "i-3")
		})},
		{Name: "on one alone it holds only that node", Want: promotes, Given: promoting(func(w *world, pod *corev1.Pod, _ *groupstate.Likeness) { byHand(w, pod, "i-1") })},
		{Name: "which is passed over", Want: "i-2 waiting", Given: promoting(func(w *world, pod *corev1.Pod, _ *groupstate.Likeness) {
			byHand(w, pod, "i-1")
			w.Publish(plannertest.Template(1))
			w.Promote(plannertest.Template(2))
		})},
	})
}
