package rollout

import (
	"slices"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/members"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/template/built"
)

// awaitLeader holds a group's first node while another group's is trying the same image. A
// bad image then disturbs the pods of one node, and not of one in every group.
func awaitLeader(d *draft.Draft) result.Result {
	if d.State.Run.Replaced > 0 {
		return result.GoOn()
	}
	leader := ""
	for _, peer := range members.SharingImage(d) {
		run := peer.State.Run
		replacing := run != nil && run.Step == groupstate.Replace && !run.IsRollback()
		switch {
		case replacing && run.Baked, run == nil && peer.State.Trial == nil && runsLive(peer):
			return result.GoOn()
		case replacing && run.Replaced > 0 && !peer.State.Paused && peer.State.Blocker == "":
			leader = peer.Group.Name
		}
	}
	if leader == "" {
		return result.GoOn()
	}
	return result.Wait(result.FollowsLeader, "waiting for the first new node of %s to bake on the same image", leader)
}

// runsLive reports whether a group has finished a rollout, and has a node of it in service.
func runsLive(peer *facts.Peer) bool {
	return !peer.State.Unconfirmed && slices.ContainsFunc(peer.Group.Members, func(member asg.Member) bool {
		isLive := func(t built.Template) bool { return t.Ref() == member.Template }
		return member.InService() && slices.ContainsFunc(peer.State.Live.Templates, isLive)
	})
}
