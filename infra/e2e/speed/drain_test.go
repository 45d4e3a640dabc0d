//go:build e2e

// Package speed_test times the real binaries on a real control plane.
// docs/performance.md has the figures, and says what they leave out.
package speed_test

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	toolswatch "k8s.io/client-go/tools/watch"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/infra/e2e/internal/bed"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
	"github.com/nodedrover/drover/shared/platform/names"
)

var (
	peer = flag.String("peer", "", "the path of a Node Termination Handler binary, to time beside drover")
	runs = flag.Int("runs", 5, "how many times each side plays each case")
)

// quiet is the pause around a run. It is longer than the peer's polling period, so
// that each warning finds the peer waiting on the queue.
const quiet = 3 * time.Second

// A side is one of the two that are compared.
type side struct{ user, queue string }

// A drainCase is some nodes that get a spot warning at once.
type drainCase struct {
	name  string
	nodes int
	// fill puts pods with the label app on the nodes, and waits until they are ready.
	fill func(k *bed.Kube, app string, nodes []string)
}

func bare(each int, exit string) func(*bed.Kube, string, []string) {
	return func(k *bed.Kube, app string, nodes []string) {
		var pods []*corev1.Pod
		for _, node := range nodes {
			pod := bed.Pod(app, node)
			pod.Annotations[bed.StopTime] = exit
			pods = append(pods, slices.Repeat([]*corev1.Pod{pod}, each)...)
		}
		k.Add(pods...)
		k.AwaitReady(app, len(pods))
	}
}

func budgeted(k *bed.Kube, app string, _ []string) {
	pod := bed.Pod(app, "")
	pod.Annotations[bed.StartTime] = "1s"
	k.Deployment(pod, 5)
	k.Budget(app, app, 1)
}

type result struct{ cordoned, empty, requests float64 }

func BenchmarkDrains(t *testing.B) {
	b := bed.New(t)
	b.StartKube()
	stubAccount(b)
	b.Load(manifesttest.Cluster(""), manifesttest.Class(""), manifesttest.Group("web", "capacityType: spot"))
	b.Lambda.Only("interruption", "lifecycle")
	sides := []side{{bed.User, names.Queue(bed.Cluster, events.InterruptionQueue)}}
	if *peer != "" {
		sides = append(sides, startPeer(b, *peer))
	}
	serial := 0
	for _, c := range []drainCase{{"a", 1, bare(30, "0s")}, {"b", 1, budgeted}, {"c", 100, bare(10, "5s")}} {
		results := make([][]result, len(sides))
		for range *runs {
			for i, s := range sides { // In turns, so that both meet the same machine.
				serial++
				results[i] = append(results[i], c.play(b, s, serial))
			}
		}
		for i, s := range sides {
			t.Run(c.name+"/"+s.user, func(t *testing.B) {
				t.Logf("cordoned, empty and requests: %.3f", results[i])
				t.ReportMetric(0, "ns/op")
				t.ReportMetric(median(results[i], func(r result) float64 { return r.cordoned }), "s-cordoned")
				t.ReportMetric(median(results[i], func(r result) float64 { return r.empty }), "s-empty")
				t.ReportMetric(median(results[i], func(r result) float64 { return r.requests }), "requests")
			})
		}
	}
	t.Logf("most memory held: interruption %.0f MB, lifecycle %.0f MB", b.Lambda.PeakMB("interruption"), b.Lambda.PeakMB("lifecycle"))
}

func median[T any](runs []T, of func(T) float64) float64 {
	values := make([]float64, len(runs))
	for i, run := range runs {
		values[i] = of(run)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// follow watches from a version on. The API server drops a watch that falls behind.
func follow(b *bed.Bed, open cache.WatchFuncWithContext, from metav1.ListOptions) watch.Interface {
	return bed.Get(toolswatch.NewRetryWatcherWithContext(b.T.Context(), from.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			o.LabelSelector, o.FieldSelector = from.LabelSelector, from.FieldSelector
			return open(ctx, o)
		},
	}))(b)
}

func (c drainCase) play(b *bed.Bed, s side, serial int) (r result) {
	k, ctx, app := b.Kube, b.T.Context(), fmt.Sprint("run-", serial)
	var ids, nodes []string
	register := func(n int) {
		id := fmt.Sprintf("i-%09d%08d", serial, n)
		ids, nodes = append(ids, id), append(nodes, nodeOf(id))
		bed.Get(k.Core.Nodes().Create(ctx, bed.Node(nodeOf(id), id, bed.Zones[0]), metav1.CreateOptions{}))(b)
	}
	for n := range c.nodes {
		register(n)
	}
	c.fill(k, app, nodes)
	left := map[string]bool{}
	for _, pod := range k.Pods("app="+app, "") {
		left[pod.Name] = true
	}
	register(c.nodes) // A place for replacements.
	now := bed.Get(k.Core.Nodes().List(ctx, metav1.ListOptions{Limit: 1}))(b).ResourceVersion
	nodeChanges := follow(b, k.Core.Nodes().Watch, metav1.ListOptions{ResourceVersion: now, FieldSelector: "spec.unschedulable=true"})
	podChanges := follow(b, k.Core.Pods("").Watch, metav1.ListOptions{ResourceVersion: now, LabelSelector: "app=" + app})
	time.Sleep(quiet)

	before, start, cordoned := k.Requests(s.user, ""), time.Now(), 0
	for _, id := range ids[:c.nodes] {
		b.Queues.Send(s.queue, string(bed.Event("aws.ec2", events.SpotWarning{InstanceNotice: events.InstanceNotice{Instance: id, Action: "terminate"}})), 0)
	}
	for limit := time.After(3 * time.Minute); len(left) > 0 || cordoned < c.nodes; {
		select {
		case e := <-nodeChanges.ResultChan():
			if e.Type == watch.Added {
				cordoned, r.cordoned = cordoned+1, time.Since(start).Seconds()
			}
		case e := <-podChanges.ResultChan():
			if pod, ok := e.Object.(*corev1.Pod); ok && e.Type == watch.Deleted && left[pod.Name] {
				delete(left, pod.Name)
				r.empty = time.Since(start).Seconds()
			}
		case <-limit:
			b.T.Fatalf("%s cordoned %d nodes, and left %d pods", s.user, cordoned, len(left))
		}
	}
	nodeChanges.Stop()
	podChanges.Stop()
	b.Await(time.Minute, func() string {
		if b.Queues.Len(s.queue)+b.Queues.Len(names.Queue(bed.Cluster, events.LifecycleQueue)) > 0 {
			return s.user + " still has messages"
		}
		return ""
	})
	time.Sleep(quiet)
	r.requests = float64(k.Requests(s.user, "") - before)
	k.Kubectl("", "delete", "poddisruptionbudgets,deployments,replicasets,pods", "--all")
	b.Must(k.Core.Nodes().DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	return r
}
