package fleettest_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/internal/faults"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/platform/state"
	"github.com/nodedrover/drover/shared/records/intent"
)

// An order passes through three functions, and anything may be lost on the way.
func TestAnImageOrderSurvivesFaults(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := prepare(t, sandboxtest.Options{Seed: seed}, web(quick, threeDaysOld)).deploy()
			fix := w.release(false)
			order := intent.Intent{Kind: intent.Roll, Group: w.web().Name, Actor: "operator", At: w.Now(), Reply: true, Image: fix}
			_, err := intent.Pending.Put(context.Background(), w.State(), &state.Record[intent.Intent]{ID: order.ID(), Value: order})
			w.must(err)
			injector := faults.Inject(w.World)
			w.Run(time.Hour)
			injector.Calm()
			w.Run(2 * time.Hour)

			outcome, err := intent.Outcomes.Get(context.Background(), w.State(), order.ID())
			w.must(err)
			w.want(outcome.Exists() && !outcome.Value.Refused, "the order's answer is %+v", outcome.Value)
			w.want(w.runs(fix) == 3, "%d of 3 nodes run the image", w.runs(fix))
		})
	}
}
