package workload_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/nodedrover/drover/shared/kube/trim"
	"github.com/nodedrover/drover/shared/kube/workload"
)

var now = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

func podOf(t *testing.T, text string) *corev1.Pod {
	t.Helper()
	pod := &corev1.Pod{}
	if err := yaml.UnmarshalStrict([]byte(text), pod); err != nil {
		t.Fatal(err)
	}
	pod.Namespace = "default"
	return pod
}

func TestAPodsWorkloadAndRevision(t *testing.T) {
	owned := func(kind, name, more string) string {
		return "metadata: {ownerReferences: [{kind: " + kind + ", name: " + name + ", controller: true}], " + more + "}\n"
	}
	for name, c := range map[string]struct {
		pod      string
		want     workload.ID
		revision string
		judged   bool
	}{
		"a Deployment's":     {owned("ReplicaSet", "my-shop-5d4f", "labels: {pod-template-hash: 5d4f}"), "default/Deployment/my-shop", "5d4f", true},
		"an Argo Rollout's":  {owned("ReplicaSet", "shop-77", "labels: {rollouts-pod-template-hash: '77'}"), "default/Rollout/shop", "77", true},
		"a plain ReplicaSet": {owned("ReplicaSet", "shop-a", ""), "default/ReplicaSet/shop-a", "", true},
		"a StatefulSet's":    {owned("StatefulSet", "db", "labels: {controller-revision-hash: db-9}"), "default/StatefulSet/db", "db-9", true},
		"an operator's":      {owned("Cluster", "pg", "") + "spec: {containers: [{image: a}, {image: b}]}", "default/Cluster/pg", "a,b", true},
		"one that opts out":  {owned("StatefulSet", "db", "annotations: {drover/judge: 'false'}"), "default/StatefulSet/db", "", false},
		"a Job's":            {owned("Job", "report", "") + "spec: {restartPolicy: Never}", "", "", false},
		"a DaemonSet's":      {owned("DaemonSet", "agent", ""), "", "", false},
		"a bare pod":         {"{}", "", "", false},
	} {
		pod := podOf(t, c.pod)
		if workload.Of(pod) != c.want || workload.Revision(pod) != c.revision || workload.Judged(pod) != c.judged {
			t.Errorf("%s: got %q, %q and %t", name, workload.Of(pod), workload.Revision(pod), workload.Judged(pod))
		}
	}
	if got := workload.ID("default/Deployment/shop").String(); got != "Deployment default/shop" {
		t.Errorf("got %q", got)
	}
}

