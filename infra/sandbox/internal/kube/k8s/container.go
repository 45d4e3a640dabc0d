package k8s

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/infra/sandbox/internal/sim"
)

// The kubelet's timings. The back-off is the same for crashes and for pulls.
const (
	firstBackOff = 10 * time.Second
	maxBackOff   = 5 * time.Minute
	// backOffReset is how long a container must run for its back-off to be forgotten.
	backOffReset = 10 * time.Minute
	// syncRetry, and up to half as much again, is how soon a pod in back-off is looked at again.
	syncRetry = 10 * time.Second
	// createTime is how long a new pod takes to get its image and start, and
	// restartTime how long a container takes to start again.
	createTime  = 5 * time.Second
	restartTime = time.Second
	// crashTime, flapTime and workTime are how long a failing container runs by default.
	crashTime = 2 * time.Second
	flapTime  = 5 * time.Second
	workTime  = 5 * time.Minute
)

const (
	oomExitCode        = 137
	startErrorExitCode = 128
)

// A container is the true state of a pod's first container. The API shows it only
// while the kubelet works. Any other containers run and are ready.
type container struct {
	phase       corev1.PodPhase
	state, last corev1.ContainerState
	restarts    int32
	// warm is set while it could serve.
	warm bool
	// begun is set once the kubelet has all that it needs to start it.
	begun      bool
	firstStart time.Time
	backOff    time.Duration
	failure    Failure
	cause      Cause
	// timers are the steps that lie ahead of this run of the container.
	timers []*sim.Timer
}

func (ct *container) cancel() {
	for _, t := range ct.timers {
		t.Stop()
	}
	ct.timers = nil
}

func (ct *container) wait(reason, message string) {
	if ct.state.Terminated != nil {
		ct.last = ct.state
	}
	ct.state = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}

func (ct *container) lengthenBackOff() { ct.backOff = min(max(2*ct.backOff, firstBackOff), maxBackOff) }

// later schedules a step of the pod's container.
func (c *Cluster) later(p *pod, d time.Duration, step func()) {
	p.container.timers = append(p.container.timers, c.sim.After(d, step))
}

// startPod has the kubelet run the pod, once the network and its volumes allow.
// Of a pod that it runs already, it posts the status.
func (c *Cluster) startPod(p *pod) {
	k := p.node.kubelet
	if !k.working() || !p.live() {
		return
	}
	ct := &p.container
	if ct.phase == "" {
		ct.phase = corev1.PodPending
		ct.wait("ContainerCreating", "")
	}
	c.elect(p)
	c.post(p)
	networked := k.networkUp || p.object.Spec.HostNetwork
	if ct.begun || !networked || !c.mount(p) {
		return
	}
	ct.begun = true
	c.later(p, min(max(p.startTime(), 0), createTime), func() { c.run(p) })
}

// startTime is how long the pod takes to be ready at first, or Never.
func (p *pod) startTime() time.Duration { return p.duration(startAnnotation, createTime) }

// run starts the container, for the first time or again.
func (c *Cluster) run(p *pod) {
	ct := &p.container
	ct.cancel()
	ct.failure, ct.cause = c.failureOf(p)
	if ct.failure.Symptom == CannotPull {
		c.failPull(p)
		return
	}
	if ct.state.Terminated != nil {
		ct.last = ct.state
	}
	if ct.firstStart.IsZero() {
		ct.firstStart = c.sim.Now()
		ct.backOff = 0
	} else {
		ct.restarts++
	}
	ct.phase = corev1.PodRunning
	ct.state = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: c.now()}}
	c.plan(p)
	c.elect(p)
	c.post(p)
}

// plan decides when a container that has just started is ready, and when it exits.
func (c *Cluster) plan(p *pod) {
	ct := &p.container
	crash := func() { c.exit(p, cmp.Or(ct.failure.ExitCode, 1)) }
	switch ct.failure.Symptom {
	case Hang:
	case CannotStart:
		c.later(p, 0, func() { c.exit(p, startErrorExitCode) })
	case Crash:
		c.later(p, cmp.Or(ct.failure.After, crashTime), crash)
	case Flap:
		ct.warm = true
		c.later(p, cmp.Or(ct.failure.After, flapTime), crash)
	case CrashLater:
		left := ct.firstStart.Add(cmp.Or(ct.failure.After, workTime)).Sub(c.sim.Now())
		if left > 0 {
			c.work(p)
		}
		c.later(p, max(left, crashTime), crash)
	default:
		c.work(p)
	}
}

