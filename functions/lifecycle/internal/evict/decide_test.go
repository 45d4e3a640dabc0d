package evict_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/lifecycle/internal/evict"
	lt "github.com/nodedrover/drover/functions/lifecycle/internal/lifecycletest"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/kube/podrules"
)

type pods = []*corev1.Pod

func voluntary(timeout time.Duration) drain.Status {
	return drain.Status{Phase: drain.Draining, Since: lt.Start, Order: drain.Order{Deadline: lt.At(timeout)}}
}

func forced(timeout time.Duration) drain.Status {
	status := voluntary(timeout)
	status.Forced = true
	status.DeletePods = true
	return status
}

func withoutDeletion(status drain.Status) drain.Status {
	status.DeletePods = false
	return status
}

func withDaemonSets(status drain.Status, choice drain.DaemonSets) drain.Status {
	status.DaemonSets = choice
	return status
}

// outOfBalancers has the node leave the load balancers at the start, with a delay of 30 seconds.
func outOfBalancers(status drain.Status) drain.Status {
	status.Excluded = lt.Start
	status.LoadBalancerDelay = 30 * time.Second
	return status
}

func describe(step evict.Step) string {
	var left, targets []string
	for _, pod := range step.Left {
		left = append(left, pod.Name)
	}
	for _, target := range step.Evict {
		text := target.Pod.Name
		if target.Grace != nil {
			text += fmt.Sprintf("(grace %ds)", *target.Grace)
		}
		if target.Delete {
			text += "(or delete)"
		}
		targets = append(targets, text)
	}
	text := fmt.Sprintf("left %v, evict %v", left, targets)
	if step.Hold.Cause != "" {
		text += ", protected by " + strings.TrimPrefix(step.Hold.Pod, "shop/")
	}
	if step.Late {
		text += ", late"
	}
	if !step.Wake.IsZero() {
		text += ", wake at " + step.Wake.Sub(lt.Start).String()
	}
	return text
}

