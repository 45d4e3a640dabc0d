package planner

import (
	"slices"
	"strings"
	"time"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/template/built"
)

// target is the layout that the group should run.
func (m *machine) target() groupstate.LaunchSpec {
	l := m.policy()
	for _, t := range m.Build.Templates {
		t.Allocatable, t.Features = nil, nil // Large, and of no use in the record.
		l.Templates = append(l.Templates, t)
	}
	return l
}

// policy is a layout's part that comes from the manifests. While their latest
// change has not been built, the group's last policy stands.
func (m *machine) policy() groupstate.LaunchSpec {
	switch live := m.st.Live; {
	case m.Spec.Adopted():
		return groupstate.LaunchSpec{}
	case !live.IsZero() && (m.Build.Digest != m.Digest || m.Build.Error != "" || m.Build.AwaitsImage):
		live.Templates = nil
		return live
	}
	return groupstate.LaunchSpec{InstanceTypes: m.Spec.InstanceTypes, CapacityType: m.Spec.CapacityType, OnDemandAllocation: m.Spec.OnDemandAllocation}
}

// current returns what the group launches now. Without it there is no rollout
// to decide on, and the state says why.
func (m *machine) current() (groupstate.LaunchSpec, bool) {
	live := m.st.Live
	switch {
	case len(m.Config.Selector(m.Spec)) == 0:
		if m.st.Run != nil {
			m.end(events.RolloutAborted, "stopped: the group no longer selects an image")
		}
		m.st.Phase, m.st.Outdated = groupstate.Unmanaged, 0
		return groupstate.LaunchSpec{}, false
	case len(m.Build.Templates) == 0:
		m.st.Phase = groupstate.Preparing
		if m.askRebuild(m.Build.Digest != m.Digest); m.Build.Digest == m.Digest && m.Build.Error == "" {
			m.next("waiting for an image to reach its minimum age")
		}
		return groupstate.LaunchSpec{}, false
	case live.IsZero():
		return m.found()
	case m.shows(live):
		if !slices.ContainsFunc(live.Templates, func(t built.Template) bool { return !owners(t) }) {
			m.st.Live = groupstate.LaunchSpec{} // Back on its owner's templates, it follows them again.
			return m.found()
		}
		return live, true
	case m.since(m.st.LiveSince) < 2*doubt:
		m.again(5 * time.Second)
		return groupstate.LaunchSpec{}, false
	}
	if m.st.Run != nil {
		m.end(events.RolloutAborted, "stopped: somebody else pointed the group at another launch template")
	}
	m.st.Phase = groupstate.Held
	m.block("somebody else pointed the group at %s, and drover does not fight; `drover roll` takes it back", spell(m.Group.Refs()))
	return groupstate.LaunchSpec{}, false
}

// found works out the layout of a group that drover has not pointed.
func (m *machine) found() (groupstate.LaunchSpec, bool) {
	l, target := m.policy(), m.target()
	for _, slot := range m.Group.Slots() {
		t, ok := m.inSlot(slot, target)
		if !ok {
			m.st.Phase = groupstate.Preparing
			m.next("waiting for launch template %s to be read", slot.Ref)
			m.askRebuild(true)
			return groupstate.LaunchSpec{}, false
		}
		l.Templates = append(l.Templates, t)
	}
	if !m.Spec.Adopted() && !l.IsZero() {
		if m.shows(target) {
			l = target
		}
		m.st.Live = l
	}
	return l, true
}

func (m *machine) inSlot(slot asg.Slot, target groupstate.LaunchSpec) (built.Template, bool) {
	for _, t := range target.Templates {
		if t.Ref() == slot.Ref {
			return t, true
		}
		if t.Source != nil && t.Source.Ref == slot.Ref {
			t.Version = t.Source.Version
			return t, true
		}
	}
	version, ok := m.Build.Find(slot.Ref)
	return built.Template{Version: version, InstanceTypes: slot.InstanceTypes}, ok && !m.Spec.Adopted()
}

// owners reports whether a template is an adopted group's own, not drover's copy.
func owners(t built.Template) bool { return t.Source != nil && t.TemplateID == t.Source.Ref.ID }

// refOf spells an owner's template as the owner did, which may be $Latest.
func refOf(t built.Template) asg.Ref {
	if owners(t) {
		return t.Source.Ref
	}
	return t.Ref()
}

// shows reports whether the group names only the layout's templates.
func (m *machine) shows(l groupstate.LaunchSpec) bool {
	refs := m.Group.Refs()
	return len(refs) > 0 && !slices.ContainsFunc(refs, func(ref asg.Ref) bool {
		return !slices.ContainsFunc(l.Templates, func(t built.Template) bool { return refOf(t) == ref })
	})
}

