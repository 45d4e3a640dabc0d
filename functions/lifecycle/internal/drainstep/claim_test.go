package drainstep_test

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/lifecycle/internal/drainstep"
	lt "github.com/nodedrover/drover/functions/lifecycle/internal/lifecycletest"
	"github.com/nodedrover/drover/shared/kube/drain"
)

func newJob(task drain.Task, at time.Duration) *driver {
	task.Instance = "i-1"
	task.Generation = generation
	return &driver{job: drainstep.NewJobs([]drain.Task{task})[0], now: lt.At(at)}
}

func termination() drain.Task { return drain.Task{Order: forced(15 * time.Minute), HookWaiting: true} }

func TestFindingNode(t *testing.T) {
	resumed := drain.Task{Progress: lt.Start}
	rollout := voluntary(time.Hour)
	spot := forced(2 * time.Minute)
	tests := []struct {
		name string
		task drain.Task
		node *corev1.Node
		at   time.Duration
		want string
	}{
		{"a new chain claims the Node", drain.Task{}, nodeWith(draining(rollout)), 0, "Claiming: ClaimNode"},
		{"a hook's event is checked before a cordon", termination(), lt.Node("i-1"), 0, "CheckingHook: Heartbeat"},
		{"a hook's event is checked before a voluntary drain is forced", termination(), nodeWith(draining(rollout)), 0, "CheckingHook: Heartbeat"},
		{"a young forced drain needs no heartbeat", termination(), nodeWith(draining(spot)), 49 * time.Second, "Claiming: ClaimNode"},
		{"an older forced drain gets a heartbeat first", termination(), nodeWith(draining(spot)), 50 * time.Second, "CheckingHook: Heartbeat"},
		{"a drained node goes at once", termination(), nodeWith(draining(rollout, inPhase(drain.Drained)), lt.Cordoned), 0, "AnsweringHook"},
		{"a drained node that was uncordoned is drained again", termination(), nodeWith(draining(rollout, inPhase(drain.Drained))), 0, "CheckingHook: Heartbeat"},
		{"a chain claims only once", resumed, nodeWith(draining(rollout)), 0, "Evicting"},
		{"a chain ends when a newer one has the Node", resumed, nodeWith(draining(rollout, overtaken)), 0, "Done"},
		{"a cancelled drain evicts nothing", resumed, lt.Node("i-1"), 0, "AnsweringHook"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			newJob(test.task, test.at).see(drainstep.NodeLookedUp{Node: test.node}).expect(t, test.want)
		})
	}
}

func TestTheTaskCopiesAForcedDrainFromTheNode(t *testing.T) {
	hookWaits := func(s *drain.Status) { s.HookWaiting = true }
	tests := []struct {
		name            string
		status          drain.Status
		taskHookWaiting bool
		wantOrder       *drain.Order
		wantHookWaiting bool
	}{
		{"a voluntary order stays on the Node", draining(voluntary(time.Hour)), false, nil, false},
		{"a forced order is copied", draining(forced(time.Minute)), false, forced(time.Minute), false},
		{"the Node knows of the hook", draining(forced(time.Minute), hookWaits), false, forced(time.Minute), true},
		{"the task knows of the hook", draining(forced(time.Minute)), true, forced(time.Minute), true},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			d := newJob(drain.Task{Progress: lt.Start, HookWaiting: test.taskHookWaiting}, 0)
			d.see(drainstep.NodeLookedUp{Node: nodeWith(test.status)})
			want := drain.Task{Instance: "i-1", Node: "node-i-1", Generation: generation, Progress: lt.Start, Order: test.wantOrder, HookWaiting: test.wantHookWaiting}
			if diff := cmp.Diff(want, d.job.Task); diff != "" {
				t.Errorf("(-want +got)\n%s", diff)
			}
		})
	}
}

func TestCheckingHook(t *testing.T) {
	working := lt.Node("i-1")
	forcedAlready := nodeWith(draining(forced(time.Hour)))
	tests := []struct {
		name        string
		node        *corev1.Node
		terminating bool
		answer      drainstep.HookAnswered
		want        string
		wantErr     error
	}{
		{"the hook waits", working, false, drainstep.HookAnswered{Active: true}, "Claiming: ClaimNode", nil},
		{"an old event cordons nothing", working, true, drainstep.HookAnswered{}, "Done", nil},
		{"an event that cannot be checked cordons nothing yet", working, false, drainstep.HookAnswered{Err: errDown}, "Yielding", errDown},
		{"an instance that was seen terminating needs no check", working, true, drainstep.HookAnswered{Err: errDown}, "Claiming: ClaimNode", nil},
		{"a forced drain goes on without its hook", forcedAlready, false, drainstep.HookAnswered{}, "Claiming: ClaimNode", nil},
		{"a forced drain goes on after a failed heartbeat", forcedAlready, false, drainstep.HookAnswered{Err: errDown}, "Claiming: ClaimNode", nil},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			task := termination()
			task.Terminating = test.terminating
			d := newJob(task, time.Minute).see(drainstep.NodeLookedUp{Node: test.node}, test.answer)
			d.expect(t, test.want)
			if !errors.Is(d.job.Err, test.wantErr) {
				t.Errorf("got the error %v, want %v", d.job.Err, test.wantErr)
			}
			want := test.answer.Err == nil
			if got := d.job.Task.Heartbeat.Equal(d.now); got != want {
				t.Errorf("the heartbeat was noted: got %t, want %t", got, want)
			}
		})
	}
}

