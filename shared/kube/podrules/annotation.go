package podrules

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Annotated reports whether a pod or a Node carries DoNotDisruptAnnotation, whatever
// state it is in. Most callers want ProtectsNode or NodeProtected.
func Annotated(object metav1.Object) bool {
	return object.GetAnnotations()[DoNotDisruptAnnotation] == "true"
}
