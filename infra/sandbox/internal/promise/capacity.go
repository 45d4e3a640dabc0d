package promise

import (
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asg "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/infra/sandbox/internal/world"
)

// drainStarts checks that a node in Standby is drained only once its own replacement has come.
type drainStarts struct {
	world *world.World
	// entered holds when each instance was last put in Standby.
	entered map[string]time.Time
	// covered holds when each was last seen to have its replacement, while others had none.
	covered map[string]time.Time
	// early holds the cordons that came without that.
	early map[cordon]bool
}

type cordon struct {
	instance string
	at       time.Time
}

func watchDrainStarts(w *world.World) Judge {
	d := &drainStarts{world: w, entered: map[string]time.Time{}, covered: map[string]time.Time{}, early: map[cordon]bool{}}
	w.Account.After(func(c *wire.Call) error {
		if in, entering := c.Input.(*sdk.EnterStandbyInput); entering {
			for _, instance := range in.InstanceIds {
				d.entered[instance] = w.Now()
			}
		}
		// What drover has just read is what it will act on.
		if c.Action == "autoscaling:DescribeAutoScalingGroups" {
			for _, g := range w.AutoScaling.Groups() {
				d.look(g)
			}
		}
		return nil
	})
	w.Kube.OnNode(d.nodeChanged)
	return d.judge
}

func (d *drainStarts) nodeChanged(before, after *corev1.Node) {
	if before == nil || after == nil || before.Spec.Unschedulable || !after.Spec.Unschedulable {
		return
	}
	now := d.world.Now()
	m := d.world.AutoScaling.Member(d.world.Kube.Place(after.Name).Instance)
	if m == nil || m.Phase != asg.LifecycleStateStandby || m.Group.Ready() >= m.Group.Desired() {
		return
	}
	if now.Sub(d.covered[m.ID]) > race && !d.isCovered(m, notServing(m.Group)) {
		d.early[cordon{m.ID, now}] = true
	}
}

func (d *drainStarts) look(g *autoscaling.Group) {
	if g.Ready() >= g.Desired() {
		return // The journal has this.
	}
	others := notServing(g)
	for _, m := range others {
		if stillWorks(m) && d.isCovered(m, others) {
			d.covered[m.ID] = d.world.Now()
		}
	}
}

// notServing returns the members that the group's Ready capacity leaves out.
func notServing(g *autoscaling.Group) []*autoscaling.Member {
	return slices.DeleteFunc(g.Members(), func(m *autoscaling.Member) bool {
		return m.Phase == asg.LifecycleStateInService && m.Alive() && m.Kubelet.Ready()
	})
}

// isCovered reports whether what the group lacks is no replacement of this node's. Another
// node in Standby that still works stands in for its own replacement, and an older node that
// is not Ready would be missing in any case.
func (d *drainStarts) isCovered(drained *autoscaling.Member, notServing []*autoscaling.Member) bool {
	capacity := drained.Group.Ready()
	for _, m := range notServing {
		missingAnyway := m.Phase == asg.LifecycleStateInService && m.Launched.Before(d.entered[drained.ID])
		// A Node says Ready for most of a minute after its instance has died.
		seemsToServe := m.Phase == asg.LifecycleStateInService && m.Kubelet.Node() != nil && k8s.NodeReady(m.Kubelet.Node())
		if m != drained && (missingAnyway || seemsToServe || stillWorks(m)) {
			capacity += m.Weight()
		}
	}
	return capacity >= drained.Group.Desired()
}

func stillWorks(m *autoscaling.Member) bool {
	inStandby := m.Phase == asg.LifecycleStateStandby || m.Phase == asg.LifecycleStateEnteringStandby
	return inStandby && m.Kubelet.Ready() && !m.Kubelet.Node().Spec.Unschedulable
}

func (d *drainStarts) judge() []Violation {
	var found violations
	for _, c := range d.world.Journal.Cordons {
		early := c.On && c.ByDrover() && !c.Doomed && d.early[cordon{c.Instance, c.At}]
		if early && !hadReadyCapacity(d.world.Journal, c) {
			found.add(DrainedWhileShort, c.Instance, "the drain of %s began with %d Ready of the %d that %s wants", c.Node, c.Capacity.Ready, c.Capacity.Desired, c.Group)
		}
	}
	return found
}

// hadReadyCapacity reports whether the group had all its capacity Ready at the
// cordon or just before.
func hadReadyCapacity(j *journal.Journal, c journal.Cordon) bool {
	for _, change := range slices.Backward(j.Capacity) {
		if change.Group != c.Group || change.At.After(c.At) {
			continue
		}
		if change.Ready >= change.Desired {
			return true
		}
		if c.At.Sub(change.At) > race {
			return false
		}
	}
	return false
}