func TestDecide(t *testing.T) {
	web := lt.Pod("web")
	dns := lt.Pod("dns", lt.Critical)
	protected := lt.Pod("job", lt.DoNotDisrupt)
	exiting := lt.Pod("old", lt.ExitsBy(lt.Start))
	mirror := lt.Annotated(corev1.MirrorPodAnnotationKey, "")
	optIn := lt.Annotated(drain.DaemonSetAnnotation, "true")
	daemons := pods{
		lt.Pod("silent", lt.DaemonSet),
		lt.Pod("in", lt.DaemonSet, optIn),
		lt.Pod("out", lt.DaemonSet, lt.Annotated(drain.DaemonSetAnnotation, "false")),
	}
	hour := voluntary(time.Hour)
	paced := hour
	paced.Paced = true
	overriding := hour
	overriding.Override = true
	forcedAndPaced := forced(time.Hour)
	forcedAndPaced.Paced = true
	batch := lt.Pod("batch", lt.Job)
	bare := lt.Pod("bare", lt.Bare)
	local := lt.Pod("db", lt.Claim("data"))
	volumes := lt.LocalVolume("data", "i-1")
	safe := lt.Annotated(podrules.SafeToEvictAnnotation, "true")
	const pastDeadline = 90 * time.Minute
	tests := []struct {
		name     string
		status   drain.Status
		notReady bool
		pods     pods
		permits  []string
		at       time.Duration
		want     string
	}{
		{name: "an empty node has nothing left", status: hour,
			want: "left [], evict []"},
		{name: "ordinary pods go together", status: hour, pods: pods{web, lt.Pod("api")},
			want: "left [web api], evict [web api]"},
		{name: "mirror and finished pods stay", status: hour, pods: pods{lt.Pod("static", mirror), lt.Pod("done", lt.Finished)},
			want: "left [], evict []"},
		{name: "a critical pod waits for the others", status: hour, pods: pods{dns, web},
			want: "left [web dns], evict [web]"},
		{name: "a priority just under critical is ordinary", status: hour,
			pods: pods{lt.Pod("high", func(p *corev1.Pod) { p.Spec.Priority = new(int32(1_999_999_999)) }), web},
			want: "left [high web], evict [high web]"},
		{name: "a critical pod waits until the others have exited", status: hour, pods: pods{dns, exiting},
			want: "left [old dns], evict []"},
		{name: "an exiting pod does not hold up its own wave", status: hour, pods: pods{exiting, web},
			want: "left [old web], evict [web]"},

		{name: "DaemonSet pods stay by default", status: hour, pods: daemons,
			want: "left [], evict []"},
		{name: "DaemonSet pods can opt in", status: withDaemonSets(hour, drain.DaemonSetsThatOptIn), pods: daemons,
			want: "left [in], evict [in]"},
		{name: "DaemonSet pods can opt out", status: withDaemonSets(hour, drain.DaemonSetsUnlessOptOut), pods: daemons,
			want: "left [silent in], evict [silent in]"},
		{name: "DaemonSet pods go after critical ones", status: withDaemonSets(hour, drain.DaemonSetsThatOptIn),
			pods: pods{lt.Pod("cni", lt.DaemonSet, lt.Critical, optIn), dns},
			want: "left [dns cni], evict [dns]"},
		{name: "finished and mirror pods stay whatever the choice for DaemonSets", status: withDaemonSets(hour, drain.DaemonSetsUnlessOptOut),
			pods: pods{lt.Pod("done", lt.DaemonSet, lt.Finished), lt.Pod("static", lt.DaemonSet, mirror), lt.Pod("job", lt.Finished)},
			want: "left [], evict []"},

		{name: "do-not-disrupt stops every eviction of a voluntary drain", status: hour, pods: pods{web, protected},
			want: "left [web job], evict [], protected by job"},
		{name: "do-not-disrupt on the only pod", status: hour, pods: pods{protected},
			want: "left [job], evict [], protected by job"},
		{name: "a forced drain ignores do-not-disrupt", status: forced(time.Hour), pods: pods{protected},
			want: "left [job], evict [job], wake at 59m20s"},
		{name: "do-not-disrupt must be true", status: hour, pods: pods{lt.Pod("job", lt.Annotated(podrules.DoNotDisruptAnnotation, "false"))},
			want: "left [job], evict [job]"},
		{name: "an exiting pod protects nothing", status: hour, pods: pods{web, lt.Pod("job", lt.DoNotDisrupt, lt.ExitsBy(lt.Start))},
			want: "left [web job], evict [web]"},
		{name: "a pod that stays protects nothing", status: hour, pods: pods{web, lt.Pod("agent", lt.DaemonSet, lt.DoNotDisrupt)},
			want: "left [web], evict [web]"},

		{name: "a bare pod holds its node", status: hour, pods: pods{web, bare},
			want: "left [web bare], evict [], protected by bare"},
		{name: "a pod with a local volume holds its node", status: hour, pods: pods{web, local},
			want: "left [web db], evict [], protected by db"},
		{name: "a pod with another volume does not", status: hour, pods: pods{lt.Pod("db", lt.Claim("ebs"))},
			want: "left [db], evict [db]"},
		{name: "a person overrides every hold, and the wait for a Job", status: overriding, pods: pods{protected, bare, local, batch},
			want: "left [job bare db batch], evict [job bare db batch]"},
		{name: "a Job is waited for while the others move", status: hour, pods: pods{batch, web},
			want: "left [web batch], evict [web]"},
		{name: "a Job's owner can allow its eviction", status: hour, pods: pods{lt.Pod("batch", lt.Job, safe)},
			want: "left [batch], evict [batch]"},
		{name: "a critical pod does not wait for a Job", status: hour, pods: pods{batch, dns},
			want: "left [dns batch], evict [dns]"},
		{name: "a DaemonSet's pod does", status: withDaemonSets(hour, drain.DaemonSetsUnlessOptOut), pods: pods{daemons[0], batch},
			want: "left [batch silent], evict []"},
		{name: "a forced drain needs no permit, and waits for no Job", status: forcedAndPaced, pods: pods{web, batch},
			want: "left [web batch], evict [web batch], wake at 59m20s"},

		{name: "a paced drain evicts only with a permit", status: paced, pods: pods{web, lt.Pod("api")}, permits: []string{"api"},
			want: "left [web api], evict [api]"},
		{name: "a permit expires", status: paced, pods: pods{web}, permits: []string{"web"}, at: 2 * time.Hour,
			want: "left [web], evict []"},
		{name: "a pod without a workload needs no permit", status: paced, pods: pods{web, lt.Pod("bare", lt.Bare, safe)},
			want: "left [web bare], evict [bare]"},
		{name: "a permit does not skip a wave", status: paced, pods: pods{web, dns}, permits: []string{"dns"},
			want: "left [web dns], evict []"},
		{name: "a permit does not override a hold", status: paced, pods: pods{protected}, permits: []string{"job"},
			want: "left [job], evict [], protected by job"},
		{name: "waiting for a permit is never late", status: paced, pods: pods{web, batch}, at: pastDeadline,
			want: "left [web batch], evict []"},
		{name: "a Job alone is", status: paced, pods: pods{batch}, at: pastDeadline,
			want: "left [batch], evict [], late"},
		{name: "so is a permitted pod that is still there", status: paced, pods: pods{web, lt.Pod("api")}, permits: []string{"api"}, at: pastDeadline,
			want: "left [web api], evict [api], late"},
		{name: "so is a hold", status: paced, pods: pods{web, bare}, at: pastDeadline,
			want: "left [web bare], evict [], protected by bare, late"},
		{name: "so is a pod that does not exit", status: paced, pods: pods{exiting, dns}, at: pastDeadline,
			want: "left [old dns], evict [], late"},
		{name: "a pod that its owner deletes past the deadline gets its grace period", status: paced,
			pods: pods{lt.Pod("web", lt.ExitsBy(lt.At(pastDeadline+time.Second)))}, at: pastDeadline,
			want: "left [web], evict []"},

		{name: "a Ready node's exiting pod is waited for", status: hour, pods: pods{exiting}, at: 10 * time.Minute,
			want: "left [old], evict []"},
		{name: "a silent kubelet gets 30 seconds to confirm an exit", status: hour, notReady: true, pods: pods{exiting}, at: 30 * time.Second,
			want: "left [old], evict []"},
		{name: "a silent kubelet gets no longer", status: hour, notReady: true, pods: pods{exiting, web}, at: 31 * time.Second,
			want: "left [web], evict [web]"},

		{name: "evictions wait for the load balancers", status: outOfBalancers(hour), pods: pods{web}, at: 29 * time.Second,
			want: "left [web], evict [], wake at 30s"},
		{name: "evictions start when the delay ends", status: outOfBalancers(hour), pods: pods{web}, at: 30 * time.Second,
			want: "left [web], evict [web]"},
		{name: "the load balancers get at most a quarter of the time", status: outOfBalancers(forced(80 * time.Second)), pods: pods{web},
			want: "left [web], evict [], wake at 20s"},
		{name: "a pod's last moment overrides the load balancers", status: outOfBalancers(forced(2 * time.Minute)),
			pods: pods{lt.Pod("db", lt.Grace(100)), web}, at: 10 * time.Second,
			want: "left [db web], evict [db(or delete)], wake at 30s"},

		{name: "a budget holds until the grace period and 10 seconds are left", status: forced(2 * time.Minute), pods: pods{web}, at: 79 * time.Second,
			want: "left [web], evict [web], wake at 1m20s"},
		{name: "a budget holds no longer", status: forced(2 * time.Minute), pods: pods{web}, at: 80 * time.Second,
			want: "left [web], evict [web(or delete)]"},
		{name: "deletion can be turned off", status: withoutDeletion(forced(2 * time.Minute)), pods: pods{web, dns}, at: 80 * time.Second,
			want: "left [web dns], evict [web dns]"},
		{name: "the earliest last moment sets the wake", status: forced(2 * time.Minute), pods: pods{web, lt.Pod("db", lt.Grace(60)), lt.Pod("api")},
			want: "left [web db api], evict [web db api], wake at 50s"},
		{name: "a grace period that just fits is kept", status: forced(2 * time.Minute), pods: pods{web}, at: 85 * time.Second,
			want: "left [web], evict [web(or delete)]"},
		{name: "a grace period ends 5 seconds before the deadline", status: forced(2 * time.Minute), pods: pods{web}, at: 86 * time.Second,
			want: "left [web], evict [web(grace 29s)(or delete)]"},
		{name: "a grace period is never cut to zero", status: forced(2 * time.Minute), pods: pods{web}, at: 3 * time.Minute,
			want: "left [web], evict [web(grace 1s)(or delete)], late"},
		{name: "a pod that needs all the time leaves half to its budget", status: forced(2 * time.Minute), pods: pods{lt.Pod("db", lt.Grace(110))},
			want: "left [db], evict [db], wake at 1m0s"},
		{name: "an enormous grace period does not overflow", status: forced(2 * time.Minute), pods: pods{lt.Pod("db", lt.Grace(math.MaxInt64))},
			want: "left [db], evict [db(grace 115s)], wake at 1m0s"},
		{name: "a voluntary drain neither hurries nor deletes", status: voluntary(2 * time.Minute), pods: pods{web, dns}, at: 119 * time.Second,
			want: "left [web dns], evict [web]"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			before := slices.Clone(test.pods)
			node := evict.Node{Node: lt.Node("i-1", lt.Permitting(lt.At(2*time.Hour), test.permits...)), Pods: test.pods, Volumes: volumes}
			if test.notReady {
				lt.NotReady(node.Node)
			}
			got := describe(evict.Decide(test.status, node, lt.At(test.at)))
			if got != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
			if !slices.Equal(before, test.pods) {
				t.Error("Decide changed the caller's list of pods")
			}
		})
	}
}

