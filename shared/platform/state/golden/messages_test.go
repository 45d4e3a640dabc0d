package golden_test

import (
	"encoding/json"
	"testing"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/platform/state/golden"
)

var fullWork = drain.Work{
	Tasks: []drain.Task{
		{
			Instance:    "i-1",
			Node:        "node-1",
			Generation:  1791277200000,
			Order:       &fullOrder,
			HookWaiting: true,
			Terminating: true,
			Heartbeat:   minute(2),
			Progress:    minute(3),
			Pods:        4,
		},
		{Instance: "i-2", Generation: 1791277200001, HookWaiting: true},
	},
	Gate: 7,
}

func TestTheLifecycleFunctionsWorkKeepsItsMeaning(t *testing.T) {
	golden.Message(t, "lifecycle", fullWork)
}

func TestDroversOwnEventsKeepTheirMeaning(t *testing.T) {
	wantEvent(t, events.RefreshRequested{Cluster: "prod"})
	wantEvent(t, events.ConfigurationChanged{Cluster: "prod", Digest: "digest"})
	wantEvent(t, events.CatalogChanged{Cluster: "prod", Groups: []string{"web"}})
	wantEvent(t, events.RebuildRequested{Cluster: "prod", From: "prod-web"})
	wantEvent(t, events.TemplatesRebuilt{Cluster: "prod", Groups: []string{"prod-web"}})
	wantEvent(t, events.IntentSubmitted{Cluster: "prod"})
	wantEvent(t, events.NodeJoined{Cluster: "prod", Group: "prod-web", Instance: "i-1", Node: "node-1"})
	wantEvent(t, events.NodeDrained{Cluster: "prod", Group: "prod-web", Instance: "i-1", Node: "node-1", Owner: "groups", TimedOut: true})
	wantEvent(t, events.Rollout{
		Cluster: "prod", Group: "prod-web", NodeGroup: "web", Milestone: events.RolloutFinished, Message: "3 nodes replaced", Images: []string{"ami-1"},
	})
}

// wantEvent finds the event by its type, so a type that is spelled anew is missing.
func wantEvent[T events.Detail](t *testing.T, want T) {
	t.Helper()
	envelope, err := events.Parse(golden.Entry[json.RawMessage](t, "format-1/events.json", want.DetailType()))
	must(t, err)
	golden.Equal(t, envelope.Source, events.Source)

	var got T
	must(t, envelope.Decode(any(&got).(events.Detail)))
	golden.Equal(t, got, want)

	written, err := json.Marshal(got)
	must(t, err)
	golden.Kept(t, envelope.Detail, written)
}
