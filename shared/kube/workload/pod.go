package workload

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/kube"
)

const (
	// ProofTime is how long a pod must be ready, with no restart, to show that it works.
	ProofTime = time.Minute
	// settleTime is asked of a pod that has never restarted. One without a readiness probe
	// is ready as soon as it starts, even if it is about to crash.
	settleTime = 10 * time.Second
)

// Proved reports whether the pod has been ready for ProofTime, with no restart in that time.
func Proved(pod *corev1.Pod, now time.Time) bool { return ReadyFor(pod, now) >= ProofTime }

// Up reports whether the pod serves, and has done so for long enough to be counted on.
func Up(pod *corev1.Pod, now time.Time) bool { return ReadyFor(pod, now) >= settlingOf(pod) }

// Running is Up without readiness. A standby that is ready only while it leads is Running.
func Running(pod *corev1.Pod, now time.Time) bool { return RunningFor(pod, now) >= settlingOf(pod) }

func settlingOf(pod *corev1.Pod) time.Duration {
	if Restarts(pod) > 0 {
		return ProofTime
	}
	return settleTime
}

// RunningFor returns how long all of the pod's containers have run, or -1 if one does not.
func RunningFor(pod *corev1.Pod, now time.Time) time.Duration {
	if pod.DeletionTimestamp != nil || pod.Status.Phase != corev1.PodRunning {
		return -1
	}
	started := pod.CreationTimestamp.Time
	for _, container := range longRunning(pod) {
		running := container.State.Running
		if running == nil {
			return -1
		}
		if running.StartedAt.After(started) {
			started = running.StartedAt.Time
		}
	}
	return now.Sub(started)
}

// ReadyFor returns how long the pod has been ready with no restart, or -1 if it is not ready.
func ReadyFor(pod *corev1.Pod, now time.Time) time.Duration {
	if !kube.PodReady(pod) {
		return -1
	}
	return min(now.Sub(ReadinessChanged(pod)), RunningFor(pod, now))
}

// Lapsed reports whether the pod has been ready in its present run, and no longer is.
func Lapsed(pod *corev1.Pod, now time.Time) bool {
	// The kubelet may report a crash only after it has started the container again.
	return !kube.PodReady(pod) && RunningFor(pod, now) > now.Sub(ReadinessChanged(pod))+settleTime
}

// ReadinessChanged returns when the pod last became ready or ceased to be, or else its creation.
func ReadinessChanged(pod *corev1.Pod) time.Time {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && !condition.LastTransitionTime.IsZero() {
			return condition.LastTransitionTime.Time
		}
	}
	return pod.CreationTimestamp.Time
}

// CannotPull reports whether one of the pod's containers waits for its image.
func CannotPull(pod *corev1.Pod) bool {
	return slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName"}, waitingReason(pod))
}

func waitingReason(pod *corev1.Pod) string {
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil {
			return waiting.Reason
		}
	}
	return ""
}

// Unschedulable reports whether the scheduler has found no place for the pod.
func Unschedulable(pod *corev1.Pod) bool {
	if pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil {
		return false
	}
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
	})
}

// Symptom says how a pod that is not ready, or is Flapping, fails, in words that are equal
// for pods that fail alike. It leaves out the containers' own messages, which may hold secrets.
func Symptom(pod *corev1.Pod, now time.Time) string {
	crash := relapseOf(pod, now)
	if kube.PodReady(pod) && Flapping(pod, now) {
		crash = lastRun(mostRestarted(pod))
	}
	if crash != nil {
		return fmt.Sprintf("CrashLoopBackOff (%s, exit code %d)", crash.Reason, crash.ExitCode)
	}
	if pod.Spec.NodeName == "" {
		return "Pending, with no node"
	}
	if reason := waitingReason(pod); reason != "" {
		return reason
	}
	return string(pod.Status.Phase) + ", and not ready"
}
