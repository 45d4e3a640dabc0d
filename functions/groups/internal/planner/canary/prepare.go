package canary

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/kube/podrules"
	"github.com/nodedrover/drover/shared/platform/names"
)

// helpWithin is how long another function may take over its part, before that is a blocker.
const helpWithin = 5 * time.Minute

// prepare goes on once a canary's Node can run all the DaemonSets that a member would:
// it has lost the taint that it registered with, and has its group's labels.
func prepare(d *draft.Draft, instance string, node *corev1.Node) result.Result {
	if !action.Isolated(node) {
		d.Do(action.IsolateCanary{Node: node})
		d.LookAgain(draft.QuickPoll)
	} else {
		clearPods(d, node)
	}
	// The labeler comes to a canary only after it has been isolated.
	if node.Annotations[names.Labelled] != "" {
		return result.GoOn()
	}
	waiting := result.Wait(result.CanaryUnlabelled, "waiting for canary %s to get its group's labels", instance)
	if d.Since(node.CreationTimestamp.Time) > helpWithin {
		return waiting.And(result.Block(result.CanaryUnlabelled, "the labeler has not labelled canary %s: see its log", instance))
	}
	return waiting.LookAgain(draft.QuickPoll)
}

// clearPods drains the pods that landed before the cordon, as they can where drover does not
// write the user data. The sooner that is, the fewer have become ready and count for a budget.
func clearPods(d *draft.Draft, node *corev1.Node) {
	if drain.StatusOf(node).Phase != drain.None {
		return
	}
	pods, _ := d.Read.Pods(node) // If they cannot be read, the next decision tries again.
	if slices.ContainsFunc(pods, strayed) {
		d.Do(action.Drain{Node: node, Order: drainOrder(d, d.Name, "a canary runs no workloads")})
	}
}

// strayed reports whether a pod has to leave a canary, and would not come straight back.
func strayed(pod *corev1.Pod) bool {
	toleratesCordon := slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
		key := t.Key == corev1.TaintNodeUnschedulable || t.Key == ""
		return key && (t.Effect == corev1.TaintEffectNoSchedule || t.Effect == "")
	})
	return podrules.MustMove(pod) && !toleratesCordon
}

func drainOrder(d *draft.Draft, group, reason string) drain.Order {
	order := drain.Voluntary(group, config.DrainOf(d.Spec), draft.Actor, reason, d.Now)
	// Isolating the canary has kept it out of the load balancers.
	order.LoadBalancerDelay = 0
	return order
}
