package catalog

import (
	"testing"

	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

func TestWhichEntriesKeepAnImageFromANodeGroup(t *testing.T) {
	launching := func(id string) groupstate.State {
		return groupstate.State{NodeGroup: "web", Launches: []groupstate.LaunchedImage{{ID: id}}}
	}
	type states = map[string]groupstate.State
	for name, c := range map[string]struct {
		entry  quarantine.Entry
		states states
		want   bool
	}{
		"a person's, though it runs well":  {quarantine.Entry{}, states{"a": launching("ami-2")}, true},
		"its own failure":                  {quarantine.Entry{Group: "a", WellIn: []string{"x"}}, states{"a": launching("ami-2")}, true},
		"its own, after another's":         {quarantine.Entry{Group: "x", AlsoFailedIn: []string{"a"}}, states{"a": launching("ami-2")}, true},
		"another's":                        {quarantine.Entry{Group: "x"}, states{"a": launching("ami-1")}, true},
		"another's, for a new group":       {quarantine.Entry{Group: "x"}, nil, true},
		"another's, of what it launches":   {quarantine.Entry{Group: "x"}, states{"a": launching("ami-2")}, false},
		"another's, of what runs well":     {quarantine.Entry{Group: "x", WellIn: []string{"y"}}, states{"a": launching("ami-1")}, false},
		"one of its groups', and not both": {quarantine.Entry{Group: "a"}, states{"a": launching("ami-1"), "b": launching("ami-2")}, false},
	} {
		c.entry.Kind = quarantine.Image
		c.entry.ID = "ami-2"
		if got := liveStates(c.states, nil)["web"].isBoundBy(c.entry); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}
