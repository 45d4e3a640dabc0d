package action

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/shared/records/autoscale"
)

var since = time.Unix(1000, 0)

func spell(node *corev1.Node) string {
	text := fmt.Sprint(node.Annotations)
	for _, taint := range node.Spec.Taints {
		text += " " + taint.ToString()
	}
	return text
}

func TestEachMarkGoesOnOnceAndComesOffWithoutTrace(t *testing.T) {
	for marks, want := range map[Marks]string{
		{Outdated: true}:          "map[] theirs drover/outdated:PreferNoSchedule",
		{Shielded: true}:          "map[cluster-autoscaler.kubernetes.io/scale-down-disabled:true drover/shielded:true] theirs",
		{ScalingDownSince: since}: "map[drover/scaling-down:true] theirs ToBeDeletedByClusterAutoscaler=1000:NoSchedule",
	} {
		node := &corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: "theirs"}}}}
		if marks.On(node) {
			t.Errorf("%+v: got them on a clean Node", marks)
		}
		marks.Apply(node)
		marks.Apply(node)
		if got := spell(node); got != want || !marks.On(node) || (Marks{}).On(node) {
			t.Errorf("%+v: got %s, which On does not agree with, or is not %s", marks, got, want)
		}
		Marks{}.Apply(node)
		if got := spell(node); got != "map[] theirs" || !(Marks{}).On(node) {
			t.Errorf("%+v: got %s after taking them off", marks, got)
		}
	}
}

func TestSomebodyElsesMarksStay(t *testing.T) {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{autoscale.ScaleDownDisabled: "true"}},
		Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: toBeDeleted}}},
	}
	want := spell(node)
	Marks{Shielded: true, ScalingDownSince: since}.Apply(node)
	Marks{}.Apply(node)
	if got := spell(node); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheScalersMarkStaysOnlyWhileItRuns(t *testing.T) {
	for _, autoscaled := range []bool{true, false} {
		node := &corev1.Node{}
		autoscale.MarkUnneeded(node, since)
		marks := Marks{Autoscaled: autoscaled}
		on := marks.On(node)
		marks.Apply(node)
		if kept := !autoscale.UnneededSince(node).IsZero(); on != autoscaled || kept != autoscaled {
			t.Errorf("autoscaled is %t: got on %t and kept %t", autoscaled, on, kept)
		}
	}
}

func TestACanaryIsIsolatedOnlyWithAllItsMarks(t *testing.T) {
	for name, undo := range map[string]func(*corev1.Node){
		"":                   func(*corev1.Node) {},
		"cordon":             func(n *corev1.Node) { n.Spec.Unschedulable = false },
		"label":              func(n *corev1.Node) { n.Labels = nil },
		"annotation":         func(n *corev1.Node) { n.Annotations = nil },
		"hostname taken off": func(n *corev1.Node) { n.Labels[corev1.LabelHostname] = "canary" },
		"taint taken off":    func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: "drover/canary"}} },
	} {
		node := &corev1.Node{}
		IsolateCanary{}.Apply(node)
		undo(node)
		if got := Isolated(node); got != (name == "") {
			t.Errorf("without the %s: got %t", name, got)
		}
	}
}
