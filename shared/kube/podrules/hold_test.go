package podrules_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/nodedrover/drover/shared/kube/podrules"
)

var now = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

// overlay lays each text of YAML over the value.
func overlay[T any](t *testing.T, value *T, texts ...string) *T {
	t.Helper()
	for _, text := range texts {
		if err := yaml.UnmarshalStrict([]byte(text), value); err != nil {
			t.Fatal(err)
		}
	}
	return value
}

func machine(t *testing.T) podrules.Machine {
	const node = `
metadata:
  name: ip-1.ec2.internal
  labels:
    kubernetes.io/hostname: ip-1
    topology.kubernetes.io/zone: a
    topology.ebs.csi.aws.com/zone: a
    topology.topolvm.io/node: ip-1.ec2.internal
    openebs.io/nodeid: rack-7
    example.com/machine: i-1
spec: {providerID: "aws:///a/i-1"}`
	return podrules.Machine{Instance: "i-1", Node: overlay(t, &corev1.Node{}, node)}
}

func TestWhichPodsHoldTheirNode(t *testing.T) {
	const (
		replica   = "metadata: {ownerReferences: [{kind: ReplicaSet, controller: true}]}"
		bare      = "metadata: {ownerReferences: []}"
		daemon    = "metadata: {ownerReferences: [{kind: DaemonSet, controller: true}]}"
		job       = "spec: {restartPolicy: OnFailure}"
		exiting   = "metadata: {deletionTimestamp: '2026-06-01T12:00:00Z'}"
		finished  = "status: {phase: Succeeded}"
		hourOld   = "status: {startTime: '2026-06-01T11:00:00Z'}"
		noOwner   = "has no controller that would replace it"
		protected = "is annotated karpenter.sh/do-not-disrupt"
		unsafe    = "is annotated cluster-autoscaler.kubernetes.io/safe-to-evict="
	)
	safe := func(value string) string {
		return "metadata: {annotations: {" + podrules.SafeToEvictAnnotation + ": '" + value + "'}}"
	}
	doNotDisrupt := func(value string) string {
		return "metadata: {annotations: {" + podrules.DoNotDisruptAnnotation + ": '" + value + "'}}"
	}
	for _, c := range []struct {
		name    string
		pod     []string
		hold    string
		awaited bool
	}{
		{name: "a replica"},
		{name: "an operator's pod", pod: []string{"metadata: {ownerReferences: [{kind: Cluster, controller: true}]}"}},
		{name: "one with scratch space", pod: []string{"spec: {volumes: [{emptyDir: {}}, {hostPath: {path: /}}]}"}},
		{name: "a bare pod", pod: []string{bare}, hold: noOwner},
		{name: "a bare pod that is safe to evict", pod: []string{bare, safe("true")}},
		{name: "a bare pod that is exiting", pod: []string{bare, exiting}},
		{name: "a bare pod that has finished", pod: []string{bare, finished}},
		{name: "a bare pod that belongs to its node", pod: []string{bare, "metadata: {annotations: {" + podrules.DaemonPodAnnotation + ": 'true'}}"}},
		{name: "a mirror pod", pod: []string{bare, "metadata: {annotations: {kubernetes.io/config.mirror: x}}"}},
		{name: "a bare pod that runs to completion", pod: []string{bare, job}, awaited: true},
		{name: "a Job", pod: []string{job}, awaited: true},
		{name: "a Job that is safe to evict", pod: []string{job, safe("true")}},
		{name: "a Job that is safe on completion", pod: []string{job, safe("on-completion")}, awaited: true},
		{name: "a Job that is exiting", pod: []string{job, exiting}},
		{name: "a Job that has finished", pod: []string{job, finished}},
		{name: "a replica that is safe on completion", pod: []string{safe("on-completion")}, hold: unsafe + "on-completion"},
		{name: "not safe to evict", pod: []string{safe("false")}, hold: unsafe + "false"},
		{name: "a DaemonSet's pod that is not safe to evict", pod: []string{daemon, safe("false")}},
		{name: "do-not-disrupt", pod: []string{doNotDisrupt("true"), safe("true")}, hold: protected},
		{name: "do-not-disrupt on a DaemonSet's pod", pod: []string{daemon, doNotDisrupt("true")}, hold: protected},
		{name: "do-not-disrupt on a pod that is exiting", pod: []string{doNotDisrupt("true"), exiting}},
		{name: "do-not-disrupt on a pod that has finished", pod: []string{doNotDisrupt("true"), finished}},
		{name: "a duration that is running", pod: []string{doNotDisrupt("61m"), hourOld}, hold: protected},
		{name: "a duration that is over", pod: []string{doNotDisrupt("1h"), hourOld}},
		{name: "a duration that has not begun", pod: []string{doNotDisrupt("1s")}, hold: protected},
		{name: "a duration of nothing", pod: []string{doNotDisrupt("0")}},
		{name: "do-not-disrupt set to false", pod: []string{doNotDisrupt("false")}},
	} {
		t.Run(c.name, func(t *testing.T) {
			pod := overlay(t, overlay(t, &corev1.Pod{}, replica), c.pod...)
			if got := podrules.PodHold(pod, now); got != c.hold {
				t.Errorf("PodHold = %q, want %q", got, c.hold)
			}
			m := machine(t)
			m.Pods = []*corev1.Pod{pod}
			if held := m.Hold(now) != ""; held != (c.hold != "") {
				t.Errorf("Hold = %q, and the pod's is %q", m.Hold(now), c.hold)
			}
			if busy := m.Busy(now) != m.Hold(now); busy != c.awaited {
				t.Errorf("Busy = %q, want a pod that is waited for: %t", m.Busy(now), c.awaited)
			}
		})
	}
}

