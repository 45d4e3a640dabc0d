package groups

import (
	"testing"

	"github.com/nodedrover/drover/shared/platform/state/golden"
)

func TestAStoredWakeIsReadWhole(t *testing.T) {
	if _, ok := golden.Records(t, wakes)[wakeID]; !ok {
		t.Errorf("no stored record has the id %q", wakeID)
	}
}

func TestAQueuedCallKeepsItsMeaning(t *testing.T) {
	golden.Message(t, "groups", call{true})
}
