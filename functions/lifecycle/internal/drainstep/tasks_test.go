package drainstep_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodedrover/drover/functions/lifecycle/internal/drainstep"
	lt "github.com/nodedrover/drover/functions/lifecycle/internal/lifecycletest"
	"github.com/nodedrover/drover/shared/kube/drain"
)

func tasksOf(jobs []drainstep.Job) []drain.Task {
	var tasks []drain.Task
	for _, j := range jobs {
		tasks = append(tasks, j.Task)
	}
	return tasks
}

func TestNewJobsMergesTheTasksOfOneInstance(t *testing.T) {
	soon := forced(time.Minute)
	later := forced(time.Hour)
	tests := []struct {
		name               string
		older, newer, want drain.Task
	}{
		{"the newer chain goes on", drain.Task{Node: "a"}, drain.Task{Node: "b", Progress: lt.Start}, drain.Task{Node: "b", Progress: lt.Start}},
		{"an unwritten order is kept, and claimed", drain.Task{Order: later}, drain.Task{Progress: lt.Start}, drain.Task{Order: later}},
		{"a written order is on the Node", drain.Task{Order: soon, Progress: lt.Start}, drain.Task{}, drain.Task{}},
		{"the older task has the earlier deadline", drain.Task{Order: soon}, drain.Task{Order: later}, drain.Task{Order: soon}},
		{"the newer task has the earlier deadline", drain.Task{Order: later}, drain.Task{Order: soon}, drain.Task{Order: soon}},
		{"the older task knows of the hook", drain.Task{Order: later, HookWaiting: true, Terminating: true}, drain.Task{Order: soon},
			drain.Task{Order: soon, HookWaiting: true, Terminating: true}},
		{"the newer task knows of the hook", drain.Task{}, drain.Task{Order: soon, HookWaiting: true, Terminating: true},
			drain.Task{Order: soon, HookWaiting: true, Terminating: true}},
		{"a hook is not kept without its order", drain.Task{Order: soon, HookWaiting: true, Progress: lt.Start}, drain.Task{}, drain.Task{}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			test.newer.Generation = 1
			test.want.Generation = 1
			for _, tasks := range [][]drain.Task{{test.older, test.newer}, {test.newer, test.older}} {
				if diff := cmp.Diff([]drain.Task{test.want}, tasksOf(drainstep.NewJobs(tasks))); diff != "" {
					t.Errorf("(-want +got)\n%s", diff)
				}
			}
		})
	}
}

func TestNewJobsSortsByInstanceAndKeepsAChainsLastTask(t *testing.T) {
	got := tasksOf(drainstep.NewJobs([]drain.Task{{Instance: "i-2", Pods: 5}, {Instance: "i-1"}, {Instance: "i-2", Pods: 4}}))
	if diff := cmp.Diff([]drain.Task{{Instance: "i-1"}, {Instance: "i-2", Pods: 4}}, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestRequeueDelay(t *testing.T) {
	tests := []struct {
		name     string
		nextLook time.Duration
		err      error
		want     time.Duration
	}{
		{"overdue", -time.Minute, nil, 0},
		{"rounded down", 1900 * time.Millisecond, nil, time.Second},
		{"a failure is not retried at once", 0, errDown, 2 * time.Second},
		{"a failure does not shorten the wait", 5 * time.Second, errDown, 5 * time.Second},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			j := drainstep.Job{NextLook: lt.At(test.nextLook), Err: test.err}
			if got := j.RequeueDelay(lt.Start); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestNextRound(t *testing.T) {
	job := func(state drainstep.State, nextLook time.Duration) *drainstep.Job {
		return &drainstep.Job{State: state, NextLook: lt.At(nextLook)}
	}
	type jobs = []*drainstep.Job
	tests := []struct {
		name      string
		jobs      jobs
		now       time.Duration
		wantStart time.Duration
		wantMore  bool
	}{
		{"the soonest job starts it", jobs{job(drainstep.Evicting, 2*time.Second), job(drainstep.WaitingForVolumes, time.Second)}, 0, time.Second, true},
		{"no job is in rounds", jobs{job(drainstep.Yielding, 0), job(drainstep.AnsweringHook, 0), job(drainstep.Done, 0)}, 0, 0, false},
		{"a look at the very end is made", jobs{job(drainstep.LeavingBalancers, 2*time.Second)}, 2 * time.Second, 2 * time.Second, true},
		{"a later look is queued", jobs{job(drainstep.Evicting, 3*time.Second)}, 0, 0, false},
		{"a slow round has used the time", jobs{job(drainstep.Evicting, 0)}, 3 * time.Second, 0, false},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			start, more := drainstep.NextRound(test.jobs, lt.At(test.now), lt.At(drainstep.Linger))
			if more != test.wantMore || (more && !start.Equal(lt.At(test.wantStart))) {
				t.Errorf("got %s and %t, want %s and %t", start, more, lt.At(test.wantStart), test.wantMore)
			}
		})
	}
}

func TestDue(t *testing.T) {
	jobs := []*drainstep.Job{
		{State: drainstep.Evicting, NextLook: lt.Start},
		{State: drainstep.Evicting, NextLook: lt.At(time.Millisecond)},
		{State: drainstep.Yielding},
	}
	if got := drainstep.Due(jobs, lt.Start); !slices.Equal(got, jobs[:1]) {
		t.Errorf("got %d jobs, want only the first", len(got))
	}
}
