package apiserver

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"path"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
)

func (s *Server) create(r *request) (answer, error) {
	o := r.kind.New()
	if err := decode(r, o); err != nil {
		return answer{}, err
	}
	return s.insert(r, o)
}

func (s *Server) insert(r *request, o k8s.Object) (answer, error) {
	if o.GetNamespace() != "" && o.GetNamespace() != r.namespace && r.kind.Namespaced {
		return answer{}, apierrors.NewBadRequest("the namespace of the provided object does not match the namespace sent on the request")
	}
	o.SetNamespace(r.namespace)
	if o.GetName() == "" && o.GetGenerateName() != "" {
		o.SetName(s.cluster.GenerateName(r.kind, r.namespace, o.GetGenerateName()))
	}
	if err := cmp.Or(s.admit(r), validate(r.kind, o, nil)); err != nil {
		return answer{}, err
	}
	if s.cluster.Get(r.kind, r.namespace, o.GetName()) != nil {
		return answer{}, apierrors.NewAlreadyExists(r.kind.GroupResource(), o.GetName())
	}
	if r.dryRun() {
		return answer{http.StatusCreated, o}, nil
	}
	s.record(r, o)
	if p, ok := o.(*corev1.Pod); ok {
		s.cluster.AddPod(p)
	} else {
		s.cluster.Put(r.kind, o)
	}
	return answer{http.StatusCreated, o}, nil
}

// admit refuses new content, evictions included, in a namespace that is
// missing or on its way out.
func (s *Server) admit(r *request) error {
	if r.kind.Namespaced && s.cluster.Get(k8s.Namespaces, "", r.namespace) == nil {
		return apierrors.NewNotFound(k8s.Namespaces.GroupResource(), r.namespace)
	}
	if !s.cluster.Terminating(r.namespace) {
		return nil
	}
	err := apierrors.NewForbidden(r.kind.GroupResource(), r.name,
		fmt.Errorf("unable to create new content in namespace %s because it is being terminated", r.namespace))
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{
		Type: corev1.NamespaceTerminatingCause, Field: "metadata.namespace", Message: "namespace " + r.namespace + " is being terminated",
	}}
	return err
}

func (s *Server) replace(r *request) (answer, error) {
	o := r.kind.New()
	if err := decode(r, o); err != nil {
		return answer{}, err
	}
	before, err := s.find(r)
	if err != nil {
		return answer{}, err
	}
	if uid := o.GetUID(); uid != "" {
		if err := k8s.CheckPreconditions(r.kind, before, &metav1.Preconditions{UID: &uid}); err != nil {
			return answer{}, err
		}
	}
	if r.kind.Custom && o.GetResourceVersion() == "" {
		return answer{}, apierrors.NewInvalid(r.kind.GroupKind(), r.name, field.ErrorList{
			field.Invalid(field.NewPath("metadata", "resourceVersion"), 0, "must be specified for an update"),
		})
	}
	return s.update(r, before, o)
}

// update stores the outcome of a PUT or a patch. One that changes nothing keeps
// its resource version.
func (s *Server) update(r *request, before, o k8s.Object) (answer, error) {
	if version := o.GetResourceVersion(); version != "" && version != before.GetResourceVersion() {
		return answer{}, apierrors.NewConflict(r.kind.GroupResource(), r.name,
			errors.New("the object has been modified; please apply your changes to the latest version and try again"))
	}
	o.SetResourceVersion(before.GetResourceVersion())
	o.SetUID(cmp.Or(o.GetUID(), before.GetUID()))
	o.SetCreationTimestamp(before.GetCreationTimestamp())
	o.SetGeneration(before.GetGeneration())
	if r.subresource == "status" {
		copyPart(o, before, "Spec")
	} else if r.kind.HasStatus {
		copyPart(o, before, "Status")
	}
	if err := validate(r.kind, o, before); err != nil {
		return answer{}, err
	}
	if r.dryRun() {
		return answer{http.StatusOK, o}, nil
	}
	s.record(r, before)
	if equality.Semantic.DeepEqual(before, o) {
		return answer{http.StatusOK, before}, nil
	}
	if n, ok := o.(*corev1.Node); ok {
		s.cluster.PutNode(r.caller.Name, n)
		return answer{http.StatusOK, o}, nil
	}
	if !equality.Semantic.DeepEqual(part(before, "Spec"), part(o, "Spec")) {
		o.SetGeneration(before.GetGeneration() + 1)
	}
	s.cluster.Put(r.kind, o)
	return answer{http.StatusOK, o}, nil
}

