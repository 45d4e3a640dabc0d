package story

import (
	sdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asg "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/shared/platform/names"
)

// This file has the actions of a group's owner, who goes to AWS without drover.

// ceiling is the largest size that people ask for. They keep to their own maximum,
// even while drover has raised the group's.
func (g *group) ceiling() int {
	_, most := g.bounds()
	return min(most, g.max)
}

func (r *run) grow(g *group, s Step) { g.SetDesired(min(g.Desired()+s.By, g.ceiling())) }

func (r *run) shrink(g *group, s Step) {
	least, _ := g.bounds()
	g.SetDesired(max(min(g.Desired()-s.By, g.ceiling()), least))
}

func (r *run) shrinkToMin(g *group, _ Step) {
	least, _ := g.bounds()
	g.SetDesired(least)
}

func (r *run) raiseMax(g *group, s Step) {
	_, most := g.bounds()
	g.max = most + s.By
	must(g.Update(&sdk.UpdateAutoScalingGroupInput{AutoScalingGroupName: &g.Name, MaxSize: new(int32(g.max))}))
}

func (r *run) terminate(m *autoscaling.Member, _ Step) {
	if m.Phase == asg.LifecycleStateInService {
		m.Terminate(journal.Outsider, "a person")
	}
}

func (r *run) stop(m *autoscaling.Member, _ Step) {
	r.sudden[m.ID] = true
	r.Instances.Condemn(m.Instance, journal.Outsider, "a person")
	r.Instances.Stop(m.Instance, journal.Outsider, "a person")
}

func (r *run) startInstanceRefresh(g *group, _ Step) {
	if !g.Refreshing() {
		g.StartRefresh(nil)
	}
}

func (r *run) suspend(g *group, s Step) {
	g.Suspend(s.Processes...)
	r.Sim.After(s.For, func() { g.Suspend() })
	r.waitUntil(r.Now().Add(s.For))
}

// removeTags takes drover's tags off an adopted group, as its owner's Terraform would.
func (r *run) removeTags(g *group, _ Step) {
	if r.manifestOf(g).Adopted {
		g.untagged = true
		g.Untag(names.TagCluster)
		g.Untag(names.TagGroup)
	}
}

// restoreOwnTemplate points an adopted group at the template that it began with.
func (r *run) restoreOwnTemplate(g *group, _ Step) {
	if !r.manifestOf(g).Adopted {
		return
	}
	g.repointed = true
	own := &asg.LaunchTemplateSpecification{LaunchTemplateId: &r.EC2.Template("", g.Name).ID, Version: new("1")}
	must(g.Update(&sdk.UpdateAutoScalingGroupInput{AutoScalingGroupName: &g.Name, LaunchTemplate: own}))
}

// deleteGroup deletes an adopted group with its instances. The next deploy leaves
// it out of the manifests.
func (r *run) deleteGroup(g *group, _ Step) {
	if !r.manifestOf(g).Adopted {
		return
	}
	for _, m := range g.Members() {
		r.sudden[m.ID] = true
	}
	g.deleted = true
	r.deployed.groups[g.index].leftOut = true
	must(g.ForceDelete())
}
