// Package launchgate holds launching instances in their hook until their nodes are
// Ready. One chain of looks serves them all, however many there are.
package launchgate

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/platform/function"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/platform/queue"
	"github.com/nodedrover/drover/shared/platform/state"
)

// A ledger is the chain's state. Writing it is conditional, so of two looks that
// overlap only one goes on.
type ledger struct {
	// Number is that of the look that is queued, and Due when it should come.
	Number  int64            `json:"number"`
	Due     time.Time        `json:"due,omitzero"`
	Entries map[string]entry `json:"entries,omitzero"`
}

var ledgers = state.Kind[ledger]{Name: "gate", Format: 1}

const (
	ledgerID = "launching"
	// overdue is how late a look may be before the chain counts as lost.
	overdue = 20 * time.Second
)

// A Gate answers the launch hook.
type Gate struct {
	env     function.Env
	table   *state.Table
	kube    *kube.Client
	scaling *autoscaling.Client
	bus     events.Bus
	queue   queue.Queue[drain.Work]
}

// New makes no call.
func New(env function.Env, table *state.Table, client *kube.Client) *Gate {
	return &Gate{
		env: env, table: table, kube: client, scaling: autoscaling.NewFromConfig(env.AWS),
		bus: eventbridge.NewFromConfig(env.AWS), queue: queue.New[drain.Work](env, events.LifecycleQueue),
	}
}

// A Request gives the reasons for a look. With none, there is no look.
type Request struct {
	// Number is the chain's own message.
	Number int64
	// Announced is set after a hook's event, which a read may not show yet.
	Announced bool
	// Groups is what a sweep has just read.
	Groups *asg.Set
}

// A launch is one instance in the hook, during one look.
type launch struct {
	group   *asg.Group
	member  asg.Member
	node    *corev1.Node
	entry   entry
	verdict verdict
}

func launchesOf(set *asg.Set) []*launch {
	var launches []*launch
	for _, g := range slices.Concat(set.Groups, set.Strays) {
		for _, member := range g.Members {
			if member.State == types.LifecycleStatePendingWait && g.Tags[names.TagCluster] != "" {
				launches = append(launches, &launch{group: g, member: member})
			}
		}
	}
	return launches
}

// Look looks at the launching instances, unless another look is on its way.
func (g *Gate) Look(ctx context.Context, r Request) error {
	if r.Number == 0 && !r.Announced && (r.Groups == nil || len(launchesOf(r.Groups)) == 0) {
		return nil
	}
	record, unread := g.read(ctx)
	if unread == nil && r.Number != record.Value.Number && g.env.Clock.Now().Sub(record.Value.Due) < overdue {
		return nil
	}
	if r.Groups == nil {
		var err error
		if r.Groups, err = asg.Discover(ctx, g.scaling, g.env.Config); err != nil {
			return err
		}
	}
	launches := launchesOf(r.Groups)
	g.judge(ctx, launches, record.Value, unread != nil)
	failures := g.act(ctx, launches)
	if unread != nil {
		return errors.Join(unread, failures)
	}
	return errors.Join(failures, g.goOn(ctx, record, launches, r.Announced))
}

func (g *Gate) read(ctx context.Context) (state.Record[ledger], error) {
	ctx, cancel := g.env.Clock.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	return ledgers.Get(ctx, g.table, ledgerID)
}

// judge gives each launch its verdict. Without a memory, a Ready node goes
// through at once, and nothing can be abandoned.
func (g *Gate) judge(ctx context.Context, launches []*launch, l ledger, forgetful bool) {
	lookups := make([]kube.Lookup, len(launches))
	for i, launch := range launches {
		lookups[i].Instance = launch.member.ID
	}
	ctx, cancel := g.env.Clock.WithTimeout(ctx, 8*time.Second)
	defer cancel()
	nodes, err := g.kube.FindNodes(ctx, lookups...)
	now := g.env.Clock.Now()
	for _, launch := range launches {
		var joinTimeout time.Duration
		if spec := launch.group.Spec; spec != nil {
			joinTimeout = spec.Rollout.JoinTimeout
		}
		e := l.Entries[launch.member.ID]
		if e.Done && now.Sub(e.Seen) > blindWait {
			e = entry{} // It may be in the hook again, back from Standby or a warm pool.
		}
		launch.node = nodes[launch.member.ID]
		if launch.entry, launch.verdict = judge(e, launch.node, err == nil, joinTimeout, now); forgetful && launch.verdict == announce {
			launch.verdict = admit
		}
	}
}

// goOn stores what was seen and queues the next look, if anything still waits.
func (g *Gate) goOn(ctx context.Context, record state.Record[ledger], launches []*launch, announced bool) error {
	const booting, joining = 5 * time.Second, 2 * time.Second
	next, delay := ledger{Number: record.Value.Number + 1, Entries: map[string]entry{}}, time.Duration(0)
	if announced {
		delay = booting
	}
	for _, launch := range launches {
		switch next.Entries[launch.member.ID] = launch.entry; {
		case !launch.entry.Done && !launch.entry.Announced.IsZero():
			delay = joining
		case delay == 0 && (!launch.entry.Done || launch.verdict != wait):
			delay = booting
		}
	}
	if delay > 0 {
		delay = max(delay, (time.Duration(len(due(launches, g.env.Clock.Now()))) * callEvery).Round(time.Second))
		next.Due = g.env.Clock.Now().Add(delay)
	} else if len(next.Entries)+len(record.Value.Entries) == 0 && record.Value.Due.IsZero() {
		return nil
	}
	record.Value = next
	if _, err := ledgers.Put(ctx, g.table, &record); errors.Is(err, state.ErrConflict) {
		return nil
	} else if err != nil || delay == 0 {
		return err
	}
	return g.queue.Send(ctx, delay, drain.Work{Gate: next.Number})
}
