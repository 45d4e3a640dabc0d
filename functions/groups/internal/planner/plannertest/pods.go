package plannertest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/census"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/workload"
	"github.com/nodedrover/drover/shared/platform/state"
	"github.com/nodedrover/drover/shared/records/groupstate"

	policyv1 "k8s.io/api/policy/v1"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1 "k8s.io/api/core/v1"
)

// AddPod puts a pod that has long been ready on a node. It is the only one of its workload.
func (w *World) AddPod(id, name string) *corev1.Pod {
	pod := w.newPod(name, name)
	pod.CreationTimestamp = metav1.NewTime(w.Ago(time.Hour))
	w.bind(pod, id)
	w.Ready(pod, time.Hour)
	return pod
}

// Deploy adds a workload with a pod on each of the nodes, which have long been ready.
func (w *World) Deploy(name string, ids ...string) []*corev1.Pod {
	var pods []*corev1.Pod
	for _, id := range ids {
		pod := w.StartPod(name, id, time.Hour)
		w.Ready(pod, time.Hour)
		pods = append(pods, pod)
	}
	return pods
}

// StartPod adds a pod to a workload, which was made that long ago and is not ready. With no node it is unschedulable.
func (w *World) StartPod(name, id string, age time.Duration) *corev1.Pod {
	w.podsMade[name]++
	pod := w.newPod(name, fmt.Sprint(name, "-", w.podsMade[name]))
	pod.CreationTimestamp = metav1.NewTime(w.Ago(age))
	w.bind(pod, id)
	return pod
}

func (w *World) newPod(owner, name string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: "default", Name: name, UID: types.UID(name), Labels: map[string]string{"app": owner}, Annotations: map[string]string{},
		OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: owner, Controller: new(true)}},
	}}
	pod.Spec.Containers = []corev1.Container{{Image: "v1"}}
	pod.Status.Phase = corev1.PodPending
	return pod
}

func (w *World) bind(pod *corev1.Pod, id string) {
	pod.Spec.NodeName = id
	pod.Status.Conditions = nil
	if id == "" {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable}}
	}
	w.Pods[id] = append(w.Pods[id], pod)
}

// Ready makes a pod ready since that long ago.
func (w *World) Ready(pod *corev1.Pod, d time.Duration) {
	w.Running(pod, d)
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(w.Ago(d))}}
	pod.Status.ContainerStatuses[0].Ready = true
}

// Running makes a pod run since that long ago, without being ready.
func (w *World) Running(pod *corev1.Pod, d time.Duration) {
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(w.Ago(d))}}
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{State: running}}}
}

// Lapse makes a pod run since it was made, and cease to be ready that long ago.
func (w *World) Lapse(pod *corev1.Pod, d time.Duration) {
	w.Running(pod, w.Now.Sub(pod.CreationTimestamp.Time))
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(w.Ago(d))}}
}

// Crash makes a pod wait to restart, after a crash that was just now.
func (w *World) Crash(pod *corev1.Pod, restarts int32) {
	last := &corev1.ContainerStateTerminated{Reason: "Error", ExitCode: 1, StartedAt: metav1.NewTime(w.Ago(time.Second)), FinishedAt: metav1.NewTime(w.Now)}
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{
		RestartCount:         restarts,
		State:                corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
		LastTerminationState: corev1.ContainerState{Terminated: last},
	}}}
}

// Delete takes a pod away, and does not replace it.
func (w *World) Delete(pod *corev1.Pod) {
	id := pod.Spec.NodeName
	w.Pods[id] = slices.DeleteFunc(w.Pods[id], func(other *corev1.Pod) bool { return other == pod })
}

// WorkloadID returns the id of a workload that Deploy or AddPod made.
func WorkloadID(name string) workload.ID { return workload.ID("default/ReplicaSet/" + name) }

// Moved records that a workload, which had that many ready pods, began to move that long ago.
// The change may alter the record before it is stored.
func (w *World) Moved(name string, ready int, ago time.Duration, changes ...func(*groupstate.Workload)) {
	record := groupstate.Workload{
		ID: string(WorkloadID(name)), Group: Name, Began: w.Ago(ago), Permitted: w.Ago(ago), Several: ready > 1, Revision: "v1", Controller: "ReplicaSet/" + name,
		Before: groupstate.Headcount{Pods: ready, Running: ready, Ready: ready},
	}
	for _, change := range changes {
		change(&record)
	}
	w.Workloads[WorkloadID(name)] = record
	w.Replicas[name] = record.Before.Pods
	w.Stored.MovedPods = true
}

// AddBudget covers a workload with a budget that allows that many disruptions.
func (w *World) AddBudget(name string, allowed int32) {
	w.Budgets = append(w.Budgets, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}},
		Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed},
	})
}

func (w *World) census() *census.Census {
	var pods []*corev1.Pod
	for _, id := range slices.Sorted(maps.Keys(w.Pods)) {
		pods = append(pods, slices.DeleteFunc(slices.Clone(w.Pods[id]), kube.Finished)...)
	}
	records := map[string]state.Record[groupstate.Workload]{}
	for id, record := range w.Workloads {
		records[string(id)] = state.Record[groupstate.Workload]{ID: string(id), Value: record}
	}
	return census.New(w.Ago(w.CensusAge), pods, w.Budgets, records)
}

// evict has the pod's controller make another, which goes to the newest of the nodes that welcome it most.
func (w *World) evict(pod *corev1.Pod) {
	w.Delete(pod)
	var best *corev1.Node
	for _, id := range slices.Sorted(maps.Keys(w.Nodes)) {
		node := w.Nodes[id]
		if node.Spec.Unschedulable || action.Fenced(node) || !kube.Ready(node) {
			continue
		}
		if best == nil || cmp.Or(len(best.Spec.Taints)-len(node.Spec.Taints), node.CreationTimestamp.Compare(best.CreationTimestamp.Time)) > 0 {
			best = node
		}
	}
	id := ""
	if best != nil {
		id = best.Name
	}
	w.StartPod(pod.OwnerReferences[0].Name, id, 0)
}

// progressPods starts the pods that have just been made. One that fails on its node crashes again at each step.
func (w *World) progressPods() {
	for id, pods := range w.Pods {
		for _, pod := range pods {
			starting := id != "" && !kube.PodReady(pod) && kube.DaemonSetOf(pod) == "" && !kube.Finished(pod)
			switch {
			case !starting:
			case w.Fails != nil && w.Fails(pod):
				w.Crash(pod, workload.Restarts(pod)+1)
			default:
				w.Ready(pod, 0)
			}
		}
	}
}

// ImageOf returns the image of a pod's node.
func (w *World) ImageOf(pod *corev1.Pod) string {
	member, _ := w.Group.Member(pod.Spec.NodeName)
	version, _ := w.Build.Find(member.Template)
	return version.ImageID
}
