//go:build e2e

package bed

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/nodedrover/drover/shared/aws/instance"
	"github.com/nodedrover/drover/shared/aws/instancetype"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/platform/clock"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/template/allocatable"
	"github.com/nodedrover/drover/shared/template/userdata"
)

// Annotations that say how long a pod takes to be ready, and to exit.
const (
	StartTime = "bed/start"
	StopTime  = "bed/stop"
)

// runPods does the kubelets' part: bound pods become ready, and deleted ones go.
func (k *Kube) runPods() {
	ctx := k.bed.ctx
	watcher, err := k.Core.Pods("").Watch(ctx, metav1.ListOptions{ResourceVersion: "0", FieldSelector: "spec.nodeName!="})
	if err != nil {
		return
	}
	started, stopped := map[types.UID]bool{}, map[types.UID]bool{}
	// Each write fails only for a pod that has gone, or at the end of the test.
	for event := range watcher.ResultChan() {
		pod, ok := event.Object.(*corev1.Pod)
		if !ok || event.Type == watch.Deleted {
			continue
		}
		after := func(annotation string, work func()) {
			delay, _ := time.ParseDuration(pod.Annotations[annotation]) // None is at once.
			time.AfterFunc(delay, work)
		}
		pods := k.Core.Pods(pod.Namespace)
		if pod.DeletionTimestamp != nil && !stopped[pod.UID] {
			stopped[pod.UID] = true
			after(StopTime, func() { _ = pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}) })
		} else if pod.Status.Phase == corev1.PodPending && !started[pod.UID] {
			started[pod.UID] = true
			ready := []byte(`{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`)
			after(StartTime, func() {
				_, _ = pods.Patch(ctx, pod.Name, types.StrategicMergePatchType, ready, metav1.PatchOptions{}, "status")
			})
		}
	}
}

// Node returns a Ready Node for an instance, with room to spare.
func Node(name, instanceID, zone string) *corev1.Node {
	room := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("64"), corev1.ResourceMemory: resource.MustParse("256Gi"), corev1.ResourcePods: resource.MustParse("110")}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelTopologyZone: zone}},
		Spec:       corev1.NodeSpec{ProviderID: "aws:///" + zone + "/" + instanceID},
		Status: corev1.NodeStatus{
			Capacity: room, Allocatable: room, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			NodeInfo: corev1.NodeSystemInfo{KernelVersion: "6.12.40-64.114.amzn2023.x86_64", OSImage: "Amazon Linux 2023.9.20260105"},
		},
	}
}

// Boot gives each of the groups' instances and canaries a Node, and deletes the
// Nodes of those that have ended. It returns the instances that run.
func (m *Moto) Boot(cfg *config.Config) ([]instance.Instance, error) {
	client := ec2.NewFromConfig(m.AWS)
	found, err := instance.Tagged(m.ctx, client, map[string]string{names.ClusterTag(Cluster): ""})
	if err != nil {
		return nil, err
	}
	nodes, err := kube.List[corev1.Node](m.ctx, m.Kube.Core.Nodes().List, metav1.ListOptions{})
	reader, registered := instancetype.NewReader(client), kube.ByInstance(nodes)
	for _, i := range found {
		switch node := registered[i.ID]; {
		case err != nil:
		case i.State != "running" && node != nil:
			err = m.Kube.Core.Nodes().Delete(m.ctx, node.Name, metav1.DeleteOptions{})
		case i.State == "running" && node == nil:
			err = m.register(cfg, reader, i)
		}
	}
	return slices.DeleteFunc(found, func(i instance.Instance) bool { return i.State != "running" }), err
}

func (m *Moto) register(cfg *config.Config, reader *instancetype.Reader, i instance.Instance) error {
	set, err := reader.Read(m.ctx, []string{i.Type})
	if err != nil {
		return err
	}
	node := Node(i.PrivateDNS, i.ID, i.Zone)
	if spec := cfg.NodeGroup(i.Tags[names.TagGroup]); spec != nil {
		predicted := allocatable.New(cfg.Cluster, cfg.NodeClass(spec.NodeClass), spec).Node(set.Types[i.Type])
		node.Status.Capacity, node.Status.Allocatable = predicted.Capacity, predicted.Allocatable
		maps.Copy(node.Labels, userdata.Labels(spec))
		for _, t := range spec.Taints {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: t.Key, Value: t.Value, Effect: corev1.TaintEffect(t.Effect)})
		}
	}
	_, err = m.Kube.Core.Nodes().Create(m.ctx, node, metav1.CreateOptions{})
	return err
}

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
