package rollout_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

const condemnsAndRollsBack = "quarantine template hash-2; quarantine image ami-2; step restore"

// failJoins adds instances of version 2 that did not join, and returns the last.
func failJoins(w *world, n int) *drain.FailedJoin {
	for range n {
		w.FailedJoins = append(w.FailedJoins, drain.FailedJoin{Group: plannertest.Name, Template: two.Ref(), At: w.Now})
	}
	return &w.FailedJoins[n-1]
}

func TestFailedJoins(t *testing.T) {
	// twoFail has the second of two failures changed.
	twoFail := func(change func(*world, *drain.FailedJoin)) func(*world) {
		return func(w *world) {
			baking(w)
			change(w, failJoins(w, 2))
		}
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "two roll back", Want: condemnsAndRollsBack, Given: twoFail(func(w *world, _ *drain.FailedJoin) { w.Stored.Proven = []string{one.Hash, two.Hash} })},
		{Name: "one may be bad hardware", Given: func(w *world) {
			baking(w)
			failJoins(w, 1)
		}},
		{Name: "another group's do not count", Given: twoFail(func(_ *world, f *drain.FailedJoin) { f.Group = "prod-api" })},
		{Name: "nor another template's", Given: twoFail(func(_ *world, f *drain.FailedJoin) { f.Template = one.Ref() })},
		{Name: "nor an earlier rollout's", Given: twoFail(func(w *world, f *drain.FailedJoin) { f.At = w.Ago(2 * time.Hour) })},
		{Name: "two in twenty are a tenth", Want: condemnsAndRollsBack, Given: twoFail(func(w *world, _ *drain.FailedJoin) {
			w.Grow(17)
			w.Member(w.Launch()).State = types.LifecycleStatePendingWait
		})},
		{Name: "two in more are not", Given: twoFail(func(w *world, _ *drain.FailedJoin) { w.Grow(18) })},
		{Name: "no batch starts while they cannot be read", Code: result.FactUnread, Given: func(w *world) {
			baked(w)
			w.Unreadable = []facts.Need{facts.NeedFailedJoins}
		}},
	})
}

func TestAlarms(t *testing.T) {
	firing := func(given func(*world)) func(*world) {
		return func(w *world) {
			given(w)
			w.Alarms["errors"] = "ALARM"
		}
	}
	cases := []plannertest.Case{
		{Name: "during the bake, however long that has taken", Want: condemnsAndRollsBack, Given: firing(func(w *world) { baking(w).BatchEnded = w.Ago(time.Hour) })},
		{Name: "during a batch, which is called off", Want: condemnsAndRollsBack + "; i-1 returning; ExitStandby i-1", Given: firing(func(w *world) {
			baked(w)
			w.Standby("i-1")
			w.Disrupt("i-1", groupstate.Outdated, groupstate.Waiting)
		})},
		{Name: "just as a batch ends", Want: condemnsAndRollsBack, Given: firing(func(w *world) { baked(w).BatchEnded = time.Time{} })},
		{Name: "within the bake time of one", Want: condemnsAndRollsBack, Given: firing(func(w *world) { baked(w).BatchEnded = w.Ago(10 * time.Minute) })},
		{Name: "later than that", Code: result.AlarmFiring, Given: firing(func(w *world) { baked(w).BatchEnded = w.Ago(11 * time.Minute) })},
		{Name: "before the first", Code: result.AlarmFiring, Given: firing(func(w *world) { w.Promote(two) })},
		{Name: "before there is a new node, which blames nothing", Want: "step restore", Given: firing(func(w *world) { w.Promote(two).Batches = 1 })},
		{Name: "a node of an unchanged template is not new", Want: "step restore", Given: firing(func(w *world) {
			arm := two
			arm.Architecture = "arm64"
			w.Promote(one, arm).Batches = 1
			w.Member("i-1").Template = asg.Ref{}
		})},
		{Name: "with no change of template, any node of the target is", Want: "step restore", Given: firing(func(w *world) {
			baking(w)
			w.Stored.LastGood = w.Stored.Live
			w.Stored.Unconfirmed = false
		})},
		{Name: "one that is missing holds the bake", Code: result.AlarmMissing, Given: func(w *world) {
			baking(w)
			delete(w.Alarms, "errors")
		}},
	}
	for i := range cases {
		cases[i].Manifest = withAlarm
	}
	plannertest.Run(t, cases)
}

func TestAQuarantineInMidRollout(t *testing.T) {
	quarantined := func(w *world) {
		baked(w)
		w.QuarantineImage("ami-2")
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "rolls back, and drops the requests for that image", Want: "step restore", Given: func(w *world) {
			quarantined(w)
			w.Stored.RollRequest.SpecID = w.Stored.Live.ID()
			w.Stored.ImageRequests = []groupstate.ImageRequest{{ID: "a", Image: "ami-1"}, {ID: "b", Image: "ami-2"}}
		}},
		{Name: "though the last old node has gone", Want: "step restore", Given: func(w *world) {
			quarantined(w)
			removeOldNodes(w)
		}},
		{Name: "or the change was confirmed with old nodes left", Want: "step restore", Given: func(w *world) {
			quarantined(w)
			w.Stored.Unconfirmed = false
		}},
		{Name: "only stops for templates that the group has long run", Want: "no run", Given: func(w *world) {
			quarantined(w)
			w.Stored.Unconfirmed = false
			w.Member("i-1").State = types.LifecycleStateTerminatingWait
			w.Remove("i-2")
			w.Remove("i-3")
		}},
		{Name: "or with nothing to go back to", Want: "no run", Given: func(w *world) {
			quarantined(w)
			w.Stored.LastGood = groupstate.LaunchSpec{}
		}},
		{Name: "going back to a newer image is no downgrade", Want: "step restore", Given: func(w *world) {
			w.Promote(older)
			w.QuarantineImage(older.ImageID)
		}},
		{Name: "no batch starts while it cannot be read", Code: result.FactUnread, Given: func(w *world) {
			baked(w)
			w.Unreadable = []facts.Need{facts.NeedQuarantine}
		}},
	})
}

func TestRestoring(t *testing.T) {
	restoring := func(change func(*world)) func(*world) {
		return func(w *world) {
			baked(w)
			w.Stored.Run = &groupstate.Run{Target: w.Stored.LastGood, Step: groupstate.Restore, RollbackCause: "an alarm"}
			change(w)
		}
	}
	unreadable := func(need facts.Need) func(*world) {
		return restoring(func(w *world) { w.Unreadable = []facts.Need{need} })
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "points the group back", Want: "step replace; SetLaunchTemplates ami-1", Given: restoring(func(*world) {})},
		{Name: "not at a deregistered image", Code: result.CannotRestore, Given: restoring(func(w *world) { w.Deregistered = []string{"ami-1"} })},
		{Name: "nor a quarantined one", Code: result.CannotRestore, Given: restoring(func(w *world) { w.QuarantineImage("ami-1") })},
		{Name: "nor one that the control plane would refuse", Code: result.CannotRestore, Given: restoring(func(w *world) { w.Cluster.Version = "1.33" })},
		{Name: "it waits to read the images", Code: result.FactUnread, Given: unreadable(facts.NeedRestorable)},
		{Name: "and the cluster", Code: result.FactUnread, Given: unreadable(facts.NeedCluster)},
		{Name: "and the quarantine", Code: result.FactUnread, Given: unreadable(facts.NeedQuarantine)},
	})
}
