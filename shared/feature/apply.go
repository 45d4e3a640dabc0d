package feature

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/nodedrover/drover/shared/feature/nfd"
	"github.com/nodedrover/drover/shared/platform/names"
)

// The annotations that list what is owned, spelled as NFD does, so that either
// can take over from the other.
const (
	ownedLabels      = "nfd.node.kubernetes.io/feature-labels"
	ownedAnnotations = "nfd.node.kubernetes.io/feature-annotations"
	ownedResources   = "nfd.node.kubernetes.io/extended-resources"
	ownedTaints      = "nfd.node.kubernetes.io/taints"
	// ownedBare marks a Node whose lists may hold keys that have no namespace at
	// all, which look the same there as those with the default one.
	ownedBare = names.Prefix + "bare-features"
)

// Tracking returns the annotations that list an output's entries.
func Tracking(o nfd.Output) map[string]string {
	tracking := map[string]string{}
	for annotation, entries := range map[string]map[string]string{ownedLabels: o.Labels, ownedAnnotations: o.Annotations, ownedResources: o.ExtendedResources} {
		var keys []string
		for key := range entries {
			keys = append(keys, strings.TrimPrefix(key, nfd.Prefix))
		}
		slices.Sort(keys)
		if len(keys) > 0 {
			tracking[annotation] = strings.Join(slices.Compact(keys), ",")
		}
	}
	var taints []string
	for _, taint := range o.Taints {
		taints = append(taints, taint.String())
	}
	if len(taints) > 0 {
		tracking[ownedTaints] = strings.Join(taints, ",")
	}
	return tracking
}

func listed(node *corev1.Node, annotation string) []string {
	return strings.FieldsFunc(node.Annotations[annotation], func(r rune) bool { return r == ',' })
}

func owned(node *corev1.Node, annotation string) []string {
	var keys []string
	for _, key := range listed(node, annotation) {
		if strings.Contains(key, "/") || slices.Contains(listed(node, ownedBare), key) {
			keys = append(keys, key)
		}
		if !strings.Contains(key, "/") {
			keys = append(keys, nfd.Prefix+key)
		}
	}
	return keys
}

// Apply makes the Node's labels, annotations and taints what the output wants. It
// removes only what the Node lists as owned. Unless overwrite is set, it leaves
// alone what somebody else has set.
func Apply(node *corev1.Node, o nfd.Output, overwrite bool) {
	var taken nfd.Output
	node.Labels, taken.Labels = replace(node.Labels, owned(node, ownedLabels), o.Labels, overwrite)
	resources := owned(node, ownedResources)
	taken.ExtendedResources = maps.Clone(o.ExtendedResources)
	maps.DeleteFunc(taken.ExtendedResources, func(key, _ string) bool {
		_, there := node.Status.Capacity[corev1.ResourceName(key)]
		return there && !overwrite && !slices.Contains(resources, key)
	})
	taken.Taints = replaceTaints(node, o.Taints, overwrite)
	node.Annotations, taken.Annotations = replace(node.Annotations, owned(node, ownedAnnotations), o.Annotations, overwrite)

	tracking := Tracking(taken)
	bare := slices.Concat(slices.Collect(maps.Keys(taken.Labels)), slices.Collect(maps.Keys(taken.Annotations)))
	bare = slices.DeleteFunc(bare, func(key string) bool { return strings.Contains(key, "/") })
	if len(bare) > 0 {
		tracking[ownedBare] = strings.Join(slices.Sorted(slices.Values(bare)), ",")
	}
	node.Annotations, _ = replace(node.Annotations, []string{ownedLabels, ownedAnnotations, ownedResources, ownedTaints, ownedBare}, tracking, true)
}

// replace swaps the owned entries for the wanted ones, and returns those it set.
func replace(entries map[string]string, owned []string, wanted map[string]string, overwrite bool) (result, taken map[string]string) {
	for _, key := range owned {
		delete(entries, key)
	}
	for key, value := range wanted {
		if _, there := entries[key]; !there || overwrite {
			entries = with(entries, key, value)
			taken = with(taken, key, value)
		}
	}
	return entries, taken
}

func replaceTaints(node *corev1.Node, wanted []nfd.Taint, overwrite bool) (taken []nfd.Taint) {
	ours := func(t corev1.Taint) bool {
		return slices.ContainsFunc(listed(node, ownedTaints), func(text string) bool {
			return strings.HasSuffix(text, ":"+string(t.Effect)) && (strings.HasPrefix(text, t.Key+"=") || strings.HasPrefix(text, t.Key+":"))
		})
	}
	same := func(t corev1.Taint, w nfd.Taint) bool { return t.Key == w.Key && string(t.Effect) == w.Effect }
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return ours(t) && !slices.ContainsFunc(wanted, func(w nfd.Taint) bool { return same(t, w) })
	})
	for _, w := range wanted {
		switch i := slices.IndexFunc(node.Spec.Taints, func(t corev1.Taint) bool { return same(t, w) }); {
		case i < 0:
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: w.Key, Value: w.Value, Effect: corev1.TaintEffect(w.Effect)})
		case overwrite || ours(node.Spec.Taints[i]):
			node.Spec.Taints[i].Value = w.Value
		default:
			continue
		}
		taken = append(taken, w)
	}
	return taken
}

// ApplyStatus sets or removes the resources that the Node lists as owned. Write it
// before Apply, for what is to go, and after, for what is new: then the list
// covers every resource of ours, wherever a pass is cut short.
func ApplyStatus(node *corev1.Node, o nfd.Output) {
	for _, key := range owned(node, ownedResources) {
		name := corev1.ResourceName(key)
		quantity, err := resource.ParseQuantity(o.ExtendedResources[key])
		switch old, there := node.Status.Capacity[name]; {
		case err != nil:
			delete(node.Status.Capacity, name)
			delete(node.Status.Allocatable, name)
		case !there:
			if node.Status.Capacity == nil {
				node.Status.Capacity = corev1.ResourceList{}
			}
			node.Status.Capacity[name] = quantity // The kubelet makes it allocatable.
		case !old.Equal(quantity):
			node.Status.Capacity[name] = quantity
			if node.Status.Allocatable != nil {
				node.Status.Allocatable[name] = quantity
			}
		}
	}
}
