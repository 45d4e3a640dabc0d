// Package launchgate holds launching instances in their hook until their nodes are Ready.
// It makes the calls that package admission decides on. One chain of looks serves all
// the instances, however many there are.
package launchgate

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/functions/lifecycle/internal/admission"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/platform/function"
	"github.com/nodedrover/drover/shared/platform/queue"
	"github.com/nodedrover/drover/shared/platform/state"
)

// ledgers holds one record, under ledgerID.
var ledgers = state.Kind[admission.Ledger]{Name: "gate", Format: 1}

const ledgerID = "launching"

// A Gate answers the launch hook.
type Gate struct {
	env     function.Env
	table   *state.Table
	kube    *kube.Client
	scaling *autoscaling.Client
	ec2     *ec2.Client
	bus     events.Bus
	queue   queue.Queue[drain.Work]
}

// New makes no call.
func New(env function.Env, table *state.Table, client *kube.Client) *Gate {
	return &Gate{
		env:     env,
		table:   table,
		kube:    client,
		scaling: autoscaling.NewFromConfig(env.AWS),
		ec2:     ec2.NewFromConfig(env.AWS),
		bus:     eventbridge.NewFromConfig(env.AWS),
		queue:   queue.New[drain.Work](env, events.LifecycleQueue),
	}
}

// A Request gives the reasons for a look. With none, there is no look.
type Request struct {
	// Number is set when the look is one that an earlier look queued.
	Number int64
	// HookFired is set after the launch hook's event.
	HookFired bool
	// Groups is what a sweep has just read.
	Groups *asg.Set
}

func (r Request) hasReason() bool {
	if r.Number != 0 || r.HookFired {
		return true
	}
	return r.Groups != nil && len(admission.LaunchesOf(r.Groups)) > 0
}

// Look looks at the launching instances, unless another look is on its way.
func (g *Gate) Look(ctx context.Context, r Request) error {
	if !r.hasReason() {
		return nil
	}
	record, ledgerErr := g.readLedger(ctx)
	if ledgerErr == nil && record.Value.ExpectsAnotherLook(r.Number, g.env.Clock.Now()) {
		return nil
	}
	if r.Groups == nil {
		var err error
		r.Groups, err = asg.Discover(ctx, g.scaling, g.env.Config)
		if err != nil {
			return err
		}
	}
	launches := admission.LaunchesOf(r.Groups)
	nodes, nodesErr := g.findNodes(ctx, launches)

	facts := admission.Facts{Nodes: nodes, NodesRead: nodesErr == nil, Ledger: record.Value, LedgerRead: ledgerErr == nil}
	now := g.env.Clock.Now()
	for i, launch := range launches {
		launches[i] = admission.Decide(launch, facts, now)
	}

	actErr := g.act(ctx, launches)
	if ledgerErr != nil {
		return errors.Join(ledgerErr, actErr)
	}
	return errors.Join(actErr, g.queueNextLook(ctx, record, launches, r.HookFired))
}

func (g *Gate) readLedger(ctx context.Context) (state.Record[admission.Ledger], error) {
	ctx, cancel := g.env.Clock.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	return ledgers.Get(ctx, g.table, ledgerID)
}

func (g *Gate) findNodes(ctx context.Context, launches []admission.Launch) (map[string]*corev1.Node, error) {
	lookups := make([]kube.Lookup, len(launches))
	for i, launch := range launches {
		lookups[i].Instance = launch.Member.ID
	}
	ctx, cancel := g.env.Clock.WithTimeout(ctx, 8*time.Second)
	defer cancel()
	return g.kube.FindNodes(ctx, lookups...)
}

// queueNextLook stores what was seen and queues the next look, if anything still waits.
func (g *Gate) queueNextLook(ctx context.Context, record state.Record[admission.Ledger], launches []admission.Launch, hookFired bool) error {
	next, delay := record.Value.Next(launches, hookFired, g.env.Clock.Now())
	if record.Value.Idle() && next.Idle() {
		return nil
	}
	record.Value = next
	_, err := ledgers.Put(ctx, g.table, &record)
	if errors.Is(err, state.ErrConflict) {
		// Another look has stored its ledger first, and it queues the next.
		return nil
	}
	if err != nil || delay == 0 {
		return err
	}
	return g.queue.Send(ctx, delay, drain.Work{Gate: next.Number})
}
