package rollout

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/planner/disruption"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/members"
	"github.com/nodedrover/drover/functions/groups/internal/planner/phrase"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// startBatch chooses the next instances to replace, and hands them to package disruption.
func startBatch(d *draft.Draft, outdated []asg.Member) result.Result {
	run := d.State.Run
	nodes, known := d.Read.Nodes()
	if !known {
		return result.Unread()
	}
	if r := mayStartBatch(d); r.Stops() {
		return r
	}
	candidates := slices.DeleteFunc(outdated, func(member asg.Member) bool {
		return !member.InService() || d.State.DisruptionOf(member.ID) != nil
	})
	// Nodes that are down go first. While they count as in service the group launches
	// nothing in their place, and so never has the Ready capacity for a drain.
	batch := slices.DeleteFunc(slices.Clone(candidates), func(member asg.Member) bool {
		return members.Serving(d.Spec, member, nodes[member.ID])
	})
	if !replacingCures(d, batch, nodes) {
		return awaitCapacity(d)
	}
	run.ShortSince = time.Time{}
	var r result.Result
	if len(batch) == 0 {
		batch, r = chooseBatch(d, candidates, nodes)
	}
	if len(batch) == 0 {
		return r.And(result.Wait(result.NoneInService, "waiting for the outdated instances to be in service")).LookAgain(draft.Poll)
	}
	run.Batches++
	run.Replaced += len(batch)
	run.BatchEnded = time.Time{}
	for _, member := range batch {
		disruption.Begin(d, groupstate.Disruption{Instance: member.ID, Reason: groupstate.Outdated, Message: "its launch template is outdated"})
	}
	d.Note("batch %d: replacing %s, of %d outdated", run.Batches, phrase.Count(len(batch), "node"), d.State.Outdated)
	return result.GoOn()
}

func mayStartBatch(d *draft.Draft) result.Result {
	run := d.State.Run
	// If new instances come up outdated, as from a warm pool, the rollout would never end.
	if run.Replaced > 2*run.Total+10 {
		return result.Block(result.ReplacementsOutdated, "%d nodes have been replaced, and their replacements are outdated too", run.Replaced)
	}
	// A rollback cannot wait for a window, and the alarm may be the reason for it.
	waived := disruption.Waiver{Windows: run.IsRollback(), Alarms: run.IsRollback()}
	if request := d.State.RollRequest; request.IgnoreWindows && request.Covers(run.Target) {
		waived.Windows = true
	}
	return disruption.MayStart(d, groupstate.Outdated, waived)
}

// replacingCures reports whether replacing the nodes that are down would give the group its
// Ready capacity. When more are down than a batch holds, the cause is likely to be something
// other than the nodes. In a rollback it is the nodes.
func replacingCures(d *draft.Draft, down []asg.Member, nodes map[string]*corev1.Node) bool {
	limit := disruption.BatchSize(d)
	if d.State.Run.IsRollback() {
		limit = max(limit, disruption.LargestBatch)
	}
	if len(down) > limit {
		return false
	}
	short := disruption.Shortfall(d, nodes)
	for _, member := range down {
		short -= member.Weight
	}
	return short <= 0
}

// chooseBatch picks serving nodes that nothing protects, spread over the zones.
func chooseBatch(d *draft.Draft, candidates []asg.Member, nodes map[string]*corev1.Node) ([]asg.Member, result.Result) {
	size, r := disruption.MayEnterStandby(d)
	size = min(size, disruption.BatchSize(d), disruption.LargestBatch)
	if d.State.Run.Batches == 0 && !d.State.Run.IsRollback() {
		size = min(size, 1) // The first node bakes before others follow it.
	}
	var batch []asg.Member
	protection := ""
	// Each node's pods cost a request, so they are read a few nodes at a time.
	const leastAtOnce = 10
	for some := range slices.Chunk(acrossZones(candidates), max(size, leastAtOnce)) {
		if len(batch) == size {
			break
		}
		theirNodes := make([]*corev1.Node, len(some))
		for i, member := range some {
			theirNodes[i] = nodes[member.ID]
		}
		theirPods, known := d.Read.PodsOfEach(theirNodes)
		if !known {
			return nil, result.Unread()
		}
		for i, member := range some {
			if found := members.Protection(theirNodes[i], theirPods[i]); found != "" {
				protection = found
			} else if len(batch) < size {
				batch = append(batch, member)
			}
		}
	}
	if len(batch) == 0 && protection != "" {
		return nil, result.Block(result.NodeHeld, "%s", protection)
	}
	return batch, r
}

// acrossZones orders instances so that any first few have their share of each zone.
func acrossZones(instances []asg.Member) []asg.Member {
	placeInZone := map[string]int{}
	zoneSize := map[string]int{}
	for _, member := range instances {
		placeInZone[member.ID] = zoneSize[member.Zone]
		zoneSize[member.Zone]++
	}
	return slices.SortedStableFunc(slices.Values(instances), func(a, b asg.Member) int { return placeInZone[a.ID] - placeInZone[b.ID] })
}
