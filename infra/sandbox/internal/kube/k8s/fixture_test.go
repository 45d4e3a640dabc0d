package k8s

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/infra/sandbox/internal/sim"
)

const (
	hostname = corev1.LabelHostname
	zone     = corev1.LabelTopologyZone
	gpu      = corev1.ResourceName("nvidia.com/gpu")
)

type bench struct {
	*Cluster
	t        *testing.T
	kubelets []*Kubelet
}

// newBench returns a cluster with the nodes n0, n1 and so on, in two zones by turns.
func newBench(t *testing.T, nodes int) *bench {
	s := sim.New(1)
	t.Cleanup(s.Close)
	b := &bench{Cluster: New(s, &journal.Journal{}), t: t}
	for range nodes {
		b.join(Machine{})
	}
	return b
}

func (b *bench) join(m Machine) *Kubelet {
	name := fmt.Sprint("n", len(b.kubelets))
	m.Node = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
		hostname: name, zone: fmt.Sprint("z", len(b.kubelets)%2), corev1.LabelInstanceTypeStable: "small",
	}}}
	m.Node.Status.Allocatable = corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("2"), corev1.ResourceMemory: resource.MustParse("8Gi"),
		corev1.ResourcePods: resource.MustParse("110"), gpu: resource.MustParse("1"),
	}
	k := b.Join(m)
	b.kubelets = append(b.kubelets, k)
	return k
}

func (b *bench) deploy(w Workload) {
	b.Deploy(w)
	b.sim.Run(10 * time.Second)
}

func (b *bench) pods(name string) []*corev1.Pod { return b.PodsOf("default", name) }

func (b *bench) count(name string, counts func(*corev1.Pod) bool) (n int) {
	for _, p := range b.pods(name) {
		if counts(p) {
			n++
		}
	}
	return n
}

func (b *bench) wantReady(name string, want int) {
	b.t.Helper()
	if got := b.count(name, serving); got != want {
		b.t.Fatalf("at %s, %s has %d ready pods, want %d", b.sim.Elapsed(), name, got, want)
	}
}

func (b *bench) cordon(node string) {
	b.EditNode(node, func(n *corev1.Node) { n.Spec.Unschedulable = true })
}

func (b *bench) delete(p *corev1.Pod) { b.DeletePod(journal.Outsider, p, nil) }
