package allocatable

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podresource "k8s.io/component-helpers/resource"
)

// Requests sums what pods ask of a node as the scheduler counts it, with init
// containers, sidecars and overhead, and a pod slot for each.
func Requests(pods ...*corev1.Pod) corev1.ResourceList {
	total := corev1.ResourceList{}
	for _, pod := range pods {
		for name, request := range podresource.PodRequests(pod, podresource.PodResourcesOptions{}) {
			sum := total[name]
			sum.Add(request)
			total[name] = sum
		}
	}
	total[corev1.ResourcePods] = *resource.NewQuantity(int64(len(pods)), resource.DecimalSI)
	return total
}

// Lacking names, in order, the resources of which more is requested than is available.
func Lacking(available, requests corev1.ResourceList) []corev1.ResourceName {
	var names []corev1.ResourceName
	for name, request := range requests {
		if request.Cmp(available[name]) > 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Fits reports whether the pods, among which the caller includes the
// DaemonSets', fit on one node together. It looks at resources only.
func Fits(allocatable corev1.ResourceList, pods ...*corev1.Pod) bool {
	return len(Lacking(allocatable, Requests(pods...))) == 0
}

// Subtract returns what is left of each resource in from, and never less than zero.
func Subtract(from corev1.ResourceList, lists ...corev1.ResourceList) corev1.ResourceList {
	left := make(corev1.ResourceList, len(from))
	for name, quantity := range from {
		quantity = quantity.DeepCopy()
		for _, list := range lists {
			quantity.Sub(list[name])
		}
		if quantity.Sign() < 0 {
			quantity.Set(0)
		}
		left[name] = quantity
	}
	return left
}
