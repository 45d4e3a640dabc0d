package fit_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// parse lays pieces of YAML over one another.
func parse[T any](t *testing.T, texts ...string) *T {
	t.Helper()
	var value T
	for _, text := range texts {
		if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
	}
	return &value
}

// newPod returns a pod in the namespace default with the label app=a, unless the YAML says otherwise.
func newPod(t *testing.T, texts ...string) *corev1.Pod {
	t.Helper()
	return parse[corev1.Pod](t, append([]string{"metadata: {namespace: default, labels: {app: a}}"}, texts...)...)
}

// newNode returns a node with 2 CPUs.
func newNode(t *testing.T, texts ...string) *corev1.Node {
	t.Helper()
	return parse[corev1.Node](t, append([]string{"status: {allocatable: {cpu: 2, memory: 4Gi, pods: 10}}"}, texts...)...)
}

func inZone(zone string) string {
	return "metadata: {labels: {kubernetes.io/hostname: same, zone: " + zone + "}}"
}

func requests(list string) string {
	return "spec: {containers: [{resources: {requests: {" + list + "}}}]}"
}

const (
	terminating = "metadata: {deletionTimestamp: '2026-06-01T12:00:00Z'}"
	otherApp    = "metadata: {labels: {app: b}}"
	elsewhere   = "metadata: {namespace: other}"
	tainted     = "spec: {taints: [{key: team, effect: NoSchedule}]}"
)
