package k8s

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
)

// A budget is the disruption controller's running count for one
// PodDisruptionBudget. Evictions are judged by the stored status, which lags it.
type budget struct {
	key           string
	object        *policyv1.PodDisruptionBudget
	selector      labels.Selector
	pods, healthy int
	owners        map[owner]int
	stalled       bool
}

func (b *budget) count(p *corev1.Pod, sign int) {
	b.pods += sign
	if p.DeletionTimestamp == nil && PodReady(p) {
		b.healthy += sign
	}
	if o, ok := ownerOf(p); ok {
		if b.owners[o] += sign; b.owners[o] == 0 {
			delete(b.owners, o)
		}
	}
}

func (c *Cluster) budgetChanged(before, after Object) {
	o := cmp.Or(after, before)
	namespace := o.GetNamespace()
	at := slices.IndexFunc(c.budgets[namespace], func(b *budget) bool { return b.key == keyOf(o) })
	pdb := as[*policyv1.PodDisruptionBudget](after)
	if at >= 0 && after != nil && equality.Semantic.DeepEqual(c.budgets[namespace][at].object.Spec, pdb.Spec) {
		c.budgets[namespace][at].object = pdb
		return
	}
	if at >= 0 {
		c.budgets[namespace][at].stalled = true
		c.budgets[namespace] = slices.Delete(c.budgets[namespace], at, at+1)
	}
	var b *budget
	if after != nil {
		selector, err := metav1.LabelSelectorAsSelector(pdb.Spec.Selector)
		if err != nil {
			selector = labels.Nothing()
		}
		b = &budget{key: keyOf(o), object: pdb, selector: selector, owners: map[owner]int{}}
		c.budgets[namespace] = append(c.budgets[namespace], b)
		c.syncBudgetSoon(b)
	}
	for _, listed := range c.List(Pods, namespace) {
		p := c.pods[keyOf(listed)]
		p.budgets = slices.DeleteFunc(p.budgets, func(b *budget) bool { return b.key == keyOf(o) })
		if b != nil && b.selector.Matches(labels.Set(p.object.Labels)) {
			p.budgets = append(p.budgets, b)
			b.count(p.object, 1)
		}
	}
}

func (c *Cluster) trackBudgets(p *pod, before, after *corev1.Pod) {
	for _, b := range p.budgets {
		b.count(before, -1)
		c.syncBudgetSoon(b)
	}
	if after == nil {
		return
	}
	if before == nil || !maps.Equal(before.Labels, after.Labels) {
		p.budgets = nil
		for _, b := range c.budgets[after.Namespace] {
			if b.selector.Matches(labels.Set(after.Labels)) {
				p.budgets = append(p.budgets, b)
			}
		}
	}
	for _, b := range p.budgets {
		b.count(after, 1)
		c.syncBudgetSoon(b)
	}
}

// StallBudget has the disruption controller fall behind an edit of a budget
// for d, during which evictions are answered with 429 and Retry-After.
func (c *Cluster) StallBudget(namespace, name string, d time.Duration) {
	for _, b := range c.budgets[namespace] {
		if b.object.Name == name {
			b.stalled = true
			Edit(c, Budgets, namespace, name, func(pdb *policyv1.PodDisruptionBudget) { pdb.Generation++ })
			c.sim.After(d, func() {
				b.stalled = !slices.Contains(c.budgets[namespace], b)
				c.syncBudgetSoon(b)
			})
		}
	}
}

func (c *Cluster) syncBudgetSoon(b *budget) {
	c.soon(fmt.Sprintf("budget/%p", b), func() {
		if status := c.budgetStatus(b); !b.stalled && !equality.Semantic.DeepEqual(status, b.object.Status) {
			Edit(c, Budgets, b.object.Namespace, b.object.Name, func(pdb *policyv1.PodDisruptionBudget) { pdb.Status = status })
		}
	})
}