func TestClaimNodeApply(t *testing.T) {
	spot := forced(2 * time.Minute)
	rollout := voluntary(time.Hour)
	hookWaits := func(s *drain.Status) { s.HookWaiting = true }
	numbered := func(n int64) func(*drain.Status) { return func(s *drain.Status) { s.Generation = n } }
	tests := []struct {
		name           string
		node           *corev1.Node
		claim          drainstep.ClaimNode
		want           *corev1.Node
		wantGeneration int64
	}{
		{"an order starts a drain", lt.Node("i-1"),
			drainstep.ClaimNode{Order: spot, HookWaiting: true, Generation: 5}, nodeWith(draining(spot, hookWaits, numbered(5))), 5},
		{"a claim without an order starts none", lt.Node("i-1"),
			drainstep.ClaimNode{Generation: 5}, lt.Node("i-1"), 5},
		{"a newer chain takes over", nodeWith(draining(rollout, numbered(4))),
			drainstep.ClaimNode{Generation: 5}, nodeWith(draining(rollout, numbered(5))), 5},
		{"a chain whose generation is there writes nothing", nodeWith(draining(rollout, numbered(5))),
			drainstep.ClaimNode{Generation: 5}, nodeWith(draining(rollout, numbered(5))), 5},
		{"an older chain without news writes nothing", nodeWith(draining(spot, numbered(9))),
			drainstep.ClaimNode{Order: spot, Generation: 5}, nodeWith(draining(spot, numbered(9))), 5},
		{"an older chain with news takes over", nodeWith(draining(spot, numbered(9))),
			drainstep.ClaimNode{Order: spot, HookWaiting: true, Generation: 5}, nodeWith(draining(spot, hookWaits, numbered(10))), 10},
		{"a waiting hook is not forgotten", nodeWith(draining(spot, hookWaits, numbered(4))),
			drainstep.ClaimNode{Order: spot, Generation: 5}, nodeWith(draining(spot, hookWaits, numbered(5))), 5},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			test.claim.At = lt.Start
			if got := test.claim.Apply(test.node).Generation; got != test.wantGeneration {
				t.Errorf("got the generation %d, want %d", got, test.wantGeneration)
			}
			if diff := cmp.Diff(test.want, test.node); diff != "" {
				t.Errorf("(-want +got)\n%s", diff)
			}
		})
	}
}

func TestClaiming(t *testing.T) {
	spot := draining(forced(2 * time.Minute))
	stuck := draining(forced(2*time.Minute), blockedBy(drain.Budget, "web"))
	now := lt.At(time.Minute)
	tests := []struct {
		name          string
		before, after *corev1.Node
		err           error
		want          string
		wantProgress  time.Time
	}{
		{"a cordon is reported", lt.Node("i-1"), nodeWith(spot), nil,
			`LeavingBalancers: Report for web "node-i-1: cordoned for a forced drain (scale-in) until 2026-03-02T09:02:00Z" with the Event DrainStarted`, now},
		{"a takeover is not reported", nodeWith(spot), nodeWith(spot), nil, "LeavingBalancers", now},
		{"a takeover keeps the time since which the drain is stuck", nodeWith(stuck), nodeWith(stuck), nil, "LeavingBalancers", lt.Start},
		{"there was no drain to claim", lt.Node("i-1"), lt.Node("i-1"), nil, "AnsweringHook", time.Time{}},
		{"a claim that fails is made again later", lt.Node("i-1"), lt.Node("i-1"), errDown, "Yielding", time.Time{}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			d := newJob(drain.Task{}, time.Minute)
			d.see(drainstep.NodeLookedUp{Node: test.before}, drainstep.NodeClaimed{Node: test.after, Generation: generation, Err: test.err})
			d.expect(t, test.want)
			if got := d.job.Task.Progress; !got.Equal(test.wantProgress) {
				t.Errorf("got progress at %s, want %s", got, test.wantProgress)
			}
		})
	}
}

