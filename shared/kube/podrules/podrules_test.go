package podrules_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/nodedrover/drover/shared/kube/podrules"
)

func TestWhichPodsMove(t *testing.T) {
	const (
		daemon  = "ownerReferences: [{kind: DaemonSet, name: d, controller: true}]"
		deleted = "deletionTimestamp: '2026-06-01T12:00:00Z'"
	)
	for _, c := range []struct {
		name, metadata string
		phase          corev1.PodPhase
		moves          bool
	}{
		{name: "a bare pod", moves: true},
		{name: "a replica", metadata: "ownerReferences: [{kind: ReplicaSet, name: r, controller: true}]", moves: true},
		{name: "a terminating pod", metadata: deleted, moves: true},
		{name: "a DaemonSet's pod", metadata: daemon},
		{name: "a DaemonSet that is not the controller", metadata: "ownerReferences: [{kind: DaemonSet, name: d}]", moves: true},
		{name: "a mirror pod", metadata: "annotations: {kubernetes.io/config.mirror: ''}"},
		{name: "a pod that succeeded", phase: corev1.PodSucceeded},
		{name: "a pod that failed", phase: corev1.PodFailed},
	} {
		t.Run(c.name, func(t *testing.T) {
			pod := &corev1.Pod{Status: corev1.PodStatus{Phase: c.phase}}
			if err := yaml.UnmarshalStrict([]byte("{"+c.metadata+"}"), &pod.ObjectMeta); err != nil {
				t.Fatal(err)
			}
			if got := podrules.MustMove(pod); got != c.moves {
				t.Errorf("MustMove = %t, want %t", got, c.moves)
			}
		})
	}
}