func TestHowAPodIsDoing(t *testing.T) {
	at := func(clock string) string { return "'2026-06-01T" + clock + "Z'" }
	status := func(ready, since, container string) string {
		return "spec: {nodeName: n}\nstatus: {phase: Running, conditions: [{type: Ready, status: '" + ready + "', lastTransitionTime: " + at(since) + "}], " + container + "}"
	}
	runs := func(restarts, since string) string {
		return "containerStatuses: [{restartCount: " + restarts + ", state: {running: {startedAt: " + at(since) + "}}}]"
	}
	crashed := func(restarts, from, to string) string {
		return "[{restartCount: " + restarts + ", state: {waiting: {reason: CrashLoopBackOff}}, " +
			"lastState: {terminated: {reason: Error, exitCode: 2, message: secret, startedAt: " + at(from) + ", finishedAt: " + at(to) + "}}}]"
	}
	type doing struct{ running, up, proved, looping bool }
	const loop = "CrashLoopBackOff (Error, exit code 2)"
	for name, c := range map[string]struct {
		pod     string
		want    doing
		symptom string
	}{
		"ready for a minute":    {pod: status("True", "11:59:00", runs("0", "11:58:00")), want: doing{running: true, up: true, proved: true}},
		"for a second less":     {pod: status("True", "11:59:01", runs("0", "11:58:00")), want: doing{running: true, up: true}},
		"for nine seconds":      {pod: status("True", "11:59:51", runs("0", "11:58:00")), want: doing{running: true}},
		"restarted while ready": {pod: status("True", "11:00:00", runs("1", "11:59:30"))},
		"recovered":             {pod: status("True", "11:59:00", runs("5", "11:58:50")), want: doing{running: true, up: true, proved: true}},
		"a standby":             {status("False", "11:00:00", runs("0", "11:00:00")), doing{running: true}, "Running, and not ready"},
		"terminating":           {pod: "metadata: {deletionTimestamp: " + at("12:00:30") + "}\n" + status("True", "11:00:00", runs("0", "11:00:00"))},
		"two crashes":           {status("False", "11:59:00", "containerStatuses: "+crashed("2", "11:59:50", "11:59:55")), doing{}, "CrashLoopBackOff"},
		"three":                 {status("False", "11:59:55", "containerStatuses: "+crashed("3", "11:59:50", "11:59:55")), doing{looping: true}, loop},
		"in an init container":  {status("False", "11:59:00", "initContainerStatuses: "+crashed("3", "11:59:50", "11:59:55")), doing{looping: true}, loop},
		"killed by its probe":   {status("False", "11:50:00", "containerStatuses: "+crashed("3", "11:57:00", "11:59:55")), doing{looping: true}, loop},
		"one after a long run":  {status("False", "11:59:55", "containerStatuses: "+crashed("9", "11:00:00", "11:59:55")), doing{}, "CrashLoopBackOff"},
		"it cannot be started": {
			status("False", "11:58:00", "containerStatuses: "+strings.Replace(crashed("3", "00:00:00", "11:59:55"), "2026-06-01", "1970-01-01", 1)), doing{looping: true}, loop,
		},
		"with no node": {"{}", doing{}, "Pending, with no node"},
	} {
		pod := podOf(t, c.pod)
		if name == "in an init container" {
			pod.Status.Phase = corev1.PodPending
		}
		got := doing{workload.Running(pod, now), workload.Up(pod, now), workload.Proved(pod, now), workload.CrashLooping(pod, now)}
		if got != c.want || workload.LastCrash(pod, now).IsZero() == c.want.looping {
			t.Errorf("%s: got %+v and a crash at %s, want %+v", name, got, workload.LastCrash(pod, now), c.want)
		}
		if c.symptom != "" && workload.Symptom(pod, now) != c.symptom {
			t.Errorf("%s: got the symptom %q, want %q", name, workload.Symptom(pod, now), c.symptom)
		}
	}
}

func TestASidecarCountsAsAnyContainerDoes(t *testing.T) {
	// The init container was killed after two minutes, for the third time, and has run for 30 seconds since.
	const status = `
status:
  phase: Running
  conditions: [{type: Ready, status: 'True', lastTransitionTime: '2026-06-01T11:50:00Z'}]
  containerStatuses: [{state: {running: {startedAt: '2026-06-01T11:50:00Z'}}}]
  initContainerStatuses:
  - name: proxy
    restartCount: 3
    state: {running: {startedAt: '2026-06-01T11:59:30Z'}}
    lastState: {terminated: {exitCode: 137, startedAt: '2026-06-01T11:57:00Z', finishedAt: '2026-06-01T11:59:00Z'}}`
	for spec, isSidecar := range map[string]bool{
		"[{name: setup}, {name: proxy, restartPolicy: Always}]": true,
		"[{name: setup, restartPolicy: Always}, {name: proxy}]": false,
	} {
		pod := trim.New().TrimWithHealth(podOf(t, "spec: {initContainers: "+spec+"}"+status))
		if workload.Flapping(pod, now) != isSidecar || workload.Proved(pod, now) == isSidecar {
			t.Errorf("%s: got flapping %t and proved %t", spec, workload.Flapping(pod, now), workload.Proved(pod, now))
		}
	}
}
