package story

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/world"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/records/intent"
)

// This file has the actions of an operator. Each stores what the command line would.

// command makes an action of a command that takes only a group.
func command(kind intent.Kind) func(*run, *group, Step) {
	return func(r *run, g *group, _ Step) {
		g.commands = append(g.commands, kind)
		r.submit(intent.Intent{Kind: kind, Group: g.Name})
	}
}

func (r *run) submit(i intent.Intent) {
	i.Actor = world.Operator
	i.At = r.Now()
	i.Reply = true
	bus := eventbridge.NewFromConfig(r.Operator().AWS)
	must(intent.Submit(context.Background(), r.State(), bus, r.Cluster(), i))
}

func (r *run) scaleUp(g *group, s Step) {
	size := g.Desired() + s.By
	if size > g.ceiling() {
		return
	}
	g.scaledTo = append(g.scaledTo, size)
	r.submit(intent.Intent{Kind: intent.Resize, Group: g.Name, From: int32(g.Desired()), Desired: int32(size)})
}

func (r *run) replaceNode(m *autoscaling.Member, s Step) {
	r.submit(intent.Intent{Kind: intent.Swap, Group: m.Group.Name, Instances: []string{m.ID}, Force: s.Force})
}

func (r *run) removeNode(m *autoscaling.Member, s Step) {
	r.removed[m.ID] = true
	r.submit(intent.Intent{Kind: intent.Remove, Group: m.Group.Name, Instances: []string{m.ID}, Force: s.Force})
}

// quarantineImage quarantines the image that the group launches.
func (r *run) quarantineImage(g *group, _ Step) {
	entry := quarantine.Entry{Kind: quarantine.Image, ID: g.Templates()[0].Image, Reason: "a CVE", By: world.Operator, At: r.Now()}
	_, err := quarantine.Add(context.Background(), r.State(), entry)
	must(err)
	r.refresh()
}

func (r *run) liftQuarantine(*group, Step) {
	for _, e := range r.quarantined() {
		_, err := quarantine.Remove(context.Background(), r.State(), e.Kind, e.ID)
		must(err)
	}
	r.refresh()
}

func (r *run) quarantined() quarantine.Set {
	entries, err := quarantine.Read(context.Background(), r.State())
	must(err)
	return entries
}
