//go:build e2e

package bed

import (
	"encoding/json"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// This file does the kubelets' part for pods.

// Annotations that say how long a pod takes to be ready, and to exit.
const (
	StartTime = "bed/start"
	StopTime  = "bed/stop"
)

const (
	// crashAfter is how long a broken container runs.
	crashAfter = 2 * time.Second
	// firstBackoff is ten seconds in a real kubelet. It doubles up to longestBackoff, as it does there.
	firstBackoff   = 3 * time.Second
	longestBackoff = 5 * time.Minute
)

// kubelets knows which pods crash on which nodes.
type kubelets struct {
	mu sync.Mutex
	// images has each node's machine image, by the node's name.
	images map[string]string
	// broken has the apps that crash on each machine image.
	broken map[string][]string
}

// Break makes the apps' pods crash whenever they start on a node of the machine image.
func (k *Kube) Break(image string, apps ...string) {
	k.kubelets.mu.Lock()
	defer k.kubelets.mu.Unlock()
	k.kubelets.broken[image] = apps
}

// ImageOf returns the machine image of a node that Boot registered, even after the node has gone.
func (k *Kube) ImageOf(node string) string {
	k.kubelets.mu.Lock()
	defer k.kubelets.mu.Unlock()
	return k.kubelets.images[node]
}

func (k *Kube) setImage(node, image string) {
	k.kubelets.mu.Lock()
	defer k.kubelets.mu.Unlock()
	k.kubelets.images[node] = image
}

// Crashes reports whether a pod is on a node whose image breaks it.
func (k *Kube) Crashes(pod *corev1.Pod) bool {
	k.kubelets.mu.Lock()
	defer k.kubelets.mu.Unlock()
	image := k.kubelets.images[pod.Spec.NodeName]
	return slices.Contains(k.kubelets.broken[image], pod.Labels["app"])
}

// runPods starts the pods that are bound to a node, and finishes their deletions.
func (k *Kube) runPods() {
	ctx := k.bed.ctx
	watcher, err := k.Core.Pods("").Watch(ctx, metav1.ListOptions{ResourceVersion: "0", FieldSelector: "spec.nodeName!="})
	if err != nil {
		return
	}
	started := map[types.UID]bool{}
	stopped := map[types.UID]bool{}
	for event := range watcher.ResultChan() {
		pod, ok := event.Object.(*corev1.Pod)
		if !ok || event.Type == watch.Deleted {
			continue
		}
		after := func(annotation string, work func(*corev1.Pod)) {
			delay, _ := time.ParseDuration(pod.Annotations[annotation]) // None is at once.
			time.AfterFunc(delay, func() { work(pod) })
		}
		if pod.DeletionTimestamp != nil && !stopped[pod.UID] {
			stopped[pod.UID] = true
			after(StopTime, k.finishDeletion)
		} else if pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodPending && !started[pod.UID] {
			started[pod.UID] = true
			after(StartTime, k.start)
		}
	}
}

func (k *Kube) finishDeletion(pod *corev1.Pod) {
	// It fails only for a pod that has gone, or at the end of the test.
	_ = k.Core.Pods(pod.Namespace).Delete(k.bed.ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))})
}

func (k *Kube) start(pod *corev1.Pod) {
	r := &runner{kube: k, pod: pod, began: metav1.Now()}
	if k.Crashes(pod) {
		r.crashLoop()
		return
	}
	r.report(corev1.ContainerStatus{Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: r.began}}})
}

// A runner writes the status of one pod.
type runner struct {
	kube  *Kube
	pod   *corev1.Pod
	began metav1.Time
	// ready is what it last wrote, and readySince is when that changed.
	ready      bool
	readySince metav1.Time
}

// crashLoop goes on until the pod has gone, or the test has ended.
func (r *runner) crashLoop() {
	// A container with no readiness probe is ready whenever it runs.
	unprobed := r.pod.Spec.Containers[0].ReadinessProbe == nil
	var container corev1.ContainerStatus
	// The first restart has no backoff.
	var backoff time.Duration
	for ; ; container.RestartCount++ {
		started := metav1.Now()
		container.Ready = unprobed
		container.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}}
		if !r.report(container) || !r.wait(crashAfter) {
			return
		}

		crash := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error", StartedAt: started, FinishedAt: metav1.Now()}}
		container.Ready = false
		container.State = crash
		if !r.report(container) {
			return
		}

		container.LastTerminationState = crash
		if backoff > 0 {
			container.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
			if !r.report(container) || !r.wait(backoff) {
				return
			}
		}
		backoff = min(max(2*backoff, firstBackoff), longestBackoff)
	}
}

func (r *runner) wait(d time.Duration) bool {
	select {
	case <-r.kube.bed.ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// report gives each of the pod's containers the status. It returns false once the pod has gone.
func (r *runner) report(container corev1.ContainerStatus) bool {
	if r.readySince.IsZero() || r.ready != container.Ready {
		r.ready = container.Ready
		r.readySince = metav1.Now()
	}
	readiness := corev1.ConditionFalse
	if r.ready {
		readiness = corev1.ConditionTrue
	}
	status := corev1.PodStatus{Phase: corev1.PodRunning, StartTime: &r.began, Conditions: []corev1.PodCondition{
		{Type: corev1.PodInitialized, Status: corev1.ConditionTrue, LastTransitionTime: r.began},
		{Type: corev1.ContainersReady, Status: readiness, LastTransitionTime: r.readySince},
		{Type: corev1.PodReady, Status: readiness, LastTransitionTime: r.readySince},
	}}
	for _, spec := range r.pod.Spec.Containers {
		container.Name = spec.Name
		container.Image = spec.Image
		container.Started = new(container.State.Running != nil)
		status.ContainerStatuses = append(status.ContainerStatuses, container)
	}
	patch, _ := json.Marshal(map[string]corev1.PodStatus{"status": status}) // A status is plain data.
	_, err := r.kube.Core.Pods(r.pod.Namespace).Patch(r.kube.bed.ctx, r.pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	return err == nil
}
