package k8s

import (
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
)

func serving(p *corev1.Pod) bool { return p != nil && p.DeletionTimestamp == nil && PodReady(p) }

// syncOrdinals makes a StatefulSet's missing pods, deletes its surplus, and replaces
// the pods of an old revision one at a time, from the last.
func (c *Cluster) syncOrdinals(o owner, set *appsv1.StatefulSet) {
	revision := set.Name + "-" + hashOf(&set.Spec.Template)
	surplus := maps.Clone(c.owned[o.key()])
	var pods []*corev1.Pod
	for i := range int(*set.Spec.Replicas) {
		name := set.Name + "-" + strconv.Itoa(i)
		delete(surplus, name)
		if c.Pod(o.namespace, name) == nil {
			c.addOrdinal(set, name, revision)
		}
		p := c.Pod(o.namespace, name)
		if set.Spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement && !serving(p) {
			return
		}
		pods = append(pods, p)
	}
	for _, name := range inOrder(surplus) {
		c.DeletePod(journal.Kubernetes, c.Pod(o.namespace, name), nil)
	}
	for _, p := range slices.Backward(pods) {
		if p.Labels[appsv1.ControllerRevisionHashLabelKey] != revision {
			c.DeletePod(journal.Kubernetes, p, nil)
			return
		}
		if !serving(p) {
			return
		}
	}
}

func (c *Cluster) addOrdinal(set *appsv1.StatefulSet, name, revision string) {
	p := podFrom(StatefulSets, set, &set.Spec.Template)
	p.Name = name
	p.Labels = withLabel(p.Labels, appsv1.ControllerRevisionHashLabelKey, revision)
	for _, template := range set.Spec.VolumeClaimTemplates {
		claim := template.DeepCopy()
		claim.Namespace = set.Namespace
		claim.Name = template.Name + "-" + name
		if c.Get(Claims, claim.Namespace, claim.Name) == nil {
			claim.Status.Phase = corev1.ClaimPending
			c.Put(Claims, claim)
		}
		p.Spec.Volumes = append(slices.Clip(p.Spec.Volumes), corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
		}})
	}
	c.AddPod(p)
}
