package rollout_test

import (
	"testing"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// proving has a rollout of version 2 that has yet to launch its canary.
func proving(w *world) *groupstate.Run {
	w.Publish(two)
	w.Stored.Run = &groupstate.Run{Target: w.LaunchSpec(two), Step: groupstate.Prove, Started: w.Ago(time.Hour)}
	return w.Stored.Run
}

// promoting has one whose canary has passed.
func promoting(w *world) {
	proving(w).Step = groupstate.Promote
	w.Stored.Proven = []string{two.Hash}
}

// canaryFails has a canary that has run for an hour without joining.
func canaryFails(w *world) {
	proving(w).Canaries = []groupstate.Canary{{
		Hash: two.Hash, Attempt: 1, Token: "token", Instance: "i-canary", Expires: w.Now.Add(time.Hour),
		Unhealthy: groupstate.Stopwatch{Seen: time.Hour},
	}}
	w.Canaries = []facts.Instance{{ID: "i-canary", State: "running", Group: plannertest.Name, Token: "token"}}
}

func TestProving(t *testing.T) {
	const templateAlone = "quarantine template hash-2; no run"
	skip := func(w *world, id string) { w.Stored.RollRequest = groupstate.RollRequest{SpecID: id, SkipCanary: true} }
	plannertest.Run(t, []plannertest.Case{
		{Name: "a failed canary condemns its image", Want: "quarantine template hash-2; quarantine image ami-2; no run", Given: canaryFails},
		{Name: "but not when the settings changed too", Want: templateAlone, Given: func(w *world) {
			canaryFails(w)
			w.Build.Templates[0].SettingsHash = "other"
		}},
		{Name: "nor when no old node works either", Want: templateAlone, Given: func(w *world) {
			canaryFails(w)
			w.NotReady("i-1", "i-2", "i-3")
		}},
		{Name: "nor when none runs what the group launches", Want: templateAlone, Given: func(w *world) {
			canaryFails(w)
			w.Stored.Live = w.LaunchSpec(three)
			w.PointAt(three.Ref())
			w.Build.DowngradesFrom = []string{"ami-3"}
		}},
		{Name: "a quarantine ends the run", Want: "no run", Given: func(w *world) {
			proving(w)
			w.QuarantineImage("ami-2")
		}},
		{Name: "passing publishes the image", Want: "step replace; SetLaunchTemplates ami-2", Given: func(w *world) {
			proving(w)
			w.Stored.Proven = []string{two.Hash}
		}},
		{Name: "and promoted once the quarantine has been read", Want: "step promote", Code: result.FactUnread, Given: func(w *world) {
			proving(w)
			w.Stored.Proven = []string{two.Hash}
			w.Unreadable = []facts.Need{facts.NeedQuarantine}
		}},
		{Name: "a skipped canary publishes nothing", Want: "step replace; SetLaunchTemplates ami-2", Given: func(w *world) { skip(w, proving(w).Target.ID()) }},
		{Name: "and is skipped only for the change that was asked for", Want: "LaunchCanary", Given: func(w *world) {
			proving(w)
			skip(w, "earlier")
		}},
	})
}

func TestPromoting(t *testing.T) {
	const promotes = "step replace; SetLaunchTemplates ami-2"
	with := func(change func(*world)) func(*world) {
		return func(w *world) {
			promoting(w)
			change(w)
		}
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "remembers what to go back to", Want: promotes, Given: promoting},
		{Name: "which is never a half-tried change", Want: promotes, Given: with(func(w *world) {
			w.Stored.Unconfirmed = true
			w.Stored.LastGood = w.LaunchSpec(older)
		})},
		{Name: "with the alarms quiet", Manifest: withAlarm, Want: promotes, Given: with(func(w *world) { w.Alarms["errors"] = "INSUFFICIENT_DATA" })},
		{Name: "not while one is firing", Manifest: withAlarm, Code: result.AlarmFiring, Given: with(func(w *world) { w.Alarms["errors"] = "ALARM" })},
		{Name: "not while paused", Code: result.Paused, Given: with(func(w *world) { w.Stored.Paused = true })},
		{Name: "not during an update", Code: result.ClusterUpdating, Given: with(func(w *world) { w.Cluster.Status = "UPDATING" })},
		{Name: "or an instance refresh", Code: result.InstanceRefresh, Given: with(func(w *world) { w.Refreshing = true })},
		{Name: "not a kubelet that is newer than the control plane", Code: result.VersionSkew, Given: with(func(w *world) { w.Cluster.Version = "1.33" })},
		{Name: "not a quarantined image", Want: "no run", Given: with(func(w *world) { w.QuarantineImage("ami-2") })},
		{Name: "nor one that may be", Code: result.FactUnread, Given: with(func(w *world) { w.Unreadable = []facts.Need{facts.NeedQuarantine} })},
		{Name: "prove mode ends here", Manifest: "rollout: {mode: prove}", Want: "no run", Given: promoting},
		{Name: "and so does report mode", Manifest: "rollout: {mode: report}", Want: "no run", Given: promoting},
		{Name: "promote mode ends just after", Manifest: "rollout: {mode: promote}", Want: "no run", Given: func(w *world) { w.Promote(two) }},
	})
}
