//go:build e2e

package servers_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/infra/e2e/internal/bed"
	"github.com/nodedrover/drover/shared/aws/instance"
	"github.com/nodedrover/drover/shared/kube"
)

func TestASmallGroupRollsWithinItsBudget(t *testing.T) {
	b := bed.New(t)
	k := b.StartKube()
	m := b.StartMoto()
	m.Table()
	cfg := m.Deploy(cluster(""), class(""), group("web", "size: {min: 2, max: 2}\nrollout: {bake: 1s}"))
	old := bed.Get(m.Boot(cfg))(b)
	pod := bed.Pod("shop", "")
	pod.Annotations[bed.StartTime] = "1s"
	k.Deployment(pod, 4)
	k.Budget("shop", "shop", 1)

	image := m.Publish()
	b.Drover("refresh")
	b.Await(4*time.Minute, func() string {
		serving := slices.DeleteFunc(k.Pods("app=shop", ""), func(p *corev1.Pod) bool { return !kube.PodReady(p) || p.DeletionTimestamp != nil })
		if len(serving) < 3 {
			t.Fatalf("only %d of 4 pods serve", len(serving))
		}
		running := bed.Get(m.Boot(cfg))(b)
		for _, p := range serving {
			if !slices.ContainsFunc(running, func(i instance.Instance) bool { return i.PrivateDNS == p.Spec.NodeName }) && len(k.Pods("", "metadata.name="+p.Name)) > 0 {
				t.Fatalf("%s went down with pod %s on it", p.Spec.NodeName, p.Name)
			}
		}
		if len(running) != 2 || slices.ContainsFunc(running, func(i instance.Instance) bool { return i.Image != image }) {
			return fmt.Sprintf("%d instances run, not all of the new image", len(running))
		}
		if history := b.Drover("history"); !strings.Contains(history, "rollout finished: 2 nodes replaced") {
			return "the history is:\n" + history
		}
		return ""
	})
	if canaries, evictions := len(b.Calls("CreateFleet")), k.Requests(bed.User, "eviction"); canaries != 1 || evictions < 4 || len(old) != 2 {
		t.Errorf("got %d canaries and %d evictions, from %d nodes", canaries, evictions, len(old))
	}
	if n := k.Requests(bed.User, `"authorization.k8s.io/decision":"forbid"`); n > 0 {
		t.Errorf("the ClusterRole refused %d requests", n)
	}
}
