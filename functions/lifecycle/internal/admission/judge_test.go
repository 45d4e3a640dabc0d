package admission

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	lt "github.com/nodedrover/drover/functions/lifecycle/internal/lifecycletest"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

const joinTimeout = 5 * time.Minute

// A view is what the API server says of an instance.
type view struct {
	name     string
	node     *corev1.Node
	answered bool
}

var (
	noAnswer = view{"no answer", nil, false}
	noNode   = view{"no Node", nil, true}
	notReady = view{"NotReady", lt.Node("i-1", lt.NotReady), true}
	ready    = view{"Ready", lt.Node("i-1"), true}
	labelled = view{"labelled", lt.Node("i-1", func(n *corev1.Node) { n.Annotations = map[string]string{names.Labelled: "{}"} }), true}
)

func TestJudge(t *testing.T) {
	now := lt.Start
	ago := func(d time.Duration) time.Time { return now.Add(-d) }
	unreadyFor := func(d time.Duration) Entry {
		return Entry{Seen: now, Heartbeat: now, Unready: groupstate.Stopwatch{Seen: d - time.Second, Last: ago(time.Second)}}
	}
	tests := []struct {
		name    string
		entry   Entry
		view    view
		timeout time.Duration
		want    Verdict
	}{
		{"a new instance waits", Entry{}, noNode, joinTimeout, Wait},
		{"a new instance waits while the API server is silent", Entry{}, noAnswer, joinTimeout, Wait},
		{"a group without a join timeout admits at once", Entry{}, noNode, 0, Admit},
		{"an answered hook is left alone", Entry{Done: true}, labelled, 0, Wait},
		{"a Ready node is announced first", Entry{}, labelled, joinTimeout, Announce},
		{"an announced node waits for the labeler", Entry{Announced: ago(14 * time.Second)}, ready, joinTimeout, Wait},
		{"the labeler gets 15 seconds", Entry{Announced: ago(15 * time.Second)}, ready, joinTimeout, Admit},
		{"a labelled node is admitted", Entry{Announced: now}, labelled, joinTimeout, Admit},
		{"an announced node that is no longer Ready waits", Entry{Announced: ago(time.Minute)}, notReady, joinTimeout, Wait},
		{"an instance has its whole join timeout", unreadyFor(joinTimeout - time.Second), noNode, joinTimeout, Wait},
		{"an instance without a Node is abandoned", unreadyFor(joinTimeout), noNode, joinTimeout, Abandon},
		{"an instance whose Node is not Ready is abandoned", unreadyFor(joinTimeout), notReady, joinTimeout, Abandon},
		{"a node that is Ready at the last moment is kept", unreadyFor(joinTimeout), ready, joinTimeout, Announce},
		{"a failed read abandons nothing", unreadyFor(2 * joinTimeout), noAnswer, joinTimeout, Wait},
		{"a silent API server is waited for", Entry{Seen: ago(119 * time.Second), Heartbeat: now}, noAnswer, joinTimeout, Wait},
		{"a silent API server gets two minutes", Entry{Seen: ago(2 * time.Minute), Heartbeat: now}, noAnswer, joinTimeout, Admit},
		{"an answer ends the silence", Entry{Seen: ago(time.Hour), Heartbeat: now}, noNode, joinTimeout, Wait},
		{"no heartbeat is sent early", Entry{Seen: now, Heartbeat: ago(89 * time.Second)}, noNode, joinTimeout, Wait},
		{"a heartbeat is sent after 90 seconds", Entry{Seen: now, Heartbeat: ago(90 * time.Second)}, noNode, joinTimeout, Heartbeat},
		{"heartbeats go on while the API server is silent", Entry{Seen: now, Heartbeat: ago(90 * time.Second)}, noAnswer, joinTimeout, Heartbeat},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			_, got := judge(test.entry, test.view.node, test.view.answered, test.timeout, now)
			if got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

// TestSequences judges one instance every five seconds until its hook is answered. It keeps
// each look at which something is done, or the API server says something new.
func TestSequences(t *testing.T) {
	type changes = map[time.Duration]view
	tests := []struct {
		name    string
		changes changes
	}{
		{"joins", changes{0: noNode, 40 * time.Second: notReady, 100 * time.Second: ready, 105 * time.Second: labelled}},
		{"labeler-is-down", changes{0: noNode, 40 * time.Second: ready}},
		{"never-joins", changes{0: noNode}},
		{"outage-does-not-count", changes{0: notReady, time.Minute: noAnswer, 160 * time.Second: notReady}},
		{"long-outage-admits", changes{0: noNode, time.Minute: noAnswer}},
		{"flaps", changes{0: ready, 5 * time.Second: notReady, 2 * time.Minute: ready}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var sequence lt.Sequence
			var e Entry
			var current view
			for elapsed := time.Duration(0); elapsed < time.Hour && !e.Done; elapsed += 5 * time.Second {
				now := lt.At(elapsed)
				next, changed := test.changes[elapsed]
				if changed {
					current = next
				}
				var got Verdict
				e, got = judge(e, current.node, current.answered, joinTimeout, now)
				if changed || got != Wait {
					sequence.Add(now, "%-10s %-18s %s", current.name, fmt.Sprint("unready for ", e.Unready.Seen), got)
				}
				switch got {
				case Heartbeat:
					e.Heartbeat = now
				case Announce:
					e.Announced = now
				case Admit, Abandon:
					e.Done = true
				}
			}
			sequence.Check(t)
		})
	}
}
