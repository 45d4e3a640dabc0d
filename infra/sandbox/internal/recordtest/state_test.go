// Package recordtest tests the shared packages that keep records, against the
// sandbox's DynamoDB.
package recordtest

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/platform/state"
)

var notes = state.Kind[string]{Name: "note", Format: 1}

// open returns a stack without functions, and its table.
func open(t *testing.T) (*sandboxtest.World, *state.Table) {
	w := sandboxtest.New(t)
	w.Only()
	must(t, w.Deploy())
	return w, w.State()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func store(t *testing.T, table *state.Table, id, value string) state.Record[string] {
	t.Helper()
	r := state.Record[string]{ID: id, Value: value}
	_, err := notes.Put(t.Context(), table, &r)
	must(t, err)
	return r
}

// loseAnswers lets each write take effect, and fails its first attempt.
func loseAnswers(w *sandboxtest.World) {
	writes := 0
	w.Account.After(func(c *wire.Call) error {
		if c.Write {
			if writes++; writes%2 == 1 {
				return c.Unavailable()
			}
		}
		return nil
	})
}

func TestAnUnchangedRecordCostsNoCall(t *testing.T) {
	w, table := open(t)
	store(t, table, "a", "one")
	r, err := notes.Get(t.Context(), table, "a")
	must(t, err)
	calls := len(w.Account.Calls)
	if wrote, err := notes.Put(t.Context(), table, &r); wrote || err != nil || len(w.Account.Calls) != calls || r.Value != "one" {
		t.Errorf("got %q, wrote %t, %v and %d calls; want one, and no write", r.Value, wrote, err, len(w.Account.Calls)-calls)
	}
}

func TestAWriteOverSomebodyElsesIsAConflict(t *testing.T) {
	_, table := open(t)
	stale := store(t, table, "a", "one")
	fresh := stale
	fresh.Value, stale.Value = "two", "three"
	_, err := notes.Put(t.Context(), table, &fresh)
	must(t, err)
	_, put := notes.Put(t.Context(), table, &stale)
	_, created := notes.Put(t.Context(), table, &state.Record[string]{ID: "a", Value: "four"})
	for name, err := range map[string]error{"put": put, "create": created, "delete": notes.Delete(t.Context(), table, stale)} {
		if !errors.Is(err, state.ErrConflict) {
			t.Errorf("%s: got %v, want a conflict", name, err)
		}
	}
}

func TestARecordThatWasDeletedAndMadeAgainIsAnother(t *testing.T) {
	_, table := open(t)
	first := store(t, table, "a", "one")
	must(t, notes.Delete(t.Context(), table, first))
	store(t, table, "a", "one")
	first.Value = "two"
	if _, err := notes.Put(t.Context(), table, &first); !errors.Is(err, state.ErrConflict) {
		t.Errorf("got %v, want a conflict", err)
	}
}

func TestARetryOfAWriteThatLandedIsNoConflict(t *testing.T) {
	w, table := open(t)
	loseAnswers(w)
	r := store(t, table, "a", "one")
	r.Value = "two"
	_, err := notes.Put(t.Context(), table, &r)
	must(t, err)
	must(t, notes.Delete(t.Context(), table, r))
	must(t, table.WithLease(t.Context(), "l", time.Minute, func() error { return nil }))
}

func TestConcurrentUpdatesLoseNothing(t *testing.T) {
	w, table := open(t)
	must(t, w.Sim.Each(6, 6, func(int) error {
		return notes.Update(t.Context(), table, "a", func(v *string) error { *v += "x"; return nil })
	}))
	if r, err := notes.Get(t.Context(), table, "a"); err != nil || r.Value != "xxxxxx" {
		t.Errorf("got %q, %v; want six", r.Value, err)
	}
}

func TestAListHasEveryPageOrIsAnError(t *testing.T) {
	w, table := open(t)
	for i := range 9 {
		store(t, table, fmt.Sprint(i), strings.Repeat("x", 300<<10))
	}
	if all, err := notes.List(t.Context(), table); err != nil || len(all) != 9 || all[8].ID != "8" {
		t.Fatalf("got %d records, %v; want 9 in order", len(all), err)
	}
	firstPage := len(w.Account.Calls) + 1
	w.Account.Before(func(c *wire.Call) error {
		if len(w.Account.Calls) > firstPage {
			return c.Unavailable()
		}
		return nil
	})
	if some, err := notes.List(t.Context(), table); err == nil || some != nil {
		t.Errorf("got %d records, %v; want none and an error", len(some), err)
	}
}

func TestALaterFormatIsRefused(t *testing.T) {
	_, table := open(t)
	_, err := state.Kind[string]{Name: notes.Name, Format: 2}.Put(t.Context(), table, &state.Record[string]{ID: "a", Value: "new"})
	must(t, err)
	if _, err := notes.Get(t.Context(), table, "a"); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v, want advice to upgrade", err)
	}
}

func TestARecordIsKeptForAsLongAsItsKindSays(t *testing.T) {
	w, table := open(t)
	brief := state.Kind[string]{Name: "brief", Format: 1, Keep: time.Hour}
	_, err := brief.Put(t.Context(), table, &state.Record[string]{ID: "a", Value: "x"})
	must(t, err)
	for _, step := range []struct {
		after time.Duration
		want  bool
	}{{59 * time.Minute, true}, {72 * time.Hour, false}} {
		w.Run(step.after)
		if r, err := brief.Get(t.Context(), table, "a"); err != nil || r.Exists() != step.want {
			t.Errorf("after %s: got %t, %v; want %t", step.after, r.Exists(), err, step.want)
		}
	}
}

func TestAMissingTableHasItsOwnError(t *testing.T) {
	if _, err := notes.List(t.Context(), sandboxtest.New(t).State()); !errors.Is(err, state.ErrNoTable) {
		t.Errorf("got %v, want ErrNoTable", err)
	}
}

func TestALeaseIsHeldUntilItsWorkOrItsTermEnds(t *testing.T) {
	w, table := open(t)
	try := func() error { return table.WithLease(t.Context(), "l", time.Minute, func() error { return nil }) }
	holder := w.Sim.Go(func() {
		_ = table.WithLease(t.Context(), "l", time.Minute, func() error { return w.Sim.Sleep(t.Context(), time.Hour) })
	})
	w.Run(time.Second)
	holder.Kill()
	w.Run(58 * time.Second)
	if err := try(); !errors.Is(err, state.ErrHeld) {
		t.Errorf("within a killed holder's term: got %v, want ErrHeld", err)
	}
	w.Run(3 * time.Second)
	must(t, try())
	must(t, try())
}

func TestHistoryIsNewestFirstAndFiltersAcrossPages(t *testing.T) {
	_, table := open(t)
	for i := range 450 {
		must(t, table.Audit(t.Context(), state.Entry{Actor: "test", Group: fmt.Sprint(i % 150), Message: fmt.Sprint(i)}))
	}
	got, err := table.History(t.Context(), 2, func(e state.Entry) bool { return e.Group == "7" })
	if err != nil || len(got) != 2 || got[0].Message != "307" || got[1].Message != "157" {
		t.Errorf("got %v, %v; want entries 307 and 157", got, err)
	}
}
