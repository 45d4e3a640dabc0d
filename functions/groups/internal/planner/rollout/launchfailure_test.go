package rollout_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/functions/groups/internal/planner/rollout"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

const (
	diedWith   = "Instance became unhealthy while waiting for instance to be in InService state. Termination Reason: "
	keyRefused = diedWith + "Client.InvalidKMSKey.InvalidState: The KMS key provided is in an incorrect state"
	noCapacity = "We currently do not have sufficient m5.large capacity in the Availability Zone you requested (a)."
	overQuota  = "You have requested more vCPU capacity than your current vCPU limit of 32 allows"
)

// failedLaunch has a group that was promoted an hour ago, and failed to launch a minute ago.
func failedLaunch(t *testing.T, message string) *world {
	w := plannertest.New(t, "")
	w.Promote(plannertest.Template(2))
	w.Group.Desired++
	w.LaunchFailure = asg.Failure{Message: message, At: w.Ago(time.Minute)}
	return w
}

func TestWhichFailedLaunchesRestoreTheLastGoodTemplates(t *testing.T) {
	launchedBefore := func(w *world) { w.Member("i-1").Template = plannertest.Template(2).Ref() }
	otherType := func(w *world) { w.Stored.Live.Templates[0].InstanceTypes = []string{"m7i.large"} }
	failedAgo := func(d time.Duration) func(*world) {
		return func(w *world) { w.LaunchFailure.At = w.Ago(d) }
	}
	afterPromotion := func(w *world) { w.LaunchFailure.At = w.Stored.LiveSince.Add(w.Spec.Rollout.JoinTimeout) }
	neverServed := func(w *world) { w.Member("i-1").State = types.LifecycleStateTerminating }
	type given = []func(*world)
	for name, c := range map[string]struct {
		message string
		given   given
		want    bool
	}{
		"a refused key":                    {keyRefused, nil, true},
		"in EC2's vaguer words":            {diedWith + "Client.InternalError: Client error on launch", given{launchedBefore}, true},
		"with no run":                      {keyRefused, given{func(w *world) { w.Stored.Run = nil }}, true},
		"long ago, with no launch since":   {keyRefused, given{failedAgo(50 * time.Minute)}, true},
		"long ago, and put right":          {keyRefused, given{failedAgo(50 * time.Minute), launchedBefore}, false},
		"before the trial":                 {keyRefused, given{failedAgo(2 * time.Hour)}, false},
		"before the templates were set":    {keyRefused, given{func(w *world) { w.Stored.LiveSince = w.Now }}, false},
		"with nothing to go back to":       {keyRefused, given{func(w *world) { w.Stored.LastGood = groupstate.LaunchSpec{} }}, false},
		"an unknown failure":               {"Something is amiss.", nil, true},
		"of templates that have launched":  {"Something is amiss.", given{launchedBefore}, false},
		"a shortage":                       {noCapacity, nil, false},
		"a quota":                          {overQuota, nil, false},
		"a shortage of a new type":         {noCapacity, given{otherType}, true},
		"a quota for a new type":           {overQuota, given{otherType}, true},
		"that has not lasted":              {noCapacity, given{otherType, failedAgo(55 * time.Minute)}, false},
		"of which the group has had some":  {noCapacity, given{otherType, launchedBefore}, false},
		"that has lasted just joinTimeout": {noCapacity, given{otherType, afterPromotion}, true},
		"with no change of template":       {keyRefused, given{func(w *world) { w.Stored.LastGood = w.Stored.Live }}, false},
		"before a trial that began late":   {keyRefused, given{failedAgo(2 * time.Hour), func(w *world) { w.Stored.LiveSince = w.Ago(3 * time.Hour) }}, false},
		"of which none got into service":   {"Something is amiss.", given{launchedBefore, neverServed}, true},
		"a spot instance that was taken":   {diedWith + "Server.SpotInstanceTermination", nil, false},
		"an instance that somebody ended":  {diedWith + "Client.UserInitiatedShutdown", nil, false},
		"a failed join, which is not this": {"Instance failed to complete user's Lifecycle Action", nil, false},
	} {
		w := failedLaunch(t, c.message)
		for _, change := range c.given {
			change(w)
		}
		got, r := rollout.CannotLaunch(draft.New(w.Informed()), w.Ago(time.Hour))
		if got != c.want || r.Stops() {
			t.Errorf("%s: got %t and %v, want %t", name, got, r.Conditions, c.want)
		}
	}
}

func TestFailedLaunchesAreReadOnlyWhileTheGroupIsShort(t *testing.T) {
	w := failedLaunch(t, keyRefused)
	w.Group.Desired--
	d := draft.New(w.Snapshot())
	got, r := rollout.CannotLaunch(d, w.Ago(time.Hour))
	if got || r.Stops() || !d.Read.Needs.None() {
		t.Errorf("got %t and %v, asking for %v; want nothing", got, r.Conditions, d.Read.Needs)
	}
}

func TestAFailedLaunchThatCannotBeReadIsNotRuledOut(t *testing.T) {
	w := failedLaunch(t, keyRefused)
	w.Unreadable = []facts.Need{facts.NeedLaunchFailure}
	got, r := rollout.CannotLaunch(draft.New(w.Informed()), w.Ago(time.Hour))
	if got || !r.Has(result.FactUnread) {
		t.Errorf("got %t and %v, want a wait for the fact", got, r.Conditions)
	}
}
