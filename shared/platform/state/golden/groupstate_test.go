package golden_test

import (
	"testing"
	"time"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/platform/state/golden"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
	"github.com/nodedrover/drover/shared/template/built"
)

// minute returns a time of the day on which the golden copies were made. No two
// fields of a record have the same value, so that a swap of their tags shows.
func minute(n int) time.Time { return time.Date(2026, 10, 6, 9, n, 0, 0, time.UTC) }

func launchSpec(hash string, number int64) groupstate.LaunchSpec {
	version := built.Version{TemplateID: "lt-1", Number: number, Hash: hash}
	return groupstate.LaunchSpec{Templates: []built.Template{{Version: version, Key: "amd64"}}}
}

// fullState has every field set, which no real group has at one time.
var fullState = groupstate.State{
	NodeGroup:     "web",
	AppliedDigest: "applied-digest",
	Error:         "the subnet does not exist",
	FailedDigest:  "failed-digest",
	Phase:         groupstate.RollingBack,
	Next:          "draining 1 node",
	Blocker:       "a budget refuses",
	Outdated:      7,
	Trouble:       groupstate.Trouble{Message: "throttled", Since: minute(1), Last: minute(2)},
	GroupCreated:  minute(3),
	Bounds:        &config.Bounds{Min: 1, Max: 9},
	Tags:          []string{"drover/cluster"},
	Live: groupstate.LaunchSpec{
		Templates:          launchSpec("live-hash", 2).Templates,
		InstanceTypes:      []string{"m5.large"},
		CapacityType:       config.OnDemand,
		OnDemandAllocation: "prioritized",
	},
	LiveSince:   minute(4),
	Pending:     launchSpec("pending-hash", 3),
	LastGood:    launchSpec("good-hash", 1),
	Unconfirmed: true,
	Proven:      []string{"live-hash"},
	Published:   []groupstate.PublishedImage{{Parameter: "/drover/prod/proven/web/amd64", ID: "ami-1"}},
	Paused:      true,
	RollRequest: groupstate.RollRequest{SpecID: "requested-id", SkipCanary: true, IgnoreWindows: true},
	AbortedID:   "aborted-id",
	Run: &groupstate.Run{
		Target:        launchSpec("target-hash", 4),
		Step:          groupstate.Restore,
		Started:       minute(5),
		RollbackCause: "an alarm went off",
		Canaries: []groupstate.Canary{{
			Hash:       "target-hash",
			Attempt:    2,
			Token:      "token-2",
			Due:        minute(6),
			Expires:    minute(7),
			Instance:   "i-canary",
			Launched:   minute(8),
			Unhealthy:  groupstate.Stopwatch{Seen: time.Second, Last: minute(9)},
			Healthy:    groupstate.Stopwatch{Seen: 2 * time.Second, Last: minute(10)},
			RetryCause: "no capacity",
		}},
		Batches:    3,
		Replaced:   4,
		Total:      11,
		Bake:       groupstate.Stopwatch{Seen: 3 * time.Second, Last: minute(11)},
		BatchEnded: minute(12),
		ShortSince: minute(13),
	},
	Disruptions: []groupstate.Disruption{{
		Instance:  "i-1",
		Reason:    groupstate.Removed,
		Stage:     groupstate.Draining,
		Message:   "not needed",
		Began:     minute(14),
		Since:     minute(15),
		LastCall:  minute(16),
		Intent:    "intent-1",
		ScaleDown: true,
		Empty:     true,
	}},
	Evacuations: []groupstate.Evacuation{{Instance: "i-2", Message: "it is to be retired", By: minute(17)}},
	Unwind: &groupstate.Unwind{
		ExpectedDesired: 5,
		Surplus:         2,
		Change:          groupstate.CapacityChange{Delta: -1, Instances: []string{"i-3"}, At: minute(18)},
		OwnerMax:        4,
		RaisedMax:       6,
	},
	Marked:       true,
	Autoscaled:   true,
	LastCanary:   minute(19),
	RebuildAsked: minute(20),
	ReleaseBegan: minute(21),
	HookLastSeen: minute(22),
	Outbox: groupstate.Outbox{
		Condemned: []groupstate.Condemnation{{
			Entry:  quarantine.Entry{Kind: quarantine.Image, ID: "ami-2", Reason: "it never joined", By: "groups", At: minute(23)},
			Canary: "i-4",
		}},
		Replies: []groupstate.Reply{{
			Intent:  "intent-2",
			Outcome: intent.Outcome{Refused: true, Message: "no such instance", At: minute(24)},
			Wanted:  true,
		}},
		Images: []groupstate.PublishedImage{{Parameter: "/drover/prod/proven/web/arm64", ID: "ami-3"}},
		Notes: []groupstate.Note{{
			Message:   "rolled back",
			Actor:     "alice",
			Instance:  "i-5",
			Milestone: events.RolloutRolledBack,
			Images:    []string{"ami-4"},
			Tries:     1,
		}},
	},
}

