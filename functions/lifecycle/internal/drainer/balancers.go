package drainer

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
)

// balancing says whether a node should leave the load balancers before its pods go.
type balancing struct {
	leave bool
	err   error
}

func balanced(j *job) bool {
	_, excluded := j.node.Labels[corev1.LabelNodeExcludeBalancers]
	return j.fresh && !excluded && drain.StatusOf(j.node).Blocker.Cause == ""
}

// readBalancing wants a Service that sends traffic to nodes, and a node to take
// it that is not being drained. So however drains overlap, one node stays in.
func (d *Drainer) readBalancing(ctx context.Context, jobs []*job) (b balancing) {
	if !slices.ContainsFunc(jobs, balanced) {
		return b
	}
	served := false
	b.err = kube.Visit(ctx, d.kube.Core.Services("").List, metav1.ListOptions{}, func(s *corev1.Service) error {
		if served = s.Spec.Type == corev1.ServiceTypeLoadBalancer || s.Spec.Type == corev1.ServiceTypeNodePort; served {
			return kube.Stop
		}
		return nil
	})
	if !served {
		return b
	}
	staying := metav1.ListOptions{LabelSelector: "!" + drain.Label + ",!" + corev1.LabelNodeExcludeBalancers, Limit: 20}
	b.err = kube.Visit(ctx, d.kube.Core.Nodes().List, staying, func(n *corev1.Node) error {
		if b.leave = kube.Ready(n) && !n.Spec.Unschedulable; b.leave {
			return kube.Stop
		}
		return nil
	})
	return b
}

func (d *Drainer) leaveBalancers(ctx context.Context, j *job, b balancing) error {
	var err error
	switch {
	case !balanced(j):
	case b.leave:
		err = d.write(ctx, j, func(s *drain.Status) { s.Excluded = d.env.Clock.Now().UTC() })
	default:
		err = b.err
	}
	if err == nil || drain.StatusOf(j.node).Forced {
		return nil // A forced drain has no time to find out.
	}
	j.Progress = time.Time{} // The next look starts afresh.
	return err
}
