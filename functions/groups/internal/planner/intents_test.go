package planner

import (
	"errors"
	"testing"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
	"github.com/nodedrover/drover/shared/template/built"
)

func TestRollCallsAGroupUpToDateOnlyOnceTheQuarantineIsRead(t *testing.T) {
	for name, c := range map[string]struct {
		readErr error
		want    string
		wantErr error
	}{
		"it was read":       {want: "every node is up to date"},
		"it cannot be read": {readErr: errors.New("throttled"), wantErr: errNotYet},
	} {
		m := &machine{st: &groupstate.State{}, Snapshot: facts.Snapshot{
			Config: &config.Config{},
			Spec:   &config.NodeGroup{AMISelectorTerms: config.AMISelector{{ID: "ami-1"}}},
			Build:  built.Build{Templates: []built.Template{{Version: built.Version{ImageID: "ami-1"}}}},
			Stored: groupstate.State{Phase: groupstate.Current},
			Common: &facts.Common{Quarantine: facts.Known(quarantine.Set{}, c.readErr)},
		}}
		if got, err := m.roll(intent.Intent{Kind: intent.Roll}); got != c.want || !errors.Is(err, c.wantErr) {
			t.Errorf("%s: got %q and %v, want %q and %v", name, got, err, c.want, c.wantErr)
		}
	}
}
