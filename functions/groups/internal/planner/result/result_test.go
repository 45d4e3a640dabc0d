package result

import (
	"testing"
	"time"
)

func TestJoinedResults(t *testing.T) {
	type summary struct {
		stops, paused bool
		next, blocker string
		again         time.Duration
	}
	for name, c := range map[string]struct {
		result Result
		want   summary
	}{
		"reaching a step holds nothing up": {GoOn().And(Reach(Proving)), summary{}},
		"a quiet wait does":                {Unread(), summary{stops: true}},
		"the first message of each kind stands": {
			Unread().And(Block(NoRoom, "no room")).And(Wait(Paused, "paused")).And(Wait(Draining, "draining")).And(Block(NodeHeld, "held")),
			summary{stops: true, paused: true, next: "paused", blocker: "no room"},
		},
		"the sooner look stands":      {GoOn().LookAgain(time.Minute).And(GoOn().LookAgain(time.Hour)).And(GoOn()), summary{again: time.Minute}},
		"but takes a second at least": {GoOn().LookAgain(-time.Minute), summary{again: time.Second}},
	} {
		r := c.result
		if r.IsBlocked() != (c.want.blocker != "") {
			t.Errorf("%s: got blocked %t", name, r.IsBlocked())
		}
		if got := (summary{r.Stops(), r.Has(Paused), r.Message(Waiting), r.Message(Blocked), r.Again}); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
