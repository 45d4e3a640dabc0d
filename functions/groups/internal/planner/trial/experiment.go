package trial

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/gate"
	"github.com/nodedrover/drover/functions/groups/internal/planner/members"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/functions/groups/internal/planner/workloads"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/kube/workload"
	"github.com/nodedrover/drover/shared/records/groupstate"

	corev1 "k8s.io/api/core/v1"
)

// This file sends failing pods back to old nodes.

const (
	// fenceLife keeps the taint under a minute, with the time that it takes to come off.
	fenceLife = 45 * time.Second
	// lastCall is how late in that time a pod may still be sent, so that its replacement meets the taint.
	lastCall = 25 * time.Second
	// askEvery is the wait before a request to the lifecycle function is repeated.
	askEvery = 10 * time.Second
	// mostMisses is how many experiments in a row may fail to move a pod before that is named.
	mostMisses = 3
)

// A failing workload has pods that fail on new nodes.
type failing struct {
	*workloads.Standing
	// movable are those of the pods that have a place on a node without the change.
	movable []*corev1.Pod
}

// sortFailing returns the failing workloads that an experiment can try on old nodes, and those that it cannot.
func (w *watch) sortFailing() (movable []failing, uncompared []*workloads.Standing) {
	all := w.judge.Failing()
	var pods []*corev1.Pod
	for _, s := range all {
		if !w.inHand(s.Record.Failure) && !w.triedInVain(s.Record) {
			pods = append(pods, s.Failing...)
		}
	}
	fitting := map[workload.ID][]*corev1.Pod{}
	pods, _ = w.fitBack(pods)
	for _, pod := range pods {
		fitting[workload.Of(pod)] = append(fitting[workload.Of(pod)], pod)
	}
	for _, s := range all {
		if len(fitting[s.ID]) > 0 {
			movable = append(movable, failing{s, fitting[s.ID]})
		}
		// One that has never moved stays named while it is tried once more.
		tried := len(fitting[s.ID]) > 0 || w.inHand(s.Record.Failure)
		if !tried || s.Record.Misses >= mostMisses {
			uncompared = append(uncompared, s)
		}
	}
	return movable, uncompared
}

// inHand reports whether this group's experiment has dealt with a workload, or another group's is at it.
func (w *watch) inHand(failure groupstate.Failure) bool {
	if failure.Experiment.IsZero() {
		return false
	}
	isRunning := func(peer *facts.Peer) bool {
		return peer.State.Trial != nil && peer.State.Trial.Experiment.Began.Equal(failure.Experiment)
	}
	return failure.Experiment.Equal(w.trial.Experiment.Began) || slices.ContainsFunc(members.Others(w.Draft), isRunning)
}

// triedInVain spares the new nodes another taint for a while, when a workload's pod will
// not move. The first misses may be a lost message or a killed invocation.
func (w *watch) triedInVain(record groupstate.Workload) bool {
	return record.Misses >= mostMisses && w.Since(record.Failure.Recalled) < w.judge.Timeout()
}

// experiment starts one if there are pods to try, takes it a step further, and ends it. Its result stops while one runs.
func (w *watch) experiment(movable []failing) result.Result {
	e := &w.trial.Experiment
	if paused := gate.NotPaused(w.Draft); paused.Stops() && len(movable) > 0 {
		// A person who has paused may be looking at those very pods.
		movable = nil
		if e.Began.IsZero() {
			return paused
		}
	}
	if e.Began.IsZero() && len(movable) == 0 {
		return result.GoOn()
	}
	if e.Began.IsZero() {
		e.Began = w.Now
	}
	if len(movable) > 0 && e.Fence.IsZero() && !w.someFence() {
		e.Fence = w.Now
	}
	if !e.Fence.IsZero() {
		w.recall(movable)
		w.sendBack()
	}
	if len(movable) == 0 && e.Fence.IsZero() && !slices.ContainsFunc(w.subjects(), awaitsVerdict) {
		w.conclude()
		return result.GoOn()
	}
	w.steer()
	again := w.judge.Poll()
	if !e.Fence.IsZero() || len(movable) > 0 {
		again = draft.QuickPoll
	}
	return result.Wait(result.Experimenting, "pods fail on new nodes, and are being tried on old ones").LookAgain(again)
}

// someFence reports whether any group's taint may still be on. With two there might be no node left to try.
func (w *watch) someFence() bool {
	return w.State.Fenced || slices.ContainsFunc(members.Others(w.Draft), func(peer *facts.Peer) bool { return peer.State.Fenced })
}

// subjects returns the workloads of the running experiment.
func (w *watch) subjects() []*workloads.Standing {
	began := w.trial.Experiment.Began
	var subjects []*workloads.Standing
	for _, id := range w.judge.Recorded(func(record groupstate.Workload) bool { return record.Failure.Experiment.Equal(began) }) {
		subjects = append(subjects, w.judge.Standing(id))
	}
	return subjects
}

func awaitsVerdict(s *workloads.Standing) bool { return s.Record.Failure.Verdict == "" }

