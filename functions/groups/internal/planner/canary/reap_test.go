package canary_test

import (
	"testing"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner/canary"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// leftOver has a canary that no rollout wants, with an isolated Node that has one pod.
func leftOver(change func(*world)) func(*world) {
	return func(w *world) {
		w.Stored.LastCanary = w.Ago(time.Hour)
		w.Canaries = []facts.Instance{{ID: id, State: "running", Group: plannertest.Name, Token: "token", Expires: w.Now.Add(time.Hour)}}
		action.IsolateCanary{}.Apply(w.AddNode(id))
		w.AddPod(id, "app")
		change(w)
	}
}

func TestReaping(t *testing.T) {
	const ends = "TerminateCanary"
	plannertest.Run(t, []plannertest.Case{
		{Name: "one with only DaemonSets ends", Want: ends, Given: leftOver(func(w *world) {
			w.Pods[id] = nil
			w.AddDaemon(id, "agent", true)
		})},
		{Name: "and one with no Node", Want: ends, Given: leftOver(func(w *world) { delete(w.Nodes, id) })},
		{Name: "and one that has stopped", Want: ends, Given: leftOver(func(w *world) { w.Canaries[0].State = "stopped" })},
		{Name: "one with a pod is drained", Want: "Drain " + id, Given: leftOver(func(*world) {})},
		{Name: "after it is isolated", Want: "IsolateCanary", Given: leftOver(func(w *world) { w.AddNode(id) })},
		{Name: "a drain is waited for, though the pods have gone", Given: leftOver(func(w *world) {
			w.Pods[id] = nil
			w.SetDrain(id, drain.Status{Phase: drain.Draining})
		})},
		{Name: "a dead kubelet's pods are not", Want: ends, Given: leftOver(func(w *world) {
			w.NotReady(id)
			w.SetDrain(id, drain.Status{Phase: drain.TimedOut, Blocker: drain.Blocker{Cause: drain.Exiting}})
		})},
		{Name: "a drain that timed out blocks", Want: "CancelDrain " + id, Code: result.DrainRefused, Given: leftOver(func(w *world) {
			w.SetDrain(id, drain.Status{Phase: drain.TimedOut, Blocker: plannertest.Budget(w.Now)})
		})},
		{Name: "and so does one that has been refused for two minutes, even past its expiry", Code: result.DrainRefused, Given: leftOver(func(w *world) {
			w.Canaries[0].Expires = w.Ago(time.Second)
			w.SetDrain(id, drain.Status{Phase: drain.Draining, Blocker: plannertest.Budget(w.Ago(2 * time.Minute))})
		})},
		{Name: "nothing ends while its pods cannot be read", Code: result.FactUnread, Given: leftOver(func(w *world) { w.UnreadablePods = []string{id} })},
		{Name: "or the Nodes", Code: result.FactUnread, Given: leftOver(func(w *world) { w.Unreadable = []facts.Need{facts.NeedNodes} })},
		{Name: "or EC2", Code: result.FactUnread, Given: leftOver(func(w *world) { w.Unreadable = []facts.Need{facts.NeedCanaries} })},
		{Name: "or before its console is saved", Given: leftOver(func(w *world) { w.Stored.Outbox.Condemned = []groupstate.Condemnation{{Canary: id}} })},
		{Name: "another group's is not this one's to end", Given: leftOver(func(w *world) { w.Canaries[0].Group = "prod-api" })},
		{Name: "the search stops when none is left", Given: leftOver(func(w *world) { w.Canaries[0].State = "shutting-down" })},
		{Name: "even during a rollout", Given: leftOver(func(w *world) {
			w.Canaries = nil
			w.Promote(plannertest.Template(2))
			w.Stored.Paused = true
		})},
		{Name: "but not while one may be unlisted", Given: func(w *world) { w.Stored.LastCanary = w.Ago(2 * time.Minute) }},
		{Name: "or another attempt is due", Given: func(w *world) {
			proving(w, plannertest.Template(2)).Due = w.Now.Add(time.Minute)
			w.Stored.LastCanary = w.Ago(time.Hour)
		}},
	})
}

func TestOnlyAnExpiredCanaryThatNoRecordKnowsIsAStray(t *testing.T) {
	w := plannertest.New(t, "")
	w.Canaries = []facts.Instance{
		{ID: "i-gone", State: "terminated"},
		{ID: "i-known", State: "running", Group: "prod-api"},
		{ID: "i-young", State: "running", Expires: w.Now.Add(time.Minute)},
		{ID: "i-stray", State: "running"},
	}
	d := draft.New(w.Informed())
	canary.ReapStrays(d, map[string]groupstate.State{"prod-api": {LastCanary: w.Now}})
	if len(d.Actions) != 1 || d.Actions[0] != (action.TerminateCanary{Instance: "i-stray"}) {
		t.Errorf("got %v, want only i-stray terminated", d.Actions)
	}
}
