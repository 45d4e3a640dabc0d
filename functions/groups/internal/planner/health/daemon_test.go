package health_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/planner/health"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/shared/kube/workload"
)

// addAgents puts a DaemonSet on every node. It fails on those that are named.
func addAgents(w *world, failing ...string) {
	for id := range w.Nodes {
		w.AddDaemon(id, "agent", true)
	}
	for _, id := range failing {
		w.Lapse(agentOn(w, id), time.Hour)
	}
}

func agentOn(w *world, id string) *corev1.Pod { return w.Pods[id][1] }

func TestWhenADaemonSetTakesANodesRoomAway(t *testing.T) {
	for _, c := range []struct {
		name  string
		given func(*world)
		want  bool
	}{
		{"it has failed there for two minutes", func(w *world) { w.Lapse(agentOn(w, "i-1"), 2*time.Minute) }, true},
		{"a second less is too short", func(w *world) { w.Lapse(agentOn(w, "i-1"), 2*time.Minute-time.Second) }, false},
		{"one that works takes nothing", func(w *world) { w.Ready(agentOn(w, "i-1"), time.Hour) }, false},
		{"one that opts out takes nothing", func(w *world) { agentOn(w, "i-1").Annotations[workload.JudgeAnnotation] = "false" }, false},
		{"half of the nodes are not most", func(w *world) { w.Lapse(agentOn(w, "i-2"), time.Hour) }, false},
		{"other instance types do not vouch for it", func(w *world) { w.Nodes["i-1"].Labels[corev1.LabelInstanceTypeStable] = "g5.xlarge" }, false},
		{"pods whose Nodes have gone do not vouch for it", func(w *world) {
			delete(w.Nodes, "i-2")
			delete(w.Nodes, "i-3")
		}, false},
	} {
		w := plannertest.New(t, "")
		w.Grow(1)
		addAgents(w, "i-1")
		c.given(w)
		if got := health.AloneFailsDaemon(w.Informed().Census.Value, w.Nodes, w.Nodes["i-1"], w.Now); got != c.want {
			t.Errorf("%s: got %t, want %t", c.name, got, c.want)
		}
	}
}
