package disruption

import (
	"slices"
	"testing"

	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// AddExpiry adds the row and the detector of the example in docs/source.md, for one test.
func AddExpiry(t *testing.T, expired func(*draft.Draft) []string) {
	before := policies
	t.Cleanup(func() { policies = before })
	policies = append(slices.Clone(policies), policy{
		reason: groupstate.Reason("expired"), capacity: replaceFirst,
		obeysPause: true, obeysWindows: true, obeysAlarms: true, needsQuietCluster: true,
		needsCapacity: always, needsRoom: true,
		detect: func(d *draft.Draft) ([]candidate, result.Result) {
			var candidates []candidate
			for _, id := range expired(d) {
				candidates = append(candidates, candidate{instance: id, message: "it is too old", note: "replacing instance " + id + ", which is too old"})
			}
			// The row does not force, so a deadline must change nothing.
			for i := range candidates {
				candidates[i].deadline = d.Now
			}
			return candidates, result.GoOn()
		},
	})
}
