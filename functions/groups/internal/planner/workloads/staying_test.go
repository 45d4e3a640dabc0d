package workloads_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// cameBack puts a ready pod that tolerates every taint on a node whose drain began before the pod was made.
func cameBack(w *world, name, id string) {
	status := drain.StatusOf(w.Nodes[id])
	status.Since = w.Ago(10 * time.Minute)
	w.SetDrain(id, status)
	pod := w.StartPod(name, id, 5*time.Minute)
	pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	w.Ready(pod, 5*time.Minute)
}

func TestAPodThatCameBackToItsCordonedNode(t *testing.T) {
	plannertest.Run(t, []plannertest.Case{
		{Name: "needs no permit, and holds no critical pod up", Want: "Permit dns-1", Given: func(w *world) {
			draining(w, 0, 0)
			cameBack(w, "agent", "i-1")
			w.Deploy("dns", "i-1")[0].Spec.Priority = new(int32(2_000_000_000))
		}},
		{Name: "nor its siblings there", Want: "Permit shop-1", Given: func(w *world) {
			draining(w, 1, 0)
			cameBack(w, "shop", "i-1")
		}},
		{Name: "but those on other nodes wait until it has gone with its own", Code: result.PodsWait, Given: func(w *world) {
			draining(w, 1, 0)
			w.Disrupt("i-2", groupstate.Removed, groupstate.Draining)
			w.SetDrain("i-2", drain.Status{Phase: drain.Draining})
			cameBack(w, "shop", "i-2")
		}},
	})
}

func TestAStatefulSetThatMakesItsPodsInOrder(t *testing.T) {
	// set has shop-1 on i-2, shop-2 on i-1, which is being drained, and shop-3 on i-3.
	set := func(w *world) []*corev1.Pod {
		draining(w, 0, 0)
		w.Ordered = true
		pods := w.Deploy("shop", "i-2", "i-1", "i-3")
		for _, pod := range pods {
			pod.OwnerReferences[0].Kind = "StatefulSet"
		}
		return pods
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "a pod goes while those before it are ready", Want: "Permit shop-2", Given: func(w *world) { w.Crash(set(w)[2], 9) }},
		{Name: "waits while one is not", Code: result.PodsWait, Given: func(w *world) { w.Lapse(set(w)[0], time.Minute) }},
		{Name: "holds its node once that has lasted", Want: backToWork, Code: result.WorkloadNotBack, Given: func(w *world) { w.Lapse(set(w)[0], 16*time.Minute) }},
		{Name: "or is a crash loop", Want: backToWork, Code: result.WorkloadNotBack, Given: func(w *world) { w.Crash(set(w)[0], 9) }},
		{Name: "but not if that pod is on the same node, and can go first", Want: "Permit shop-1", Given: func(w *world) {
			draining(w, 0, 0)
			w.Ordered = true
			pods := w.Deploy("shop", "i-1", "i-1")
			for _, pod := range pods {
				pod.OwnerReferences[0].Kind = "StatefulSet"
			}
			w.Lapse(pods[0], 16*time.Minute)
		}},
		{Name: "nor if the set makes them in parallel", Want: "Permit shop-2", Given: func(w *world) {
			w.Crash(set(w)[0], 9)
			w.Ordered = false
		}},
		{Name: "or the pod is down too", Want: "Permit shop-2?", Given: func(w *world) {
			for _, pod := range set(w)[:2] {
				w.Crash(pod, 9)
			}
		}},
		{Name: "or a person forces it", Want: "Permit shop-2", Given: func(w *world) {
			w.Lapse(set(w)[0], time.Minute)
			w.Stored.Disruptions[0].Reason = groupstate.Swapped
			w.Stored.Disruptions[0].Force = true
		}},
	})
}
