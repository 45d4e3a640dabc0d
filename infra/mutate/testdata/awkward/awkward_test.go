package awkward

import "testing"

func TestAll(t *testing.T) {
	wait(true)
	for i, holds := range []bool{
		initial,
		bool(named(1)), !bool(named(0)),
		bool(inferred(true, false)), bool(inferred(false, true)),
		atMost("a", "a"), atMost(1, 2), !atMost(2, 1),
		long(4, 2), long(5, 2), !long(3, 2),
		!positive(nil), !positive(new(0)), positive(new(1)),
		sign(-1) == -1, sign(0) == 0, sign(1) == 1,
		!all(false, true, true), !all(true, false, true), !all(true, true, false),
	} {
		if !holds {
			t.Errorf("check %d fails", i)
		}
	}
}
