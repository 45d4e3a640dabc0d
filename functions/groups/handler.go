package groups

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/functions/groups/internal/act"
	"github.com/nodedrover/drover/functions/groups/internal/observe"
	"github.com/nodedrover/drover/functions/groups/internal/outbox"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/internal/inbox"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/platform/function"
	"github.com/nodedrover/drover/shared/platform/metric"
	"github.com/nodedrover/drover/shared/platform/queue"
	"github.com/nodedrover/drover/shared/platform/state"
)

// leaseTerm outlasts the timeout, so a holder that was killed has stopped.
const leaseTerm = timeout + 5*time.Second

type handler struct {
	env      function.Env
	digest   string
	table    *state.Table
	scaling  *autoscaling.Client
	queue    queue.Queue[call]
	observer *observe.Observer
	actor    *act.Actor
	outbox   *outbox.Sender
	// covered is when the last whole pass in this environment began.
	covered time.Time
}

func newHandler(env function.Env) *handler {
	table := state.Open(dynamodb.NewFromConfig(env.AWS), env.Cluster(), env.Clock)
	cluster := kube.New(env)
	return &handler{
		env: env, digest: env.Config.Digest(), table: table,
		scaling: autoscaling.NewFromConfig(env.AWS), queue: queue.New[call](env, events.GroupsQueue),
		observer: observe.New(env, table, cluster), actor: act.New(env, cluster), outbox: outbox.New(env, table),
	}
}

// handle reads no event: each only says that it is time to look.
func (h *handler) handle(ctx context.Context, payload json.RawMessage) (json.RawMessage, error) {
	batch := inbox.Open(payload)
	// Only the schedule invokes the function without a queue.
	if batch.Messages[0].Sent.IsZero() {
		return nil, h.tick(ctx)
	}
	if !slices.ContainsFunc(batch.Messages, h.news) {
		return nil, nil
	}
	err := h.work(ctx, false)
	if errors.Is(err, state.ErrHeld) {
		// The holder may have read before the change that this is about.
		err = h.queue.Send(ctx, 3*time.Second, call{true})
	}
	if err != nil {
		// The messages are dropped, since the next tick does all that they would.
		h.env.Log.Warn("cannot look at the groups until the next tick", "error", err)
	}
	return nil, nil
}

// news reports whether a message may tell of something that no pass has seen.
func (h *handler) news(m *inbox.Message) bool {
	const clockSkew = time.Second
	var c call
	isWake := json.Unmarshal(m.Body, &c) == nil && c.Wake
	return isWake || m.Sent.Add(clockSkew).After(h.covered)
}

// tick looks without the lease first, so that a cluster at rest costs no write.
func (h *handler) tick(ctx context.Context) error {
	p, err := h.newPass(ctx, true)
	if err != nil || p == nil {
		return err
	}
	metric.Put(h.env, metric.BlockedRollouts, p.blocked())
	if p.atRest(ctx) {
		return nil
	}
	if err := h.work(ctx, true); !errors.Is(err, state.ErrHeld) {
		return err
	}
	return nil
}

func (h *handler) work(ctx context.Context, tick bool) error {
	return h.table.WithLease(ctx, draft.Actor, leaseTerm, func() error {
		began := h.env.Clock.Now()
		p, err := h.newPass(ctx, tick)
		if err != nil || p == nil {
			return err
		}
		wake, err := wakes.Get(ctx, h.table, wakeID)
		if err != nil {
			return err
		}
		p.terminations = wake.Value.terminationBucket
		rest, err := p.run(ctx, wake.Value.From)
		wake.Value.terminationBucket = p.terminations
		if err == nil && rest == "" {
			h.covered = began
		}
		return errors.Join(err, h.schedule(ctx, wake, p.again, rest))
	})
}
