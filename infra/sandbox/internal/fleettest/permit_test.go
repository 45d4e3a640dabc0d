package fleettest_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/intent"
)

// orderDrain stands in for the groups function, so that the lifecycle function is tested alone.
// The next sweep finds the drain.
func (w world) orderDrain(m *autoscaling.Member, order drain.Order) {
	order.Owner = "the test"
	order.Deadline = w.Now().Add(10 * time.Minute)
	w.Kube.EditNode(m.NodeName(), func(n *corev1.Node) { order.Apply(n, w.Now()).Write(n) })
}

func TestAPodGoesWithinSecondsOfItsPermitHoweverLongItHasWaited(t *testing.T) {
	w := start(t, web())
	m := w.first()
	w.host(m, k8s.Workload{Name: "shop"})
	w.orderDrain(m, drain.Order{Paced: true, GiveUpAfter: 2 * time.Minute})
	w.Run(time.Hour)
	status := statusOf(m)
	w.want(status.Phase == drain.Draining && status.Blocker.Cause == "" && len(w.Journal.Evictions) == 0, "without a permit: %s", status)

	w.Kube.EditNode(m.NodeName(), func(n *corev1.Node) {
		permit := drain.Permit{Pod: w.Kube.PodsOf("default", "shop")[0].UID, Until: w.Now().Add(time.Minute)}
		drain.Permits{Pods: []drain.Permit{permit}}.Write(n)
		status.Deadline = w.Now().Add(10 * time.Minute)
		status.Write(n)
	})
	w.await(5*time.Second, "the eviction", func() bool { return len(w.Journal.Evictions) == 1 })
	w.await(time.Minute, "the drain to end", func() bool { return statusOf(m).Phase == drain.Drained })
}

func TestADrainSparesAPodThatArrivedJustBeforeTheCordon(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"a bare pod", "safe-to-evict", "a local volume"} {
		t.Run(name, func(t *testing.T) {
			w := start(t, web())
			m := w.first()
			nodeHolds[name].place(w, m)
			w.orderDrain(m, drain.Order{})
			w.await(15*time.Minute, "the drain to give up", func() bool { return statusOf(m).Phase == drain.TimedOut })
			w.want(strings.Contains(statusOf(m).String(), nodeHolds[name].named), "got %s", statusOf(m))
			w.wantUntouched(m)
		})
	}
}

func TestAMoveDeletesACrashLoopPastItsBudgetOnlyOnASuspectNode(t *testing.T) {
	w := start(t, web())
	m := w.first()
	w.host(m, k8s.Workload{Name: "shop", MinAvailable: "1", Failure: k8s.Failure{Symptom: k8s.Crash}})
	w.Run(5 * time.Minute)
	move := func() {
		w.must(drain.NewQueue(w.Operator()).SendMove(t.Context(), drain.Move{
			Node: m.NodeName(), Pods: []types.UID{w.Kube.PodsOf("default", "shop")[0].UID},
			Reason: "an experiment", Failing: true, Until: w.Now().Add(time.Minute),
		}))
		w.Run(5 * time.Second)
	}
	move()
	w.want(len(w.Journal.Evictions) == 1 && len(w.Journal.PodDeletions) == 0, "got %+v and %+v", w.Journal.Evictions, w.Journal.PodDeletions)
	w.Kube.EditNode(m.NodeName(), func(n *corev1.Node) {
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: drain.SuspectTaint, Effect: corev1.TaintEffectNoSchedule})
	})
	move()
	w.want(len(w.Journal.PodDeletions) == 1 && !cordoned(m), "got the deletions %+v", w.Journal.PodDeletions)
	w.want(strings.Contains(w.events(), "in a crash loop: default/shop-"), "got the events %s", w.events())
}

func TestAPodThatToleratesTheCordonStallsNoDrain(t *testing.T) {
	w := start(t, web())
	m := w.first()
	w.host(m, k8s.Workload{Name: "dns", Priority: 2_000_000_000})
	// The binding stands in for a scheduler that picks the emptiest node.
	w.follow(k8s.Workload{Name: "agent", Replicas: 1, Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}}, Edit: k8s.On(m.NodeName())})
	w.ask(intent.Intent{Kind: intent.Swap, Instances: []string{m.ID}})
	w.await(20*time.Minute, "the node to go", func() bool { return !m.Alive() })
}

func TestNoPodIsEvictedThatItsStatefulSetWouldNotMakeAgain(t *testing.T) {
	w := start(t, web())
	d := w.follow(k8s.Workload{Name: "db", Replicas: 3, Kind: k8s.StatefulSets, Ordered: true, Apart: corev1.LabelHostname})
	end := w.Kube.StartOutage(k8s.Outage{Workloads: []string{"db"}})
	w.Kube.BreakPod("default", "db-0", crash)
	w.Run(30 * time.Minute)
	image := w.release(false)

	w.awaitBlocker(2*time.Hour, "would not make it again while pod default/db-0 is not ready")
	w.want(d.apps["db"].evicted == 0, "drover took %d of its ready pods", d.apps["db"].evicted)

	end()
	w.awaitFinished(image)
	d.wantMostDown(1)
}
