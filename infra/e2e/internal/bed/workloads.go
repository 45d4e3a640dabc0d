//go:build e2e

package bed

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/platform/clock"
)

// Pod returns a pod that is labelled app=name. With a node, it skips the scheduler.
func Pod(name, node string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: name + "-", Namespace: metav1.NamespaceDefault, Labels: map[string]string{"app": name}, Annotations: map[string]string{}},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "main", Image: "none"}}},
	}
}

// Add creates pods.
func (k *Kube) Add(pods ...*corev1.Pod) {
	k.bed.Must(clock.Real{}.Each(len(pods), 16, func(i int) error {
		_, err := k.Core.Pods(pods[i].Namespace).Create(k.bed.ctx, pods[i], metav1.CreateOptions{})
		return err
	}))
}

// Deployment creates one, named after the pod's label, and waits until it is ready.
func (k *Kube) Deployment(pod *corev1.Pod, replicas int32) {
	name := pod.Labels["app"]
	Get(k.Apps.Deployments(pod.Namespace).Create(k.bed.ctx, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: appsv1.DeploymentSpec{
		Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: pod.Labels}, Template: corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec},
	}}, metav1.CreateOptions{}))(k.bed)
	k.AwaitReady(name, int(replicas))
}

// AwaitReady waits for some pods with a label.
func (k *Kube) AwaitReady(app string, want int) {
	k.bed.Await(2*time.Minute, func() string {
		if ready := len(slices.DeleteFunc(k.Pods("app="+app, ""), func(p *corev1.Pod) bool { return !kube.PodReady(p) })); ready < want {
			return fmt.Sprintf("%d of %d pods of %s are ready", ready, want, app)
		}
		return ""
	})
}

// Pods lists those that match a label selector and a field selector.
func (k *Kube) Pods(labels, fields string) []*corev1.Pod {
	return Get(kube.List[corev1.Pod](k.bed.ctx, k.Core.Pods("").List, metav1.ListOptions{LabelSelector: labels, FieldSelector: fields}))(k.bed)
}

// Budget creates one for an app's pods, and waits until its controller has seen it.
func (k *Kube) Budget(name, app string, maxUnavailable int32) {
	budgets := k.Policy.PodDisruptionBudgets(metav1.NamespaceDefault)
	Get(budgets.Create(k.bed.ctx, &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}, MaxUnavailable: new(intstr.FromInt32(maxUnavailable)),
	}}, metav1.CreateOptions{}))(k.bed)
	k.bed.Await(time.Minute, func() string {
		if Get(budgets.Get(k.bed.ctx, name, metav1.GetOptions{}))(k.bed).Status.ObservedGeneration == 0 {
			return "the budget has no status"
		}
		return ""
	})
}
