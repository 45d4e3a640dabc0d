package disruption

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/health"
	"github.com/nodedrover/drover/functions/groups/internal/planner/members"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// A Capacity compares what a group has with its desired capacity. Each figure is in the group's own units.
type Capacity struct {
	// Short is what has yet to arrive. A node that has gone down since it joined is not part
	// of that: Auto Scaling launches nothing for it, so waiting would have no end.
	Short int32
	// Faulty is the new nodes in service that have something wrong. Fault describes the first.
	Faulty int32
	Fault  string
	// Awaited is the nodes that still work while they wait for their replacements.
	Awaited int32
	// awaiting has their weights, by instance id.
	awaiting map[string]int32
}

// CapacityOf reports false when a fact that it needs is not known.
func CapacityOf(d *draft.Draft) (Capacity, bool) {
	nodes, known := d.Read.Nodes()
	if !known {
		return Capacity{}, false
	}
	c := Capacity{Short: d.Group.Desired, awaiting: map[string]int32{}}
	replaced, firstBegan := c.countAwaited(d, nodes)
	isNew := members.New(d)
	if len(isNew) > 0 {
		// The census has the pods of all the new nodes, which would otherwise cost a request each.
		if _, known := d.Read.Census(); !known {
			return Capacity{}, false
		}
	}
	examiner := health.NewExaminer(d, nodes, isNew)
	for _, member := range d.Group.Members {
		node := nodes[member.ID]
		if !member.InService() || replaced[member.ID] {
			continue
		}
		if !members.Serving(d.Spec, member, node) && !wentDown(d, member, node, firstBegan) {
			continue
		}
		c.Short -= member.Weight
		if !isNew[member.ID] || d.State.DisruptionOf(member.ID) != nil {
			continue
		}
		fault, known := examiner.Examine(node)
		if !known {
			return Capacity{}, false
		}
		if !fault.None() {
			c.Faulty += member.Weight
			c.Fault = cmp.Or(c.Fault, "new instance "+member.ID+" does not "+fault.Lack)
		}
	}
	c.Short = max(c.Short, 0)
	return c, true
}

// countAwaited returns the instances that were sent to Standby, which a read may still show
// in service, and when the first of those that wait for a replacement was chosen.
func (c *Capacity) countAwaited(d *draft.Draft, nodes map[string]*corev1.Node) (replaced map[string]bool, firstBegan time.Time) {
	replaced = map[string]bool{}
	firstBegan = d.Now
	for disruption, p := range understood(d) {
		if !usesStandby(*disruption, p) || disruption.Stage == groupstate.Returning {
			continue
		}
		replaced[disruption.Instance] = true
		if awaitsReplacement(*disruption, nodes[disruption.Instance]) {
			member, _ := d.Group.Member(disruption.Instance)
			c.Awaited += member.Weight
			c.awaiting[member.ID] = member.Weight
			if p.shunned {
				// It takes pods until it is cordoned, and it is being replaced because they should not go there.
				c.Faulty += member.Weight
			}
		}
		if disruption.Stage == groupstate.Waiting && !disruption.Parked && disruption.Began.Before(firstBegan) {
			firstBegan = disruption.Began
		}
	}
	return replaced, firstBegan
}

func usesStandby(disruption groupstate.Disruption, p policy) bool {
	return p.capacity == replaceFirst && !disruption.InPlace
}

func awaitsReplacement(disruption groupstate.Disruption, node *corev1.Node) bool {
	works := node != nil && kube.Ready(node) && !node.Spec.Unschedulable
	return works && disruption.Stage == groupstate.Waiting && !disruption.Parked
}

// wentDown reports whether an instance that does not serve was there before the given time, and so is no replacement.
func wentDown(d *draft.Draft, member asg.Member, node *corev1.Node, before time.Time) bool {
	if node == nil {
		// Nothing says how old it is, but one that the group would not launch now is old.
		return !d.State.Live.IsZero() && !members.Runs(d, member, d.State.Live)
	}
	// Auto Scaling is about to replace one that is under a forced drain.
	return node.CreationTimestamp.Time.Before(before) && !drain.StatusOf(node).Forced
}

// AwaitCapacity waits for capacity that has been lacking since the given time. It is blocked
// once Auto Scaling has failed to launch, or new nodes have had their time to work.
func AwaitCapacity(d *draft.Draft, c Capacity, since time.Time) result.Result {
	waiting := result.Wait(result.CapacityShort, "waiting for the group to have its desired capacity Ready")
	if d.Since(since) >= draft.BlockAfter && d.Group.Launched() < d.Group.Desired {
		if failure, _ := d.Read.LaunchFailure(); failure.At.After(since) {
			return waiting.And(result.Block(result.CannotLaunch, "Auto Scaling cannot launch: %s", explainLaunchFailure(d, failure.Message)))
		}
	}
	// A group that is being released has no manifest to give a join timeout.
	limit := 15 * time.Minute
	if d.Spec != nil {
		limit = d.Spec.Rollout.JoinTimeout
	}
	switch {
	case d.Since(since) <= limit:
		return waiting.LookAgain(draft.Poll)
	case c.Fault != "":
		return waiting.And(result.Block(result.NewNodeFaulty, "%s", c.Fault))
	}
	return waiting.And(result.Block(result.CapacityShort, "the group has had less Ready capacity than it wants for more than %s", limit))
}
