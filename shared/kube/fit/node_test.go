package fit_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/kube/fit"
)

func TestWhatANodeHasAgainstAPod(t *testing.T) {
	const mismatch = "its node affinity does not match"
	terms := func(operator, zone string) string {
		return "{nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: " + operator + ", values: [" + zone + "]}]}]}"
	}
	affinity := func(terms string) string {
		return "spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " + terms + "}}}"
	}
	claims := func(first, second string) string {
		return "spec: {volumes: [{persistentVolumeClaim: {claimName: " + first + "}}, {persistentVolumeClaim: {claimName: " + second + "}}]}"
	}
	volumes := map[string]*corev1.NodeSelector{
		"default/in-a": parse[corev1.NodeSelector](t, terms("In", "a")),
		"default/in-b": parse[corev1.NodeSelector](t, terms("In", "b")),
	}
	for _, c := range []struct{ name, pod, node, want string }{
		{name: "nothing"},
		{name: "a selector that matches", pod: "spec: {nodeSelector: {zone: a}}"},
		{name: "one that does not", pod: "spec: {nodeSelector: {zone: b}}", want: "its node selector wants the label zone=b"},
		{name: "affinity that matches", pod: affinity(terms("NotIn", "b"))},
		{name: "affinity that does not", pod: affinity(terms("NotIn", "a")), want: mismatch},
		{name: "affinity that cannot be parsed", pod: affinity(terms("Near", "a")), want: mismatch},
		{name: "a taint", node: tainted, want: "it does not tolerate the taint team:NoSchedule"},
		{name: "a NoExecute taint", node: "spec: {taints: [{key: team, effect: NoExecute}]}", want: "it does not tolerate the taint team:NoExecute"},
		{name: "a tolerated taint", node: tainted, pod: "spec: {tolerations: [{key: team, operator: Exists}]}"},
		{name: "a taint that is a preference", node: "spec: {taints: [{key: team, effect: PreferNoSchedule}]}"},
		{name: "volumes that it can mount", pod: claims("in-a", "anywhere")},
		{name: "a volume in another zone", pod: claims("in-a", "in-b"), want: "its volume is in another zone"},
	} {
		t.Run(c.name, func(t *testing.T) {
			pod := newPod(t, c.pod)
			node := newNode(t, inZone("a"), c.node)
			if got := fit.Objection(node, pod, fit.Volumes(pod, volumes)); got != c.want {
				t.Errorf("Objection = %q, want %q", got, c.want)
			}
			cluster, pods := fit.New([]*corev1.Pod{pod}, volumes)
			wantVerdict(t, cluster, pods[0], cluster.Add(node), c.want)
		})
	}
}

func TestARoomAndAClusterAgreeOnWhatIsFree(t *testing.T) {
	for _, c := range []struct{ name, placed, pod, node, lacks string }{
		{name: "an exact fit", placed: requests("cpu: 1500m"), pod: requests("cpu: 500m")},
		{name: "a thousandth too much", placed: requests("cpu: 1500m"), pod: requests("cpu: 501m"), lacks: "cpu"},
		{name: "memory", placed: requests("memory: 3Gi"), pod: requests("cpu: 1, memory: 2Gi"), lacks: "memory"},
		{name: "a resource that the node lacks", pod: requests("nvidia.com/gpu: 1"), lacks: "nvidia.com/gpu"},
		{name: "no pod slot", node: "status: {allocatable: {pods: 1}}", lacks: "pods"},
		{name: "none of an overcommitted resource", placed: requests("cpu: 3"), pod: requests("cpu: 0, memory: 1Gi")},
	} {
		t.Run(c.name, func(t *testing.T) {
			placed := newPod(t, c.placed)
			pod := newPod(t, c.pod)
			node := newNode(t, c.node)
			if got := fit.RoomOn(node, []*corev1.Pod{placed}).Reserve(pod); got != (c.lacks == "") {
				t.Errorf("Reserve = %t, want it to lack %q", got, c.lacks)
			}
			cluster, pods := fit.New([]*corev1.Pod{placed, pod}, nil)
			host := cluster.Add(node)
			cluster.Place(pods[0], host)
			want := ""
			if c.lacks != "" {
				want = "it requests more " + c.lacks + " than is free"
			}
			wantVerdict(t, cluster, pods[1], host, want)
		})
	}
}

func TestARoomShrinksOnlyByWhatItReserves(t *testing.T) {
	finished := newPod(t, requests("cpu: 2"), "status: {phase: Succeeded}")
	room := fit.RoomOn(newNode(t), []*corev1.Pod{finished})
	for i, step := range []struct {
		cpu  string
		want bool
	}{{"1500m", true}, {"1", false}, {"500m", true}, {"1m", false}} {
		if got := room.Reserve(newPod(t, requests("cpu: "+step.cpu))); got != step.want {
			t.Errorf("step %d, of %s: got %t, want %t", i, step.cpu, got, step.want)
		}
	}
}