// The flags cannot all differ within one record, so these two tell them apart.
var (
	pausedState = groupstate.State{
		NodeGroup:   "web",
		Phase:       groupstate.Replacing,
		Unconfirmed: true,
		Paused:      true,
		RollRequest: groupstate.RollRequest{SpecID: "requested-id", SkipCanary: true},
	}
	markedState = groupstate.State{
		NodeGroup: "web",
		Phase:     groupstate.Current,
		Paused:    true,
		Marked:    true,
		Disruptions: []groupstate.Disruption{
			{Instance: "i-1", Reason: groupstate.Removed, Stage: groupstate.Waiting, Began: minute(1), Since: minute(2), ScaleDown: true},
		},
	}
)

func TestAGroupsStateKeepsItsMeaning(t *testing.T) {
	states := golden.Records(t, groupstate.States)
	golden.Equal(t, states["full"], fullState)
	golden.Equal(t, states["paused"], pausedState)
	golden.Equal(t, states["marked"], markedState)
}

// An abort and a roll are stored as the id of the templates that they are about.
func TestALaunchSpecKeepsItsID(t *testing.T) {
	aborted := golden.Records(t, groupstate.States)["prod-web"]
	golden.Equal(t, aborted.Live.ID(), aborted.AbortedID)
}

func TestACanarysConsoleKeepsItsMeaning(t *testing.T) {
	want := groupstate.Console{Group: "prod-web", Instance: "i-1", At: minute(1), Output: "kubelet failed\n"}
	golden.Equal(t, golden.Records(t, groupstate.Consoles)["full"], want)
}

func TestAWorkloadsRecordKeepsItsMeaning(t *testing.T) {
	failure := groupstate.Failure{
		Experiment: minute(3), Recalled: minute(4), Onset: minute(2),
		Pod: "default/shop-5d4f-a", Revision: "5d4f", Symptom: "ContainerCreating", Node: "node-1", Instance: "i-1",
	}
	want := groupstate.Workload{
		ID: "default/Deployment/shop", Group: "prod-web", Before: groupstate.Headcount{Pods: 4, Running: 3, Ready: 2},
		Began: minute(1), Permitted: minute(2), Back: true, Alone: true, Several: true, Led: true, Standbys: 1, Unwell: 2, Revision: "5d4f", Controller: "ReplicaSet/shop-5d4f", Retried: "uid-1",
		Failure: failure, Strike: failure, Acquittals: 1, Misses: 2, Proved: minute(1),
	}
	want.Failure.Verdict = groupstate.FailedThereToo
	want.Strike.Verdict = groupstate.Recovered
	want.Strike.Doubtful = true
	want.Strike.Crashed = true
	want.Strike.Worked = time.Minute
	golden.Equal(t, golden.Records(t, groupstate.Workloads)[want.ID], want)
}

func TestAGroupsStateKeepsItsWords(t *testing.T) {
	wantWords(t, "group phase",
		groupstate.Unmanaged, groupstate.Current, groupstate.Available, groupstate.Proved, groupstate.Promoted,
		groupstate.Held, groupstate.Halted, groupstate.Preparing, groupstate.Proving, groupstate.Promoting,
		groupstate.Replacing, groupstate.RollingBack, groupstate.Unwinding, groupstate.Releasing)
	wantWords(t, "group run step", groupstate.Prove, groupstate.Promote, groupstate.Replace, groupstate.Restore)
	wantWords(t, "group move purpose", groupstate.Outdated, groupstate.Evacuated, groupstate.Removed, groupstate.Surplus)
	wantWords(t, "group move stage",
		groupstate.Waiting, groupstate.Draining, groupstate.Terminating, groupstate.Stuck, groupstate.Returning)
	wantWords(t, "group note milestone",
		events.RolloutStarted, events.RolloutBlocked, events.RolloutRejected,
		events.RolloutRolledBack, events.RolloutAborted, events.RolloutFinished)
	wantWords(t, "capacity type", config.OnDemand, config.Spot, config.Reserved)
}

func wantWords[T ~string](t *testing.T, name string, constants ...T) {
	t.Helper()
	golden.Equal(t, golden.Entry[[]T](t, "format-1/words.json", name), constants)
}
