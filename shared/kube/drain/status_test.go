package drain_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/kube/drain"
)

// marks are what a drain leaves on a Node, besides its annotation.
type marks struct{ Cordon, Label, Excluded bool }

func marksOf(node *corev1.Node) marks {
	return marks{
		Cordon:   node.Spec.Unschedulable,
		Label:    node.Labels[drain.Label] == "i-1",
		Excluded: node.Labels[corev1.LabelNodeExcludeBalancers] == "true",
	}
}

func TestWriteKeepsTheMarksInStepWithThePhase(t *testing.T) {
	all := marks{Cordon: true, Label: true, Excluded: true}
	theirs := marks{Cordon: true, Excluded: true}
	tests := []struct {
		name   string
		forced bool
		// byOthers has somebody else cordon and exclude the Node before the drain.
		byOthers bool
		phase    drain.Phase
		want     marks
		// wantOwned says whether the status then counts the cordon and the exclusion as drover's.
		wantOwned bool
	}{
		{name: "draining", phase: drain.Draining, want: all, wantOwned: true},
		{name: "drained", phase: drain.Drained, want: marks{Cordon: true, Excluded: true}, wantOwned: true},
		{name: "drained by force", forced: true, phase: drain.Drained, want: all, wantOwned: true},
		{name: "timed out", phase: drain.TimedOut},
		{name: "timed out by force", forced: true, phase: drain.TimedOut, want: all, wantOwned: true},
		{name: "cleared", phase: drain.None},
		{name: "cleared after force", forced: true, phase: drain.None},
		{name: "draining under the marks of others", byOthers: true, phase: drain.Draining, want: all},
		{name: "timed out under the marks of others", byOthers: true, phase: drain.TimedOut, want: theirs},
		{name: "cleared under the marks of others", byOthers: true, phase: drain.None, want: theirs},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			node := newNode()
			status := drain.Status{Phase: drain.Draining, Order: drain.Order{Forced: test.forced}}
			if test.byOthers {
				node.Spec.Unschedulable = true
				node.Labels = map[string]string{corev1.LabelNodeExcludeBalancers: "true"}
			} else {
				status.Excluded = now
			}
			status.Write(node)

			status = drain.StatusOf(node)
			status.Phase = test.phase
			status.Write(node)

			if got := marksOf(node); got != test.want {
				t.Errorf("got %+v, want %+v", got, test.want)
			}
			got := drain.StatusOf(node)
			if got.Phase != test.phase {
				t.Errorf("got the phase %q, want %q", got.Phase, test.phase)
			}
			if got.Cordoned != test.wantOwned || got.Excluded.IsZero() == test.wantOwned {
				t.Errorf("got cordoned %t and excluded at %s, want both set: %t", got.Cordoned, got.Excluded, test.wantOwned)
			}
		})
	}
}

func TestWriteExcludesOnlyWhenTheStatusSaysSo(t *testing.T) {
	node := newNode()
	drain.Status{Phase: drain.Draining}.Write(node)
	want := marks{Cordon: true, Label: true}
	if got := marksOf(node); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestUndo(t *testing.T) {
	tests := []struct {
		name       string
		generation int64
		wantUndone bool
	}{
		{"restores the Node", 7, true},
		{"leaves a later drain alone", 6, false},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			node := newNode()
			node.Labels = map[string]string{"team": "shop"}
			node.Annotations = map[string]string{"note": "keep"}
			want := node.DeepCopy()
			drain.Status{Phase: drain.Draining, Order: forced("lifecycle", time.Hour), Excluded: now, Generation: 7}.Write(node)
			if !test.wantUndone {
				want = node.DeepCopy()
			}
			drain.Status{Generation: test.generation}.Undo(node)
			if diff := cmp.Diff(want, node); diff != "" {
				t.Errorf("(-want +got)\n%s", diff)
			}
		})
	}
}

func TestStatusOf(t *testing.T) {
	unreadable := drain.Status{Phase: drain.TimedOut, Blocker: drain.Blocker{Cause: drain.Unreadable}}
	tests := []struct {
		name, annotation string
		want             drain.Status
	}{
		{"a known format", `{"format":1,"phase":"drained","owner":"groups"}`, drain.Status{Format: 1, Phase: drain.Drained, Order: drain.Order{Owner: "groups"}}},
		{"a field from a later release", `{"format":1,"phase":"drained","new":true}`, drain.Status{Format: 1, Phase: drain.Drained}},
		{"a later format", `{"format":2,"phase":"drained"}`, unreadable},
		{"no phase", `{"format":1}`, unreadable},
		{"a field of the wrong type", `{"format":1,"phase":"drained","forced":"yes"}`, unreadable},
		{"an empty annotation", ``, unreadable},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			node := newNode()
			node.Annotations = map[string]string{drain.Annotation: test.annotation}
			if diff := cmp.Diff(test.want, drain.StatusOf(node)); diff != "" {
				t.Errorf("(-want +got)\n%s", diff)
			}
		})
	}
}

func TestStatusString(t *testing.T) {
	rollout := voluntary("groups", time.Hour)
	exiting := drain.Blocker{Cause: drain.Exiting, Pod: "shop/web"}
	tests := []struct {
		status drain.Status
		want   string
	}{
		{drain.Status{}, "not draining"},
		{drain.Status{Phase: drain.Drained, Order: rollout}, "drained (rollout)"},
		{drain.Status{Phase: drain.Draining, Order: forced("interruption", time.Minute)}, "forced drain (spot warning) until 2026-03-02T09:02:00Z"},
		{drain.Status{Phase: drain.Draining, Order: rollout, Blocker: exiting}, "voluntary drain (rollout) until 2026-03-02T10:01:00Z: pod shop/web has not exited"},
		{drain.Status{Phase: drain.TimedOut, Order: rollout, Blocker: exiting}, "voluntary drain (rollout) gave up: pod shop/web has not exited"},
		{drain.Status{Phase: drain.TimedOut, Blocker: drain.Blocker{Cause: drain.Unreadable}},
			"the node's drover/drain annotation is damaged or from a later drover: upgrade, or remove it"},
	}
	for _, test := range tests {
		if got := test.status.String(); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestBlocker(t *testing.T) {
	tests := []struct {
		cause       drain.Cause
		wantRefusal bool
		want        string
	}{
		{drain.Budget, true, "pod shop/web is protected by disruption budget shop/pdb"},
		{drain.TwoBudgets, true, "pod shop/web matches more than one disruption budget (shop/pdb), so Kubernetes will not evict it"},
		{drain.DoNotDisrupt, true, "pod shop/web is annotated karpenter.sh/do-not-disrupt"},
		{drain.Held, true, "pod shop/web detail"},
		{drain.Denied, true, "the eviction of pod shop/web is refused: detail"},
		{drain.Exiting, false, "pod shop/web has not exited"},
		{drain.Volume, false, "volume detail is still attached"},
		{drain.OutOfTime, false, "there was no time left to evict pod shop/web"},
		{"from-a-later-release", false, "from-a-later-release"},
	}
	for _, test := range tests {
		t.Run(string(test.cause), func(t *testing.T) {
			blocker := drain.Blocker{Cause: test.cause, Pod: "shop/web", Budget: "shop/pdb", Detail: "detail"}
			if got := blocker.Refusal(); got != test.wantRefusal {
				t.Errorf("Refusal: got %t, want %t", got, test.wantRefusal)
			}
			if got := blocker.String(); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
