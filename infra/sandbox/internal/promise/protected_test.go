package promise

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
)

func TestWhichPodsMayBeEvicted(t *testing.T) {
	evictOf := func(kind *k8s.Kind, key, value string) func(*scene) {
		return func(s *scene) {
			s.deploy(k8s.Workload{Kind: kind, Replicas: 1, Annotations: map[string]string{key: value}})
			s.evict(1)
		}
	}
	bare := k8s.Workload{Kind: k8s.Pods, Replicas: 1}
	runTrials(t, watchProtected, []trial{
		{"a Deployment's", "", evictOf(k8s.Deployments, "other", "true")},
		{"a bare one", BarePodEvicted, evictOf(k8s.Pods, "other", "true")},
		{"a bare one that is safe to evict", "", evictOf(k8s.Pods, safeToEvict, "true")},
		{"a Job's", JobEvicted, evictOf(k8s.Jobs, "other", "true")},
		{"one that is not safe to evict", ProtectedPodEvicted, evictOf(k8s.Deployments, safeToEvict, "false")},
		{"one not to be disrupted", ProtectedPodEvicted, evictOf(k8s.Deployments, doNotDisrupt, "true")},
		{"one not to be disrupted for hours", ProtectedPodEvicted, evictOf(k8s.Deployments, doNotDisrupt, "12h")},
		{"one whose protection has run out", "", evictOf(k8s.Deployments, doNotDisrupt, "1m")},
		{"a bare one, with --force", "", func(s *scene) {
			s.deploy(bare)
			s.force(true)
			s.evict(1)
		}},
		{"a bare one, on a request without --force", BarePodEvicted, func(s *scene) {
			s.deploy(bare)
			s.force(false)
			s.evict(1)
		}},
		{"a bare one, from a node that EC2 is taking", "", func(s *scene) {
			s.deploy(bare)
			s.Instances.WarnSpot(s.old[0].Instance)
			s.evict(1)
		}},
	})
}

func TestWhichNodesMayBeTerminated(t *testing.T) {
	annotate := func(s *scene) {
		s.Kube.EditNode(s.old[0].NodeName(), func(n *corev1.Node) { metav1.SetMetaDataAnnotation(&n.ObjectMeta, doNotDisrupt, "true") })
	}
	// leaveVolume leaves a bound volume whose pod is gone.
	leaveVolume := func(s *scene, w k8s.Workload) {
		s.deploy(w)
		s.Kube.Scale("default", "app", 0)
		s.Run(time.Minute)
	}
	runTrials(t, watchProtected, []trial{
		{"one with a local volume", LocalVolumeLost, func(s *scene) {
			leaveVolume(s, k8s.Workload{Replicas: 1, LocalVolume: true})
			s.terminate(s.old[0])
		}},
		{"its neighbour", "", func(s *scene) {
			leaveVolume(s, k8s.Workload{Replicas: 1, LocalVolume: true})
			s.terminate(s.old[1])
		}},
		{"one with a local volume, with --force", "", func(s *scene) {
			leaveVolume(s, k8s.Workload{Replicas: 1, LocalVolume: true})
			s.force(true)
			s.terminate(s.old[0])
		}},
		{"one with an EBS volume", "", func(s *scene) {
			leaveVolume(s, k8s.Workload{Replicas: 1, Volume: true})
			s.terminate(s.old[0])
		}},
		{"one that is protected from scale-in", ProtectedNodeEnded, func(s *scene) {
			s.old[0].Protected = true
			s.terminate(s.old[0])
		}},
		{"one that is protected as all of its group are", "", func(s *scene) {
			s.old[0].Protected = true
			s.group.Settings.NewInstancesProtectedFromScaleIn = new(true)
			s.terminate(s.old[0])
		}},
		{"one not to be disrupted", ProtectedNodeEnded, func(s *scene) {
			annotate(s)
			s.Run(time.Minute)
			s.terminate(s.old[0])
		}},
		{"one that was annotated a moment before", "", func(s *scene) {
			annotate(s)
			s.terminate(s.old[0])
		}},
	})
}
