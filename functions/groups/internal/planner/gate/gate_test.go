package gate_test

import (
	"testing"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/gate"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/config"
)

type world = plannertest.World

func TestEachGateStopsForItsOwnReason(t *testing.T) {
	unreadable := func(need facts.Need) func(*world) {
		return func(w *world) { w.Unreadable = []facts.Need{need} }
	}
	blackoutThrough := func(year int) func(*world) {
		return func(w *world) {
			w.Spec.Rollout.Blackouts = []config.Blackout{{From: config.Date{Year: 2026, Month: 1, Day: 1}, Through: config.Date{Year: year, Month: 12, Day: 31}}}
		}
	}
	for _, c := range []struct {
		name  string
		given func(*world)
		kind  result.Kind
		code  result.Code
	}{
		{name: "all are open", given: func(w *world) { w.Suspend("AZRebalance") }},
		{name: "a group with no alarms reads none", given: func(w *world) {
			w.Spec.Rollout.Alarms = nil
			w.Unreadable = []facts.Need{facts.NeedAlarms}
		}},
		{name: "too little data is quiet", given: func(w *world) { w.Alarms["latency"] = "INSUFFICIENT_DATA" }},
		{"a pause", func(w *world) { w.Stored.Paused = true }, result.Waiting, result.Paused},
		{"a blackout", blackoutThrough(2026), result.Waiting, result.OutsideWindow},
		{"one without end", blackoutThrough(2030), result.Blocked, result.NoWindow},
		{"an update", func(w *world) { w.Cluster.Status = "UPDATING" }, result.Waiting, result.ClusterUpdating},
		{"a refresh", func(w *world) { w.Refreshing = true }, result.Waiting, result.InstanceRefresh},
		{"no launches", func(w *world) { w.Suspend("Launch") }, result.Blocked, result.ProcessSuspended},
		{"no terminations", func(w *world) { w.Suspend("Terminate") }, result.Blocked, result.ProcessSuspended},
		{"a missing alarm", func(w *world) { delete(w.Alarms, "latency") }, result.Blocked, result.AlarmMissing},
		{"a firing one comes first", func(w *world) { w.Alarms = map[string]string{"latency": "ALARM"} }, result.Blocked, result.AlarmFiring},
		{"the cluster cannot be read", unreadable(facts.NeedCluster), result.Waiting, result.FactUnread},
		{"the refreshes cannot", unreadable(facts.NeedRefreshing), result.Waiting, result.FactUnread},
		{"the alarms cannot", unreadable(facts.NeedAlarms), result.Waiting, result.FactUnread},
	} {
		w := plannertest.New(t, "rollout: {alarms: [errors, latency]}")
		w.Alarms = map[string]string{"errors": "OK", "latency": "OK"}
		c.given(w)
		r := gate.All(draft.New(w.Informed()), gate.NotPaused, gate.WindowOpen, gate.ClusterActive, gate.NoInstanceRefresh, gate.CanReplace, gate.AlarmsQuiet)
		var got result.Condition
		if r.Stops() {
			got = r.Conditions[0]
		}
		if got.Kind != c.kind || got.Code != c.code {
			t.Errorf("%s: got %v, want %s %s", c.name, r.Conditions, c.kind, c.code)
		}
	}
}
