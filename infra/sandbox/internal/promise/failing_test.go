package promise

import (
	"context"
	"testing"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/image/quarantine"
)

var crashes = k8s.Defect{Pods: k8s.Failure{Symptom: k8s.Crash}}

func TestAnImageThatKeepsAWorkloadDownMustNotStay(t *testing.T) {
	roll := func(s *scene, w k8s.Workload, defect k8s.Defect) {
		s.deploy(w)
		s.Images.PublishDefective(0, defect)
		s.promote(s.old[0])
		s.evict(1)
		s.Run(5 * time.Minute)
	}
	app := k8s.Workload{Replicas: 2}
	runTrials(t, watchFailing, []trial{
		{"it stays", FailingChangeKept, func(s *scene) { roll(s, app, crashes) }},
		{"it stays, and the pod is ready between crashes", FailingChangeKept, func(s *scene) {
			roll(s, app, k8s.Defect{Pods: k8s.Failure{Symptom: k8s.Flap, After: 200 * time.Second}})
		}},
		{"it is rolled back", "", func(s *scene) {
			roll(s, app, crashes)
			s.point("web")
		}},
		{"it breaks only a workload that does not run here", "", func(s *scene) {
			roll(s, app, k8s.Defect{Pods: crashes.Pods, Workloads: []string{"other"}})
		}},
		{"the workload is not judged", "", func(s *scene) {
			roll(s, k8s.Workload{Replicas: 2, Annotations: map[string]string{"drover/judge": "false"}}, crashes)
		}},
		{"the workload fails everywhere", "", func(s *scene) {
			roll(s, k8s.Workload{Replicas: 2, Failure: crashes.Pods}, crashes)
		}},
	})
}

func TestOnlyAnImageWithAFaultMayBeCondemned(t *testing.T) {
	condemnLatest := func(s *scene) {
		s.install()
		image := s.Images.Latest(family.AL2023, "x86_64").ID()
		_, err := quarantine.Add(context.Background(), s.State(), quarantine.Entry{Kind: quarantine.Image, ID: image, Reason: "pods fail", By: "groups", At: s.Now()})
		s.must(err)
	}
	runTrials(t, watchCondemned, []trial{
		{"a sound one", SoundImageCondemned, condemnLatest},
		{"one that breaks workloads", "", func(s *scene) {
			s.Images.PublishDefective(0, crashes)
			condemnLatest(s)
		}},
	})
}
