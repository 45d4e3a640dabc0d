package k8s

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A Symptom is a way for a pod's first container to fail.
type Symptom string

// The symptoms.
const (
	// Crash exits before it is ready: after 2 s by default.
	Crash Symptom = "crash"
	// Flap is ready as soon as it starts, as a pod with no probe is, and then
	// exits: after 5 s by default.
	Flap Symptom = "flap"
	// Hang runs, and is never ready.
	Hang Symptom = "hang"
	// CrashLater works for a while, 5 minutes by default. From then on it is a Crash.
	CrashLater Symptom = "crash-later"
	// CannotPull never gets its container image.
	CannotPull Symptom = "cannot-pull"
	// CannotStart is refused by the container runtime, as when its runc or one of its hooks is broken.
	CannotStart Symptom = "cannot-start"
)

// A Failure says how a pod fails. The zero value is a pod that works.
type Failure struct {
	Symptom Symptom
	// After is how long the container runs before it exits.
	After time.Duration
	// ExitCode is 1 by default. 137 is reported as OOMKilled.
	ExitCode int32
}

// A Cause is the true reason that a pod fails, which nothing in the API tells.
type Cause string

// The causes.
const (
	ByImage  Cause = "the node's image"
	ByHost   Cause = "the host"
	ByOutage Cause = "an outage"
	ByItself Cause = "the pod itself"
)

// An Outage fails the pods that start while it lasts, on whichever node. With no
// end, it makes a workload that runs but cannot restart.
type Outage struct {
	// Workloads are the names of those that fail. Empty means all but DaemonSets.
	Workloads []string
	// Failure is a Crash by default.
	Failure Failure
	// For is how long it lasts. Zero is until it is ended.
	For time.Duration
	// Running also fails the pods that already run.
	Running bool
}

// StartOutage begins an outage. Its pods recover at their first restart after its end.
func (c *Cluster) StartOutage(o Outage) (end func()) {
	o.Failure.Symptom = cmp.Or(o.Failure.Symptom, Crash)
	c.outages = append(c.outages, &o)
	if o.Running {
		for _, p := range c.podsAmong(o.Workloads) {
			c.strike(p)
		}
	}
	end = func() {
		c.outages = slices.DeleteFunc(c.outages, func(other *Outage) bool { return other == &o })
		for _, p := range c.podsAmong(o.Workloads) {
			c.relieve(p)
		}
	}
	if o.For > 0 {
		c.sim.After(o.For, end)
	}
	return end
}

// BreakPod makes one pod fail from now on. A pod that replaces it works.
func (c *Cluster) BreakPod(namespace, name string, f Failure) {
	p := c.pods[key(namespace, name)]
	p.failure = f
	c.strike(p)
}

// CauseOf returns why a pod's current or latest container fails or is going to,
// and "" for one that works.
func (c *Cluster) CauseOf(o *corev1.Pod) Cause {
	if p := c.pods[keyOf(o)]; p != nil {
		return p.container.cause
	}
	return ""
}

func (c *Cluster) podsAmong(workloads []string) []*pod {
	var pods []*pod
	for _, o := range c.List(Pods, "") {
		if p := c.pods[keyOf(o)]; among(workloads, p.object) {
			pods = append(pods, p)
		}
	}
	return pods
}

func among(workloads []string, p *corev1.Pod) bool {
	if len(workloads) == 0 {
		return !isDaemon(p)
	}
	return slices.Contains(workloads, p.Labels[appLabel])
}

// failureOf returns how a container of the pod would fail if it started now, and why.
func (c *Cluster) failureOf(p *pod) (Failure, Cause) {
	if p.failure.Symptom != "" {
		return p.failure, ByItself
	}
	for _, outage := range c.outages {
		if among(outage.Workloads, p.object) {
			return outage.Failure, ByOutage
		}
	}
	machine := p.node.kubelet.machine
	switch {
	case machine.CrashPods:
		return Failure{Symptom: Crash}, ByHost
	case machine.ImageDefect.Breaks(p.object):
		return machine.ImageDefect.Pods, ByImage
	case machine.HostDefect.Breaks(p.object):
		return machine.HostDefect.Pods, ByHost
	}
	return Failure{}, ""
}

// annotate writes the failure into a pod template, so that it belongs to one revision.
func (f Failure) annotate(annotations map[string]string) {
	delete(annotations, symptomAnnotation)
	delete(annotations, failAfterAnnotation)
	delete(annotations, exitCodeAnnotation)
	if f.Symptom != "" {
		annotations[symptomAnnotation] = string(f.Symptom)
		annotations[failAfterAnnotation] = f.After.String()
		annotations[exitCodeAnnotation] = strconv.Itoa(int(f.ExitCode))
	}
}

func annotatedFailure(p *corev1.Pod) Failure {
	symptom := Symptom(p.Annotations[symptomAnnotation])
	if symptom == "" {
		return Failure{}
	}
	// A missing or malformed figure reads as zero, which stands for the default.
	after, _ := time.ParseDuration(p.Annotations[failAfterAnnotation])
	code, _ := strconv.ParseInt(p.Annotations[exitCodeAnnotation], 10, 32)
	return Failure{Symptom: symptom, After: after, ExitCode: int32(code)}
}