// rearranged reports whether a target with nothing new in it still differs from
// what is live: in its instance types, or in a version that had to be made again.
func (m *machine) rearranged(target, current groupstate.LaunchSpec) bool {
	if m.st.Live.IsZero() {
		return false
	}
	same := func(a, b built.Template) bool {
		return a.Ref() == b.Ref() && (m.Spec.Adopted() || slices.Equal(a.InstanceTypes, b.InstanceTypes))
	}
	return !slices.EqualFunc(target.Templates, current.Templates, same) || !slices.Equal(target.InstanceTypes, current.InstanceTypes) ||
		target.CapacityType != current.CapacityType || target.OnDemandAllocation != current.OnDemandAllocation
}

// point plans the update that makes Pointing live.
func (m *machine) point() {
	l := m.st.Pending
	act := action.SetLaunchTemplates{Spec: l}
	if !m.Spec.Adopted() {
		act.Subnets = m.subnets(l)
		m.do(act)
		return
	}
	act.Swap = map[asg.Ref]asg.Ref{}
	use := UseOf(*m.st)
	for _, ref := range m.Group.Refs() {
		i := slices.IndexFunc(l.Templates, func(t built.Template) bool { return t.Source != nil && t.Source.Ref == use.SourceOf(ref) })
		if i < 0 {
			// The owner got there first. Being unlike Live, the group is now held.
			m.st.Live, m.st.Pending = l, groupstate.LaunchSpec{}
			return
		}
		act.Swap[ref] = refOf(l.Templates[i])
	}
	m.do(act)
}

// UseOf returns what the states need the templates function to keep and know.
func UseOf(states ...groupstate.State) built.Use {
	var use built.Use
	for _, st := range states {
		templates := slices.Concat(st.LastGood.Templates, st.Live.Templates, st.Pending.Templates)
		if st.Run != nil {
			templates = append(templates, st.Run.Target.Templates...)
		}
		for _, t := range templates {
			if owners(t) {
				continue
			}
			use.Keep = append(use.Keep, t.Ref())
			if t.Source != nil {
				if use.Sources == nil {
					use.Sources = map[string]asg.Ref{}
				}
				use.Sources[t.TemplateID] = t.Source.Ref
			}
		}
	}
	slices.SortFunc(use.Keep, func(a, b asg.Ref) int { return strings.Compare(a.String(), b.String()) })
	use.Keep = slices.Compact(use.Keep)
	return use
}

// askRebuild asks for the templates to be looked at, and again now and then for
// as long as that is needed. A build that fails is retried by its own schedule.
func (m *machine) askRebuild(needed bool) {
	const every = 5 * time.Minute
	switch {
	case !needed || m.Build.Error != "" && m.Build.Digest == m.Digest:
		m.st.RebuildAsked = time.Time{}
	case m.st.RebuildAsked.IsZero():
		// The event that calls for the build has mostly been sent already.
		m.st.RebuildAsked = m.Now.Add(doubt - every)
	case m.since(m.st.RebuildAsked) >= every:
		m.st.RebuildAsked = m.Now
		m.do(action.Rebuild{})
	}
}

// changes returns the target's templates whose content is not in the other.
func changes(target, other groupstate.LaunchSpec) []built.Template {
	var changed []built.Template
	for _, t := range target.Templates {
		if !other.Has(t.Hash) && !(groupstate.LaunchSpec{Templates: changed}).Has(t.Hash) {
			changed = append(changed, t)
		}
	}
	return changed
}

// onlyImageChanged reports whether another template differs in its image alone.
func onlyImageChanged(t built.Template, before groupstate.LaunchSpec) bool {
	return !slices.Contains(before.Images(), t.ImageID) &&
		slices.ContainsFunc(before.Templates, func(b built.Template) bool { return b.SettingsHash == t.SettingsHash })
}

// describe names a change for people, and calls a downgrade one.
func (m *machine) describe(target, current groupstate.LaunchSpec) string {
	var images []string
	settings := false
	for _, t := range changes(target, current) {
		if !slices.Contains(current.Images(), t.ImageID) && !slices.Contains(images, t.ImageID) {
			images = append(images, t.ImageID)
		}
		settings = settings || !onlyImageChanged(t, current)
	}
	text := "image " + some(images)
	switch {
	case len(images) == 0:
		text = "a change of settings"
	case settings:
		text += " with a change of settings"
	}
	if len(m.downgraded(current, target)) > 0 {
		return "a downgrade to " + text
	}
	return text
}

func spell(refs []asg.Ref) string {
	if len(refs) == 0 {
		return "a launch configuration"
	}
	spelled := make([]string, len(refs))
	for i, ref := range refs {
		spelled[i] = ref.String()
	}
	return some(spelled)
}
