package k8s

import (
	"cmp"
	"fmt"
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

const appLabel = "app"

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
	// LocalVolume is Volume with volumes that are disks of their first nodes.
	LocalVolume bool
	// Ordered has a StatefulSet make a pod only while all before it are ready.
	Ordered bool
	// LeaderOnly leaves all pods but one running and not ready. One of those takes
	// over 15 s after the leader stops.
	LeaderOnly bool
	// Failure is how the pods fail, on any node.
	Failure  Failure
	Priority int32
	// Spread and Apart are topology keys, such as kubernetes.io/hostname. Spread is a
	// hard spread with a skew of 1, and Apart a required anti-affinity among the pods.
	Spread, Apart string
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
	if w.Volume || w.LocalVolume {
		w.Kind = StatefulSets
	}
	c.ensureNamespace(w.Namespace)
	meta, template := metav1.ObjectMeta{Namespace: w.Namespace, Name: w.Name}, w.template()
	selector, replicas := &metav1.LabelSelector{MatchLabels: map[string]string{appLabel: w.Name}}, new(int32(w.Replicas))
	switch w.Kind {
	case StatefulSets:
		set := &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Replicas: replicas, Selector: selector, Template: template}}
		set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
		if w.Ordered {
			set.Spec.PodManagementPolicy = appsv1.OrderedReadyPodManagement
		}
		if w.Volume || w.LocalVolume {
			set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{
				ObjectMeta: metav1.ObjectMeta{Name: "data"},
				Spec:       corev1.PersistentVolumeClaimSpec{AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}},
			}}
		}
		if w.LocalVolume {
			set.Spec.VolumeClaimTemplates[0].Spec.StorageClassName = new(localClass)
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
		deployment.Spec.Strategy = Release{}.strategy()
		c.Put(Deployments, deployment)
		c.syncDeployment(deployment)
	}
	if w.MinAvailable != "" || w.MaxUnavailable != "" {
		c.SetBudget(Budget{Namespace: w.Namespace, Name: w.Name, MinAvailable: w.MinAvailable, MaxUnavailable: w.MaxUnavailable})
	}
}

func (w Workload) template() corev1.PodTemplateSpec {
	t := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{appLabel: w.Name}, Annotations: map[string]string{}},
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
	w.Failure.annotate(t.Annotations)
	if w.LeaderOnly {
		t.Annotations[leaderOnlyAnnotation] = "true"
	}
	if w.Kind == Jobs {
		t.Spec.RestartPolicy = corev1.RestartPolicyNever
	}
	t.Spec.Priority = &w.Priority
	own := &metav1.LabelSelector{MatchLabels: map[string]string{appLabel: w.Name}}
	if w.Spread != "" {
		t.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: w.Spread, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: own,
		}}
	}
	if w.Apart != "" {
		t.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: w.Apart, LabelSelector: own}},
		}}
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
	if Edit(c, Deployments, namespace, name, func(o *appsv1.Deployment) { o.Spec.Replicas = n; o.Generation++ }) {
		c.syncDeployment(c.Get(Deployments, namespace, name).(*appsv1.Deployment))
	}
	Edit(c, StatefulSets, namespace, name, func(o *appsv1.StatefulSet) { o.Spec.Replicas = n; o.Generation++ })
}

// A Release is a new revision of an application.
type Release struct {
	// Failure is how its pods fail, on any node. The zero value is a good release.
	Failure Failure
	// MaxSurge and MaxUnavailable pace a Deployment's update. Each is a count or a
	// percentage: 25% by default.
	MaxSurge, MaxUnavailable string
}

func (r Release) strategy() appsv1.DeploymentStrategy {
	return appsv1.DeploymentStrategy{Type: appsv1.RollingUpdateDeploymentStrategyType, RollingUpdate: &appsv1.RollingUpdateDeployment{
		MaxSurge:       new(intstr.Parse(cmp.Or(r.MaxSurge, "25%"))),
		MaxUnavailable: new(intstr.Parse(cmp.Or(r.MaxUnavailable, "25%"))),
	}}
}

// Release starts a rolling update of a Deployment or a StatefulSet.
func (c *Cluster) Release(namespace, name string, r Release) {
	revise := func(meta *metav1.ObjectMeta, t *corev1.PodTemplateSpec) {
		meta.Generation++
		t.Spec.Containers[0].Image = fmt.Sprintf("%s:v%d", name, meta.Generation)
		r.Failure.annotate(t.Annotations)
	}
	Edit(c, StatefulSets, namespace, name, func(o *appsv1.StatefulSet) { revise(&o.ObjectMeta, &o.Spec.Template) })
	Edit(c, Deployments, namespace, name, func(o *appsv1.Deployment) {
		revise(&o.ObjectMeta, &o.Spec.Template)
		o.Spec.Strategy = r.strategy()
	})
	c.ownerChanged(Deployments, namespace, name)
}

// PodsOf returns a workload's pods.
func (c *Cluster) PodsOf(namespace, name string) []*corev1.Pod {
	var pods []*corev1.Pod
	for _, o := range c.List(Pods, namespace) {
		if o.GetLabels()[appLabel] == name {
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
	pdb.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{appLabel: cmp.Or(b.App, b.Name)}}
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
