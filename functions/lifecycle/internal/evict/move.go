package evict

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/kube/workload"
)

// Moved names the pods that a drain.Move took off their node, as namespace/name.
type Moved struct {
	Evicted []string
	// Deleted are those that went past a budget.
	Deleted []string
	// Refusal is that of the first pod that stays.
	Refusal drain.Blocker
}

// Move evicts once each of the pods that the move names. The pods must come from a consistent
// read that was made for this move, since they decide whether a budget may be passed.
func Move(ctx context.Context, client *kube.Client, move drain.Move, pods []*corev1.Pod) (Moved, error) {
	targets := slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool {
		return !movable(move, pod, client.Clock.Now())
	})
	answers := make([]answer, len(targets))
	err := client.Clock.Each(len(targets), kube.Parallel, func(i int) (err error) {
		answers[i], err = movePod(ctx, client, move, targets[i])
		return err
	})
	outcome := outcomeOf(answers)
	moved := Moved{Deleted: outcome.Deleted, Refusal: outcome.Refusal}
	for i, a := range answers {
		if a.accepted && !a.deleted {
			moved.Evicted = append(moved.Evicted, PodName(targets[i]))
		}
	}
	return moved, err
}

func movable(move drain.Move, pod *corev1.Pod, now time.Time) bool {
	if !now.Before(move.Until) || !slices.Contains(move.Pods, pod.UID) {
		return false
	}
	return pod.DeletionTimestamp == nil && !Spared(pod, now)
}

func movePod(ctx context.Context, client *kube.Client, move drain.Move, pod *corev1.Pod) (answer, error) {
	a, err := evictPod(ctx, client, pod, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}})
	if !move.Failing || !mayPassBudget(pod, a.refusal, client.Clock.Now()) {
		return a, err
	}
	// The experiment may have ended since the move was sent.
	node, err := client.Core.Nodes().Get(ctx, move.Node, metav1.GetOptions{})
	if err != nil {
		return a, fmt.Errorf("read node %s: %w", move.Node, err)
	}
	if !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == drain.SuspectTaint }) {
		return a, nil
	}
	// The version keeps the deletion from a pod that has become ready since it was read.
	unchanged := &metav1.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion}
	err = client.Core.Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{Preconditions: unchanged})
	if gone(err) {
		return answer{}, nil
	}
	if err != nil {
		return a, fmt.Errorf("delete pod %s: %w", PodName(pod), err)
	}
	a.accepted = true
	a.deleted = true
	return a, nil
}

// mayPassBudget reports whether a refused pod can be deleted at no cost to its workload: it
// serves nobody, and has no data that its budget may be guarding. A webhook's refusal stands.
func mayPassBudget(pod *corev1.Pod, refusal drain.Blocker, now time.Time) bool {
	byBudget := refusal.Cause == drain.Budget || refusal.Cause == drain.TwoBudgets
	return byBudget && workload.CrashLooping(pod, now) && len(kube.Claims(pod)) == 0
}