func (c *Cluster) budgetStatus(b *budget) policyv1.PodDisruptionBudgetStatus {
	spec := b.object.Spec
	expected, desired := b.pods, 0
	if spec.MinAvailable == nil || spec.MinAvailable.Type == intstr.String {
		expected = 0
		// A Deployment's ReplicaSets count once, at the Deployment's size.
		parents := map[owner]bool{}
		for o := range b.owners {
			parents[c.deploymentOf(o)] = true
		}
		for o := range parents {
			expected += c.scale(o)
		}
	}
	// A malformed percentage counts as zero; the real server never stores one.
	if spec.MaxUnavailable != nil {
		unavailable, _ := intstr.GetScaledValueFromIntOrPercent(spec.MaxUnavailable, expected, true)
		desired = max(expected-unavailable, 0)
	} else if spec.MinAvailable != nil {
		desired, _ = intstr.GetScaledValueFromIntOrPercent(spec.MinAvailable, expected, true)
	}
	status := policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: b.object.Generation,
		ExpectedPods:       int32(expected), CurrentHealthy: int32(b.healthy), DesiredHealthy: int32(desired),
	}
	if expected > 0 {
		status.DisruptionsAllowed = int32(max(b.healthy-desired, 0))
	}
	return status
}

// Evict answers a request to the Eviction API. Its errors are API statuses.
func (c *Cluster) Evict(caller string, o *corev1.Pod, options *metav1.DeleteOptions) error {
	p := c.pods[keyOf(o)]
	entry := journal.Eviction{Stamp: c.stamp(caller), Place: c.Place(o.Spec.NodeName), Pod: keyOf(o), Code: http.StatusCreated}
	charged, err := c.admitEviction(p)
	if err == nil && len(options.DryRun) > 0 {
		return CheckPreconditions(Pods, o, options.Preconditions)
	}
	if err == nil {
		// The budget is charged before the preconditions are looked at.
		if charged != nil {
			Edit(c, Budgets, o.Namespace, charged.object.Name, func(pdb *policyv1.PodDisruptionBudget) { pdb.Status.DisruptionsAllowed-- })
			c.syncBudgetSoon(charged)
		}
		err = CheckPreconditions(Pods, o, options.Preconditions)
	}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		entry.Code = int(status.ErrStatus.Code)
	} else {
		c.announce(Removal{Caller: caller, Pod: p.object, Evicted: true})
		c.terminate(p, options.GracePeriodSeconds)
	}
	if len(options.DryRun) == 0 {
		c.journal.Evictions = append(c.journal.Evictions, entry)
	}
	return err
}

// admitEviction returns the budget that evicting the pod draws on, if any, or
// the refusal.
func (c *Cluster) admitEviction(p *pod) (*budget, error) {
	o := p.object
	if len(p.budgets) == 0 || finished(o) || o.Status.Phase == corev1.PodPending || o.DeletionTimestamp != nil {
		return nil, nil
	}
	if len(p.budgets) > 1 {
		return nil, &apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: http.StatusInternalServerError,
			Message: "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
		}}
	}
	pdb := p.budgets[0].object
	status := pdb.Status
	if !PodReady(o) {
		always := pdb.Spec.UnhealthyPodEvictionPolicy != nil && *pdb.Spec.UnhealthyPodEvictionPolicy == policyv1.AlwaysAllow
		if always || status.CurrentHealthy >= status.DesiredHealthy && status.DesiredHealthy > 0 {
			return nil, nil
		}
	}
	switch {
	case status.ObservedGeneration < pdb.Generation:
		return nil, overBudget(10, fmt.Sprintf("The disruption budget %s is still being processed by the server.", pdb.Name))
	case status.DisruptionsAllowed <= 0:
		return nil, overBudget(0, fmt.Sprintf("The disruption budget %s needs %d healthy pods and has %d currently",
			pdb.Name, status.DesiredHealthy, status.CurrentHealthy))
	}
	return p.budgets[0], nil
}

func overBudget(retryAfter int, cause string) error {
	err := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", retryAfter)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: cause}}
	return err
}

// CheckPreconditions returns a conflict when o is not the object that was meant.
func CheckPreconditions(kind *Kind, o Object, p *metav1.Preconditions) error {
	var err error
	switch {
	case p != nil && p.UID != nil && *p.UID != o.GetUID():
		err = fmt.Errorf("the UID in the precondition (%s) does not match the UID in record (%s)", *p.UID, o.GetUID())
	case p != nil && p.ResourceVersion != nil && *p.ResourceVersion != o.GetResourceVersion():
		err = fmt.Errorf("the ResourceVersion in the precondition (%s) does not match the ResourceVersion in record (%s)", *p.ResourceVersion, o.GetResourceVersion())
	default:
		return nil
	}
	return apierrors.NewConflict(kind.GroupResource(), o.GetName(), err)
}
