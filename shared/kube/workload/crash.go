package workload

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/kube"
)

const (
	// LoopRestarts is how many restarts make a crash loop.
	LoopRestarts = 3
	// steadyRun is the run after which the kubelet forgets a container's crashes.
	steadyRun = 10 * time.Minute
)

// Restarts counts the restarts of the container that has had the most.
func Restarts(pod *corev1.Pod) int32 { return mostRestarted(pod).RestartCount }

func mostRestarted(pod *corev1.Pod) corev1.ContainerStatus {
	var most corev1.ContainerStatus
	for _, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for _, container := range statuses {
			if container.RestartCount > most.RestartCount {
				most = container
			}
		}
	}
	return most
}

// CrashLooping reports whether the pod is not ready now, and has a container that has
// restarted three times, did not last in its latest run, and has not outlasted that since.
func CrashLooping(pod *corev1.Pod, now time.Time) bool { return crashOf(pod, now) != nil }

// KeepsCrashing is CrashLooping, but also for a pod that is down between runs of some minutes.
func KeepsCrashing(pod *corev1.Pod, now time.Time) bool { return relapseOf(pod, now) != nil }

// LastCrash returns when a pod that KeepsCrashing last crashed, and zero for any other.
func LastCrash(pod *corev1.Pod, now time.Time) time.Time {
	if crash := relapseOf(pod, now); crash != nil {
		return crash.FinishedAt.Time
	}
	return time.Time{}
}

func relapseOf(pod *corev1.Pod, now time.Time) *corev1.ContainerStateTerminated {
	if crash := crashOf(pod, now); crash != nil {
		return crash
	}
	if kube.PodReady(pod) || pod.DeletionTimestamp != nil || !Flapping(pod, now) {
		return nil
	}
	return lastRun(mostRestarted(pod))
}

func crashOf(pod *corev1.Pod, now time.Time) *corev1.ContainerStateTerminated {
	if kube.PodReady(pod) || pod.DeletionTimestamp != nil {
		return nil
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		// An init container that has got through counts as ready.
		if container.RestartCount < LoopRestarts || container.Ready {
			continue
		}
		last := lastRun(container)
		if last == nil || outlasted(container, now) {
			continue
		}
		brief := length(last) < ProofTime
		neverReady := !ReadinessChanged(pod).After(last.StartedAt.Time)
		if brief || neverReady {
			return last
		}
	}
	return nil
}

// Shaky reports whether a container's last run was short, and it has not outlasted that yet.
// Unlike a crash loop this includes a pod that serves for minutes between its crashes.
func Shaky(pod *corev1.Pod, now time.Time) bool {
	return slices.ContainsFunc(longRunning(pod), func(container corev1.ContainerStatus) bool {
		last := lastRun(container)
		return last != nil && length(last) < steadyRun && !outlasted(container, now)
	})
}

// Flapping reports whether a pod keeps crashing, though it may be ready at this moment.
func Flapping(pod *corev1.Pod, now time.Time) bool {
	return Restarts(pod) >= LoopRestarts && Shaky(pod, now)
}

// longRunning returns the containers that run for as long as the pod does. Those include
// its sidecars, which are init containers that are always restarted.
func longRunning(pod *corev1.Pod) []corev1.ContainerStatus {
	statuses := slices.Clip(pod.Status.ContainerStatuses)
	for _, status := range pod.Status.InitContainerStatuses {
		isSidecar := func(c corev1.Container) bool {
			return c.Name == status.Name && c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
		}
		if slices.ContainsFunc(pod.Spec.InitContainers, isSidecar) {
			statuses = append(statuses, status)
		}
	}
	return statuses
}

// lastRun returns how a container last ended, or nil.
func lastRun(container corev1.ContainerStatus) *corev1.ContainerStateTerminated {
	return cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
}

func length(run *corev1.ContainerStateTerminated) time.Duration {
	// containerd says that a container which it could not start began in 1970.
	if run.StartedAt.Unix() <= 0 {
		return 0
	}
	return run.FinishedAt.Sub(run.StartedAt.Time)
}

// outlasted is for a container that has a last run. Its count of restarts never falls, so
// only a longer run shows that they are history.
func outlasted(container corev1.ContainerStatus, now time.Time) bool {
	running := container.State.Running
	return running != nil && now.Sub(running.StartedAt.Time) > length(lastRun(container))+ProofTime
}