// part returns an object's Spec or Status, or nil.
func part(o k8s.Object, name string) any {
	if u, ok := o.(*unstructured.Unstructured); ok {
		return u.Object[strings.ToLower(name)]
	}
	if v := reflect.ValueOf(o).Elem().FieldByName(name); v.IsValid() {
		return v.Interface()
	}
	return nil
}

func copyPart(to, from k8s.Object, name string) {
	value := part(from, name)
	u, custom := to.(*unstructured.Unstructured)
	switch {
	case !custom:
		reflect.ValueOf(to).Elem().FieldByName(name).Set(reflect.ValueOf(value))
	case value == nil:
		delete(u.Object, strings.ToLower(name))
	default:
		u.Object[strings.ToLower(name)] = value
	}
}

func (s *Server) delete(r *request) (answer, error) {
	options := &metav1.DeleteOptions{}
	if len(r.body) > 0 {
		if err := decode(r, options); err != nil {
			return answer{}, err
		}
	}
	o, err := s.find(r)
	if err != nil {
		return answer{}, err
	}
	if err := k8s.CheckPreconditions(r.kind, o, options.Preconditions); err != nil || len(options.DryRun) > 0 {
		return answer{http.StatusOK, o}, err
	}
	s.record(r, o)
	if p, ok := o.(*corev1.Pod); ok {
		s.cluster.DeletePod(r.caller.Name, p, options.GracePeriodSeconds)
		return answer{http.StatusOK, cmp.Or(s.cluster.Pod(r.namespace, r.name), p)}, nil
	}
	s.cluster.Remove(r.kind, r.namespace, r.name)
	return answer{http.StatusOK, &metav1.Status{Status: metav1.StatusSuccess}}, nil
}

func (s *Server) evict(r *request) (answer, error) {
	eviction := &policyv1.Eviction{}
	if err := cmp.Or(decode(r, eviction), s.admit(r)); err != nil {
		return answer{}, err
	}
	if eviction.Name != r.name {
		return answer{}, apierrors.NewBadRequest("name in URL does not match name in Eviction object")
	}
	o, err := s.find(r)
	if err != nil {
		return answer{}, err
	}
	options := cmp.Or(eviction.DeleteOptions, &metav1.DeleteOptions{})
	if r.dryRun() {
		options.DryRun = []string{metav1.DryRunAll}
	}
	if err := s.cluster.Evict(r.caller.Name, o.(*corev1.Pod), options); err != nil {
		return answer{}, err
	}
	if len(options.DryRun) == 0 {
		s.record(r, o)
	}
	return answer{http.StatusCreated, &metav1.Status{Status: metav1.StatusSuccess, Code: http.StatusCreated}}, nil
}

// record notes a write, and the node that it bears on.
func (s *Server) record(r *request, o k8s.Object) {
	w := journal.Write{
		Stamp:  journal.Stamp{At: s.account.Sim.Now(), Caller: r.caller.Name},
		Action: Prefix + ":" + r.verb + " " + r.resourcePath(), Target: journal.TargetObject, Name: path.Join(o.GetNamespace(), o.GetName()),
	}
	switch o := o.(type) {
	case *corev1.Node:
		w.Target, w.Place = journal.TargetNode, s.cluster.Place(o.Name)
	case *corev1.Pod:
		w.Target, w.Place = journal.TargetPod, s.cluster.Place(o.Spec.NodeName)
	case *corev1.Event:
		if o.InvolvedObject.Kind == k8s.Nodes.Kind {
			w.Place = s.cluster.Place(o.InvolvedObject.Name)
		}
	}
	s.journal.Writes = append(s.journal.Writes, w)
}
