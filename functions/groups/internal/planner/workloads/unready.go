package workloads

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/workload"
)

// This file tells apart the reasons for which a pod may not be ready: it stands by for a
// leader, it is starting, or it is of no more use.

// idle reports whether a pod runs and is not ready. A standby, a slow starter and a pod that hangs all do.
func (j *Judge) idle(pod *corev1.Pod) bool {
	return !kube.PodReady(pod) && workload.RunningFor(pod, j.d.Now) >= 0 && !j.broken(pod)
}

// broken reports whether a pod plainly does not work.
func (j *Judge) broken(pod *corev1.Pod) bool {
	return !kube.PodReady(pod) && (workload.CrashLooping(pod, j.d.Now) || workload.CannotPull(pod) || j.nodeIsDown(pod))
}

func (j *Judge) nodeIsDown(pod *corev1.Pod) bool {
	node := j.NodeOf(pod)
	return node != nil && !kube.Ready(node)
}

func (j *Judge) unreadyTooLong(pod *corev1.Pod) bool {
	return !kube.PodReady(pod) && j.d.Since(workload.ReadinessChanged(pod)) > j.Timeout()
}

// several reports whether more than one of a workload's pods has been seen ready at once.
func (s *Standing) several() bool { return s.Record.Several || s.Now.Ready > 1 }

// led reports whether a workload's pods seem to be ready only while they lead.
func (j *Judge) led(s *Standing) bool {
	idleWithoutChange := func(pod *corev1.Pod) bool { return j.idle(pod) && !j.exposed(pod) }
	return !s.several() && (s.Record.Led || slices.ContainsFunc(s.Pods, idleWithoutChange))
}

// HasStandbys reports whether some of a workload's pods may be meant to run without being ready.
func (s *Standing) HasStandbys() bool { return s.standbys > 0 }

// standbys returns how many. Once pods have moved it goes by the record, since a pod that hangs looks the same.
func (j *Judge) standbys(s *Standing) int {
	switch {
	case j.led(s):
		return max(s.Now.Pods-1, 0)
	case s.Record.ID == "":
		return j.longIdle(s)
	}
	return s.Record.Standbys
}

// longIdle counts the pods that have been idle on nodes without the change for longer than any start takes.
func (j *Judge) longIdle(s *Standing) int {
	const timeouts = 4
	n := 0
	for _, pod := range s.Pods {
		if j.idle(pod) && !j.exposed(pod) && j.d.Since(workload.ReadinessChanged(pod)) > timeouts*j.Timeout() {
			n++
		}
	}
	return n
}

// standsBy reports whether a pod is idle, in a workload that has no more idle pods than it
// should. It has one too many while a leader is being chosen, so a move gets its full time.
func (j *Judge) standsBy(s *Standing, pod *corev1.Pod) bool {
	overdue := s.moving() && j.d.Since(s.Record.Began) > j.Timeout()
	return s.HasStandbys() && j.idle(pod) && (s.idle <= s.standbys || !overdue)
}

// lost reports whether a pod does no work and is not about to, so that moving it costs its workload nothing.
func (j *Judge) lost(s *Standing, pod *corev1.Pod) bool {
	if kube.PodReady(pod) || j.standsBy(s, pod) {
		return false
	}
	return j.broken(pod) || j.unreadyTooLong(pod) || j.exposed(pod)
}

// failsByItself reports whether a pod fails on a working node that does not have the change.
func (j *Judge) failsByItself(s *Standing, pod *corev1.Pod) bool {
	if j.NodeOf(pod) == nil || j.exposed(pod) || j.nodeIsDown(pod) {
		return false
	}
	return workload.Shaky(pod, j.d.Now) || j.lost(s, pod)
}

// aTenth reports whether some pods are enough to speak for all. A large workload always has a straggler.
func aTenth(some, all int) bool { return some > 0 && some*10 >= all }

// ailing reports whether a tenth of a workload's pods on nodes with the change match, and
// have nothing to excuse them.
func (j *Judge) ailing(s *Standing, matches func(*corev1.Pod) bool) bool {
	if j.excused(s) {
		return false
	}
	some, all := 0, 0
	for _, pod := range s.Pods {
		if !j.exposed(pod) {
			continue
		}
		all++
		if matches(pod) && workload.Judged(pod) && s.trusted(pod) && !j.standsBy(s, pod) && !j.unreadyTooLong(pod) {
			some++
		}
	}
	return some > s.Record.Unwell && aTenth(some, all)
}

// lapsing reports whether pods that were ready on nodes with the change have ceased to be, or
// have crashed. Those that keep crashing are Failing.
func (j *Judge) lapsing(s *Standing) bool {
	if s.lapsing == nil {
		lapsed := func(pod *corev1.Pod) bool {
			return workload.Lapsed(pod, j.d.Now) || (workload.Shaky(pod, j.d.Now) && workload.Restarts(pod) <= mostRestartsAsked)
		}
		s.lapsing = new(j.ailing(s, lapsed))
	}
	return *s.lapsing
}

// Undecided returns a workload whose pods on the group's new nodes have been in trouble for at
// least so long, though not yet for long enough to be failing. It may return "".
func (j *Judge) Undecided(atLeast time.Duration) workload.ID {
	inTrouble := func(pod *corev1.Pod) bool {
		unready := !kube.PodReady(pod) && j.d.Since(workload.ReadinessChanged(pod)) >= atLeast
		shaky := workload.Shaky(pod, j.d.Now) && j.d.Since(pod.CreationTimestamp.Time) >= atLeast
		// One that has restarted so often has had its experiment, or can have none.
		return (unready || shaky) && j.answersFor(pod) && workload.Restarts(pod) <= mostRestartsAsked
	}
	for _, id := range j.troubled() {
		if j.ailing(j.Standing(id), inTrouble) {
			return id
		}
	}
	return ""
}

// troubled returns, in order, the workloads that have a pod which is unready or has crashed, and which the trial answers for.
func (j *Judge) troubled() []workload.ID {
	if j.troubledIDs != nil {
		return j.troubledIDs
	}
	j.troubledIDs = []workload.ID{}
	for _, pod := range j.Census.Unsteady() {
		if j.answersFor(pod) && workload.Judged(pod) {
			j.troubledIDs = append(j.troubledIDs, workload.Of(pod))
		}
	}
	slices.Sort(j.troubledIDs)
	j.troubledIDs = slices.Compact(j.troubledIDs)
	return j.troubledIDs
}
