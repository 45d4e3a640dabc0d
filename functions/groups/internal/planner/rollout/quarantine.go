package rollout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/gate"
	"github.com/nodedrover/drover/functions/groups/internal/planner/launchspec"
	"github.com/nodedrover/drover/functions/groups/internal/planner/members"
	"github.com/nodedrover/drover/functions/groups/internal/planner/phrase"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/template/built"
)

// inQuarantine returns the entry that keeps this group off one of a spec's images or templates.
func inQuarantine(d *draft.Draft, spec groupstate.LaunchSpec) (entry quarantine.Entry, quarantined, known bool) {
	set, known := gate.Quarantine(d)
	for _, t := range spec.Templates {
		if entry, found := gate.Condemns(set, t.Version); found {
			return entry, true, true
		}
	}
	return quarantine.Entry{}, false, known
}

// notQuarantined goes on when a target is known not to be quarantined.
func notQuarantined(d *draft.Draft, target groupstate.LaunchSpec) result.Result {
	entry, quarantined, known := inQuarantine(d, target)
	if quarantined {
		return result.Wait(result.TargetQuarantined, "waiting for a newer change, as %s", phrase.Quarantined(entry))
	}
	if !known {
		return result.Unread()
	}
	return result.GoOn()
}

// A blame says why a template is condemned.
type blame struct {
	message string
	// actor is the person who asked, and canary the instance that failed. Either may be empty.
	actor, canary string
}

// condemn queues a template for the quarantine. Its image goes too when nothing else sets
// the template apart from one that works.
func condemn(d *draft.Draft, t built.Template, working groupstate.LaunchSpec, b blame) {
	entryFor := func(kind quarantine.Kind, id string) quarantine.Entry {
		entry := quarantine.Entry{
			Kind: kind, ID: id, Reason: b.message, By: cmp.Or(b.actor, draft.Actor), At: d.Now, Group: d.Name, CanaryOnly: b.canary != "",
		}
		entry.WellIn = othersThatRunItWell(d, entry)
		return entry
	}
	template := entryFor(quarantine.Template, t.Hash)
	template.Image = t.ImageID
	outbox := &d.State.Outbox
	outbox.Condemned = append(outbox.Condemned, groupstate.Condemnation{Entry: template, Canary: b.canary})
	// A group that could not take the last image either would hold every release back from the others.
	groupsOwnFault := b.canary != "" && failedAloneBefore(d)
	if launchspec.OnlyImageChanged(t, working) && !groupsOwnFault {
		outbox.Condemned = append(outbox.Condemned, groupstate.Condemnation{Entry: entryFor(quarantine.Image, t.ImageID)})
	}
	d.State.Proven = slices.DeleteFunc(d.State.Proven, func(hash string) bool { return hash == t.Hash })
}

// knownWorking returns the current spec if a serving node shows that it works. Without
// that, a canary may have failed on the group's subnets or role, and its image is not to blame.
func knownWorking(d *draft.Draft, current groupstate.LaunchSpec) groupstate.LaunchSpec {
	nodes, _ := d.Read.Nodes() // A canary cannot fail unless they are known.
	for _, member := range d.Group.Members {
		if members.Serving(d.Spec, member, nodes[member.ID]) && members.Runs(d, member, current) {
			return current
		}
	}
	return groupstate.LaunchSpec{}
}

// CheckRunningImages makes a blocker, and so an alarm, of a quarantined image that no
// rollout is taking away. Another blocker may be why there is no way out, so the
// message keeps that one, if there is any. It vouches for what failed only in other groups.
func CheckRunningImages(d *draft.Draft, otherBlocker string) result.Result {
	if d.State.Run != nil || !d.SelectsImage() || awaitsVerdict(d) {
		return result.GoOn()
	}
	vouch(d)
	ids := quarantinedInUse(d)
	if len(ids) == 0 {
		return result.GoOn()
	}
	return result.Block(result.RunsQuarantinedImage, "the group runs quarantined image %s; %s", phrase.Some(ids), cmp.Or(otherBlocker, remedy(d)))
}

// quarantinedInUse returns the quarantined images that the group launches or runs.
func quarantinedInUse(d *draft.Draft) []string {
	set, _ := gate.Quarantine(d)
	// Old nodes may run an image that the group is only kept from going back to.
	set = slices.DeleteFunc(set, func(entry quarantine.Entry) bool { return !entry.Binds(d.Name, true) })
	if len(set) == 0 {
		return nil
	}
	refs := d.Group.Refs()
	for _, member := range d.Group.Members {
		if !member.Leaving() && !slices.Contains(refs, member.Template) {
			refs = append(refs, member.Template)
		}
	}
	var ids []string
	for _, ref := range refs {
		version, _ := launchspec.Version(d, ref)
		if _, quarantined := set.Image(version.ImageID); quarantined && !slices.Contains(ids, version.ImageID) {
			ids = append(ids, version.ImageID)
		}
	}
	return ids
}

// remedy says how a person gets the group off a quarantined image.
func remedy(d *draft.Draft) string {
	if len(d.Build.Awaited) > 0 {
		return describeAwaited(d)
	}
	target := launchspec.Target(d)
	if _, quarantined, _ := inQuarantine(d, target); quarantined || target.IsZero() {
		return "no other image is ready, and `drover plan` says why"
	}
	return fmt.Sprintf("`drover roll %s` replaces it with %s", d.Spec.Name, phrase.Some(target.Images()))
}
