// Package health says what is wrong with a node. A canary or a new node must have nothing
// wrong. An old node that has something wrong offers no room to pods, but holds nothing up.
package health

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/census"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/members"
	"github.com/nodedrover/drover/shared/kube"
)

// A Fault is one thing that is wrong with a node. The zero Fault is none.
type Fault struct {
	// Lack follows "does not" or "did not", as in "become Ready".
	Lack string
	// Evidence is set when the old nodes show that the fault came with the change. It never
	// is for what people or failing hardware do to any node, such as a cordon.
	Evidence bool
	// OwnRelease is set when a DaemonSet fails in a revision that the old nodes do not run.
	OwnRelease bool
	// Pod is the DaemonSet's pod that fails, or nil.
	Pod *corev1.Pod
}

// None reports whether nothing is wrong.
func (f Fault) None() bool { return f.Lack == "" }

// An Examiner compares nodes with those of a group's that do not have the change.
type Examiner struct {
	d *draft.Draft
	// old are the serving nodes without the change.
	old []*corev1.Node
}

// NewExaminer takes the cluster's Nodes and the instances that have the change, by instance id.
func NewExaminer(d *draft.Draft, nodes map[string]*corev1.Node, changed map[string]bool) *Examiner {
	e := &Examiner{d: d}
	for _, member := range d.Group.Members {
		node := nodes[member.ID]
		// A node that is kept in Standby still shows what works without the change.
		kept := member.InStandby() && node != nil && kube.Ready(node)
		if !changed[member.ID] && (kept || members.Serving(d.Spec, member, node)) {
			e.old = append(e.old, node)
		}
	}
	return e
}

// Examine returns the first thing that is wrong with a Node, which may be nil. It ignores drover's own marks.
func (e *Examiner) Examine(node *corev1.Node) (fault Fault, known bool) {
	if node == nil {
		return Fault{Lack: "join the cluster"}, true
	}
	node = census.Unmarked(node)
	if fault := ByItself(node); !fault.None() {
		fault.Evidence = fault.Evidence && e.allOld(func(old *corev1.Node) bool { return failingCondition(old) != failingCondition(node) })
		return fault, true
	}
	fault, known = e.failingDaemonSet(node)
	if !known || !fault.None() {
		return fault, known
	}
	if fault := e.foreignTaint(node); !fault.None() {
		return fault, true
	}
	return e.missingResource(node), true
}

// allOld reports whether there are old nodes, and something holds for each.
func (e *Examiner) allOld(holds func(*corev1.Node) bool) bool {
	return len(e.old) > 0 && !slices.ContainsFunc(e.old, func(old *corev1.Node) bool { return !holds(old) })
}

// ByItself is the part of Examine that needs no other node to compare with, and no call.
func ByItself(node *corev1.Node) Fault {
	if !kube.Ready(node) {
		return Fault{Lack: "become Ready"}
	}
	if condition := failingCondition(node); condition != "" {
		return Fault{Lack: "recover from " + condition, Evidence: true}
	}
	if node.Spec.Unschedulable {
		return Fault{Lack: "lose its cordon"}
	}
	return Fault{}
}

// badStatus gives the status in which a condition tells of a fault. Those that end in
// Ready are set by EKS's node monitoring agent.
var badStatus = map[corev1.NodeConditionType]corev1.ConditionStatus{
	corev1.NodeDiskPressure:       corev1.ConditionTrue,
	corev1.NodeMemoryPressure:     corev1.ConditionTrue,
	corev1.NodePIDPressure:        corev1.ConditionTrue,
	corev1.NodeNetworkUnavailable: corev1.ConditionTrue,
	"AcceleratedHardwareReady":    corev1.ConditionFalse,
	"ContainerRuntimeReady":       corev1.ConditionFalse,
	"KernelReady":                 corev1.ConditionFalse,
	"NetworkingReady":             corev1.ConditionFalse,
	"StorageReady":                corev1.ConditionFalse,
}

func failingCondition(node *corev1.Node) string {
	for _, condition := range node.Status.Conditions {
		if bad, listed := badStatus[condition.Type]; listed && condition.Status == bad {
			return string(condition.Type) + "=" + string(bad)
		}
	}
	return ""
}
