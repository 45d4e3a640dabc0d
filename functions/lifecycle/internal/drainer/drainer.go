// Package drainer empties Nodes, in short steps that any invocation can take up.
// An invocation stays for the few seconds in which things move fast, and then
// queues what is left.
package drainer

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/functions/lifecycle/internal/evict"
	"github.com/nodedrover/drover/shared/aws/instance"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/platform/function"
	"github.com/nodedrover/drover/shared/platform/state"
)

// Actor is the function's name, as the owner of drains and in the audit log.
const Actor = "lifecycle"

const (
	// linger is how long an invocation waits for pods, while others may be queued.
	linger = 2 * time.Second
	// callLimit bounds each part of an invocation, so that an API that hangs
	// leaves the time to answer hooks and to queue the next look.
	callLimit = 6 * time.Second
	// afterFailure is the wait after a call that said nothing.
	afterFailure = 2 * time.Second
)

// A Drainer works through Tasks.
type Drainer struct {
	env     function.Env
	table   *state.Table
	kube    *kube.Client
	scaling *autoscaling.Client
	ec2     *ec2.Client
	bus     events.Bus
	queue   drain.Queue
}

// New makes no call.
func New(env function.Env, table *state.Table, client *kube.Client) *Drainer {
	return &Drainer{
		env: env, table: table, kube: client, queue: drain.NewQueue(env),
		scaling: autoscaling.NewFromConfig(env.AWS), ec2: ec2.NewFromConfig(env.AWS), bus: eventbridge.NewFromConfig(env.AWS),
	}
}

// A job is one task within an invocation.
type job struct {
	drain.Task
	// node is nil when there is none or, with unseen set, when that is not known.
	node   *corev1.Node
	unseen bool
	sender evict.Sender
	pods   []*corev1.Pod
	// fresh is set until the drain's first step has been taken.
	fresh bool
	// next is when to look again.
	next time.Time
	// over is set once there is nothing more to drain, and ended once the chain
	// has nothing left to do at all.
	over, ended bool
	// outcome is set when this invocation ended the drain.
	outcome *drain.Status
	err     error
}

// Run takes the tasks as far as they go for now. It fails only when what is left
// could not be queued.
func (d *Drainer) Run(ctx context.Context, tasks []drain.Task) error {
	jobs := merge(tasks)
	if len(jobs) == 0 {
		return nil
	}
	d.within(ctx, func(ctx context.Context) { d.find(ctx, jobs) })
	d.each(ctx, jobs, d.claim)
	for end := d.env.Clock.Now().Add(linger); ; {
		active := slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j.over || j.ended || j.node == nil || j.err != nil })
		if len(active) == 0 {
			break
		}
		soonest := slices.MinFunc(active, func(a, b *job) int { return a.next.Compare(b.next) }).next
		if now := d.env.Clock.Now(); soonest.After(end) || now.After(end) || soonest.After(now) && d.env.Clock.Sleep(ctx, soonest.Sub(now)) != nil {
			break
		}
		now := d.env.Clock.Now()
		d.within(ctx, func(ctx context.Context) {
			d.round(ctx, slices.DeleteFunc(active, func(j *job) bool { return j.next.After(now) }))
		})
	}
	d.each(ctx, jobs, d.answerHook)
	err := d.requeue(ctx, jobs)
	d.report(ctx, jobs)
	return err
}

// merge keeps one task for each instance: the newest, with what any of them knows.
func merge(tasks []drain.Task) []*job {
	byInstance := map[string]*job{}
	for _, task := range tasks {
		if other := byInstance[task.Instance]; other != nil {
			older := other.Task
			if older.Generation > task.Generation {
				task, older = older, task
			}
			if older.Progress.IsZero() && older.Order != nil && (task.Order == nil || older.Order.Deadline.Before(task.Order.Deadline)) {
				task.Order, task.Progress = older.Order, time.Time{}
			}
			task.HookWaiting, task.Terminating = task.HookWaiting || older.HookWaiting && task.Order != nil, task.Terminating || older.Terminating
		}
		byInstance[task.Instance] = &job{Task: task}
	}
	var jobs []*job
	for _, id := range slices.Sorted(maps.Keys(byInstance)) {
		jobs = append(jobs, byInstance[id])
	}
	return jobs
}

func (d *Drainer) within(ctx context.Context, work func(context.Context)) {
	ctx, cancel := d.env.Clock.WithTimeout(ctx, callLimit)
	defer cancel()
	work(ctx)
}

// each runs one part for the jobs that go on, side by side.
func (d *Drainer) each(ctx context.Context, jobs []*job, part func(context.Context, *job) error) {
	d.within(ctx, func(ctx context.Context) {
		_ = d.env.Clock.Each(len(jobs), kube.Parallel, func(i int) error { // The jobs hold the errors.
			if j := jobs[i]; !j.ended {
				j.err = errors.Join(j.err, part(ctx, j))
			}
			return nil
		})
	})
}

func (d *Drainer) find(ctx context.Context, jobs []*job) {
	var unnamed []string
	for _, j := range jobs {
		if j.Node == "" {
			unnamed = append(unnamed, j.Instance)
		}
	}
	// A name only saves listing the Nodes, so EC2 gets little time to give it.
	quick, cancel := d.env.Clock.WithTimeout(ctx, time.Second)
	defer cancel()
	described, _ := instance.ByID(quick, d.ec2, unnamed...)
	lookups := make([]kube.Lookup, len(jobs))
	for n, j := range jobs {
		if i := slices.IndexFunc(described, func(i instance.Instance) bool { return i.ID == j.Instance }); i >= 0 {
			j.Node = described[i].PrivateDNS
		}
		lookups[n] = kube.Lookup{Instance: j.Instance, Name: j.Node}
	}
	nodes, err := d.kube.FindNodes(ctx, lookups...)
	for _, j := range jobs {
		j.node, j.unseen, j.err, j.sender.Kube = nodes[j.Instance], err != nil, err, d.kube
	}
}

// requeue sends one message for each length of wait.
func (d *Drainer) requeue(ctx context.Context, jobs []*job) error {
	now, byDelay := d.env.Clock.Now(), map[time.Duration][]drain.Task{}
	for _, j := range jobs {
		delay := max(j.next.Sub(now), 0).Truncate(time.Second)
		if j.err != nil {
			delay = max(delay, afterFailure)
		}
		if !j.ended {
			byDelay[delay] = append(byDelay[delay], j.Task)
		}
	}
	delays := slices.Sorted(maps.Keys(byDelay))
	return d.env.Clock.Each(len(delays), len(delays), func(i int) error { return d.queue.Send(ctx, delays[i], byDelay[delays[i]]...) })
}
