//go:build e2e

package servers_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/infra/e2e/internal/bed"
	"github.com/nodedrover/drover/shared/aws/instance"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/platform/names"
)

// A victim is a node that one case drains.
type victim struct {
	*bed.Bed
	instance.Instance
}

func (v victim) terminate() {
	v.Emit("aws.autoscaling", events.TerminateAction{LifecycleAction: events.LifecycleAction{Group: v.Group(), Hook: names.TerminateHook, Instance: v.ID}})
}

func (v victim) status() drain.Status {
	return drain.StatusOf(bed.Get(v.Kube.Core.Nodes().Get(v.T.Context(), v.PrivateDNS, metav1.GetOptions{}))(v.Bed))
}

func (v victim) pods() []*corev1.Pod { return v.Kube.Pods("", "spec.nodeName="+v.PrivateDNS) }

func (v victim) completed() bool {
	return slices.ContainsFunc(v.Calls("CompleteLifecycleAction"), func(c bed.Call) bool { return c.Form.Get("InstanceId") == v.ID })
}

// host runs a Deployment that prefers the node, so that its replacements can leave.
func (v victim) host(app string, replicas int32) {
	pod := bed.Pod(app, "")
	pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{
		Weight: 100, Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: "In", Values: []string{v.PrivateDNS}}}},
	}}}}
	v.Kube.Deployment(pod, replicas)
}

func (v victim) awaitBlocker(cause drain.Cause, budget string) {
	v.T.Helper()
	v.Await(time.Minute, func() string {
		if b := v.status().Blocker; b.Cause != cause || b.Budget != budget {
			return fmt.Sprintf("the drain's blocker is %+v", b)
		}
		return ""
	})
	if v.completed() || len(v.pods()) == 0 {
		v.T.Fatal("the drain went past its blocker")
	}
}

func (v victim) awaitDone() {
	v.T.Helper()
	v.Await(2*time.Minute, func() string {
		if !v.completed() {
			return "the hook is not completed: " + v.status().String()
		}
		return ""
	})
	if s, left := v.status(), v.pods(); s.Phase != drain.Drained || len(left) > 0 {
		v.T.Errorf("the hook was completed with %d pods left: %s", len(left), s)
	}
}

func TestDrainsOnARealControlPlane(t *testing.T) {
	b := bed.New(t)
	k := b.StartKube()
	m := b.StartMoto()
	m.Table()
	running := bed.Get(m.Boot(m.Deploy(cluster(""), class(""), group("web", "size: {min: 0, max: 9, desired: 6}"))))(b)
	// moto has no hooks to hold an instance, so groups must not replace a warned one.
	b.Lambda.Only("lifecycle", "interruption")
	cases := []struct {
		name string
		play func(victim)
	}{{"a budget blocks and then allows", func(v victim) {
		v.host("guarded", 2)
		k.Budget("guarded", "guarded", 0)
		v.terminate()
		v.awaitBlocker(drain.Budget, "default/guarded")
		if status := b.Drover("status"); !strings.Contains(status, "disruption budget default/guarded") || !strings.Contains(status, "the instance goes at") {
			t.Errorf("status names no budget or no deadline:\n%s", status)
		}
		k.Kubectl("", "patch", "pdb", "guarded", "--patch", `{"spec":{"maxUnavailable":1}}`)
		v.awaitDone()
	}}, {"two budgets match one pod", func(v victim) {
		v.host("twice", 1)
		k.Budget("one", "twice", 1)
		k.Budget("two", "twice", 1)
		v.terminate()
		v.awaitBlocker(drain.TwoBudgets, "default/one, default/two")
		k.Kubectl("", "delete", "pdb", "two")
		v.awaitDone()
	}}, {"a namespace is terminating", func(v victim) {
		k.Kubectl("", "create", "namespace", "leaving")
		pod := bed.Pod("leaving", v.PrivateDNS)
		pod.Namespace = "leaving"
		k.Add(pod)
		k.Kubectl("", "delete", "namespace", "leaving", "--wait=false")
		v.terminate()
		v.awaitBlocker(drain.Exiting, "")
		if k.Requests(bed.User, "because it is being terminated") == 0 {
			t.Error("the API server did not refuse an eviction for the namespace's sake")
		}
		k.Kubectl("", "delete", "pods", "--all", "--namespace=leaving") // As its controller would.
		v.awaitDone()
	}}, {"the function is killed in the middle", func(v victim) {
		slow := bed.Pod("slow", v.PrivateDNS)
		slow.Annotations[bed.StopTime] = "5s"
		k.Add(slow)
		k.AwaitReady("slow", 1)
		v.terminate()
		v.Await(time.Minute, func() string {
			if pods := v.pods(); len(pods) == 0 || pods[0].DeletionTimestamp == nil || b.Lambda.Kill("lifecycle") == 0 {
				return "no invocation was killed between the eviction and the exit"
			}
			return ""
		})
		v.awaitDone()
	}}, {"a spot warning", func(v victim) {
		v.host("cheap", 3)
		v.Emit("aws.ec2", events.SpotWarning{InstanceNotice: events.InstanceNotice{Instance: v.ID, Action: "terminate"}})
		v.Await(time.Minute, func() string {
			if s := v.status(); s.Phase != drain.Drained || len(v.pods()) > 0 {
				return s.String()
			}
			return ""
		})
		if text := k.Kubectl("", "describe", "node", v.PrivateDNS); !strings.Contains(text, "DrainStarted") {
			t.Errorf("the Node has no Event:\n%s", text)
		}
	}}}
	for i, c := range cases {
		t.Log(c.name)
		c.play(victim{b, running[i]})
	}
	if n := k.Requests(bed.User, `"authorization.k8s.io/decision":"forbid"`); n > 0 || k.Requests(bed.User, "eviction") == 0 {
		t.Errorf("the ClusterRole refused %d requests, or no eviction was made with it", n)
	}
}
