package podrules_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/nodedrover/drover/shared/kube/podrules"
)

func TestWhichPodsMoveAndWhichProtectTheirNode(t *testing.T) {
	const (
		annotated = "annotations: {karpenter.sh/do-not-disrupt: 'true'}"
		daemon    = "ownerReferences: [{kind: DaemonSet, name: d, controller: true}]"
		deleted   = "deletionTimestamp: '2026-06-01T12:00:00Z'"
	)
	for _, c := range []struct {
		name, metadata               string
		phase                        corev1.PodPhase
		moves, protects, isAnnotated bool
	}{
		{name: "a bare pod", moves: true},
		{name: "a replica", metadata: "ownerReferences: [{kind: ReplicaSet, name: r, controller: true}]", moves: true},
		{name: "a terminating pod", metadata: deleted, moves: true},
		{name: "a DaemonSet's pod", metadata: daemon},
		{name: "a DaemonSet that is not the controller", metadata: "ownerReferences: [{kind: DaemonSet, name: d}]", moves: true},
		{name: "a mirror pod", metadata: "annotations: {kubernetes.io/config.mirror: ''}"},
		{name: "a pod that succeeded", phase: corev1.PodSucceeded},
		{name: "a pod that failed", phase: corev1.PodFailed},
		{name: "an annotated pod", metadata: annotated, moves: true, protects: true, isAnnotated: true},
		{name: "an annotated DaemonSet pod", metadata: annotated + ", " + daemon, protects: true, isAnnotated: true},
		{name: "an annotated pod that finished", metadata: annotated, phase: corev1.PodSucceeded, isAnnotated: true},
		{name: "an annotated pod that is terminating", metadata: annotated + ", " + deleted, moves: true, isAnnotated: true},
		{name: "the annotation set to false", metadata: "annotations: {karpenter.sh/do-not-disrupt: 'false'}", moves: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			pod := &corev1.Pod{Status: corev1.PodStatus{Phase: c.phase}}
			if err := yaml.UnmarshalStrict([]byte("{"+c.metadata+"}"), &pod.ObjectMeta); err != nil {
				t.Fatal(err)
			}
			if got := podrules.MustMove(pod); got != c.moves {
				t.Errorf("MustMove = %t, want %t", got, c.moves)
			}
			if got := podrules.ProtectsNode(pod); got != c.protects {
				t.Errorf("ProtectsNode = %t, want %t", got, c.protects)
			}
			if got := podrules.Annotated(pod); got != c.isAnnotated {
				t.Errorf("Annotated = %t, want %t", got, c.isAnnotated)
			}
		})
	}
}

func TestANodeIsProtectedOnlyByTrue(t *testing.T) {
	for value, want := range map[string]bool{"true": true, "false": false, "": false} {
		node := &corev1.Node{}
		node.Annotations = map[string]string{"karpenter.sh/do-not-disrupt": value}
		if got := podrules.Annotated(node); got != want {
			t.Errorf("with %q, got %t, want %t", value, got, want)
		}
	}
}
