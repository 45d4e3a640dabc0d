package drainer

import (
	"testing"
	"time"

	"github.com/nodedrover/drover/shared/platform/state/golden"
)

func TestAStoredMissingNodeKeepsItsMeaning(t *testing.T) {
	got := golden.Records(t, missingNodes)["i-1"]
	golden.Equal(t, got.Generation, 1791277200000)
	golden.Equal(t, got.Deadline, golden.Now.Add(time.Minute))
	golden.Equal(t, got.Missing, golden.Now.Add(2*time.Minute))
}
