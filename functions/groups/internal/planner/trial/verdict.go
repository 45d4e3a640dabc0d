package trial

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/planner/disruption"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/phrase"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/functions/groups/internal/planner/workloads"
	"github.com/nodedrover/drover/shared/kube/workload"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// This file decides what an experiment has shown.

// landWithin is how long a pod that was sent back has to reach an old node.
const landWithin = 2 * time.Minute

// readVerdicts records how the pods that were sent back are doing. It returns why the change
// is to blame, if a workload has now recovered from the same failure on a second new node.
func (w *watch) readVerdicts() string {
	if w.trial.Experiment.Began.IsZero() {
		return ""
	}
	for _, s := range w.subjects() {
		if awaitsVerdict(s) && w.judge.MayRecord(s.ID) {
			w.recordVerdict(s, w.verdictOn(s))
		}
		if cause := w.blame(s); cause != "" {
			return cause
		}
	}
	return ""
}

func (w *watch) recordVerdict(s *workloads.Standing, verdict groupstate.Verdict) {
	if verdict == "" {
		return
	}
	record := s.Record
	record.Failure.Verdict = verdict
	record.Misses = 0
	switch verdict {
	case groupstate.NotMoved:
		record.Misses = s.Record.Misses + 1
	case groupstate.Recovered:
		record.Failure.Doubtful = w.doubtful(s)
	case groupstate.FailedThereToo:
		record.Acquittals++
		// One that is slower than the timeout will be so each time, and each try costs it a start.
		if !slices.ContainsFunc(s.Pods, func(pod *corev1.Pod) bool { return workload.Restarts(pod) > 0 }) {
			record.Acquittals = workloads.MostAcquittals
		}
	}
	w.judge.SetRecord(s.ID, record)
}

// verdictOn judges by the pods that have since started on nodes without the change. It returns "" until they show something.
func (w *watch) verdictOn(s *workloads.Standing) groupstate.Verdict {
	failure := s.Record.Failure
	timeout := w.judge.Timeout()
	var verdict groupstate.Verdict
	landed := false
	for _, pod := range s.Pods {
		node := w.judge.NodeOf(pod)
		// Another revision may be its owner's own cure.
		if node == nil || !w.judge.WithoutChange(node) || !workloads.CreatedSince(pod, failure.Recalled) || workload.Revision(pod) != failure.Revision {
			continue
		}
		landed = true
		// One that gets well only after that has outlasted an outage, as the pod on the new node would have.
		if workload.Restarts(pod) >= workload.LoopRestarts || workload.ReadinessChanged(pod).Sub(pod.CreationTimestamp.Time) > timeout {
			return groupstate.FailedThereToo
		}
		if w.works(s, pod) {
			verdict = groupstate.Recovered
		}
	}
	waited := w.Since(failure.Recalled)
	stayed := slices.ContainsFunc(s.Pods, func(pod *corev1.Pod) bool { return isRecalled(pod, failure) })
	switch {
	case verdict != "":
		return verdict
	case !landed && waited > fenceLife && stayed:
		return groupstate.NotMoved
	case !landed && waited > landWithin && (!w.onItsWay(s) || waited > timeout):
		return groupstate.NotMoved
	case waited > timeout+landWithin:
		return groupstate.FailedThereToo
	}
	return ""
}

// onItsWay reports whether the pod that was sent back is still stopping, or its replacement
// has only just been made. A StatefulSet makes none until the pod has gone.
func (w *watch) onItsWay(s *workloads.Standing) bool {
	return slices.ContainsFunc(w.judge.Census.Of(s.ID), func(pod *corev1.Pod) bool {
		unplaced := pod.Spec.NodeName == "" && w.Since(pod.CreationTimestamp.Time) < fenceLife
		return unplaced || isRecalled(pod, s.Record.Failure)
	})
}

// works reports whether a pod has lasted. A standby is never ready, so after a crash loop it only has to run.
func (w *watch) works(s *workloads.Standing, pod *corev1.Pod) bool {
	mayStandBy := s.Record.Failure.Crashed && s.HasStandbys() && s.Whole
	return workload.Proved(pod, w.Now) || (mayStandBy && workload.RunningFor(pod, w.Now) >= workload.ProofTime)
}

// counts reports whether a workload has recovered from a failure that began after the last
// experiment. One that began earlier may come from the same outage.
func (w *watch) counts(failure groupstate.Failure) bool {
	return failure.Verdict == groupstate.Recovered && failure.Onset.After(w.trial.LastStrike)
}

