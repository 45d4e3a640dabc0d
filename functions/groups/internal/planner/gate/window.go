package gate

import (
	"slices"
	"time"

	"github.com/nodedrover/drover/shared/config"
)

// nextOpen returns the first time from now at which a batch may start, looking a
// little over a year ahead. A window opens by the wall clock and then lasts its
// duration in real time, so a change of the clocks neither stretches nor skips it.
func nextOpen(r config.Rollout, now time.Time) (time.Time, bool) {
	zone, err := r.Location()
	if err != nil {
		return time.Time{}, false // The manifests' reader has refused such a zone.
	}
	limit := now.AddDate(1, 0, 8)
	for t := now.In(zone); t.Before(limit); {
		opens := nextWindow(r.Windows, t)
		t = afterBlackouts(r.Blackouts, opens)
		if t.Equal(opens) {
			return t, true
		}
	}
	return time.Time{}, false
}

// nextWindow returns t if a window is open then, and otherwise when the next one opens.
func nextWindow(windows []config.Window, t time.Time) time.Time {
	if len(windows) == 0 {
		return t
	}
	// A window lasts a week at most, so one that is open now began within the last eight days.
	const week = 7
	first := t.AddDate(2, 0, 0)
	for offset := -week - 1; offset <= week; offset++ {
		// Noon exists on every day, whatever daylight saving does.
		day := time.Date(t.Year(), t.Month(), t.Day()+offset, 12, 0, 0, 0, t.Location())
		date := config.Date{Year: day.Year(), Month: day.Month(), Day: day.Day()}
		for _, w := range windows {
			start := date.At(w.Start.Hour, w.Start.Minute, t.Location())
			over := !start.Add(w.Duration).After(t)
			if over || !slices.Contains(w.Days, day.Weekday()) {
				continue
			}
			if !start.After(t) {
				return t
			}
			if start.Before(first) {
				first = start
			}
		}
	}
	return first
}

// afterBlackouts returns t, or the end of a blackout that holds it.
func afterBlackouts(blackouts []config.Blackout, t time.Time) time.Time {
	for _, b := range blackouts {
		dayAfter := b.Through
		dayAfter.Day++
		end := dayAfter.In(t.Location())
		if !t.Before(b.From.In(t.Location())) && t.Before(end) {
			return end
		}
	}
	return t
}
