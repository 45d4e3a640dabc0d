package admission

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	lt "github.com/nodedrover/drover/functions/lifecycle/internal/lifecycletest"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/kube/drain"
)

func TestLaunchesOf(t *testing.T) {
	configured := lt.Group(&config.NodeGroup{}, lt.Members{"i-1": "Pending:Wait", "i-2": "Pending", "i-3": "InService"})
	untagged := lt.Group(&config.NodeGroup{}, lt.Members{"i-4": "Pending:Wait"})
	untagged.Tags = nil
	stray := lt.Group(nil, lt.Members{"i-5": "Pending:Wait"})
	var got []string
	for _, l := range LaunchesOf(&asg.Set{Groups: []*asg.Group{configured, untagged}, Strays: []*asg.Group{stray}}) {
		got = append(got, l.Member.ID)
	}
	if want := []string{"i-1", "i-5"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDecide(t *testing.T) {
	spec := &config.NodeGroup{}
	spec.Rollout.JoinTimeout = joinTimeout
	tests := []struct {
		name      string
		spec      *config.NodeGroup
		view      view
		entry     Entry
		tableDown bool
		want      Verdict
	}{
		{name: "a Ready node is announced", spec: spec, view: ready, want: Announce},
		{name: "without the table a Ready node goes straight in", spec: spec, view: ready, tableDown: true, want: Admit},
		{name: "without the table any other waits", spec: spec, view: notReady, tableDown: true, want: Wait},
		{name: "a group that has left the manifests holds nothing", view: noNode, want: Admit},
		{name: "an answered hook is remembered", spec: spec, view: ready, entry: Entry{Done: true, Seen: lt.At(-2 * time.Minute)}, want: Wait},
		{name: "a hook that was answered long ago is a new one", spec: spec, view: ready, entry: Entry{Done: true, Seen: lt.At(-121 * time.Second)}, want: Announce},
		{name: "an unanswered hook keeps its clock", spec: spec, view: noAnswer, entry: Entry{Seen: lt.At(-time.Hour)}, want: Admit},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			facts := Facts{
				Nodes:      map[string]*corev1.Node{"i-1": test.view.node},
				NodesRead:  test.view.answered,
				Ledger:     Ledger{Entries: map[string]Entry{"i-1": test.entry}},
				LedgerRead: !test.tableDown,
			}
			got := Decide(Launch{Group: lt.Group(test.spec, nil), Member: asg.Member{ID: "i-1"}}, facts, lt.Start)
			if got.Verdict != test.want {
				t.Errorf("got %s, want %s", got.Verdict, test.want)
			}
		})
	}
}

func TestNeedsAnnouncement(t *testing.T) {
	tests := []struct {
		name   string
		launch Launch
		want   bool
	}{
		{"the verdict says so", Launch{Verdict: Announce, Node: ready.node}, true},
		{"a node that still waits", Launch{Verdict: Wait, Node: notReady.node}, false},
		{"a node that is admitted unannounced", Launch{Verdict: Admit, Node: ready.node}, true},
		{"a node that was announced before", Launch{Verdict: Admit, Node: ready.node, Entry: Entry{Announced: lt.Start}}, false},
		{"an instance that is admitted without a Node", Launch{Verdict: Admit}, false},
	}
	for _, test := range tests {
		if got := test.launch.NeedsAnnouncement(); got != test.want {
			t.Errorf("%s: got %t, want %t", test.name, got, test.want)
		}
	}
}

func TestLeftoverDrain(t *testing.T) {
	tests := []struct {
		name string
		node *corev1.Node
		want bool
	}{
		{"no Node", nil, false},
		{"back from a warm pool", lt.Node("i-1", lt.WithDrain(drain.Status{Phase: drain.Drained, HookWaiting: true})), true},
		{"still draining", lt.Node("i-1", lt.WithDrain(drain.Status{Phase: drain.Draining, HookWaiting: true})), false},
		{"drained for an interruption", lt.Node("i-1", lt.WithDrain(drain.Status{Phase: drain.Drained})), false},
	}
	for _, test := range tests {
		if _, got := (Launch{Node: test.node}).LeftoverDrain(); got != test.want {
			t.Errorf("%s: got %t, want %t", test.name, got, test.want)
		}
	}
}

func TestDuePutsTheMostUrgentFirst(t *testing.T) {
	launch := func(verdict Verdict, sinceHeartbeat time.Duration) Launch {
		return Launch{Verdict: verdict, Entry: Entry{Heartbeat: lt.At(-sinceHeartbeat)}}
	}
	launches := []Launch{
		launch(Wait, time.Hour),
		launch(Announce, time.Hour),
		launch(Heartbeat, 149*time.Second),
		launch(Admit, time.Second),
		launch(Admit, 200*time.Second),
		launch(Abandon, time.Second),
		launch(Heartbeat, 150*time.Second),
	}
	var got []string
	for _, l := range Due(launches, lt.Start) {
		got = append(got, fmt.Sprint(l.Verdict, " ", lt.Start.Sub(l.Entry.Heartbeat)))
	}
	want := []string{"heartbeat 2m30s", "abandon 1s", "admit 3m20s", "admit 1s", "heartbeat 2m29s"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestExpectsAnotherLook(t *testing.T) {
	ledger := Ledger{Number: 7, Due: lt.Start}
	tests := []struct {
		name   string
		number int64
		late   time.Duration
		want   bool
	}{
		{"the queued look itself", 7, 0, false},
		{"a repeat of an earlier look", 6, 0, true},
		{"a sweep while the look may still come", 0, 19 * time.Second, true},
		{"a sweep once the look is lost", 0, 20 * time.Second, false},
	}
	for _, test := range tests {
		if got := ledger.ExpectsAnotherLook(test.number, lt.At(test.late)); got != test.want {
			t.Errorf("%s: got %t, want %t", test.name, got, test.want)
		}
	}
}

func TestNext(t *testing.T) {
	booting := Launch{Verdict: Wait}
	announced := Launch{Verdict: Announce, Entry: Entry{Announced: lt.Start}}
	admitted := Launch{Verdict: Admit, Entry: Entry{Announced: lt.Start, Done: true}}
	inAnotherHook := Launch{Verdict: Wait, Entry: Entry{Done: true}}
	tests := []struct {
		name      string
		launches  []Launch
		hookFired bool
		wantDelay time.Duration
		wantIdle  bool
	}{
		{"nothing launches", nil, false, 0, true},
		{"an event comes before the group lists its instance", nil, true, 5 * time.Second, false},
		{"an instance boots", []Launch{booting}, false, 5 * time.Second, false},
		{"a node waits for the labeler", []Launch{booting, announced, booting}, true, 2 * time.Second, false},
		{"an admission is followed by one more look", []Launch{admitted}, false, 5 * time.Second, false},
		{"another hook's instance is remembered, and not waited for", []Launch{inAnotherHook}, false, 0, false},
		{"a full look leaves time for the rate limit", slices.Repeat([]Launch{admitted}, 100), false, 6 * time.Second, false},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			next, delay := Ledger{Number: 7}.Next(test.launches, test.hookFired, lt.Start)
			if delay != test.wantDelay {
				t.Errorf("got the delay %s, want %s", delay, test.wantDelay)
			}
			if next.Idle() != test.wantIdle {
				t.Errorf("got idle %t, want %t", next.Idle(), test.wantIdle)
			}
			if next.Number != 8 {
				t.Errorf("got the number %d, want 8", next.Number)
			}
		})
	}
}
