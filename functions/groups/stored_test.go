package groups

import (
	"testing"
	"time"

	"github.com/nodedrover/drover/shared/platform/state/golden"
)

func TestAStoredWakeIsReadWhole(t *testing.T) {
	want := wake{Due: golden.Now.Add(time.Minute), From: "prod-web", terminationBucket: terminationBucket{FullAt: golden.Now.Add(2 * time.Minute)}}
	if got := golden.Records(t, wakes)[wakeID]; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAQueuedCallKeepsItsMeaning(t *testing.T) {
	golden.Message(t, "groups", call{true})
}