// TestSequences decides once a second, and keeps each step that differs from the one before.
// A pod exits five seconds after its eviction, unless its name says that a budget guards it.
func TestSequences(t *testing.T) {
	tests := []struct {
		name   string
		status drain.Status
		pods   pods
	}{
		{"waves", withDaemonSets(outOfBalancers(voluntary(time.Hour)), drain.DaemonSetsUnlessOptOut),
			pods{lt.Pod("agent", lt.DaemonSet), lt.Pod("dns", lt.Critical), lt.Pod("web"), lt.Pod("api")}},
		{"spot-warning-behind-a-budget", outOfBalancers(forced(2 * time.Minute)),
			pods{lt.Pod("guarded-db", lt.Grace(60)), lt.Pod("guarded-web"), lt.Pod("dns", lt.Critical), lt.Pod("job", lt.DoNotDisrupt)}},
		{"forced-without-deletion", withoutDeletion(forced(45 * time.Second)),
			pods{lt.Pod("guarded-web", lt.Grace(3)), lt.Pod("dns", lt.Critical, lt.Grace(10))}},
		{"voluntary-behind-a-budget", voluntary(2 * time.Minute),
			pods{lt.Pod("guarded-web"), lt.Pod("api"), lt.Pod("dns", lt.Critical)}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var sequence lt.Sequence
			var previous string
			running := test.pods
			for now := lt.Start; !now.After(test.status.Deadline) && len(running) > 0; now = now.Add(time.Second) {
				running = slices.DeleteFunc(running, func(pod *corev1.Pod) bool {
					return pod.DeletionTimestamp != nil && !now.Before(pod.DeletionTimestamp.Time)
				})
				step := evict.Decide(test.status, evict.Node{Node: lt.Node("i-1"), Pods: running}, now)
				if text := describe(step); text != previous {
					sequence.Add(now, "%s", text)
					previous = text
				}
				for _, target := range step.Evict {
					if target.Delete || !strings.HasPrefix(target.Pod.Name, "guarded") {
						lt.ExitsBy(now.Add(5 * time.Second))(target.Pod)
					}
				}
			}
			sequence.Check(t)
		})
	}
}
