package drainstep

import (
	"maps"
	"slices"
	"time"

	"github.com/nodedrover/drover/shared/kube/drain"
)

// retryAfter is the least wait after a call that failed.
const retryAfter = 2 * time.Second

// NewJobs returns one Job for each instance that the tasks name, in the order of their ids.
func NewJobs(tasks []drain.Task) []Job {
	byInstance := map[string]drain.Task{}
	for _, task := range tasks {
		if other, found := byInstance[task.Instance]; found {
			task = merge(other, task)
		}
		byInstance[task.Instance] = task
	}
	var jobs []Job
	for _, id := range slices.Sorted(maps.Keys(byInstance)) {
		jobs = append(jobs, Job{State: FindingNode, Task: byInstance[id]})
	}
	return jobs
}

// merge returns the newer of two tasks for one instance, with what the older one knows.
func merge(older, newer drain.Task) drain.Task {
	if older.Generation > newer.Generation {
		return merge(newer, older)
	}
	// An order that has not reached the Node would be lost with its chain.
	unwritten := older.Order != nil && !older.ReachedNode()
	if unwritten && (newer.Order == nil || older.Order.Deadline.Before(newer.Order.Deadline)) {
		newer.Order = older.Order
		newer.Progress = time.Time{}
	}
	// Only an order names the group whose hook waits.
	if older.HookWaiting && newer.Order != nil {
		newer.HookWaiting = true
	}
	newer.Terminating = newer.Terminating || older.Terminating
	return newer
}

// RequeueDelay returns how long a Requeued Job's Task waits in the queue. SQS counts whole seconds.
func (j *Job) RequeueDelay(now time.Time) time.Duration {
	delay := max(j.NextLook.Sub(now), 0).Truncate(time.Second)
	if j.Err != nil {
		return max(delay, retryAfter)
	}
	return delay
}
