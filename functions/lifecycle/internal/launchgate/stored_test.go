package launchgate

import (
	"testing"
	"time"

	"github.com/nodedrover/drover/shared/platform/state/golden"
)

func TestAStoredLedgerKeepsItsMeaning(t *testing.T) {
	ledger := golden.Records(t, ledgers)[ledgerID]
	golden.Equal(t, ledger.Number, 7)
	golden.Equal(t, ledger.Due, golden.Now.Add(time.Minute))

	entry := ledger.Entries["i-1"]
	golden.Equal(t, entry.Unready.Seen, 40*time.Second)
	golden.Equal(t, entry.Unready.Last, golden.Now.Add(2*time.Minute))
	golden.Equal(t, entry.Seen, golden.Now.Add(3*time.Minute))
	golden.Equal(t, entry.Heartbeat, golden.Now.Add(4*time.Minute))
	golden.Equal(t, entry.Announced, golden.Now.Add(5*time.Minute))
	golden.Equal(t, entry.Done, true)
}