// recall records which workloads' pods go back while the taint is on.
func (w *watch) recall(movable []failing) {
	fence := w.trial.Experiment.Fence
	for _, f := range movable {
		if w.Since(fence) > lastCall || !w.judge.MayRecord(f.ID) {
			return
		}
		record := w.judge.Reopened(f.Standing, f.movable[0])
		if record.Failure.Verdict == groupstate.Recovered {
			record.Strike = record.Failure
		}
		if !record.Failure.Experiment.After(w.trial.Since) {
			record.Acquittals = 0
			record.Misses = 0
		}
		// A failure on another node than the last says the most.
		pod := f.movable[max(slices.IndexFunc(f.movable, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != record.Strike.Node }), 0)]
		record.Failure = groupstate.Failure{
			Experiment: w.trial.Experiment.Began, Recalled: fence, Onset: cmp.Or(workload.LastCrash(pod, w.Now), pod.CreationTimestamp.Time),
			Pod: workloads.Name(pod), Revision: workload.Revision(pod), Symptom: workload.Symptom(pod, w.Now), Crashed: workload.KeepsCrashing(pod, w.Now), Worked: worked(pod, w.Now),
			Node: pod.Spec.NodeName, Instance: kube.InstanceID(w.judge.NodeOf(pod)),
		}
		w.judge.SetRecord(f.ID, record)
		w.trial.Experiment.Asked = time.Time{}
		w.noteRecall(f.Standing)
	}
}

// worked returns how long a failing pod may have worked. That is until it last ceased to be ready.
func worked(pod *corev1.Pod, now time.Time) time.Duration {
	if workload.Lapsed(pod, now) || workload.Restarts(pod) > 0 {
		return workload.ReadinessChanged(pod).Sub(pod.CreationTimestamp.Time)
	}
	return 0
}

// noteRecall logs the first few workloads of a decision, as there may be thousands.
func (w *watch) noteRecall(s *workloads.Standing) {
	const shown = 5
	if w.recalled < shown {
		w.Note("%s: %s; moving it back to an old node", s.ID, describe(s.Record.Failure, "is"))
	}
	w.recalled++
}

func describe(failure groupstate.Failure, verb string) string {
	return fmt.Sprintf("pod %s %s %s on new node %s", failure.Pod, verb, failure.Symptom, failure.Node)
}

// sendBack taints the nodes with the change, has the failing pods evicted, and ends the
// taint once their replacements have found nodes.
func (w *watch) sendBack() {
	e := &w.trial.Experiment
	var pods []*corev1.Pod
	settled := true
	for _, s := range w.subjects() {
		if s.Record.Failure.Recalled.Equal(e.Fence) {
			pods = append(pods, toSendBack(s)...)
			settled = settled && hasLanded(s)
		}
	}
	if settled || w.Since(e.Fence) >= fenceLife {
		e.Fence = time.Time{}
		return
	}
	pods, hide := w.fitBack(pods)
	// A write that keeps failing must not keep the pods where they fail.
	ready := w.raiseFence(pods, hide) && !w.someCordoned()
	overdue := w.Since(e.Fence) >= lastCall-askEvery
	if (ready || overdue) && len(pods) > 0 && w.Since(e.Asked) >= askEvery {
		e.Asked = w.Now
		w.askToMove(pods, drain.Move{Reason: "it fails on a node with a change that is on trial", Failing: true, Until: e.Fence.Add(fenceLife - draft.QuickPoll)})
	}
}

// toSendBack includes the recorded pod while it is ready between two crashes.
func toSendBack(s *workloads.Standing) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(s.Pods), func(pod *corev1.Pod) bool {
		return !isRecalled(pod, s.Record.Failure) && !slices.Contains(s.Failing, pod)
	})
}

// isRecalled tells the pod from a replacement of the same name, as a StatefulSet makes.
func isRecalled(pod *corev1.Pod, failure groupstate.Failure) bool {
	return workloads.Name(pod) == failure.Pod && !workloads.CreatedSince(pod, failure.Recalled)
}

// hasLanded reports whether a workload's failing pod has gone, and every replacement has a node.
func hasLanded(s *workloads.Standing) bool {
	replaced := false
	for _, pod := range s.Pods {
		if isRecalled(pod, s.Record.Failure) {
			return false
		}
		if workloads.CreatedSince(pod, s.Record.Failure.Recalled) {
			if pod.Spec.NodeName == "" {
				return false
			}
			replaced = true
		}
	}
	return replaced
}

// someCordoned reports whether one of the rollout's nodes has yet to be put back to work.
func (w *watch) someCordoned() bool {
	return slices.ContainsFunc(w.State.Disruptions, func(disruption groupstate.Disruption) bool {
		node := w.nodes[disruption.Instance]
		return node != nil && w.isWayBack(disruption.Instance) && drain.StatusOf(node).Cordoned
	})
}

// askToMove sends the lifecycle function one copy of the request for each of the pods' nodes.
func (w *watch) askToMove(pods []*corev1.Pod, request drain.Move) {
	byNode := map[string][]types.UID{}
	for _, pod := range pods {
		byNode[pod.Spec.NodeName] = append(byNode[pod.Spec.NodeName], pod.UID)
	}
	request.Group = w.Name
	for _, node := range slices.Sorted(maps.Keys(byNode)) {
		request.Node = node
		request.Pods = byNode[node]
		w.Do(action.Move{Move: request})
	}
}
