package draft_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/shared/records/intent"
)

func TestQuestions(t *testing.T) {
	d := draft.New(plannertest.New(t, "").Snapshot())
	for name, c := range map[string]struct{ got, want bool }{
		"a read may lag a write of 29 s ago": {d.MayLag(d.Now.Add(-29 * time.Second)), true},
		"but not one of 30 s ago":            {d.MayLag(d.Now.Add(-30 * time.Second)), false},
		"the build is this configuration's":  {d.BuildIsCurrent(), true},
		"a created group selects an image":   {d.SelectsImage(), true},
		"an adopted one need not":            {draft.New(plannertest.Adopted(t, "").Snapshot()).SelectsImage(), false},
		"an acceptance is one":               {draft.Accept("yes").Accepted(), true},
		"a refusal is not":                   {draft.Refuse("no").Accepted(), false},
		"nor is no answer":                   {draft.Later().Accepted(), false},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %t, want %t", name, c.got, c.want)
		}
	}
}

func TestAnIntentWithAReplyIsAnswered(t *testing.T) {
	w := plannertest.New(t, "")
	first := w.Ask(intent.Intent{Kind: intent.Pause})
	w.Ask(intent.Intent{Kind: intent.Resume})
	d := draft.New(w.Snapshot())
	d.Reply(first, true, draft.Accept("paused"))
	if got := d.Unanswered(); len(got) != 1 || got[0].Kind != intent.Resume {
		t.Errorf("got %v, want the resume alone", got)
	}
}

func TestNotes(t *testing.T) {
	w := plannertest.New(t, "")
	w.Stored.Next = "old news"
	w.Promote(plannertest.Template(2))
	d := draft.New(w.Snapshot())
	for i := range 60 {
		d.Note("line %d", i)
	}
	d.NoteOnce("news")
	d.NoteOnce("old news")
	d.Announce(events.RolloutStarted, "started")
	notes := d.State.Outbox.Notes
	got := fmt.Sprint(len(notes), " from ", notes[0].Message, " to ", notes[48].Message, " and ", notes[49].Images)
	if want := "50 from line 12 to news and [ami-2]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
