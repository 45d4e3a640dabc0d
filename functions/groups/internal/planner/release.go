package planner

import (
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// release lets go of a group, in the order that leaves it working at each point:
// unwind, let the waiting instances through, remove the hooks, and untag.
func (m *machine) release() {
	if m.st.ReleaseBegan.IsZero() {
		m.st.ReleaseBegan = m.Now
	}
	m.st.Phase, m.st.AppliedDigest, m.st.Error, m.st.FailedDigest = groupstate.Releasing, "", "", ""
	m.st.Pending, m.st.Evacuations, m.st.Paused, m.st.Outbox.Images = groupstate.LaunchSpec{}, nil, false, nil
	if m.st.Run != nil {
		m.end(events.RolloutAborted, "stopped: the group is being released")
	}
	m.watchCanaries()
	if g := m.Group; g == nil || g.Deleting() || g.Tags[names.TagCluster] == "" || g.Tags[names.TagReleased] != "" {
		m.forget()
		return
	}
	if m.st.NodeGroup == "" {
		m.st.NodeGroup = m.Group.Tags[names.TagGroup]
	}
	m.again(5 * time.Second)
	m.forgetGoneMoves()
	m.callBack(groupstate.Evacuated)
	m.cancelRemovals("the group is being released")
	m.unwind()
	m.move()
	m.mark()
	if len(m.st.Disruptions) == 0 && m.st.Unwind == nil && !m.st.Marked && m.unhook() {
		m.letGo()
	}
}

// forget drops the record, once a read that lags can no longer be hiding the group.
func (m *machine) forget() {
	m.st.Disruptions, m.st.Unwind = nil, nil
	m.again(5 * time.Second)
	if !m.st.LastCanary.IsZero() {
		m.next("waiting for the last canary to go")
		return
	}
	m.plan.Forget = m.st.Outbox.IsZero() && (m.Group != nil || m.since(m.st.ReleaseBegan) >= doubt)
}

// unhook reports whether both hooks are gone. Deleting a hook ends the actions
// that wait in it, which would abandon a launch and cut a drain short.
func (m *machine) unhook() bool {
	hooks, ok := fact(m, m.Hooks, facts.NeedHooks)
	if !ok {
		return false
	}
	has := func(name string) bool {
		return slices.ContainsFunc(hooks, func(h facts.Hook) bool { return h.Name == name })
	}
	if has(names.LaunchHook) {
		m.do(action.RemoveHook{Name: names.LaunchHook, Waiting: m.inState(types.LifecycleStatePendingWait)})
	}
	if has(names.TerminateHook) {
		const longestWait = 20 * time.Minute
		leaving := slices.Concat(m.inState(types.LifecycleStateTerminating), m.inState(types.LifecycleStateTerminatingWait))
		if len(leaving) > 0 && m.since(m.st.ReleaseBegan) < longestWait {
			m.next("waiting for %s to be drained", some(leaving))
		} else {
			m.do(action.RemoveHook{Name: names.TerminateHook})
		}
	}
	if has(names.LaunchHook) || has(names.TerminateHook) {
		m.st.HookLastSeen = m.Now
	}
	// Once the tag is off, IAM refuses what a read that lags would have us repeat.
	return m.since(m.st.HookLastSeen) >= doubt
}

func (m *machine) inState(state types.LifecycleState) []string {
	var ids []string
	for _, member := range m.Group.Members {
		if member.State == state {
			ids = append(ids, member.ID)
		}
	}
	return ids
}

func (m *machine) letGo() {
	g, message := m.Group, "released: the hooks are gone, and the group goes on without drover"
	doomed := g.Tags[names.TagDeletionPolicy] == string(config.Delete)
	switch {
	case g.Adopted():
		m.do(action.Tag{Remove: slices.DeleteFunc(ownershipTags(), func(key string) bool { _, there := g.Tags[key]; return !there })})
	case doomed && g.Desired == 0 && len(g.Members) == 0:
		message = "deleting the empty group, as its deletionPolicy says"
		m.do(action.Delete{})
	default:
		if doomed {
			message += "; it is not deleted, as it is not empty"
		}
		// The ownership tags stay, so that the same manifest takes the group back.
		m.do(action.Tag{Set: map[string]string{names.TagReleased: "true", names.TagCluster: m.Config.Cluster.Name}})
	}
	if m.next("%s", message); m.Stored.Next != message {
		m.note("%s", message)
	}
}