func (w *watch) blame(s *workloads.Standing) string {
	failure := s.Record.Failure
	if !w.counts(failure) {
		return ""
	}
	cause := fmt.Sprintf("%s fails on new nodes and recovers on old ones: %s", s.ID, describe(failure, "was"))
	// A bad host and an outage can each strike once, but seldom in the same way.
	earlier := s.Record.Strike
	again := earlier.Experiment.After(w.trial.Since) && earlier.Symptom == failure.Symptom && earlier.Node != failure.Node
	if again && !earlier.Doubtful && !failure.Doubtful && ManyEnough(2, s.ProvedOn) {
		return cause + ", as was pod " + earlier.Pod + " on " + earlier.Node
	}
	const enoughStrikes = 3
	struck := len(w.trial.Struck)
	if !slices.Contains(w.trial.Struck, failure.Instance) {
		struck++
	}
	if w.trial.Strikes+1 >= enoughStrikes && ManyEnough(struck, max(len(w.isNew)-struck, 0)) {
		return fmt.Sprintf("%s; pods have failed like that on %d new nodes", cause, struck)
	}
	return ""
}

// conclude ends an experiment that has not blamed the change. If pods recovered, that is one
// strike: the new node may be a bad host, so it is replaced, and one pod tries another.
func (w *watch) conclude() {
	subjects := w.subjects()
	w.trial.Experiment = groupstate.Experiment{}
	recovered := slices.DeleteFunc(slices.Clone(subjects), func(s *workloads.Standing) bool { return !w.counts(s.Record.Failure) })
	if len(recovered) == 0 {
		w.noteAcquittal(subjects)
		return
	}
	var instances []string
	for _, s := range recovered {
		instances = append(instances, s.Record.Failure.Instance)
	}
	instances = slices.Compact(slices.Sorted(slices.Values(instances)))
	w.addStrike(instances[0])
	// The workload with the most pods is the one that can best spare another.
	best := slices.MaxFunc(recovered, func(a, b *workloads.Standing) int { return cmp.Compare(a.Now.Ready, b.Now.Ready) })
	w.Note("%s recovered on old nodes; one trial is not enough, so %s will try another new node", phrase.Count(len(recovered), "workload"), best.ID)
	if len(instances) == 1 {
		w.replaceSuspect(instances[0], "pod "+best.Record.Failure.Pod+" failed on it")
	}
	// Without a rollout no old node steers pods away, and nobody has asked for any to move.
	if run := w.State.Run; run != nil && run.Step == groupstate.Replace && run.Batches > 0 {
		w.trial.Retry = groupstate.Retry{Workload: string(best.ID), Since: w.Now}
	}
}

func (w *watch) addStrike(instance string) {
	trial := w.trial
	trial.Strikes++
	trial.LastStrike = w.Now
	if len(trial.Struck) < disruption.LargestBatch && !slices.Contains(trial.Struck, instance) {
		trial.Struck = append(trial.Struck, instance)
	}
	trial.Served = groupstate.Stopwatch{}
	if run := w.State.Run; run != nil && !run.Baked {
		run.Bake = groupstate.Stopwatch{}
	}
}

func (w *watch) noteAcquittal(subjects []*workloads.Standing) {
	var acquitted []string
	for _, s := range subjects {
		if s.Record.Failure.Verdict == groupstate.FailedThereToo {
			acquitted = append(acquitted, s.ID.String())
			if w.trial.Retry.Workload == string(s.ID) {
				w.trial.Retry = groupstate.Retry{}
			}
		}
	}
	if len(acquitted) > 0 {
		w.Note("%s did no better on old nodes, so the change is not to blame", phrase.Some(acquitted))
	}
}

// withoutComparison deals with the workloads that fail on every new node that they are on,
// and cannot be tried on an old one. One may have a fault of its own, and several may share
// an outage, so it takes several and a long time to blame the change.
func (w *watch) withoutComparison(uncompared []*workloads.Standing) (string, result.Result) {
	uncompared = slices.DeleteFunc(uncompared, func(s *workloads.Standing) bool {
		accepted := !slices.ContainsFunc(s.Failing, func(pod *corev1.Pod) bool { return workloads.CreatedSince(pod, w.State.Resumed) })
		return s.ProvedOn > 0 || accepted
	})
	if len(uncompared) < 2 {
		// A pod with no readiness probe is ready between its crashes, so one look does not reset the time.
		if w.Since(w.trial.Uncompared.Last) > draft.BlockAfter {
			w.trial.Uncompared = groupstate.Stopwatch{}
		}
	} else {
		w.trial.Uncompared = w.trial.Uncompared.Observe(w.Now)
	}
	if len(uncompared) == 0 {
		return "", result.GoOn()
	}
	first := uncompared[0]
	pod := first.Failing[0]
	if len(uncompared) >= 2 && w.trial.Uncompared.Seen >= w.judge.Timeout() {
		failure := groupstate.Failure{Pod: workloads.Name(pod), Symptom: workload.Symptom(pod, w.Now), Node: pod.Spec.NodeName}
		return fmt.Sprintf("%d workloads fail on new nodes, and no old node is left to try them on, such as %s: %s",
			len(uncompared), first.ID, describe(failure, "was")), result.GoOn()
	}
	return "", result.Block(result.CannotCompare,
		"pod %s of %s fails on new node %s, and cannot be tried on an old one; `drover rollback` goes back, and `drover resume` goes on",
		workloads.Name(pod), first.ID, pod.Spec.NodeName)
}
