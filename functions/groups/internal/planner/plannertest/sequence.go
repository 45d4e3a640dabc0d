package plannertest

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/internal/goldentest"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// A Sequence follows a group through many decisions, and keeps a transcript of
// what they did and said.
type Sequence struct {
	*World
	lines []string
}

// Follow starts a sequence. When the test ends, its transcript is compared with
// the test's golden file.
func Follow(t *testing.T, w *World) *Sequence {
	s := &Sequence{World: w}
	t.Cleanup(func() {
		if !t.Failed() {
			goldentest.Compare(t, s.lines)
		}
	})
	return s
}

// Say adds a line to the transcript, to tell its reader what the test has just done.
func (s *Sequence) Say(event string) { s.lines = append(s.lines, "# "+event) }

// Until makes decisions until done reports true, and fails the test after six hours.
func (s *Sequence) Until(done func() bool) {
	s.t.Helper()
	limit := s.Now.Add(6 * time.Hour)
	for s.decide(); !done(); s.decide() {
		if s.Now.After(limit) {
			s.t.Fatalf("the sequence did not get there: %s", spell(s.Stored))
		}
	}
}

// UntilPhase is Until for a phase in which nothing is left to clean up.
func (s *Sequence) UntilPhase(phase groupstate.Phase) {
	s.t.Helper()
	s.Until(func() bool {
		return s.Stored.Phase == phase && !s.Stored.Marked && s.Stored.Unwind == nil && len(s.Canaries) == 0
	})
}

// UntilStage is Until for some instance's reaching a stage.
func (s *Sequence) UntilStage(id string, stage groupstate.Stage) {
	s.t.Helper()
	s.Until(func() bool {
		for _, d := range s.Stored.Disruptions {
			if d.Instance == id && d.Stage == stage {
				return true
			}
		}
		return false
	})
}

// For makes decisions for a time.
func (s *Sequence) For(d time.Duration) {
	s.t.Helper()
	end := s.Now.Add(d)
	s.Until(func() bool { return !s.Now.Before(end) })
}

func (s *Sequence) decide() {
	s.t.Helper()
	before := s.Stored
	at := spellTime(s.Now)
	failedBefore := len(s.FailedJoins)
	plan := s.step()
	var news []string
	if plan.State.Phase != before.Phase {
		news = append(news, "phase "+string(plan.State.Phase))
	}
	news = append(news, spellOutbox(plan.State.Outbox)...)
	for _, planned := range plan.Actions {
		news = append(news, spellAction(planned))
	}
	if plan.State.Next != before.Next && plan.State.Next != "" {
		news = append(news, "next: "+plan.State.Next)
	}
	if plan.State.Blocker == "" && before.Blocker != "" {
		news = append(news, "no longer blocked")
	}
	if plan.Forget {
		news = append(news, "forget the record")
	}
	for _, line := range news {
		s.lines = append(s.lines, fmt.Sprintf("%-9s%s", at, line))
		at = ""
	}
	for _, failed := range s.FailedJoins[failedBefore:] {
		s.Say("the group launched " + failed.Instance + ", which did not join")
	}
}

func spellAction(planned action.Action) string {
	return "do " + reflect.TypeOf(planned).Name() + spell(planned)
}

func spellOutbox(outbox groupstate.Outbox) []string {
	var lines []string
	for _, condemned := range outbox.Condemned {
		lines = append(lines, "quarantine "+spell(condemned))
	}
	for _, reply := range outbox.Replies {
		lines = append(lines, "reply "+spell(reply))
	}
	for _, image := range outbox.Images {
		lines = append(lines, "publish "+spell(image))
	}
	for _, note := range outbox.Notes {
		lines = append(lines, "note "+spell(note))
	}
	return lines
}
