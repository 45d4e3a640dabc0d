package k8s

import (
	"reflect"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// An Object is a stored resource. Once stored it is never changed: a writer
// stores a copy, so readers and the pages of a list may share it.
type Object interface {
	metav1.Object
	runtime.Object
}

// A Kind describes one resource that the cluster serves.
type Kind struct {
	schema.GroupVersionKind
	Resource   string
	Namespaced bool
	// Custom kinds are unstructured, and speak neither protobuf nor strategic
	// merge patches.
	Custom bool
	New    func() Object
	// HasStatus is set when the status is written through its subresource only.
	HasStatus bool
	// fields returns the selectable fields beyond the name and the namespace.
	fields func(Object) fields.Set
}

// GroupResource names the kind in errors.
func (k *Kind) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: k.Group, Resource: k.Resource}
}

// Fields returns what a field selector may ask of o.
func (k *Kind) Fields(o Object) fields.Set {
	set := fields.Set{}
	if k.fields != nil {
		set = k.fields(o)
	}
	set["metadata.name"] = o.GetName()
	if k.Namespaced {
		set["metadata.namespace"] = o.GetNamespace()
	}
	return set
}

// The kinds that every cluster serves.
var (
	Nodes               = builtIn[corev1.Node](corev1.SchemeGroupVersion, "Node", "nodes", false, nodeFields)
	Pods                = builtIn[corev1.Pod](corev1.SchemeGroupVersion, "Pod", "pods", true, podFields)
	Namespaces          = builtIn[corev1.Namespace](corev1.SchemeGroupVersion, "Namespace", "namespaces", false, nil)
	Events              = builtIn[corev1.Event](corev1.SchemeGroupVersion, "Event", "events", true, eventFields)
	ConfigMaps          = builtIn[corev1.ConfigMap](corev1.SchemeGroupVersion, "ConfigMap", "configmaps", true, nil)
	Services            = builtIn[corev1.Service](corev1.SchemeGroupVersion, "Service", "services", true, nil)
	Claims              = builtIn[corev1.PersistentVolumeClaim](corev1.SchemeGroupVersion, "PersistentVolumeClaim", "persistentvolumeclaims", true, nil)
	Volumes             = builtIn[corev1.PersistentVolume](corev1.SchemeGroupVersion, "PersistentVolume", "persistentvolumes", false, nil)
	Attachments         = builtIn[storagev1.VolumeAttachment](storagev1.SchemeGroupVersion, "VolumeAttachment", "volumeattachments", false, nil)
	StorageClasses      = builtIn[storagev1.StorageClass](storagev1.SchemeGroupVersion, "StorageClass", "storageclasses", false, nil)
	Budgets             = builtIn[policyv1.PodDisruptionBudget](policyv1.SchemeGroupVersion, "PodDisruptionBudget", "poddisruptionbudgets", true, nil)
	DaemonSets          = builtIn[appsv1.DaemonSet](appsv1.SchemeGroupVersion, "DaemonSet", "daemonsets", true, nil)
	Deployments         = builtIn[appsv1.Deployment](appsv1.SchemeGroupVersion, "Deployment", "deployments", true, nil)
	ReplicaSets         = builtIn[appsv1.ReplicaSet](appsv1.SchemeGroupVersion, "ReplicaSet", "replicasets", true, nil)
	StatefulSets        = builtIn[appsv1.StatefulSet](appsv1.SchemeGroupVersion, "StatefulSet", "statefulsets", true, nil)
	Jobs                = builtIn[batchv1.Job](batchv1.SchemeGroupVersion, "Job", "jobs", true, nil)
	ClusterRoles        = builtIn[rbacv1.ClusterRole](rbacv1.SchemeGroupVersion, "ClusterRole", "clusterroles", false, nil)
	ClusterRoleBindings = builtIn[rbacv1.ClusterRoleBinding](rbacv1.SchemeGroupVersion, "ClusterRoleBinding", "clusterrolebindings", false, nil)
)

func builtIns() []*Kind {
	return []*Kind{
		Nodes, Pods, Namespaces, Events, ConfigMaps, Services, Claims, Volumes, Attachments, StorageClasses,
		Budgets, DaemonSets, Deployments, ReplicaSets, StatefulSets, Jobs, ClusterRoles, ClusterRoleBindings,
	}
}

func builtIn[T any, P interface {
	*T
	Object
}](gv schema.GroupVersion, kind, resource string, namespaced bool, selectable func(Object) fields.Set) *Kind {
	_, hasStatus := reflect.TypeFor[T]().FieldByName("Status")
	return &Kind{
		GroupVersionKind: gv.WithKind(kind), Resource: resource, Namespaced: namespaced, HasStatus: hasStatus,
		New: func() Object { return P(new(T)) }, fields: selectable,
	}
}

// CustomKind describes a resource as a CustomResourceDefinition would. Its
// objects are *unstructured.Unstructured; Cluster.Serve installs it.
func CustomKind(gvk schema.GroupVersionKind, resource string, namespaced, hasStatus bool) *Kind {
	return &Kind{
		GroupVersionKind: gvk, Resource: resource, Namespaced: namespaced, HasStatus: hasStatus, Custom: true,
		New: func() Object {
			u := &unstructured.Unstructured{}
			u.SetGroupVersionKind(gvk)
			return u
		},
	}
}

func nodeFields(o Object) fields.Set {
	return fields.Set{"spec.unschedulable": strconv.FormatBool(o.(*corev1.Node).Spec.Unschedulable)}
}

func podFields(o Object) fields.Set {
	p := o.(*corev1.Pod)
	return fields.Set{
		"spec.nodeName":            p.Spec.NodeName,
		"spec.restartPolicy":       string(p.Spec.RestartPolicy),
		"spec.schedulerName":       p.Spec.SchedulerName,
		"status.phase":             string(p.Status.Phase),
		"status.nominatedNodeName": p.Status.NominatedNodeName,
	}
}

func eventFields(o Object) fields.Set {
	e := o.(*corev1.Event)
	return fields.Set{
		"involvedObject.kind":      e.InvolvedObject.Kind,
		"involvedObject.namespace": e.InvolvedObject.Namespace,
		"involvedObject.name":      e.InvolvedObject.Name,
		"involvedObject.uid":       string(e.InvolvedObject.UID),
		"reason":                   e.Reason,
		"source":                   e.Source.Component,
		"type":                     e.Type,
	}
}
