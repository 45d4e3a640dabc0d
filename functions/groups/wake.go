package groups

import (
	"context"
	"time"

	"github.com/nodedrover/drover/shared/platform/state"
)

// A wake is the one look that is queued. Every pass consults it, so however many
// events start a pass, one chain of messages goes on.
type wake struct {
	Due time.Time `json:"due,omitzero"`
	// From is the first group that the last pass had no time for.
	From string `json:"from,omitzero"`
	terminationBucket
}

var wakes = state.Kind[wake]{Name: "wake", Format: 1}

const wakeID = "groups"

// A call is the message that brings a look about.
type call struct {
	Wake bool `json:"wake"`
}

// schedule queues the next look, unless one as early is queued or the tick will do.
func (h *handler) schedule(ctx context.Context, r state.Record[wake], again time.Duration, from string) error {
	now := h.env.Clock.Now()
	r.Value.From = from
	if from != "" {
		again = time.Second
	}
	// SQS delays a message by whole seconds.
	again = (again + time.Second - 1).Truncate(time.Second)
	queued := r.Value.Due.After(now) && !r.Value.Due.After(now.Add(again))
	if again > 0 && again < time.Minute && !queued {
		if err := h.queue.Send(ctx, again, call{true}); err != nil {
			return err
		}
		r.Value.Due = now.Add(again)
	}
	if !r.Exists() && r.Value == (wake{}) {
		return nil
	}
	_, err := wakes.Put(ctx, h.table, &r)
	return err
}
