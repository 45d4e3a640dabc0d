package steer

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/nodedrover/drover/shared/aws/asg"
)

const doNotDisrupt = "annotations: {karpenter.sh/do-not-disrupt: 'true'}"

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	var value T
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return &value
}

func TestWhatAPodCosts(t *testing.T) {
	for _, c := range []struct {
		name, pod string
		want      int
	}{
		{"one that must move", "{}", 1},
		{"a DaemonSet's", "metadata: {ownerReferences: [{kind: DaemonSet, controller: true}]}", 0},
		{"an annotated one", "metadata: {" + doNotDisrupt + "}", protectedCost},
		{"an annotated one that has finished", "{metadata: {" + doNotDisrupt + "}, status: {phase: Succeeded}}", 0},
		{"an annotated one that is terminating", "metadata: {" + doNotDisrupt + ", deletionTimestamp: '2026-06-01T12:00:00Z'}", 1},
	} {
		if got := podCost(parse[corev1.Pod](t, c.pod)); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}

func TestWhatANodeCosts(t *testing.T) {
	for _, c := range []struct {
		name, node string
		want       int
	}{
		{"a Ready one", "status: {conditions: [{type: Ready, status: 'True'}]}", 6},
		{"one that is not Ready", "{}", 0},
		{"an annotated one", "metadata: {" + doNotDisrupt + "}", protectedCost},
		{"one that is being drained", `metadata: {annotations: {drover/drain: '{"format":1,"phase":"draining"}'}}`, -1},
	} {
		if got := nodeCost(parse[corev1.Node](t, c.node), 5); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}

func TestWhichInstancesAreChosen(t *testing.T) {
	members := []asg.Member{
		{ID: "a1", Zone: "a", State: "InService", Weight: 1},
		{ID: "a2", Zone: "a", State: "Standby", Weight: 1},
		{ID: "b1", Zone: "b", State: "InService", Weight: 1},
		{ID: "b2", Zone: "b", State: "Pending", Weight: 1},
		{ID: "heavy", Zone: "c", State: "InService", Weight: 3},
	}
	for _, c := range []struct {
		name  string
		costs map[string]int
		units int32
		want  []string
	}{
		{"from the fullest zone, in turn", nil, 2, []string{"b1", "a1"}},
		{"the cheapest first", map[string]int{"b1": 2, "b2": 1}, 2, []string{"a1", "b2"}},
		{"a heavy one that fits", map[string]int{"heavy": -1}, 3, []string{"heavy"}},
		{"none that weighs too much", map[string]int{"heavy": -1}, 1, []string{"b1"}},
		{"none in Standby", nil, 10, []string{"b1", "a1", "b2", "heavy"}},
	} {
		if got := choose(members, c.costs, c.units); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}
