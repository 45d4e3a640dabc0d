package story

import (
	"net/http"
	"slices"
	"time"

	asg "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/infra/sandbox/internal/promise"
)

// An Occurrence is something that a run put drover through. Counting them shows whether
// the drawn plans test what they are meant to.
type Occurrence string

// The occurrences.
const (
	SlowPodMoved     Occurrence = "drover moved a slow starter"
	SlowerPodMoved   Occurrence = "drover moved a pod that starts more slowly than recoveryTimeout allows"
	SickPodMoved     Occurrence = "drover moved a pod that was failing by itself"
	LeaderMoved      Occurrence = "drover moved the only ready pod of a workload with standbys"
	OnlyPodMoved     Occurrence = "drover moved a single replica"
	VolumeMoved      Occurrence = "drover moved a pod with a volume"
	UnbudgetedMoved  Occurrence = "drover moved a pod without a budget"
	BudgetRefused    Occurrence = "a budget refused an eviction"
	JobAwaited       Occurrence = "a Job ran on a node that drover cordoned"
	CouldNotRestart  Occurrence = "a pod on a new node could not restart"
	FailedInOutage   Occurrence = "a pod on a new node failed in a short outage"
	FailedOnBadHost  Occurrence = "a pod failed on a bad host"
	BadRelease       Occurrence = "an app had a bad release in mid-rollout"
	OwnerScaled      Occurrence = "an owner scaled an app in mid-rollout"
	Autoscaled       Occurrence = "drover's scaler resized a group in mid-rollout"
	SpotLoss         Occurrence = "EC2 took an instance in mid-rollout"
	FaultsInjected   Occurrence = "faults were injected"
	Experiment       Occurrence = "drover ran an experiment"
	NewNodeReplaced  Occurrence = "drover replaced a node that had been suspect"
	BlockedForReason Occurrence = "a rollout stopped, and named a true blocker"
	EndedBlocked     Occurrence = "the story ended with a group that only a person could unblock"
)

var occurrences = []Occurrence{
	SlowPodMoved, SlowerPodMoved, SickPodMoved, LeaderMoved, OnlyPodMoved, VolumeMoved, UnbudgetedMoved, BudgetRefused, JobAwaited,
	CouldNotRestart, FailedInOutage, FailedOnBadHost, BadRelease, OwnerScaled, Autoscaled, SpotLoss, FaultsInjected,
	Experiment, NewNodeReplaced, BlockedForReason, EndedBlocked,
}

func (r *run) note(o Occurrence, happened bool) {
	if happened {
		r.occurred[o] = true
	}
}

// noteInRollout notes an occurrence if a group launches the latest image, and still has a
// node with an older one.
func (r *run) noteInRollout(o Occurrence) {
	r.note(o, slices.ContainsFunc(r.liveGroups(), func(g *group) bool {
		return !r.Images.Superseded(g.Templates()[0].Image) && slices.ContainsFunc(g.Members(), r.outdated)
	}))
}

func (r *run) outdated(m *autoscaling.Member) bool { return r.Images.Superseded(m.Image) }

func suspect(node *corev1.Node) bool {
	return node != nil && slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == promise.SuspectTaint })
}

func (r *run) watchOccurrences() {
	r.Kube.OnRemoval(r.noteRemoval)
	r.Kube.OnPod(func(_, pod *corev1.Pod) {
		if pod != nil {
			r.noteFailure(pod)
		}
	})
	suspects := map[string]bool{}
	r.Kube.OnNode(func(before, after *corev1.Node) {
		if suspect(after) {
			r.note(Experiment, true)
			suspects[after.Name] = true
		}
		if after == nil || !after.Spec.Unschedulable || (before != nil && before.Spec.Unschedulable) {
			return
		}
		place := r.Kube.Place(after.Name)
		replacing := place.State == string(asg.LifecycleStateStandby) && !place.Doomed
		r.note(NewNodeReplaced, replacing && suspects[after.Name])
		r.note(JobAwaited, replacing && slices.ContainsFunc(r.Kube.PodsOn(after.Name), runningJob))
	})
	r.watchJournal()
}

func runningJob(pod *corev1.Pod) bool {
	return pod.Spec.RestartPolicy == corev1.RestartPolicyNever && pod.Status.Phase == corev1.PodRunning
}

func (r *run) noteRemoval(removal k8s.Removal) {
	pod := removal.Pod
	if !(journal.Stamp{Caller: removal.Caller}).ByDrover() || r.Kube.Place(pod.Spec.NodeName).Doomed {
		return
	}
	r.evictions++
	r.note(SickPodMoved, r.Kube.CauseOf(pod) == k8s.ByItself)
	if !k8s.PodReady(pod) {
		return
	}
	app := r.appOf(pod)
	r.note(SlowPodMoved, app.StartTime >= time.Minute)
	r.note(SlowerPodMoved, r.plan.RecoveryTimeout > 0 && app.StartTime > r.plan.RecoveryTimeout)
	r.note(LeaderMoved, app.LeaderOnly)
	r.note(OnlyPodMoved, app.Name != "" && len(r.podsOf(app.Name)) == 1)
	r.note(VolumeMoved, len(pod.Spec.Volumes) > 0)
	r.note(UnbudgetedMoved, !r.Kube.Budgeted(pod))
}

func (r *run) noteFailure(pod *corev1.Pod) {
	cause := r.Kube.CauseOf(pod)
	r.note(FailedOnBadHost, cause == k8s.ByHost)
	if cause != k8s.ByOutage {
		return
	}
	m := r.AutoScaling.Member(r.Kube.Place(pod.Spec.NodeName).Instance)
	if m == nil || r.outdated(m) {
		return
	}
	if r.cannotRestart[pod.Labels["app"]] {
		r.noteInRollout(CouldNotRestart)
	} else {
		r.noteInRollout(FailedInOutage)
	}
}

// watchJournal looks at the journal's new entries every few seconds.
func (r *run) watchJournal() {
	var evictions, terminations, resizes int
	r.Sim.Every(5*time.Second, func() {
		j := r.Journal
		for _, e := range j.Evictions[evictions:] {
			r.note(BudgetRefused, e.Code == http.StatusTooManyRequests && !e.Doomed)
		}
		for _, t := range j.Terminations[terminations:] {
			if t.Caller == journal.EC2 && r.SpecOf(t.Group) != nil {
				r.noteInRollout(SpotLoss)
			}
		}
		for _, c := range j.DesiredChanges[resizes:] {
			spec := r.SpecOf(c.Group)
			if c.ByDrover() && c.Action != "ExitStandby" && spec != nil && spec.Autoscale.Enabled {
				r.noteInRollout(Autoscaled)
			}
		}
		evictions = len(j.Evictions)
		terminations = len(j.Terminations)
		resizes = len(j.DesiredChanges)
		r.note(FaultsInjected, len(r.Faults) > 0)
	})
}
