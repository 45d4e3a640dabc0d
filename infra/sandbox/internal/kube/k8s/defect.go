package k8s

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// A Defect is what is wrong with an image or a host whose Node is Ready all the same.
type Defect struct {
	// Pods is how the pods of Workloads fail there.
	Pods Failure
	// Workloads are names, and may be those of DaemonSets. Empty means all but DaemonSets.
	Workloads []string
	// Condition is reported as failing. DiskPressure, MemoryPressure and PIDPressure
	// are then true and bring their taints. One of EKS's node monitoring agent, such
	// as KernelReady or NetworkingReady, is false.
	Condition corev1.NodeConditionType
	// Taint is the key of a NoSchedule taint that the Node starts with and never loses.
	Taint string
	// Lacks is an extended resource that the Node does not offer.
	Lacks corev1.ResourceName
	// InstanceTypes, if any, are the only ones on which the defect shows.
	InstanceTypes []string
}

// Breaks reports whether a pod fails on a node that shows the defect, which may be nil.
func (d *Defect) Breaks(p *corev1.Pod) bool {
	return d != nil && d.Pods.Symptom != "" && among(d.Workloads, p)
}

// on returns the defect if it shows on the Node, and otherwise nil.
func (d *Defect) on(n *corev1.Node) *Defect {
	if d == nil {
		return nil
	}
	if len(d.InstanceTypes) > 0 && !slices.Contains(d.InstanceTypes, n.Labels[corev1.LabelInstanceTypeStable]) {
		return nil
	}
	return d
}

// pressures are the conditions that the node controller turns into NoSchedule taints.
var pressures = []struct {
	condition corev1.NodeConditionType
	taint     string
}{
	{corev1.NodeDiskPressure, corev1.TaintNodeDiskPressure},
	{corev1.NodeMemoryPressure, corev1.TaintNodeMemoryPressure},
	{corev1.NodePIDPressure, corev1.TaintNodePIDPressure},
}

// Spoil makes a running host bad, for the pods that already run there too.
func (k *Kubelet) Spoil(d Defect) {
	if k.Node() == nil {
		return
	}
	k.machine.HostDefect = d.on(k.Node())
	k.edit(func(n *corev1.Node) { k.show(k.machine.HostDefect, n) })
	for _, name := range inOrder(k.node.pods) {
		if p := k.node.pods[name]; k.machine.HostDefect.Breaks(p.object) {
			k.c.strike(p)
		}
	}
}

// show writes into the Node what can be seen there of a defect, which may be nil.
func (k *Kubelet) show(d *Defect, n *corev1.Node) {
	if d == nil {
		return
	}
	if d.Condition != "" {
		status := corev1.ConditionTrue
		if strings.HasSuffix(string(d.Condition), "Ready") {
			status = corev1.ConditionFalse
		}
		others := slices.DeleteFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == d.Condition })
		n.Status.Conditions = append(others, corev1.NodeCondition{
			Type: d.Condition, Status: status, Reason: "SandboxDefect",
			LastHeartbeatTime: k.c.now(), LastTransitionTime: k.c.now(),
		})
	}
	tainted := slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == d.Taint })
	if d.Taint != "" && !tainted {
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: d.Taint, Value: "true", Effect: corev1.TaintEffectNoSchedule})
	}
	delete(n.Status.Capacity, d.Lacks)
	delete(n.Status.Allocatable, d.Lacks)
}

// stuck reports whether a defect keeps a taint on the Node.
func (m Machine) stuck(taint string) bool {
	return slices.ContainsFunc([]*Defect{m.ImageDefect, m.HostDefect}, func(d *Defect) bool { return d != nil && d.Taint == taint })
}
