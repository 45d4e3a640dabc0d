package drainstep

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
)

// Balancers is what a round has read about the cluster's load balancers.
type Balancers struct {
	// Leave is set when a Service RoutesToNodes, and a node that is not being drained
	// CanServe it. So however drains overlap, one node stays in the load balancers.
	Leave bool
	Err   error
}

// RoutesToNodes reports whether a load balancer can send a Service's traffic to any node.
func RoutesToNodes(service *corev1.Service) bool {
	return service.Spec.Type == corev1.ServiceTypeLoadBalancer || service.Spec.Type == corev1.ServiceTypeNodePort
}

// CanServe reports whether a node can take over the traffic of one that is drained.
func CanServe(node *corev1.Node) bool { return kube.Ready(node) && !node.Spec.Unschedulable }

// NeedsBalancers reports whether the Job needs Balancers in its round's SharedReads.
// A drain that already has a blocker is past this step, whichever chain took it.
func (j *Job) NeedsBalancers() bool {
	if j.State != LeavingBalancers {
		return false
	}
	_, excluded := j.Node.Labels[corev1.LabelNodeExcludeBalancers]
	return !excluded && j.status().Blocker.Cause == ""
}

func (j *Job) leaveBalancers(balancers Balancers, now time.Time) Effect {
	if balancers.Leave {
		return j.write(ExcludeFromBalancers{})
	}
	if balancers.Err != nil {
		return j.balancersFailed(balancers.Err, now)
	}
	return j.actOnPods(now)
}

func (j *Job) balancersLeft(seen StatusWritten, now time.Time) Effect {
	j.Node = seen.Node
	if seen.Err != nil {
		return j.balancersFailed(seen.Err, now)
	}
	if j.overtaken() {
		return j.enter(Done)
	}
	return j.actOnPods(now)
}

func (j *Job) balancersFailed(err error, now time.Time) Effect {
	if j.status().Forced {
		// A forced drain has no time to try again.
		return j.actOnPods(now)
	}
	// A Task without progress counts as new, so the next invocation comes back to this state.
	j.Task.Progress = time.Time{}
	return j.fail(err)
}

// ExcludeFromBalancers labels the Node out of the load balancers.
type ExcludeFromBalancers struct{}

func (ExcludeFromBalancers) apply(status *drain.Status, now time.Time) { status.Excluded = now.UTC() }
