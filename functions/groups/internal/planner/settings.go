package planner

import (
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/template/built"
)

// Hooks returns the two hooks of every managed group. They let the instance go
// on when they time out, so that the cluster still scales while drover is down.
func Hooks() []facts.Hook {
	return []facts.Hook{
		{Name: names.LaunchHook, Transition: "autoscaling:EC2_INSTANCE_LAUNCHING", DefaultResult: "CONTINUE", Timeout: config.HookTimeout},
		{Name: names.TerminateHook, Transition: "autoscaling:EC2_INSTANCE_TERMINATING", DefaultResult: "CONTINUE", Timeout: config.HookTimeout},
	}
}

// fail records why the configuration cannot be applied.
func (m *machine) fail(reason string) {
	m.st.Error, m.st.FailedDigest = reason, m.Digest
	m.block("%s", reason)
}

// built reports whether the templates function has dealt with this configuration.
func (m *machine) built() bool {
	switch {
	case len(m.Config.Selector(m.Spec)) == 0:
	case m.Build.Digest != m.Digest:
		m.next("waiting for the launch templates to be built")
		return false
	case m.Build.Error != "":
		m.fail(m.Build.Error)
		return false
	}
	return true
}

// create makes a group that is not there. Its first templates need no canary:
// there is nothing to break.
func (m *machine) create() {
	m.st.Phase, m.st.AppliedDigest, m.st.Error, m.st.FailedDigest = groupstate.Preparing, "", "", ""
	switch {
	case m.Refusal != "":
		m.fail(m.Refusal)
	case m.Spec.Adopted():
		m.fail("there is no Auto Scaling group named " + m.Name + " to adopt")
	case m.Group != nil:
		m.next("waiting for AWS to finish deleting the group")
	case !m.built():
		m.askRebuild(true)
	default:
		m.st.Live = groupstate.LaunchSpec{}
		size, layout := m.Spec.Size, m.target()
		m.st.Bounds, m.st.Tags = &config.Bounds{Min: size.Min, Max: size.Max}, slices.Sorted(maps.Keys(m.tags()))
		m.do(action.Create{Spec: layout, Min: size.Min, Max: size.Max, Desired: size.Desired, Subnets: m.subnets(layout), Tags: m.tags(), Hooks: Hooks(), Context: m.context()})
		m.again(poll)
	}
}

// recognize forgets what was known of an earlier group of the same name.
func (m *machine) recognize() {
	born := aws.ToTime(m.Group.ASG.CreatedTime).UTC()
	if st := m.st; !st.GroupCreated.IsZero() && !st.GroupCreated.Equal(born) {
		*st = groupstate.State{NodeGroup: st.NodeGroup, Bounds: st.Bounds, Tags: st.Tags, Paused: st.Paused, LastCanary: st.LastCanary, Outbox: st.Outbox}
	}
	m.st.GroupCreated = born
}

// settle brings the group's tags, hooks, sizes and subnets in line. It reports
// whether the group carries drover's tag, which IAM wants for any other write.
func (m *machine) settle() (owned bool) {
	m.st.Error, m.st.FailedDigest = "", ""
	ready := m.built()
	if m.Group.Tags[names.TagCluster] == "" {
		m.st.Phase, m.st.AppliedDigest = groupstate.Preparing, ""
		if m.Stored.AppliedDigest != "" || m.Stored.GroupCreated.IsZero() {
			m.note("adopting the group as it is")
		}
		m.retag()
		m.again(poll)
		return false
	}
	m.hook()
	if ready {
		m.retag()
	}
	if ready && !m.Spec.Adopted() {
		m.update()
	}
	if len(m.plan.Actions) > 0 {
		m.again(poll)
	} else if ready && (m.Hooks.Read && m.Hooks.Err == nil) {
		m.st.AppliedDigest = m.Digest
	}
	return true
}

func (m *machine) hook() {
	if m.st.AppliedDigest == m.Digest && !m.CheckHooks || m.Stored.FailedDigest == m.Digest && m.Build.Error != "" && m.Stored.AppliedDigest != "" && !m.CheckHooks {
		return
	}
	hooks, ok := fact(m, m.Hooks, facts.NeedHooks)
	for _, hook := range Hooks() {
		if ok && !slices.Contains(hooks, hook) {
			m.st.AppliedDigest = ""
			m.do(action.PutHook{Hook: hook})
		}
	}
}

// update applies sizes when the manifests change them, and not before: somebody
// who raised the maximum during an incident is not overruled a minute later.
// Desired capacity is never written.
func (m *machine) update() {
	var update action.Update
	size := config.Bounds{Min: m.Spec.Size.Min, Max: m.Spec.Size.Max}
	if (m.st.Bounds == nil || *m.st.Bounds != size) && m.st.Unwind == nil {
		update.Min, update.Max = &size.Min, &size.Max
	}
	if want := m.subnets(m.st.Live); len(want) > 0 && m.st.Pending.IsZero() && !slices.Equal(want, slices.Sorted(slices.Values(m.Group.Subnets()))) {
		update.Subnets = want
	}
	if want := m.context(); want != nil && *want != aws.ToString(m.Group.ASG.Context) {
		update.Context = want
	}
	if update.Min != nil || update.Subnets != nil || update.Context != nil {
		m.do(update)
	}
	// Removing nodes by name leaves the zones uneven. Auto Scaling would even them out
	// by ending a node of its own choice, which no annotation can keep.
	if m.Spec.Autoscale.Enabled && !m.suspended("AZRebalance") {
		m.do(action.Suspend{Process: "AZRebalance"})
	}
}

// subnets returns the class's subnets, in the zones of the layout's reservations
// if it has any.
func (m *machine) subnets(l groupstate.LaunchSpec) []string {
	if l.IsZero() {
		l = m.target()
	}
	var ids []string
	for _, subnet := range m.Build.Subnets {
		if slices.ContainsFunc(l.Templates, func(t built.Template) bool { return t.Reservation == nil || t.Reservation.Zone == subnet.Zone }) {
			ids = append(ids, subnet.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

// context returns the class's opaque context, or nil.
func (m *machine) context() *string {
	if class := m.Config.NodeClass(m.Spec.NodeClass); class != nil && class.Context != "" {
		return &class.Context
	}
	return nil
}
