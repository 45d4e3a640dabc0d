package observe

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/utils/ptr"

	"github.com/nodedrover/drover/functions/groups/internal/census"
	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/trim"
	"github.com/nodedrover/drover/shared/platform/clock"
	"github.com/nodedrover/drover/shared/platform/state"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

func (o *Observer) nodes(ctx context.Context) (map[string]*corev1.Node, error) {
	nodes, err := o.kube.Nodes(ctx, "")
	return kube.ByInstance(nodes), err
}

// brokenDaemonSets finds those that a canary cannot be blamed for. One pod alone
// may be the canary's own.
func (o *Observer) brokenDaemonSets(ctx context.Context) (map[string]bool, error) {
	broken := map[string]bool{}
	err := kube.Visit(ctx, o.kube.Apps.DaemonSets("").List, metav1.ListOptions{}, func(set *appsv1.DaemonSet) error {
		broken[set.Namespace+"/"+set.Name] = set.Status.NumberReady == 0 && set.Status.DesiredNumberScheduled > 1
		return nil
	})
	return broken, err
}

func (o *Observer) census(ctx context.Context) (*census.Census, error) {
	var pods []*corev1.Pod
	var budgets []*policyv1.PodDisruptionBudget
	var records map[string]state.Record[groupstate.Workload]
	taken := o.env.Clock.Now()
	err := clock.Together(o.env.Clock,
		func() (err error) {
			pods, err = trim.Unfinished(ctx, o.kube, trim.New().TrimWithHealth)
			return err
		},
		func() (err error) {
			budgets, err = kube.List[policyv1.PodDisruptionBudget](ctx, o.kube.Policy.PodDisruptionBudgets("").List, metav1.ListOptions{})
			return err
		},
		func() (err error) {
			records, err = groupstate.Workloads.Index(ctx, o.table)
			return err
		},
	)
	if err != nil {
		return nil, err
	}
	return census.New(taken, pods, budgets, records), nil
}

// replicas lists by name, since drover's role may list these kinds but not get them.
func (o *Observer) replicas(ctx context.Context, controller facts.Controller) (facts.Replicas, error) {
	named := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", controller.Name).String()}
	var found facts.Replicas
	if controller.Kind == "StatefulSet" {
		err := kube.Visit(ctx, o.kube.Apps.StatefulSets(controller.Namespace).List, named, func(set *appsv1.StatefulSet) error {
			found = facts.Replicas{Wanted: int(ptr.Deref(set.Spec.Replicas, 1)), Created: set.CreationTimestamp.Time}
			found.Ordered = set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
			return nil
		})
		return found, err
	}
	err := kube.Visit(ctx, o.kube.Apps.ReplicaSets(controller.Namespace).List, named, func(set *appsv1.ReplicaSet) error {
		found = facts.Replicas{Wanted: int(ptr.Deref(set.Spec.Replicas, 1)), Created: set.CreationTimestamp.Time}
		return nil
	})
	return found, err
}