// work has a running container warm up, and finish if it has an end.
func (c *Cluster) work(p *pod) {
	warmUp := max(p.startTime()-createTime, 0)
	if warmUp > 0 {
		c.later(p, warmUp, func() {
			p.container.warm = true
			c.elect(p)
			c.post(p)
		})
	} else {
		p.container.warm = p.startTime() != Never
	}
	if run := p.duration(runAnnotation, 0); run > 0 {
		c.later(p, warmUp+run, func() { c.exit(p, 0) })
	}
}

func (c *Cluster) exit(p *pod, code int32) {
	ct := &p.container
	ct.cancel()
	ended := &corev1.ContainerStateTerminated{ExitCode: code, Reason: "Error", StartedAt: ct.state.Running.StartedAt, FinishedAt: c.now()}
	if code == oomExitCode {
		ended.Reason = "OOMKilled"
	}
	ran := ended.FinishedAt.Sub(ended.StartedAt.Time)
	if ct.failure.Symptom == CannotStart {
		// This is what containerd reports.
		ended.Reason = "StartError"
		ended.StartedAt = metav1.Unix(0, 0)
	}
	ct.state = corev1.ContainerState{Terminated: ended}
	ct.warm = false
	c.resign(p)
	switch {
	case code == 0:
		ended.Reason = "Completed"
		ct.phase = corev1.PodSucceeded
	case p.object.Spec.RestartPolicy == corev1.RestartPolicyNever:
		ct.phase = corev1.PodFailed
	default:
		if ran > backOffReset {
			ct.backOff = 0
		}
		c.backOff(p, "CrashLoopBackOff", fmt.Sprintf("back-off %s restarting failed container", ct.backOff))
		ct.lengthenBackOff()
	}
	c.post(p)
}

func (c *Cluster) failPull(p *pod) {
	p.container.wait("ErrImagePull", "failed to pull and unpack image")
	p.container.lengthenBackOff()
	c.backOff(p, "ImagePullBackOff", "Back-off pulling image")
	c.post(p)
}

// backOff runs the container again at the first sync after its back-off, and at
// once if it has none. The status shows the failure itself until the next sync.
func (c *Cluster) backOff(p *pod, reason, message string) {
	var waited time.Duration
	for waited < p.container.backOff {
		next := c.jitter.Between(syncRetry, syncRetry*3/2)
		if waited == 0 {
			c.later(p, next, func() {
				p.container.wait(reason, message)
				c.post(p)
			})
		}
		waited += next
	}
	c.later(p, waited+restartTime, func() { c.run(p) })
}

// strike has a running container meet a failure that began after it started.
func (c *Cluster) strike(p *pod) {
	ct := &p.container
	if !p.live() || ct.state.Running == nil {
		return
	}
	failure, cause := c.failureOf(p)
	// A container that runs has its image, and has started.
	if failure.Symptom == "" || failure.Symptom == CannotPull || failure.Symptom == CannotStart {
		return
	}
	ct.failure = failure
	ct.cause = cause
	if failure.Symptom != Hang {
		c.exit(p, cmp.Or(failure.ExitCode, 1))
		return
	}
	ct.cancel()
	ct.warm = false
	c.resign(p)
	c.post(p)
}

// relieve lets a container that hangs go on, if what it hung on is over.
func (c *Cluster) relieve(p *pod) {
	ct := &p.container
	if !p.live() || ct.failure.Symptom != Hang {
		return
	}
	ct.failure, ct.cause = c.failureOf(p)
	c.plan(p)
	c.elect(p)
	c.post(p)
}

// post has the kubelet write the pod's status, if it can and there is news.
func (c *Cluster) post(p *pod) {
	if !p.node.kubelet.working() {
		return
	}
	ct := &p.container
	ready := ct.warm && c.mayServe(p)
	if posted := p.object.Status.ContainerStatuses; len(posted) > 0 {
		sameReadiness := posted[0].Ready == ready && PodReady(p.object) == ready
		if sameReadiness && posted[0].State == ct.state {
			return
		}
	}
	c.editStatus(p, ready, func(status *corev1.PodStatus) {
		status.Phase = ct.phase
		status.StartTime = cmp.Or(status.StartTime, new(c.now()))
		status.ContainerStatuses = ct.statuses(p.object.Spec.Containers, ready)
	})
}

func (ct *container) statuses(specs []corev1.Container, ready bool) []corev1.ContainerStatus {
	statuses := make([]corev1.ContainerStatus, len(specs))
	for i, spec := range specs {
		status := corev1.ContainerStatus{Name: spec.Name, Image: spec.Image, State: ct.state}
		if i == 0 {
			status.LastTerminationState = ct.last
			status.RestartCount = ct.restarts
			status.Ready = ready
		} else if ct.phase == corev1.PodRunning {
			since := metav1.NewTime(ct.firstStart.Truncate(time.Second))
			status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: since}}
			status.Ready = true
		}
		status.Started = new(status.State.Running != nil)
		statuses[i] = status
	}
	return statuses
}
