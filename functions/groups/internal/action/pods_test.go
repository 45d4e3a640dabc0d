package action

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/kube/drain"
)

func TestAFenceLeavesANodeAsItFoundIt(t *testing.T) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{corev1.LabelHostname: "a"}, Annotations: map[string]string{}}}
	for range 2 {
		Fence{On: true, Hide: true}.Apply(node)
	}
	if !Fenced(node) || len(node.Spec.Taints) != 1 || len(node.Labels) != 0 || node.Spec.Unschedulable {
		t.Errorf("got %+v, want one taint, no hostname and no cordon", node)
	}
	// Somebody may take the taint off, and the label must still come back.
	node.Spec.Taints = nil
	if !Fenced(node) {
		t.Error("a node without its hostname does not count as fenced")
	}
	Fence{}.Apply(node)
	if Fenced(node) || node.Labels[corev1.LabelHostname] != "a" || len(node.Annotations) != 0 {
		t.Errorf("got %+v, want only its hostname", node)
	}
}

func TestAPermitOnlyLengthensAPacedDrain(t *testing.T) {
	noon := time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		paced     bool
		ask, want time.Duration
	}{
		"later":     {true, time.Hour, time.Hour},
		"earlier":   {true, -time.Hour, 0},
		"not paced": {false, time.Hour, 0},
	} {
		node := &corev1.Node{}
		drain.Status{Phase: drain.Draining, Generation: 7, Order: drain.Order{Paced: c.paced, Deadline: noon}}.Write(node)
		Permit{Permits: drain.Permits{Pods: []drain.Permit{{Pod: "a"}}}, Deadline: noon.Add(c.ask)}.Apply(node)
		status := drain.StatusOf(node)
		if !status.Deadline.Equal(noon.Add(c.want)) || status.Generation != 7 || len(drain.PermitsOf(node).Pods) != 1 {
			t.Errorf("%s: got %+v and %+v", name, status, drain.PermitsOf(node))
		}
	}
}
