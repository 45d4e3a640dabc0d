package kube

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
)

// A small first page suits a visitor that stops early. The later ones grow, since
// etcd counts all that is left for each.
const (
	firstPage   = 250
	largestPage = 1000
)

// Stop ends a Visit early and without an error, when a visitor returns it.
var Stop = errors.New("stop listing") //nolint:revive,staticcheck // A signal like fs.SkipAll, not a failure.

// A Page is a typed list, such as *corev1.PodList.
type Page interface {
	runtime.Object
	GetContinue() string
}

// Visit shows each item of a list to visit, with one page in memory at a time.
// Pass a typed client's List method. After an error, what was seen is partial.
func Visit[T any, P Page](ctx context.Context, list func(context.Context, metav1.ListOptions) (P, error), options metav1.ListOptions, visit func(*T) error) error {
	if options.Limit == 0 {
		options.Limit = firstPage
	}
	for {
		page, err := list(ctx, options)
		if err != nil {
			return fmt.Errorf("list %T: %w", *new(T), err)
		}
		// Each item is a copy, so keeping one does not keep its whole page.
		err = meta.EachListItemWithAlloc(page, func(item runtime.Object) error { return visit(any(item).(*T)) })
		if errors.Is(err, Stop) {
			return nil
		}
		options.Continue = page.GetContinue()
		if err != nil || options.Continue == "" {
			return err
		}
		options.Limit = max(options.Limit, min(2*options.Limit, largestPage))
	}
}

// List returns every item of a list, or none:
//
//	kube.List[appsv1.DaemonSet](ctx, c.Apps.DaemonSets("").List, metav1.ListOptions{})
func List[T any, P Page](ctx context.Context, list func(context.Context, metav1.ListOptions) (P, error), options metav1.ListOptions) ([]*T, error) {
	var items []*T
	err := Visit(ctx, list, options, func(item *T) error {
		if object, ok := any(item).(metav1.Object); ok {
			object.SetManagedFields(nil) // Often half of an object, and of no use here.
		}
		items = append(items, item)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return items, nil
}

// Nodes returns the Nodes that match a label selector; "" matches all.
func (c *Client) Nodes(ctx context.Context, selector string) ([]*corev1.Node, error) {
	var nodes []*corev1.Node
	err := Visit(ctx, c.Core.Nodes().List, metav1.ListOptions{LabelSelector: selector}, func(node *corev1.Node) error {
		// These two are most of a Node, and of no use here.
		node.ManagedFields = nil
		node.Status.Images = nil
		nodes = append(nodes, node)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return nodes, nil
}

// PodsOn returns the pods that are bound to a node.
func (c *Client) PodsOn(ctx context.Context, node string) ([]*corev1.Pod, error) {
	return c.podsOn(ctx, node, "")
}

// CachedPodsOn is PodsOn from the API server's cache, which has an index by node where
// etcd reads every pod. It may lag, so it cannot show that a node is empty.
func (c *Client) CachedPodsOn(ctx context.Context, node string) ([]*corev1.Pod, error) {
	return c.podsOn(ctx, node, "0")
}

func (c *Client) podsOn(ctx context.Context, node, version string) ([]*corev1.Pod, error) {
	bound := fields.OneTermEqualSelector("spec.nodeName", node).String()
	return List[corev1.Pod](ctx, c.Core.Pods("").List, metav1.ListOptions{FieldSelector: bound, ResourceVersion: version})
}

// VolumeAffinities says where each bound claim, as namespace/name, can be
// mounted. A claim that can be mounted anywhere is left out.
func (c *Client) VolumeAffinities(ctx context.Context) (map[string]*corev1.NodeSelector, error) {
	affinities := map[string]*corev1.NodeSelector{}
	err := Visit(ctx, c.Core.PersistentVolumes().List, metav1.ListOptions{}, func(v *corev1.PersistentVolume) error {
		// A released volume still names its old claim, whose name may be in use again.
		bound := v.Spec.ClaimRef != nil && v.Status.Phase == corev1.VolumeBound
		if where := v.Spec.NodeAffinity; bound && where != nil {
			claim := v.Spec.ClaimRef
			affinities[claim.Namespace+"/"+claim.Name] = where.Required
		}
		return nil
	})
	return affinities, err
}
