package story

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
)

// narratePods adds the applications' pods to the timeline. The functions log nodes, and
// a failure of a promise about workloads cannot be read from those.
func (r *run) narratePods() {
	say := func(pod *corev1.Pod, what string) {
		if pod.Namespace == metav1.NamespaceDefault {
			r.Say("pods", fmt.Sprintf("%s %s on %s", pod.Name, what, pod.Spec.NodeName))
		}
	}
	r.Kube.OnRemoval(func(removal k8s.Removal) {
		if removal.Caller != "" {
			say(removal.Pod, "is removed by "+removal.Caller)
		}
	})
	r.Kube.OnPod(func(before, after *corev1.Pod) {
		if before == nil || after == nil || k8s.PodReady(before) == k8s.PodReady(after) {
			return
		}
		if k8s.PodReady(after) {
			say(after, "is ready")
		} else {
			say(after, "is no longer ready")
		}
	})
}
