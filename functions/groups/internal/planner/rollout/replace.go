package rollout

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/planner/disruption"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/launchspec"
	"github.com/nodedrover/drover/functions/groups/internal/planner/members"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// replaceNodes starts the next batch when it is due, and finishes the run when none is left.
func replaceNodes(d *draft.Draft) result.Result {
	run := d.State.Run
	outdated, someUnread := members.Outdated(d, run.Target)
	run.Total = max(run.Total, len(outdated))
	launchspec.AskRebuild(d, someUnread)
	if d.State.Disrupting(groupstate.Outdated) || d.State.Unwind != nil {
		return result.WaitQuietly(result.BatchInProgress)
	}
	if baking(d) && len(outdated) > 0 && !hasNewInstance(d) {
		// The first replacement has gone, or came from a warm pool of old instances.
		// There is nothing to bake, so the first batch is done again.
		run.Batches = 0
		run.Bake = groupstate.Stopwatch{}
	}
	if run.Batches > 0 && run.BatchEnded.IsZero() {
		run.BatchEnded = d.Now
	}
	if baking(d) {
		if r := bake(d); r.Stops() {
			return r
		}
	}
	if len(outdated) > 0 {
		return startBatch(d, outdated)
	}
	if someUnread {
		return result.Wait(result.InstanceTemplateUnread, "waiting for the launch templates of some instances to be read")
	}
	finish(d)
	return result.GoOn()
}

// baking reports whether the first batch has yet to last the bake time. The canary saw
// no traffic, so this is the change's first real test.
func baking(d *draft.Draft) bool {
	run := d.State.Run
	return !run.IsRollback() && run.Batches == 1 && run.Bake.Seen < d.Spec.Rollout.Bake
}

// bake counts the time for which every new node serves, and goes on when that is enough.
func bake(d *draft.Draft) result.Result {
	run := d.State.Run
	nodes, known := d.Read.Nodes()
	if !known {
		return result.Unread()
	}
	if newNodeIsDown(d, nodes) {
		run.Bake = run.Bake.Stop()
		return awaitCapacity(d)
	}
	run.ShortSince = time.Time{}
	run.Bake = run.Bake.Observe(d.Now)
	if !baking(d) {
		return result.GoOn()
	}
	needed := d.Spec.Rollout.Bake
	return result.Wait(result.FirstNodeBaking, "baking the first new node for %s", needed).LookAgain(needed - run.Bake.Seen)
}

func newNodeIsDown(d *draft.Draft, nodes map[string]*corev1.Node) bool {
	return slices.ContainsFunc(d.Group.Members, func(member asg.Member) bool {
		down := member.InService() && !members.Serving(d.Spec, member, nodes[member.ID])
		return down && members.Runs(d, member, d.State.Run.Target)
	})
}

// hasNewInstance reports whether an instance of the group runs what the rollout brings.
func hasNewInstance(d *draft.Draft) bool {
	brought := d.State.Run.Target
	if changed := launchspec.Changes(brought, d.State.LastGood); len(changed) > 0 {
		brought.Templates = changed
	}
	return slices.ContainsFunc(d.Group.Members, func(member asg.Member) bool { return members.Runs(d, member, brought) })
}

// awaitCapacity waits for the group's Ready capacity, and remembers since when.
func awaitCapacity(d *draft.Draft) result.Result {
	run := d.State.Run
	if run.ShortSince.IsZero() {
		run.ShortSince = d.Now
	}
	return disruption.AwaitCapacity(d, run.ShortSince)
}