func TestFindingNoNode(t *testing.T) {
	spot := drain.Task{Order: forced(2 * time.Minute)}
	reached := termination()
	reached.Progress = lt.Start
	tests := []struct {
		name string
		task drain.Task
		err  error
		at   time.Duration
		want string
	}{
		{"a voluntary drain goes with its Node", drain.Task{}, nil, 0, "Done"},
		{"a voluntary drain outlasts a short outage", drain.Task{}, errDown, 2 * time.Minute, "Yielding"},
		{"a longer outage is left to the sweep", drain.Task{}, errDown, 121 * time.Second, "Done"},
		{"an interruption waits for a Node until its deadline", spot, nil, 2 * time.Minute, "Yielding"},
		{"an interruption waits no longer", spot, nil, 121 * time.Second, "AnsweringHook"},
		{"a termination waits for a Node", termination(), nil, 0, "WaitingForNode: UpdateMissingNode"},
		{"a Node that was deleted during its drain is not waited for", reached, nil, 0, "AnsweringHook"},
		{"a failed read is not taken for a deleted Node", reached, errDown, 0, "WaitingForNode: UpdateMissingNode"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			newJob(test.task, test.at).see(drainstep.NodeLookedUp{Err: test.err}).expect(t, test.want)
		})
	}
}

func TestUpdateMissingNodeApply(t *testing.T) {
	type record = drainstep.MissingNode
	deadline := termination().Order.Deadline
	now := lt.At(time.Minute)
	earlier := lt.At(-time.Minute)
	tests := []struct {
		name         string
		err          error
		stored, want record
	}{
		{"the first record dates from the chain's start", nil,
			record{}, record{Generation: generation, Deadline: deadline, Missing: lt.Start}},
		{"a failed read starts no wait", errDown,
			record{}, record{Generation: generation, Deadline: deadline}},
		{"a new chain keeps the first one's clocks", nil,
			record{Generation: 1, Deadline: now, Missing: earlier}, record{Generation: generation, Deadline: now, Missing: earlier}},
		{"an old chain can only shorten the deadline", nil,
			record{Generation: generation + 1, Deadline: lt.At(time.Hour), Missing: earlier}, record{Generation: generation + 1, Deadline: deadline, Missing: earlier}},
		{"a failed read ends the wait", errDown,
			record{Deadline: deadline, Missing: earlier}, record{Generation: generation, Deadline: deadline}},
		{"the wait starts again after an outage", nil,
			record{Deadline: deadline}, record{Generation: generation, Deadline: deadline, Missing: now}},
		{"a record holds for an hour past its deadline", nil,
			record{Deadline: now.Add(-time.Hour), Missing: earlier}, record{Generation: generation, Deadline: now.Add(-time.Hour), Missing: earlier}},
		{"an older record is of another termination", nil,
			record{Deadline: now.Add(-61 * time.Minute), Missing: earlier}, record{Generation: generation, Deadline: deadline, Missing: lt.Start}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			update := newJob(termination(), time.Minute).see(drainstep.NodeLookedUp{Err: test.err}).effect.(drainstep.UpdateMissingNode)
			if diff := cmp.Diff(test.want, update.Apply(test.stored).Merged); diff != "" {
				t.Errorf("(-want +got)\n%s", diff)
			}
		})
	}
}

func TestWaitingForNode(t *testing.T) {
	type record = drainstep.MissingNode
	deadline := lt.At(10 * time.Minute)
	tests := []struct {
		name   string
		record record
		at     time.Duration
		want   string
	}{
		{"a Node may still register", record{Generation: generation, Deadline: deadline, Missing: lt.Start}, 89 * time.Second, "Yielding"},
		{"a Node gets 90 seconds", record{Generation: generation, Deadline: deadline, Missing: lt.Start}, 90 * time.Second, "AnsweringHook"},
		{"an outage holds the instance until the deadline", record{Generation: generation, Deadline: deadline}, 10 * time.Minute, "Yielding"},
		{"an outage holds it no longer", record{Generation: generation, Deadline: deadline}, 601 * time.Second, "AnsweringHook"},
		{"a newer chain has taken over", record{Generation: generation + 1, Deadline: deadline}, time.Hour, "Done"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			task := termination()
			d := newJob(task, test.at).see(drainstep.NodeLookedUp{}, drainstep.MissingNodeUpdated{Record: test.record})
			d.expect(t, test.want)
			if got := d.job.Task.Order.Deadline; !got.Equal(deadline) {
				t.Errorf("got the deadline %s, want the record's %s", got, deadline)
			}
			if *task.Order != *termination().Order {
				t.Error("Step changed the order that it was given")
			}
		})
	}
}
