package autoscaling

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
)

// A refresh is somebody else's instance refresh.
type refresh struct {
	types.InstanceRefresh
	old []*Member
}

// StartRefresh replaces every instance, one at a time, terminating and
// launching together as the defaults do. With a template, that is the desired
// configuration: all launches use it, and the group takes it on success.
func (g *Group) StartRefresh(template *types.LaunchTemplateSpecification) {
	r := &refresh{old: g.Members(types.LifecycleStateInService), InstanceRefresh: types.InstanceRefresh{
		InstanceRefreshId: new(g.s.rand.UUID()), AutoScalingGroupName: &g.Name,
		Status: types.InstanceRefreshStatusInProgress, StartTime: new(g.s.sim.Now()),
	}}
	if template != nil {
		r.DesiredConfiguration = &types.DesiredConfiguration{LaunchTemplate: template}
	}
	g.refreshes = append(g.refreshes, r)
	g.emit("EC2 Auto Scaling Instance Refresh Started", map[string]string{"InstanceRefreshId": *r.InstanceRefreshId})
	g.wake(reaction)
}

// Refreshing reports whether an instance refresh is under way.
func (g *Group) Refreshing() bool { return g.activeRefresh() != nil }

func (g *Group) activeRefresh() *refresh {
	if n := len(g.refreshes); n > 0 && g.refreshes[n-1].EndTime == nil {
		return g.refreshes[n-1]
	}
	return nil
}

// launchSettings are the group's, or those that a refresh is moving it to.
func (g *Group) launchSettings() *types.AutoScalingGroup {
	r := g.activeRefresh()
	if r == nil || r.DesiredConfiguration == nil {
		return &g.Settings
	}
	desired := g.Settings
	desired.LaunchTemplate, desired.MixedInstancesPolicy, desired.LaunchConfigurationName = r.DesiredConfiguration.LaunchTemplate, nil, nil
	return &desired
}

func (g *Group) advanceRefresh() {
	r := g.activeRefresh()
	if r == nil || g.suspended("InstanceRefresh") || g.suspended("Terminate") || g.launched() < g.Desired() ||
		slices.ContainsFunc(g.members, func(m *Member) bool { return m.launching() || m.leaving() }) {
		return
	}
	if at := slices.IndexFunc(r.old, (*Member).inService); at >= 0 {
		r.old[at].Terminate(journal.AutoScaling, "instance refresh")
		return
	}
	g.Settings = *g.launchSettings()
	r.Status, r.EndTime = types.InstanceRefreshStatusSuccessful, new(g.s.sim.Now())
	g.emit("EC2 Auto Scaling Instance Refresh Succeeded", map[string]string{"InstanceRefreshId": *r.InstanceRefreshId})
}
