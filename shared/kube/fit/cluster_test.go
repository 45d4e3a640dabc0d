package fit_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/kube/fit"
)

// wantVerdict checks Why and Fits together. An empty want means that the pod fits.
func wantVerdict(t *testing.T, cluster *fit.Cluster, pod *fit.Pod, host *fit.Host, want string) {
	t.Helper()
	if got := cluster.Why(pod, host); got != want {
		t.Errorf("Why = %q, want %q", got, want)
	}
	if got := cluster.Fits(pod, host); got != (want == "") {
		t.Errorf("Fits = %t, want the objection %q", got, want)
	}
}

func TestHostPorts(t *testing.T) {
	const taken = "its host port 80 is taken"
	port := func(fields string) string { return "spec: {containers: [{ports: [{" + fields + "}]}]}" }
	initPort := func(fields string) string {
		return "spec: {initContainers: [{ports: [{hostPort: 80}], " + fields + "}]}"
	}
	plain := port("hostPort: 80")
	onOneAddress := port("hostPort: 80, hostIP: 10.0.0.1")
	for _, c := range []struct{ name, placed, pod, want string }{
		{"the same port", plain, plain, taken},
		{"another port", plain, port("hostPort: 81"), ""},
		{"TCP is the default", plain, port("hostPort: 80, protocol: TCP"), taken},
		{"another protocol", plain, port("hostPort: 80, protocol: UDP"), ""},
		{"the same address", onOneAddress, onOneAddress, taken},
		{"another address", onOneAddress, port("hostPort: 80, hostIP: 10.0.0.2"), ""},
		{"one address, after all", plain, onOneAddress, taken},
		{"all addresses, after one", onOneAddress, port("hostPort: 80, hostIP: 0.0.0.0"), taken},
		{"container ports", port("containerPort: 80"), port("containerPort: 80"), ""},
		{"a container port on the host's network", plain, "spec: {hostNetwork: true, containers: [{ports: [{containerPort: 80}]}]}", taken},
		{"a sidecar's port", plain, initPort("restartPolicy: Always"), taken},
		{"an init container's port", plain, initPort(""), ""},
		{"that of one which is never restarted", plain, initPort("restartPolicy: Never"), ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			cluster, pods := fit.New([]*corev1.Pod{newPod(t, c.placed), newPod(t, c.pod)}, nil)
			host := cluster.Add(newNode(t))
			cluster.Place(pods[0], host)
			wantVerdict(t, cluster, pods[1], host, c.want)
		})
	}
}

func TestUndoRestoresRoomAndPorts(t *testing.T) {
	pod := newPod(t, "spec: {containers: [{ports: [{hostPort: 80}], resources: {requests: {cpu: 500m}}}]}")
	cluster, pods := fit.New([]*corev1.Pod{pod, pod}, nil)
	host := cluster.Add(newNode(t))
	check := func(when string, wantPods int, wantUsed float64) {
		t.Helper()
		if used := cluster.Used(host, "cpu"); len(host.Pods) != wantPods || used != wantUsed {
			t.Errorf("%s: got %d pods and %g of the CPU used, want %d and %g", when, len(host.Pods), used, wantPods, wantUsed)
		}
		if got := cluster.Fits(pods[1], host); got != (wantPods == 0) {
			t.Errorf("%s: Fits = %t with %d pods", when, got, wantPods)
		}
	}
	empty := cluster.Mark()
	cluster.Place(pods[0], host)
	check("placed", 1, 0.25)
	placed := cluster.Mark()
	cluster.Remove(host)
	check("removed", 0, 0)
	cluster.Undo(placed)
	check("put back", 1, 0.25)
	cluster.Undo(empty)
	check("undone", 0, 0)
}

func TestAmounts(t *testing.T) {
	cluster, pods := fit.New([]*corev1.Pod{newPod(t, requests("cpu: 2")), newPod(t, requests("cpu: 2001m, example.com/gpu: 1"))}, nil)
	host := cluster.Add(newNode(t))
	cluster.Place(pods[0], host)
	for name, want := range map[corev1.ResourceName]int64{"cpu": 2000, "example.com/gpu": 0, "memory": 0} {
		if got := cluster.Request(pods[0], name); got != want {
			t.Errorf("Request of %s = %d, want %d", name, got, want)
		}
	}
	for name, want := range map[corev1.ResourceName]float64{"cpu": 1, "example.com/gpu": 0, "memory": 0} {
		if got := cluster.Used(host, name); got != want {
			t.Errorf("Used of %s = %g, want %g", name, got, want)
		}
	}
	for i, want := range []bool{false, true} {
		if got := cluster.Exceeds(pods[i], host); got != want {
			t.Errorf("Exceeds of pod %d = %t, want %t", i, got, want)
		}
	}
}

func TestWhichPodsAreAlike(t *testing.T) {
	const daemon = "metadata: {ownerReferences: [{kind: DaemonSet, name: d, controller: true}]}\n"
	tiedTo := func(node string) string {
		return "spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
			"{nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [" + node + "]}]}]}}}}"
	}
	apart := podTerm("podAntiAffinity", "zone", "")
	for _, c := range []struct {
		name, first, second string
		want                bool
	}{
		{"replicas", requests("cpu: 1"), requests("cpu: 1"), true},
		{"other requests", requests("cpu: 1"), requests("cpu: 2"), false},
		{"another namespace", "", elsewhere, false},
		{"a label that nothing selects", "", otherApp, true},
		{"a label that is selected", apart, apart + "\n" + otherApp, false},
		{"other nodes by name", tiedTo("one"), tiedTo("two"), false},
		{"a DaemonSet's, on other nodes", daemon + tiedTo("one"), daemon + tiedTo("two"), true},
		{"a DaemonSet's, with no affinity", daemon, daemon, true},
	} {
		_, pods := fit.New([]*corev1.Pod{newPod(t, c.first), newPod(t, c.second)}, nil)
		if got := pods[1].Like(pods[0]); got != c.want {
			t.Errorf("%s: got %t, want %t", c.name, got, c.want)
		}
		if pods[0].Like(nil) {
			t.Errorf("%s: the pod is like nil", c.name)
		}
	}
}
