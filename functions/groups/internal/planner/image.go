package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/template/built"
)

// This file keeps a group from going back to an older image by accident, and says
// when it runs a quarantined one.

// recordLaunches tells the catalog which images the group launches.
func (m *machine) recordLaunches() {
	var launches []groupstate.LaunchedImage
	for _, ref := range m.Group.Refs() {
		version, _ := m.version(ref)
		image := groupstate.Launched(version)
		if image.ID != "" && !slices.Contains(launches, image) {
			launches = append(launches, image)
		}
	}
	m.st.Launches = launches
}

// imageOf prefers the build's account of an image, since a layout that an earlier
// release stored does not say when its images were created.
func (m *machine) imageOf(t built.Template) ami.Image {
	if version, found := m.Build.Find(t.Ref()); found && t.ImageCreated.IsZero() {
		t.ImageCreated = version.ImageCreated
	}
	return t.Image()
}

// downgraded returns the images of one layout that another has older ones in place of.
func (m *machine) downgraded(from, to groupstate.LaunchSpec) []string {
	var ids []string
	for _, old := range from.Templates {
		older := func(t built.Template) bool { return succeeds(t, old) && ami.Downgrade(m.imageOf(old), m.imageOf(t)) }
		if slices.ContainsFunc(to.Templates, older) {
			ids = append(ids, old.ImageID)
		}
	}
	return ids
}

// succeeds reports whether a template launches in another's place.
func succeeds(t, old built.Template) bool {
	if old.Architecture != "" && old.Architecture != t.Architecture {
		return false
	}
	return t.Key == old.Key || slices.ContainsFunc(t.InstanceTypes, func(name string) bool { return slices.Contains(old.InstanceTypes, name) })
}

// staleChoice reports whether the target's images were chosen on facts that no
// longer hold. The catalog can answer just before a promotion, or before it has
// heard of an adopted group, and only this function sees both in order.
func (m *machine) staleChoice(target, current groupstate.LaunchSpec) bool {
	for _, id := range m.downgraded(current, target) {
		if !slices.Contains(m.Build.DowngradesFrom, id) {
			return true
		}
	}
	return m.obeysWithdrawnOrder()
}

// askRefresh asks the catalog to choose again, for as long as that is needed.
func (m *machine) askRefresh(current groupstate.LaunchSpec) {
	// A build that failed or is held keeps old templates, which no refresh would change.
	rebuilt := m.Build.Error == "" && !m.Build.AwaitsImage
	stale := m.obeysWithdrawnOrder() || (rebuilt && m.staleChoice(m.target(), current))
	if !stale && !m.awaitsVerdict() {
		m.st.RefreshAsked = time.Time{}
		return
	}
	every := time.Minute
	if m.awaitsVerdict() {
		every = poll // A person is waiting for the answer.
	}
	if m.since(m.st.RefreshAsked) < every {
		return
	}
	if !m.st.RefreshAsked.IsZero() {
		// The catalog may have answered, in an event that was lost.
		m.do(action.Rebuild{})
	}
	m.st.RefreshAsked = m.Now
	m.do(action.Refresh{})
}

// quarantinedInUse returns the quarantined images that the group launches or runs.
func (m *machine) quarantinedInUse() []string {
	set, _ := m.quarantine()
	if len(set) == 0 {
		return nil
	}
	refs := m.Group.Refs()
	for _, member := range m.Group.Members {
		if !member.Leaving() && !slices.Contains(refs, member.Template) {
			refs = append(refs, member.Template)
		}
	}
	var ids []string
	for _, ref := range refs {
		version, _ := m.version(ref)
		if _, barred := set.Image(version.ImageID); barred && !slices.Contains(ids, version.ImageID) {
			ids = append(ids, version.ImageID)
		}
	}
	return ids
}

// reportQuarantined makes a blocker, and so an alarm, of a quarantined image that
// no rollout is taking away.
func (m *machine) reportQuarantined() {
	if m.st.Run != nil || m.st.Phase == groupstate.Unmanaged || m.awaitsVerdict() {
		return
	}
	ids := m.quarantinedInUse()
	if len(ids) == 0 {
		return
	}
	if m.st.Phase == groupstate.Current {
		m.st.Phase = groupstate.Held
	}
	// Another blocker may be why there is no way out, so it is kept.
	remedy := m.st.Blocker
	if remedy == "" {
		remedy = m.remedy()
	}
	m.st.Blocker = "the group runs quarantined image " + some(ids) + "; " + remedy
}

// remedy says how a person gets the group off a quarantined image.
func (m *machine) remedy() string {
	if len(m.Build.Awaited) > 0 {
		return m.awaited()
	}
	target := m.target()
	if _, barred, _ := m.barred(target); barred || target.IsZero() {
		return "no other image is ready, and `drover plan` says why"
	}
	return fmt.Sprintf("`drover roll %s` replaces it with %s", m.Spec.Name, some(target.Images()))
}

// awaited names the images that are too young for the group, and the command that takes them.
func (m *machine) awaited() string {
	command := "drover roll " + m.Spec.Name
	for _, id := range m.Build.Awaited {
		command += " --image " + id
	}
	return fmt.Sprintf("%s is younger than images.minimumAge, and `%s` takes it now", some(m.Build.Awaited), command)
}