func TestWhichVolumesHoldANode(t *testing.T) {
	in := func(key, values string) string {
		return "{matchExpressions: [{key: " + key + ", operator: In, values: [" + values + "]}]}"
	}
	for _, c := range []struct {
		name, terms string
		holds       bool
	}{
		{"a local or local-path volume", in("kubernetes.io/hostname", "ip-1"), true},
		{"one that names the Node", "{matchFields: [{key: metadata.name, operator: In, values: [ip-1.ec2.internal]}]}", true},
		{"TopoLVM's", in("topology.topolvm.io/node", "ip-1.ec2.internal"), true},
		{"OpenEBS's, with an id of the user's", in("openebs.io/nodeid", "rack-7"), true},
		{"an unknown driver's, by instance id", in("example.com/machine", "i-1"), true},
		{"one with a replica on another node", in("kubernetes.io/hostname", "ip-1, ip-2"), true},
		{"another node's", in("kubernetes.io/hostname", "ip-2"), false},
		{"an EBS volume", in("topology.ebs.csi.aws.com/zone", "a"), false},
		{"one that its zone can mount too", in("kubernetes.io/hostname", "ip-1") + "," + in("topology.kubernetes.io/zone", "a"), false},
		{"one that avoids a node", "{matchExpressions: [{key: kubernetes.io/hostname, operator: NotIn, values: [ip-2]}]}", false},
		{"one with no terms", "", false},
	} {
		m := machine(t)
		overlay(t, &m.Volumes, "{shop/anywhere: null, shop/data: {nodeSelectorTerms: ["+c.terms+"]}}")
		want := ""
		if c.holds {
			want = "node ip-1.ec2.internal has the local volume of claim shop/data"
		}
		if got := m.Hold(now); got != want {
			t.Errorf("%s: got %q, want %q", c.name, got, want)
		}
	}
}

func TestAnEphemeralVolumeGoesWithItsPod(t *testing.T) {
	m := machine(t)
	overlay(t, &m.Volumes, "shop/web-tmp: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [ip-1]}]}]}")
	m.Pods = append(m.Pods, overlay(t, &corev1.Pod{},
		"metadata: {namespace: shop, name: web, ownerReferences: [{controller: true}]}", "spec: {volumes: [{name: tmp, ephemeral: {}}]}"))
	if got := m.Hold(now); got != "" {
		t.Errorf("got %q, want no hold", got)
	}
}

func TestTheFirstLocalClaimThatOutlivesItsPodIsNamed(t *testing.T) {
	const local = ": {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [ip-1]}]}]}"
	m := machine(t)
	for _, claim := range []string{"shop/web-tmp", "shop/web-logs", "shop/web-data", "shop/web-cache", "shop/web-index"} {
		overlay(t, &m.Volumes, claim+local)
	}
	m.Pods = append(m.Pods, overlay(t, &corev1.Pod{},
		"metadata: {namespace: shop, name: web, ownerReferences: [{controller: true}]}",
		"spec: {volumes: [{name: cache, ephemeral: {}}, {name: data, persistentVolumeClaim: {claimName: web-data}}]}"))
	if got, want := m.Hold(now), "node ip-1.ec2.internal has the local volume of claim shop/web-data"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnInstanceOrItsNodeCanBeProtected(t *testing.T) {
	withoutNode := podrules.Machine{Instance: "i-1", Protected: true}
	if got, want := withoutNode.Hold(now), "instance i-1 is protected from scale-in"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for value, holds := range map[string]bool{"true": true, "false": false, "": false} {
		m := machine(t)
		m.Node.Annotations = map[string]string{podrules.DoNotDisruptAnnotation: value}
		if got := m.Hold(now); (got != "") != holds {
			t.Errorf("with %q, got %q, want a hold: %t", value, got, holds)
		}
	}
}
