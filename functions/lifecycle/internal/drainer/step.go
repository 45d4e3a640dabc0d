package drainer

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	"github.com/nodedrover/drover/functions/lifecycle/internal/evict"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
)

const (
	// volumeWait bounds the wait for volumes to detach from an empty node.
	volumeWait = 2 * time.Minute
	// stalled is how long a drain waits on something before the Node says so.
	stalled = 10 * time.Second
)

var cordon = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

// round takes one step for each job. What they all need is read once.
func (d *Drainer) round(ctx context.Context, jobs []*job) {
	var balancers balancing
	reads := []func(){func() { d.each(ctx, jobs, d.readPods) }, func() { balancers = d.readBalancing(ctx, jobs) }}
	_ = d.env.Clock.Each(len(reads), len(reads), func(i int) error { reads[i](); return nil }) // The results hold the errors.
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j.err != nil })
	var attached attachments
	if slices.ContainsFunc(jobs, func(j *job) bool { return len(d.decide(j).Left) == 0 }) {
		attached = d.readAttachments(ctx)
	}
	d.each(ctx, jobs, func(ctx context.Context, j *job) error {
		if j.fresh && len(d.decide(j).Left) > 0 {
			if err := d.leaveBalancers(ctx, j, balancers); err != nil || j.ended {
				return err
			}
		}
		if j.fresh = false; len(d.decide(j).Left) == 0 {
			return d.awaitVolumes(ctx, j, attached)
		}
		return d.evict(ctx, j)
	})
}

// readPods looks in the cache, and makes sure of whatever would end the drain.
func (d *Drainer) readPods(ctx context.Context, j *job) error {
	if d.env.Clock.Now().Before(drain.StatusOf(j.node).Deadline) {
		if err := j.see(d.kube.CachedPodsOn(ctx, j.Node)); err != nil || len(d.decide(j).Left) > 0 {
			return err
		}
	}
	return j.see(d.kube.PodsOn(ctx, j.Node))
}

func (j *job) see(pods []*corev1.Pod, err error) error {
	// A DaemonSet replaces its pod at once, and only the first is waited for. So with
	// any pod that tolerates the cordon: its replacements could come back for ever.
	since := drain.StatusOf(j.node).Since
	j.pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		return kube.DaemonSetOf(pod) != "" && !pod.CreationTimestamp.Time.Before(since.Truncate(time.Second)) ||
			pod.CreationTimestamp.After(since) && schedulinghelpers.TolerationsTolerateTaint(klog.Background(), pod.Spec.Tolerations, &cordon, true)
	})
	return err
}

func (d *Drainer) decide(j *job) evict.Step {
	return evict.Decide(drain.StatusOf(j.node), kube.Ready(j.node), j.pods, d.env.Clock.Now())
}

func (d *Drainer) evict(ctx context.Context, j *job) error {
	s, step := drain.StatusOf(j.node), d.decide(j)
	var outcome evict.Outcome
	var err error
	late := d.env.Clock.Now().After(s.Deadline)
	if !late || s.Forced {
		outcome, err = j.sender.Send(ctx, step.Evict)
	}
	if len(outcome.Deleted) > 0 {
		message := "deleted past a refusal, as time is running out: " + strings.Join(outcome.Deleted, ", ")
		d.env.Log.Warn(j.Node+": "+message, "group", s.Group)
		d.note(ctx, j, kube.Event{Warning: true, Reason: "PodsDeleted", Message: message})
	}
	now := d.env.Clock.Now()
	if outcome.Accepted > 0 || len(step.Left) < j.Pods {
		j.Progress = now
	}
	j.Pods = len(step.Left)
	blocker, waited := blockerOf(step, outcome, s.Blocker, late), now.Sub(j.Progress)
	blocker.Since = j.Progress
	j.next = nextLook(now, waited, blocker.Cause == drain.Budget, step.Wake, s.Deadline)
	switch {
	case late, s.GiveUpAfter > 0 && blocker.Refusal() && waited >= s.GiveUpAfter:
		return d.end(ctx, j, drain.TimedOut, evict.Explain(ctx, d.kube, blocker, step.Left))
	case err != nil:
		return err
	case waited < stalled:
		blocker = drain.Blocker{}
	}
	return d.block(ctx, j, blocker, step.Left)
}

// blockerOf says what the drain waits on. Past a voluntary deadline nothing is
// tried, so what was known stands.
func blockerOf(step evict.Step, outcome evict.Outcome, known drain.Blocker, late bool) drain.Blocker {
	name := func(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }
	exiting := slices.IndexFunc(step.Left, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	switch {
	case step.Protected != nil:
		return drain.Blocker{Cause: drain.DoNotDisrupt, Pod: name(step.Protected)}
	case outcome.Refusal.Cause != "":
		return outcome.Refusal
	case late && known.Refusal() && outcome.Accepted == 0:
		return known
	case late && len(step.Evict) > outcome.Accepted:
		return drain.Blocker{Cause: drain.OutOfTime, Pod: name(step.Evict[0].Pod)}
	case exiting >= 0:
		return drain.Blocker{Cause: drain.Exiting, Pod: name(step.Left[exiting])}
	case len(step.Evict) > 0 || late:
		return drain.Blocker{Cause: drain.Exiting, Pod: name(step.Left[0])}
	}
	return drain.Blocker{}
}

// nextLook comes the sooner, the more recently something moved. Behind a budget
// each moment counts, since the next pod cannot start to go until it is seen.
func nextLook(now time.Time, waited time.Duration, budget bool, wakes ...time.Time) time.Time {
	pause := max(waited, 500*time.Millisecond)
	if budget {
		pause = max(waited/10, 50*time.Millisecond)
	}
	next := now.Add(min(pause, 3*time.Second+waited/60, 15*time.Second))
	for _, wake := range wakes {
		if wake.After(now) && wake.Before(next) {
			next = wake
		}
	}
	return next
}

// block keeps the Node's account of what it waits on up to date.
func (d *Drainer) block(ctx context.Context, j *job, blocker drain.Blocker, pods []*corev1.Pod) error {
	s := drain.StatusOf(j.node)
	if blocker.Cause == s.Blocker.Cause && blocker.Pod == s.Blocker.Pod {
		return nil
	}
	blocker = evict.Explain(ctx, d.kube, blocker, pods)
	if err := d.write(ctx, j, func(s *drain.Status) { s.Blocker = blocker }); err != nil || j.ended || !blocker.Refusal() {
		return err
	}
	d.env.Log.Warn(j.Node+": blocked: "+blocker.String(), "group", s.Group)
	d.note(ctx, j, kube.Event{Warning: true, Reason: "DrainBlocked", Message: drain.StatusOf(j.node).String()})
	return nil
}

func (d *Drainer) end(ctx context.Context, j *job, phase drain.Phase, blocker drain.Blocker) error {
	err := d.write(ctx, j, func(s *drain.Status) { s.Phase, s.Blocker = phase, blocker })
	if err == nil && !j.ended {
		j.over, j.outcome = true, new(drain.StatusOf(j.node))
	}
	return err
}

// write changes the drain's status, and ends a chain that no longer owns it.
func (d *Drainer) write(ctx context.Context, j *job, change func(*drain.Status)) error {
	_, err := d.kube.PatchNode(ctx, j.node, func(n *corev1.Node) {
		if s := drain.StatusOf(n); s.Phase == drain.Draining && s.Generation == j.Generation {
			change(&s)
			s.Write(n)
		}
	})
	j.ended = err == nil && drain.StatusOf(j.node).Generation != j.Generation
	return err
}
