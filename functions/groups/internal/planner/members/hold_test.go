package members_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/members"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
)

func TestHold(t *testing.T) {
	onFirst := corev1.NodeSelectorRequirement{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{"i-1"}}
	local := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{onFirst}}}}
	for name, c := range map[string]struct {
		given func(*world)
		want  string
	}{
		"a replica":      {func(*world) {}, ""},
		"a Job":          {func(w *world) { w.Pods["i-1"][0].Spec.RestartPolicy = corev1.RestartPolicyNever }, ""},
		"do-not-disrupt": {func(w *world) { w.Protect("i-1") }, "pod default/ledger on node i-1 is annotated karpenter.sh/do-not-disrupt"},
		"a local volume": {func(w *world) { w.Volumes["default/data"] = local }, "node i-1 has the local volume of claim default/data"},
		"scale-in protection, with no Node": {func(w *world) {
			w.Member("i-1").Protected = true
			delete(w.Nodes, "i-1")
		}, "instance i-1 is protected from scale-in"},
	} {
		w := plannertest.New(t, "")
		c.given(w)
		hold := members.Hold(draft.New(w.Informed()), *w.Member("i-1"), w.Nodes["i-1"])
		if got := hold.Message(result.Blocked); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestANodeIsNotFreeUntilItsPodsAndVolumesHaveBeenRead(t *testing.T) {
	w := plannertest.New(t, "")
	if hold := members.Hold(draft.New(w.Snapshot()), *w.Member("i-1"), w.Nodes["i-1"]); !hold.Has(result.FactUnread) {
		t.Errorf("got %+v, want an unread fact", hold)
	}
}

func TestANodeIsNotFreeWhileItsPodsOrVolumesCannotBeRead(t *testing.T) {
	for name, given := range map[string]func(*world){
		"its pods":    func(w *world) { w.UnreadablePods = []string{"i-1"} },
		"the volumes": func(w *world) { w.Unreadable = []facts.Need{facts.NeedVolumes} },
	} {
		w := plannertest.New(t, "")
		given(w)
		if hold := members.Hold(draft.New(w.Informed()), *w.Member("i-1"), w.Nodes["i-1"]); !hold.Has(result.FactUnread) {
			t.Errorf("%s: got %+v, want an unread fact", name, hold)
		}
	}
}
