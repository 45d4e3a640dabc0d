package evict

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
)

// An Outcome is what came of a step's evictions.
type Outcome struct {
	Accepted int
	// Deleted are the pods that were taken past a refusal, as namespace/name.
	Deleted []string
	// Refusal is the first. Its Budget is filled in by Explain.
	Refusal drain.Blocker
}

// A Sender evicts the pods of one node.
type Sender struct {
	Kube *kube.Client
	// refused holds, by pod, the API server's words for the budget in its way.
	refused map[types.UID]string
}

type answer struct {
	accepted, deleted bool
	refusal           drain.Blocker
	budget            string
}

// Send evicts the targets side by side. Pods that wait on one budget go one after
// another, and only until it refuses again.
func (s *Sender) Send(ctx context.Context, targets []Target) (Outcome, error) {
	var lines [][]int
	lineOf := map[string]int{}
	for i, t := range targets {
		budget := s.refused[t.Pod.UID]
		if line, ok := lineOf[budget]; ok && budget != "" && !t.Delete {
			lines[line] = append(lines[line], i)
		} else {
			lineOf[budget], lines = len(lines), append(lines, []int{i})
		}
	}
	answers := make([]answer, len(targets))
	err := s.Kube.Clock.Each(len(lines), kube.Parallel, func(line int) (err error) {
		for _, i := range lines[line] {
			if answers[i], err = s.send(ctx, targets[i]); !answers[i].accepted {
				break
			}
		}
		return err
	})
	return s.sum(targets, answers), err
}

func (s *Sender) sum(targets []Target, answers []answer) Outcome {
	if s.refused == nil {
		s.refused = map[types.UID]string{}
	}
	var o Outcome
	for i, a := range answers {
		switch {
		case a.deleted:
			o.Accepted, o.Deleted = o.Accepted+1, append(o.Deleted, a.refusal.Pod)
		case a.accepted:
			o.Accepted++
		case a.refusal.Cause != "":
			if s.refused[targets[i].Pod.UID] = a.budget; o.Refusal.Cause == "" {
				o.Refusal = a.refusal
			}
		}
	}
	return o
}

func (s *Sender) send(ctx context.Context, t Target) (answer, error) {
	pod := t.Pod
	options := metav1.DeleteOptions{GracePeriodSeconds: t.Grace, Preconditions: &metav1.Preconditions{UID: &pod.UID}}
	a, err := classify(pod, s.Kube.Policy.Evictions(pod.Namespace).Evict(ctx, &policyv1.Eviction{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: &options,
	}))
	if a.refusal.Cause == "" || !t.Delete {
		return a, err
	}
	if err := s.Kube.Core.Pods(pod.Namespace).Delete(ctx, pod.Name, options); err != nil && !gone(err) {
		return a, fmt.Errorf("delete pod %s: %w", a.refusal.Pod, err)
	}
	a.accepted, a.deleted = true, true
	return a, nil
}

// gone includes a failed precondition: another pod has taken the name.
func gone(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsConflict(err) }

// classify reads the Eviction API's answer. An error says nothing about the pod.
func classify(pod *corev1.Pod, err error) (answer, error) {
	refusal := drain.Blocker{Pod: pod.Namespace + "/" + pod.Name}
	cause, budgeted := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause)
	status, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case err == nil || gone(err):
		return answer{accepted: true}, nil
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return answer{}, nil // The namespace's controller is about to delete it.
	case budgeted:
		refusal.Cause = drain.Budget
		return answer{refusal: refusal, budget: pod.Namespace + "/" + cause.Message}, nil
	case answered && strings.Contains(status.ErrStatus.Message, "more than one PodDisruptionBudget"):
		refusal.Cause = drain.TwoBudgets
		return answer{refusal: refusal}, nil
	case apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) || answered && strings.Contains(status.ErrStatus.Message, "webhook"):
		refusal.Cause, refusal.Detail = drain.Denied, fmt.Sprintf("%.300s", status.ErrStatus.Message)
		return answer{refusal: refusal}, nil
	}
	return answer{}, fmt.Errorf("evict pod %s: %w", refusal.Pod, err)
}

// Explain names the budgets behind a refusal of one of the pods.
func Explain(ctx context.Context, client *kube.Client, b drain.Blocker, pods []*corev1.Pod) drain.Blocker {
	i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.Namespace+"/"+pod.Name == b.Pod })
	if i < 0 || b.Cause != drain.Budget && b.Cause != drain.TwoBudgets {
		return b
	}
	budgets, err := kube.List[policyv1.PodDisruptionBudget](ctx, client.Policy.PodDisruptionBudgets(pods[i].Namespace).List, metav1.ListOptions{})
	var names []string
	for _, budget := range budgets {
		if kube.Covers(budget, pods[i]) {
			names = append(names, budget.Namespace+"/"+budget.Name)
		}
	}
	if b.Budget = strings.Join(names, ", "); err != nil {
		b.Budget = "(which could not be read)"
	}
	return b
}
