package promise

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/infra/sandbox/internal/world"
)

// watchFailing checks that no group is left launching an image that has a workload down.
// The other half of P11, that nothing sound is condemned, is watchCondemned's.
func watchFailing(w *world.World) Judge {
	return func() []Violation {
		var found violations
		for _, g := range w.Managed() {
			for _, image := range imagesOf(g.Templates()) {
				if pod := brokenBy(w, image); pod != nil && promoted(w.Journal, g.Name, image) {
					found.add(FailingChangeKept, g.Name, "%s still launches %s, on which %s fails", g.Name, image, nameOf(pod))
				}
			}
		}
		return found
	}
}

// promoted reports whether drover moved the group to the image, so that there is a way back.
func promoted(j *journal.Journal, group, image string) bool {
	return slices.ContainsFunc(j.TemplateChanges, func(c journal.TemplateChange) bool {
		brought := slices.Contains(without(imagesOf(c.To), imagesOf(c.From)), image)
		return c.Group == group && c.ByDrover() && len(c.From) > 0 && brought
	})
}

// brokenBy returns a pod that the image keeps down and that counts as evidence, or nil.
func brokenBy(w *world.World, image string) *corev1.Pod {
	if w.EC2.Image(image) == nil || w.EC2.Image(image).Defect == nil {
		return nil
	}
	defect := w.EC2.Image(image).Defect
	if defect.Pods.Symptom == k8s.CannotPull && len(defect.Workloads) > 0 {
		// A pod that cannot pull its image where its neighbours can is no evidence.
		return nil
	}
	for _, i := range w.Instances.All() {
		if i.Image != image || !i.Alive() {
			continue
		}
		for _, pod := range w.Kube.PodsOn(i.NodeName()) {
			evidence := judged(pod) && (workloadOf(w, pod) != "" || belongsToNode(pod))
			if evidence && staying(pod) && !works(w, pod) && w.Kube.CauseOf(pod) == k8s.ByImage {
				return pod
			}
		}
	}
	return nil
}
