package apiserver

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
)

// validate checks an object that is to be stored. before is nil for a new one.
func validate(kind *k8s.Kind, o, before k8s.Object) error {
	name, metadata := validation.NameIsDNSSubdomain, field.NewPath("metadata")
	if kind == k8s.Events || kind == k8s.ClusterRoles || kind == k8s.ClusterRoleBindings {
		name = pathSegment
	}
	errs := validation.ValidateObjectMetaAccessor(o, kind.Namespaced, name, metadata)
	if before != nil {
		errs = append(errs, validation.ValidateObjectMetaAccessorUpdate(o, before, metadata)...)
	}
	switch o := o.(type) {
	case *corev1.Node:
		errs = append(errs, validateNode(o, before)...)
	case *corev1.Pod:
		if before != nil {
			errs = append(errs, validation.ValidateImmutableField(o.Spec.NodeName, before.(*corev1.Pod).Spec.NodeName, field.NewPath("spec", "nodeName"))...)
		}
	case *corev1.Event:
		// An Event about a Node, which has no namespace, belongs in the default one.
		if cmp.Or(o.InvolvedObject.Namespace, metav1.NamespaceDefault) != o.Namespace {
			errs = append(errs, field.Invalid(field.NewPath("involvedObject", "namespace"), o.InvolvedObject.Namespace, "does not match event.namespace"))
		}
	}
	if len(errs) > 0 {
		return apierrors.NewInvalid(kind.GroupKind(), o.GetName(), errs)
	}
	return nil
}

func pathSegment(name string, _ bool) []string { return content.IsPathSegmentName(name) }

func validateNode(n *corev1.Node, before k8s.Object) field.ErrorList {
	var errs field.ErrorList
	effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	for i, taint := range n.Spec.Taints {
		at := field.NewPath("spec", "taints").Index(i)
		errs = append(errs, metavalidation.ValidateLabels(map[string]string{taint.Key: taint.Value}, at)...)
		if !slices.Contains(effects, taint.Effect) {
			errs = append(errs, field.NotSupported(at.Child("effect"), taint.Effect, effects))
		}
		if slices.ContainsFunc(n.Spec.Taints[:i], func(other corev1.Taint) bool { return other.MatchTaint(&taint) }) {
			errs = append(errs, field.Invalid(at, taint.Key, "taints must be unique by key and effect pair"))
		}
	}
	if old, ok := before.(*corev1.Node); ok && old.Spec.ProviderID != "" {
		errs = append(errs, validation.ValidateImmutableField(n.Spec.ProviderID, old.Spec.ProviderID, field.NewPath("spec", "providerID"))...)
	}
	return errs
}
