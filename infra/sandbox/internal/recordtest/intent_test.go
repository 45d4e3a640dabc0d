package recordtest

import (
	"errors"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/records/deployment"
	"github.com/nodedrover/drover/shared/records/intent"
)

func submit(t *testing.T, w *sandboxtest.World, intents ...intent.Intent) error {
	return intent.Submit(t.Context(), w.State(), eventbridge.NewFromConfig(w.Operator().AWS), w.Cluster(), intents...)
}

func TestAnIntentSubmittedTwiceIsStoredOnceAndInOrder(t *testing.T) {
	w, table := open(t)
	pause := intent.Intent{Kind: intent.Pause, Group: "prod-web", At: w.Now()}
	resume := intent.Intent{Kind: intent.Resume, Group: "prod-web", At: w.Now().Add(time.Millisecond)}
	must(t, submit(t, w, resume, pause))
	must(t, submit(t, w, pause))
	pending, err := intent.Pending.List(t.Context(), table)
	if err != nil || len(pending) != 2 || pending[0].Value.Kind != intent.Pause {
		t.Errorf("got %v, %v; want the pause and then the resume", pending, err)
	}
	if last := w.Bus.Events[len(w.Bus.Events)-1]; last.DetailType != (events.IntentSubmitted{}).DetailType() {
		t.Errorf("the last event is %q, want the one that wakes groups", last.DetailType)
	}
}

func TestAnIntentOutlastsAFailureToWakeItsReader(t *testing.T) {
	w, table := open(t)
	w.Account.Before(func(c *wire.Call) error {
		if c.Service == "events" {
			return c.Unavailable()
		}
		return nil
	})
	err := submit(t, w, intent.Intent{Kind: intent.Pause, Group: "prod-web", At: w.Now()})
	if pending, _ := intent.Pending.List(t.Context(), table); !errors.Is(err, intent.ErrNotWoken) || len(pending) != 1 {
		t.Errorf("got %v and %d intents, want ErrNotWoken and one", err, len(pending))
	}
}

func TestPublishSplitsALongListOfEvents(t *testing.T) {
	w, _ := open(t)
	before := len(w.Bus.Events)
	details := make([]events.Detail, 25)
	for i := range details {
		details[i] = events.IntentSubmitted{Cluster: "prod"}
	}
	must(t, events.Publish(t.Context(), eventbridge.NewFromConfig(w.Operator().AWS), details...))
	if got := len(w.Bus.Events) - before; got != 25 {
		t.Errorf("got %d events, want 25", got)
	}
}

// untyped is an event that EventBridge refuses, within a successful call.
type untyped struct{}

func (untyped) DetailType() string { return "" }

func TestPublishReportsARefusedEntry(t *testing.T) {
	w, _ := open(t)
	if err := events.Publish(t.Context(), eventbridge.NewFromConfig(w.Operator().AWS), untyped{}); err == nil {
		t.Error("got no error")
	}
}

func TestSwitchingToTheSameDeploymentWritesNothing(t *testing.T) {
	w, table := open(t)
	want := deployment.Deployment{Digest: "next", Uninstall: true}
	must(t, deployment.Switch(t.Context(), table, want))
	w.Account.Before(func(c *wire.Call) error {
		if c.Write {
			t.Errorf("got a call of %s", c.Action)
		}
		return nil
	})
	must(t, deployment.Switch(t.Context(), table, want))
	if got, err := deployment.Read(t.Context(), table); err != nil || got != want {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestTheFirstReasonForAQuarantineStandsUntilItIsLifted(t *testing.T) {
	w, table := open(t)
	for _, reason := range []string{"first", "second"} {
		added, err := quarantine.Add(t.Context(), table, quarantine.Entry{Kind: quarantine.Image, ID: "ami-1", Reason: reason, By: "test", At: w.Now()})
		if err != nil || added != (reason == "first") {
			t.Errorf("%s: got %t, %v", reason, added, err)
		}
	}
	set, err := quarantine.Read(t.Context(), table)
	must(t, err)
	entry, _ := set.Image("ami-1")
	if _, asTemplate := set.Template("ami-1"); entry.Reason != "first" || asTemplate {
		t.Errorf("got %v, want one image with the first reason", set)
	}
	for _, want := range []bool{true, false} {
		if removed, err := quarantine.Remove(t.Context(), table, quarantine.Image, "ami-1"); err != nil || removed != want {
			t.Errorf("got %t, %v; want %t", removed, err, want)
		}
	}
}
