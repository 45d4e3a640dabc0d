//go:build e2e

package bed

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	toolswatch "k8s.io/client-go/tools/watch"

	"github.com/nodedrover/drover/shared/kube"
)

// A Journal has every state that the pods and Nodes have been in, so that a test misses
// nothing between two polls.
type Journal struct {
	mu      sync.Mutex
	changes []change
}

type change struct {
	// version is etcd's revision, which orders pods and Nodes together.
	version uint64
	object  metav1.Object
	deleted bool
}

// A Moment is the pods and Nodes after one change, by name.
type Moment struct {
	Pods  map[string]*corev1.Pod
	Nodes map[string]*corev1.Node
}

// Record starts a journal. Nothing may be changing meanwhile.
func (k *Kube) Record() *Journal {
	b := k.bed
	j := &Journal{}
	pods := Get(k.Core.Pods("").List(b.ctx, metav1.ListOptions{}))(b)
	for i := range pods.Items {
		j.changes = append(j.changes, change{object: &pods.Items[i]})
	}
	nodes := Get(k.Core.Nodes().List(b.ctx, metav1.ListOptions{}))(b)
	for i := range nodes.Items {
		j.changes = append(j.changes, change{object: &nodes.Items[i]})
	}
	j.follow(b, k.Core.Pods("").Watch, pods.ResourceVersion)
	j.follow(b, k.Core.Nodes().Watch, nodes.ResourceVersion)
	return j
}

func (j *Journal) follow(b *Bed, open func(context.Context, metav1.ListOptions) (watch.Interface, error), from string) {
	watcher := Get(toolswatch.NewRetryWatcherWithContext(b.ctx, from, &cache.ListWatch{WatchFuncWithContext: open}))(b)
	b.work.Go(func() {
		for event := range watcher.ResultChan() {
			object, ok := event.Object.(metav1.Object)
			if !ok {
				b.T.Errorf("the journal has lost its watch: %+v", event.Object)
				return
			}
			version, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64) // With etcd it is a number.
			j.mu.Lock()
			j.changes = append(j.changes, change{version: version, object: object, deleted: event.Type == watch.Deleted})
			j.mu.Unlock()
		}
	})
}

// Moments yields the state after each change so far. A Moment is valid only until the next.
func (j *Journal) Moments(yield func(Moment) bool) {
	j.mu.Lock()
	changes := slices.Clone(j.changes)
	j.mu.Unlock()
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(a.version, b.version) })
	m := Moment{Pods: map[string]*corev1.Pod{}, Nodes: map[string]*corev1.Node{}}
	for _, c := range changes {
		switch object := c.object.(type) {
		case *corev1.Pod:
			apply(m.Pods, object, c.deleted)
		case *corev1.Node:
			apply(m.Nodes, object, c.deleted)
		}
		// Those with no version only set the scene.
		if c.version > 0 && !yield(m) {
			return
		}
	}
}

func apply[T metav1.Object](objects map[string]T, object T, deleted bool) {
	if deleted {
		delete(objects, object.GetName())
		return
	}
	objects[object.GetName()] = object
}

// Serving returns an app's pods that are ready, on a Node that exists.
func (m Moment) Serving(app string) []*corev1.Pod {
	var serving []*corev1.Pod
	for _, pod := range m.Pods {
		if pod.Labels["app"] == app && kube.PodReady(pod) && pod.DeletionTimestamp == nil && m.Nodes[pod.Spec.NodeName] != nil {
			serving = append(serving, pod)
		}
	}
	return serving
}
