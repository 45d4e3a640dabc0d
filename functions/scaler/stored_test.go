package scaler

import (
	"testing"

	"github.com/nodedrover/drover/shared/platform/state/golden"
)

func TestAQueuedScanKeepsItsMeaning(t *testing.T) {
	golden.Message(t, "scaler", scan{Scan: true})
}
