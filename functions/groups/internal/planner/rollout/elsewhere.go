package rollout

import (
	"fmt"
	"slices"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/gate"
	"github.com/nodedrover/drover/functions/groups/internal/planner/members"
	"github.com/nodedrover/drover/functions/groups/internal/planner/phrase"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// This file decides what one group's failure means for the others.

// FailedElsewhere is the code of a rollout that holds still because its change failed in another group.
const FailedElsewhere result.Code = "FailedElsewhere"

// notInDoubt goes on unless the target failed on another group's nodes, and no group runs
// it well. A group that is part-way then starts on no more nodes: its own may be well only
// so far, and going back would disturb them for nothing. `drover roll` overrides this.
func notInDoubt(d *draft.Draft, target groupstate.LaunchSpec) result.Result {
	entry, r := doubt(d, target)
	if entry != nil {
		return holdStill(d, *entry)
	}
	return r
}

// failedBeforeAnyNode takes such a change back from a group that has no node of it yet. That
// disturbs nothing, and keeps the next instance that the group launches off it.
func failedBeforeAnyNode(d *draft.Draft) (*rollbackCause, result.Result) {
	if hasNewInstance(d) {
		return nil, result.GoOn()
	}
	entry, r := doubt(d, members.Tried(d.State))
	if entry == nil {
		return nil, r
	}
	return &rollbackCause{message: "the change failed in " + entry.Group + ": " + phrase.Quarantined(*entry)}, r
}

// doubt returns the entry that tells of the target's failure elsewhere, or nil.
func doubt(d *draft.Draft, target groupstate.LaunchSpec) (*quarantine.Entry, result.Result) {
	if d.State.RollRequest.Covers(target) {
		return nil, result.GoOn()
	}
	set, known := d.Read.Quarantine()
	if !known {
		return nil, result.Unread()
	}
	// A group that waited for the leader must not start in the moment before its failure is stored.
	set = slices.Clip(set)
	for _, peer := range members.Others(d) {
		for _, condemned := range peer.State.Outbox.Condemned {
			set = append(set, condemned.Entry)
		}
	}
	for _, entry := range set {
		// This group's own canary has answered another's.
		answered := entry.CanaryOnly || len(entry.WellIn) > 0
		brought := target.Includes(entry) && !d.State.LastGood.Includes(entry)
		if brought && !answered && !entry.Binds(d.Name, true) {
			return &entry, result.GoOn()
		}
	}
	return nil, result.GoOn()
}

// holdStill notifies people once, since the wait may last until one of them decides.
func holdStill(d *draft.Draft, entry quarantine.Entry) result.Result {
	message := fmt.Sprintf("holding still after a failure in %s: %s; `drover roll %s` goes on, and `drover rollback %s` goes back",
		entry.Group, phrase.Quarantined(entry), d.Spec.Name, d.Spec.Name)
	if d.Stored.Next != message {
		d.Announce(events.RolloutBlocked, "%s", message)
	}
	return result.Wait(FailedElsewhere, "%s", message)
}

// runsItWell reports whether a group launches what an entry condemns, has a node of it in
// service, and is past every test of it.
func runsItWell(peer facts.Peer, entry quarantine.Entry) bool {
	state := peer.State
	changing := state.Run != nil && (state.Run.Step == groupstate.Replace || state.Run.Step == groupstate.Restore)
	if changing || state.Unconfirmed || state.Trial != nil {
		return false
	}
	for _, ref := range peer.Group.Refs() {
		version, _ := peer.Build.Find(ref)
		_, concerned := gate.Condemns(quarantine.Set{entry}, version)
		serves := func(member asg.Member) bool {
			own, _ := peer.Build.Find(member.Template)
			return member.InService() && own.Hash == version.Hash
		}
		if concerned && slices.ContainsFunc(peer.Group.Members, serves) {
			return true
		}
	}
	return false
}

func othersThatRunItWell(d *draft.Draft, entry quarantine.Entry) []string {
	var groups []string
	for _, peer := range d.Peers {
		if peer.Group.Name != d.Name && runsItWell(peer, entry) {
			groups = append(groups, peer.Group.Name)
		}
	}
	return groups
}

// vouch queues word that the group runs well what has failed in others, and is still held
// back from the rest.
func vouch(d *draft.Draft) {
	set, _ := d.Read.Quarantine()
	outbox := &d.State.Outbox
	if len(outbox.Condemned) > 0 {
		return // The group may be about to join those where it failed.
	}
	self := facts.Peer{Group: d.Group, Build: d.Build, State: *d.State}
	for _, entry := range set {
		voucher := groupstate.Voucher{Kind: entry.Kind, ID: entry.ID}
		wanted := len(entry.WellIn) == 0 && !entry.Binds(d.Name, true) && !slices.Contains(outbox.Vouchers, voucher)
		if wanted && runsItWell(self, entry) {
			outbox.Vouchers = append(outbox.Vouchers, voucher)
		}
	}
}

// failedAloneBefore reports whether, since the group last took a change, it has failed on an
// image that another group runs well. The fault is then likely its own, as in its user data.
func failedAloneBefore(d *draft.Draft) bool {
	set, _ := d.Read.Quarantine()
	return slices.ContainsFunc(set, func(entry quarantine.Entry) bool {
		return entry.Kind == quarantine.Image && entry.FailedIn(d.Name) && len(entry.WellIn) > 0 && entry.At.After(d.State.LiveSince)
	})
}
