package promise

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2instances"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
)

func TestTheOnlyPodThatMayBeDeletedPastItsBudget(t *testing.T) {
	// A deletion has all that the exception asks for, until a trial takes a part away.
	type deletion struct {
		app              k8s.Workload
		suspect, refused bool
	}
	deleteWith := func(change func(*deletion)) func(*scene) {
		return func(s *scene) {
			d := deletion{app: k8s.Workload{Replicas: 1, MinAvailable: "1", Failure: crashes.Pods}, suspect: true, refused: true}
			change(&d)
			s.deploy(d.app)
			if d.suspect {
				s.editNode(s.old[0], func(n *corev1.Node) {
					n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: SuspectTaint, Effect: corev1.TaintEffectNoSchedule})
				})
			}
			if d.refused && s.Kube.Evict("lifecycle", s.pod(s.old[0]), &metav1.DeleteOptions{}) == nil {
				s.t.Fatal("the budget allowed the eviction")
			}
			s.Kube.DeletePod("lifecycle", s.pod(s.old[0]), nil)
		}
	}
	runTrials(t, watchVoluntary, []trial{
		{"it crash-loops on a suspect node", "", deleteWith(func(*deletion) {})},
		{"its node is not suspect", PodDeleted, deleteWith(func(d *deletion) { d.suspect = false })},
		{"its eviction was not tried", PodDeleted, deleteWith(func(d *deletion) { d.refused = false })},
		{"it is ready", PodDeleted, deleteWith(func(d *deletion) { d.app.Failure = k8s.Failure{} })},
		{"it only hangs", PodDeleted, deleteWith(func(d *deletion) { d.app.Failure.Symptom = k8s.Hang })},
		{"it has a volume", PodDeleted, deleteWith(func(d *deletion) { d.app.Volume = true })},
	})
}

func TestADrainMustWaitForItsOwnReplacement(t *testing.T) {
	// oneReplacement puts two nodes in Standby, and lets only one replacement join.
	oneReplacement := func(s *scene) {
		s.standby(s.old[0])
		s.Run(3 * time.Minute)
		s.Instances.Shortages = []ec2instances.Shortage{{}}
		s.standby(s.old[1])
		s.Run(time.Minute)
	}
	runTrials(t, watchVoluntary, []trial{
		{"none has come", DrainedWhileShort, func(s *scene) {
			s.Instances.Shortages = []ec2instances.Shortage{{}}
			s.standby(s.old[0], s.old[1])
			s.Run(time.Minute)
			s.cordon(s.old[0], true)
		}},
		{"one has come, and one node is drained", "", func(s *scene) {
			oneReplacement(s)
			s.cordon(s.old[0], true)
		}},
		{"one has come, and two are drained", DrainedWhileShort, func(s *scene) {
			oneReplacement(s)
			s.cordon(s.old[0], true)
			s.cordon(s.old[1], true)
		}},
		{"it has come, and an old node is not Ready", "", func(s *scene) {
			s.old[1].Kubelet.Silence()
			s.standby(s.old[0])
			s.Run(3 * time.Minute)
			s.cordon(s.old[0], true)
		}},
		{"it has come, and is not Ready any more", DrainedWhileShort, func(s *scene) {
			s.standby(s.old[0])
			s.Run(3 * time.Minute)
			s.group.Members()[3].Kubelet.Silence()
			s.Run(2 * time.Minute)
			s.cordon(s.old[0], true)
		}},
	})
}

func TestNoTraceOfADrainOrAnExperimentMayBeLeft(t *testing.T) {
	annotate := func(key string) func(*scene) {
		return func(s *scene) {
			s.editNode(s.old[0], func(n *corev1.Node) { metav1.SetMetaDataAnnotation(&n.ObjectMeta, key, "left") })
		}
	}
	runTrials(t, watchLeftovers, []trial{
		{"somebody else's annotation", "", annotate("example.com/permits")},
		{"permits", MarkLeft, annotate("drover/permits")},
		{"the hostname that was set aside", MarkLeft, annotate("drover/hostname")},
		{"no hostname label", MarkLeft, func(s *scene) {
			s.editNode(s.old[0], func(n *corev1.Node) { delete(n.Labels, corev1.LabelHostname) })
		}},
	})
}
