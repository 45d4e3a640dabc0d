package kube

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// An Event is a line for `kubectl describe`.
type Event struct {
	Warning bool
	// Reason is one word in upper camel case.
	Reason  string
	Message string
}

// Record attaches an Event to a Node.
func (c *Client) Record(ctx context.Context, node *corev1.Node, e Event) error {
	return c.record(ctx, corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}, c.Clock.Now().Unix(), e)
}

// RecordOnPod attaches an Event to a pod, unless it has the same one.
func (c *Client) RecordOnPod(ctx context.Context, pod *corev1.Pod, e Event) error {
	return c.record(ctx, corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}, 0, e)
}

// record names the Event by its content and its occasion, which keeps a retried
// request from adding a second.
func (c *Client) record(ctx context.Context, about corev1.ObjectReference, occasion int64, e Event) error {
	now := metav1.NewTime(c.Clock.Now())
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %v", about.UID, occasion, e))
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: fmt.Sprintf("drover.%x", sum[:10]), Namespace: cmp.Or(about.Namespace, metav1.NamespaceDefault)},
		InvolvedObject: about, Type: corev1.EventTypeNormal, Reason: e.Reason, Message: fmt.Sprintf("%.8000s", e.Message),
		Source:         corev1.EventSource{Component: "drover"},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if e.Warning {
		event.Type = corev1.EventTypeWarning
	}
	_, err := c.Core.Events(event.Namespace).Create(ctx, event, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("record event %s on %s %s: %w", e.Reason, about.Kind, about.Name, err)
	}
	return nil
}
