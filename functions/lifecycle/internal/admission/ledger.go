package admission

import (
	"slices"
	"time"
)

const (
	// overdue is how late a look may be before it counts as lost.
	overdue = 20 * time.Second
	// bootingPoll and labellingPoll are the waits between looks, before and after a node is announced.
	bootingPoll   = 5 * time.Second
	labellingPoll = 2 * time.Second
)

// A Ledger is what one look leaves to the next. Writing it is conditional, so of two
// looks that overlap only one goes on.
type Ledger struct {
	// Number is that of the look that is queued, and Due when it should come.
	Number  int64            `json:"number"`
	Due     time.Time        `json:"due,omitzero"`
	Entries map[string]Entry `json:"entries,omitzero"`
}

// ExpectsAnotherLook reports whether a look other than the numbered one is queued, and not yet overdue.
func (l Ledger) ExpectsAnotherLook(number int64, now time.Time) bool {
	return number != l.Number && now.Sub(l.Due) < overdue
}

// Idle reports whether the ledger remembers no instance and expects no look.
func (l Ledger) Idle() bool { return len(l.Entries) == 0 && l.Due.IsZero() }

// Next returns the ledger to store after a look, and the delay of the next look, which is zero
// when none is needed. hookFired says that the hook has sent an event.
func (l Ledger) Next(launches []Launch, hookFired bool, now time.Time) (Ledger, time.Duration) {
	next := Ledger{Number: l.Number + 1, Entries: map[string]Entry{}}
	for _, launch := range launches {
		next.Entries[launch.Member.ID] = launch.Entry
	}
	var delay time.Duration
	switch {
	case slices.ContainsFunc(launches, Launch.awaitsLabeler):
		delay = labellingPoll
	case hookFired || slices.ContainsFunc(launches, Launch.needsAnotherLook):
		// The group may not list the event's instance yet, so an event alone is worth one more look.
		delay = bootingPoll
	default:
		return next, 0
	}
	rateLimit := time.Duration(len(Due(launches, now))) * callEvery
	delay = max(delay, rateLimit.Round(time.Second))
	next.Due = now.Add(delay)
	return next, delay
}

func (l Launch) awaitsLabeler() bool { return !l.Entry.Done && !l.Entry.Announced.IsZero() }

// needsAnotherLook includes a hook that this look has answered, so that the next can forget it.
func (l Launch) needsAnotherLook() bool { return !l.Entry.Done || l.Verdict != Wait }
