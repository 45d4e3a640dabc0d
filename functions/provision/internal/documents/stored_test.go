package documents

import (
	"testing"

	"github.com/nodedrover/drover/shared/platform/state/golden"
)

func TestStoredDeliveriesKeepTheirMeaning(t *testing.T) {
	golden.Equal(t, golden.Records(t, deliveries)["prod-web"], map[string][]string{"setup": {"i-1", "i-2"}})
}
