package members_test

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/members"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

type world = plannertest.World

func TestOutdated(t *testing.T) {
	for name, c := range map[string]struct {
		given func(*world)
		// want is the outdated instances, whether some template is unread, and how many are in service.
		want string
	}{
		"all are":            {func(*world) {}, "[i-1 i-2 i-3] false 3"},
		"one is new":         {func(w *world) { w.Member("i-1").Template = plannertest.Template(2).Ref() }, "[i-2 i-3] false 3"},
		"one has none":       {func(w *world) { w.Member("i-1").Template = asg.Ref{} }, "[i-1 i-2 i-3] false 3"},
		"one is unread":      {func(w *world) { w.Member("i-1").Template = asg.Ref{ID: "lt-other"} }, "[i-2 i-3] true 3"},
		"one is going":       {func(w *world) { w.Member("i-1").State = types.LifecycleStateTerminatingWait }, "[i-2 i-3] false 2"},
		"somebody's Standby": {func(w *world) { w.Standby("i-1") }, "[i-2 i-3] false 2"},
		"drover's Standby": {func(w *world) {
			w.Standby("i-1")
			w.Disrupt("i-1", groupstate.Outdated, groupstate.Waiting)
		}, "[i-1 i-2 i-3] false 2"},
	} {
		w := plannertest.New(t, "")
		target := w.Promote(plannertest.Template(2)).Target
		c.given(w)
		outdated, someUnread := members.Outdated(draft.New(w.Snapshot()), target)
		var ids []string
		for _, member := range outdated {
			ids = append(ids, member.ID)
		}
		if got := fmt.Sprint(ids, someUnread, w.Group.InService()); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestServing(t *testing.T) {
	taint := func(key string, effect corev1.TaintEffect) func(*world) {
		return func(w *world) { w.Nodes["i-1"].Spec.Taints = []corev1.Taint{{Key: key, Effect: effect}} }
	}
	for name, c := range map[string]struct {
		given func(*world)
		want  bool
	}{
		"Ready":             {func(*world) {}, true},
		"not Ready":         {func(w *world) { w.NotReady("i-1") }, false},
		"no Node":           {func(w *world) { delete(w.Nodes, "i-1") }, false},
		"in Standby":        {func(w *world) { w.Standby("i-1") }, false},
		"a startup taint":   {taint("agent", corev1.TaintEffectNoSchedule), false},
		"a soft one":        {taint("agent", corev1.TaintEffectPreferNoSchedule), true},
		"another taint":     {taint("gpu", corev1.TaintEffectNoSchedule), true},
		"a voluntary drain": {func(w *world) { w.SetDrain("i-1", drain.Status{Phase: drain.Draining}) }, true},
		"a forced drain": {func(w *world) {
			w.SetDrain("i-1", drain.Status{Phase: drain.Draining, Order: drain.Order{Forced: true}})
		}, false},
		"no manifest is left": {func(w *world) { w.Spec = nil }, true},
	} {
		w := plannertest.New(t, "startupTaints: [{key: agent, effect: NoSchedule}]")
		c.given(w)
		if got := members.Serving(w.Spec, *w.Member("i-1"), w.Nodes["i-1"]); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}

func TestANodeThatMayHavePodsIsNotEmptied(t *testing.T) {
	for name, c := range map[string]struct {
		phase          drain.Phase
		cause          drain.Cause
		cordoned, down bool
		want           bool
	}{
		"drained":                         {phase: drain.Drained, cordoned: true, want: true},
		"drained, then uncordoned":        {phase: drain.Drained},
		"still draining":                  {phase: drain.Draining, cause: drain.Exiting, cordoned: true, down: true},
		"pods exiting on a dead node":     {phase: drain.TimedOut, cause: drain.Exiting, down: true, want: true},
		"pods exiting on a live node":     {phase: drain.TimedOut, cause: drain.Exiting},
		"a budget's pods on a dead node":  {phase: drain.TimedOut, cause: drain.Budget, down: true},
		"cordoned by hand, never drained": {cordoned: true},
	} {
		w := plannertest.New(t, "")
		w.SetDrain("i-1", drain.Status{Phase: c.phase, Blocker: drain.Blocker{Cause: c.cause}})
		w.Nodes["i-1"].Spec.Unschedulable = c.cordoned
		if c.down {
			w.NotReady("i-1")
		}
		if got := members.Emptied(w.Nodes["i-1"]); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}
