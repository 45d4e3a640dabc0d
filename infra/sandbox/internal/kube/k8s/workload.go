package k8s

import (
	"cmp"
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// A Workload is a short way to describe an application. Its pods are labelled
// app=Name. Only Name is required.
type Workload struct {
	Namespace, Name string
	// Kind is Deployments (the default), StatefulSets, DaemonSets, Jobs, or
	// Pods for pods that nothing replaces.
	Kind     *Kind
	Replicas int
	// CPU and Memory are each pod's requests: 100m and 128Mi by default.
	CPU, Memory string
	// MinAvailable or MaxUnavailable, a count or a percentage, adds a
	// PodDisruptionBudget of the same name.
	MinAvailable, MaxUnavailable string
	// Volume makes it a StatefulSet with an EBS volume for each pod.
	Volume bool
	// Grace is the termination grace period: 30 s by default.
	Grace time.Duration
	// StartTime is how long a pod takes to be ready (5 s by default, or Never),
	// StopTime how long it takes to exit (2 s), and RunTime how long a Job's
	// pod works (for ever).
	StartTime, StopTime, RunTime time.Duration
	NodeSelector                 map[string]string
	Tolerations                  []corev1.Toleration
	Annotations                  map[string]string
	// Edit changes the pod template in any other way.
	Edit func(*corev1.PodTemplateSpec)
}

// On is an Edit that binds the pods to a node, past the scheduler.
func On(node string) func(*corev1.PodTemplateSpec) {
	return func(t *corev1.PodTemplateSpec) { t.Spec.NodeName = node }
}

// Deploy adds a workload. Its pods appear and start as time passes.
func (c *Cluster) Deploy(w Workload) {
	w.Namespace = cmp.Or(w.Namespace, metav1.NamespaceDefault)
	if w.Volume {
		w.Kind = StatefulSets
	}
	c.ensureNamespace(w.Namespace)
	meta, template := metav1.ObjectMeta{Namespace: w.Namespace, Name: w.Name}, w.template()
	selector, replicas := &metav1.LabelSelector{MatchLabels: map[string]string{"app": w.Name}}, new(int32(w.Replicas))
	switch w.Kind {
	case StatefulSets:
		set := &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Replicas: replicas, Selector: selector, Template: template}}
		if w.Volume {
			set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{
				ObjectMeta: metav1.ObjectMeta{Name: "data"},
				Spec:       corev1.PersistentVolumeClaimSpec{AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}},
			}}
		}
		c.Put(StatefulSets, set)
	case DaemonSets:
		c.Put(DaemonSets, &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}})
	case Jobs:
		c.Put(Jobs, &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{Parallelism: replicas, Selector: selector, Template: template}})
		c.ownerChanged(Jobs, w.Namespace, w.Name)
	case Pods:
		template.Namespace, template.GenerateName = w.Namespace, w.Name+"-"
		for range w.Replicas {
			c.AddPod(&corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec})
		}
	default:
		deployment := &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: replicas, Selector: selector, Template: template}}
		c.Put(Deployments, deployment)
		meta.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(deployment, Deployments.GroupVersionKind)}
		c.Put(ReplicaSets, &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Replicas: replicas, Selector: selector, Template: template}})
	}
	if w.MinAvailable != "" || w.MaxUnavailable != "" {
		c.SetBudget(Budget{Namespace: w.Namespace, Name: w.Name, MinAvailable: w.MinAvailable, MaxUnavailable: w.MaxUnavailable})
	}
}

func (w Workload) template() corev1.PodTemplateSpec {
	t := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": w.Name}, Annotations: map[string]string{}},
		Spec: corev1.PodSpec{
			NodeSelector: w.NodeSelector, Tolerations: w.Tolerations, SchedulerName: corev1.DefaultSchedulerName,
			Containers: []corev1.Container{{Name: "main", Image: w.Name, Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
				corev1.ResourceCPU:    resource.MustParse(cmp.Or(w.CPU, "100m")),
				corev1.ResourceMemory: resource.MustParse(cmp.Or(w.Memory, "128Mi")),
			}}}},
		},
	}
	maps.Copy(t.Annotations, w.Annotations)
	for annotation, d := range map[string]time.Duration{startAnnotation: w.StartTime, stopAnnotation: w.StopTime, runAnnotation: w.RunTime} {
		if d != 0 {
			t.Annotations[annotation] = d.String()
		}
	}
	if w.Grace > 0 {
		t.Spec.TerminationGracePeriodSeconds = new(int64(w.Grace.Seconds()))
	}
	if w.Edit != nil {
		w.Edit(&t)
	}
	return t
}

// Scale changes the replicas of a Deployment or a StatefulSet.
func (c *Cluster) Scale(namespace, name string, replicas int) {
	n := new(int32(replicas))
	Edit(c, Deployments, namespace, name, func(o *appsv1.Deployment) { o.Spec.Replicas = n; o.Generation++ })
	Edit(c, ReplicaSets, namespace, name, func(o *appsv1.ReplicaSet) { o.Spec.Replicas = n; o.Generation++ })
	Edit(c, StatefulSets, namespace, name, func(o *appsv1.StatefulSet) { o.Spec.Replicas = n; o.Generation++ })
}

// PodsOf returns a workload's pods.
func (c *Cluster) PodsOf(namespace, name string) []*corev1.Pod {
	var pods []*corev1.Pod
	for _, o := range c.List(Pods, namespace) {
		if o.GetLabels()["app"] == name {
			pods = append(pods, o.(*corev1.Pod))
		}
	}
	return pods
}

// A Budget is a short way to describe a PodDisruptionBudget.
type Budget struct {
	Namespace, Name string
	// App names the workload that it covers: Name by default.
	App                          string
	MinAvailable, MaxUnavailable string
	// AlwaysAllow lets pods that are not ready go whatever the count.
	AlwaysAllow bool
}

// SetBudget adds or replaces a budget.
func (c *Cluster) SetBudget(b Budget) {
	pdb := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: cmp.Or(b.Namespace, metav1.NamespaceDefault), Name: b.Name}}
	pdb.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": cmp.Or(b.App, b.Name)}}
	if b.MinAvailable != "" {
		pdb.Spec.MinAvailable = new(intstr.Parse(b.MinAvailable))
	} else {
		pdb.Spec.MaxUnavailable = new(intstr.Parse(b.MaxUnavailable))
	}
	if b.AlwaysAllow {
		pdb.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
	}
	if before := as[*policyv1.PodDisruptionBudget](c.Get(Budgets, pdb.Namespace, pdb.Name)); before != nil {
		if equality.Semantic.DeepEqual(before.Spec, pdb.Spec) {
			return
		}
		pdb.Generation, pdb.Status = before.Generation+1, before.Status
	}
	c.Put(Budgets, pdb)
}
