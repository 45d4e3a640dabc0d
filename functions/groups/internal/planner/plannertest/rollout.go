package plannertest

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/kube/workload"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// Trying puts Template(2) on trial in a rollout that is past its first bake. The old nodes
// are empty, i-1 is in Standby, and its replacement i-4 is in service. The window is shut
// on further nodes, so that a decision is about i-1 alone.
func (w *World) Trying(stage groupstate.Stage) *groupstate.Disruption {
	run := w.Promote(Template(2))
	run.Batches = 1
	run.Replaced = 1
	run.Total = 3
	run.Baked = true
	w.Stored.Trial = &groupstate.Trial{Since: w.Ago(time.Hour), Reversible: true}
	w.Spec.Rollout.Blackouts = []config.Blackout{{From: config.Date{Year: 2026, Month: 1, Day: 1}, Through: config.Date{Year: 2026, Month: 12, Day: 31}}}
	w.Standby("i-1")
	w.Nodes[w.Launch()].CreationTimestamp = metav1.NewTime(w.Ago(30 * time.Second))
	clear(w.Pods)
	order := drain.Order{Paced: true, Deadline: w.Now.Add(time.Hour)}
	switch stage {
	case groupstate.Draining:
		w.SetDrain("i-1", drain.Status{Phase: drain.Draining, Order: order})
	case groupstate.Kept:
		w.SetDrain("i-1", drain.Status{Phase: drain.Draining, Order: order})
		w.SetDrain("i-1", drain.Status{Phase: drain.Drained, Order: order, Cordoned: true})
	}
	return w.Disrupt("i-1", groupstate.Outdated, stage)
}

// Permit gives the pods permits that last that long, and notes their workloads as having left their nodes.
func (w *World) Permit(d time.Duration, pods ...*corev1.Pod) {
	for _, pod := range pods {
		node := w.Nodes[pod.Spec.NodeName]
		permits := drain.PermitsOf(node)
		permits.Pods = append(permits.Pods, drain.Permit{Pod: pod.UID, Until: w.Now.Add(d)})
		permits.Left = append(permits.Left, workload.Of(pod))
		permits.Write(node)
	}
}

// Left notes that a workload's pod has left a node.
func (w *World) Left(id, name string) {
	permits := drain.PermitsOf(w.Nodes[id])
	permits.Left = append(permits.Left, WorkloadID(name))
	permits.Write(w.Nodes[id])
}

// Times repeats a node's id, for Deploy.
func Times(n int, id string) []string { return slices.Repeat([]string{id}, n) }
