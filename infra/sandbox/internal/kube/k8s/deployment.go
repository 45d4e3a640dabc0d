package k8s

import (
	"encoding/json"
	"hash/fnv"
	"maps"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/rand"
)

// A deployment is what the controller knows of one Deployment.
type deployment struct {
	// sets are its ReplicaSets, oldest first.
	sets []owner
	// replicas is the size for which they were last scaled.
	replicas int
}

// hashOf names a revision of a pod template.
func hashOf(template *corev1.PodTemplateSpec) string {
	// A template holds nothing that JSON cannot.
	encoded, _ := json.Marshal(template)
	hash := fnv.New32a()
	hash.Write(encoded)
	return rand.SafeEncodeString(strconv.FormatUint(uint64(hash.Sum32()), 10))
}

func withLabel(labels map[string]string, name, value string) map[string]string {
	labels = maps.Clone(labels)
	labels[name] = value
	return labels
}

// syncDeployment takes a rolling update, or a change of size, one step further.
func (c *Cluster) syncDeployment(d *appsv1.Deployment) {
	state := c.deployments[keyOf(d)]
	if state == nil {
		state = &deployment{}
		c.deployments[keyOf(d)] = state
	}
	want := int(*d.Spec.Replicas)
	surge, unavailable := rollingLimits(d)
	current := c.currentSet(d, state)
	if state.replicas != want {
		state.replicas = want
		c.resizeSets(state.sets, want, surge)
	}
	total := c.totalScale(state.sets)
	growth := min(want+surge-total, want-c.scale(current))
	if growth > 0 {
		c.setScale(current, c.scale(current)+growth)
	}
	if c.shrinkOldSets(state.sets, current, want-unavailable) {
		c.ownerChanged(Deployments, d.Namespace, d.Name)
	}
}

func rollingLimits(d *appsv1.Deployment) (surge, unavailable int) {
	limits := d.Spec.Strategy.RollingUpdate
	// A malformed percentage counts as zero; the real server never stores one.
	surge, _ = intstr.GetScaledValueFromIntOrPercent(limits.MaxSurge, int(*d.Spec.Replicas), true)
	unavailable, _ = intstr.GetScaledValueFromIntOrPercent(limits.MaxUnavailable, int(*d.Spec.Replicas), false)
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	return surge, unavailable
}

// currentSet returns the ReplicaSet of the Deployment's template, and makes it if need be.
func (c *Cluster) currentSet(d *appsv1.Deployment, state *deployment) owner {
	hash := hashOf(&d.Spec.Template)
	o := owner{ReplicaSets, d.Namespace, d.Name + "-" + hash}
	if c.Get(ReplicaSets, o.namespace, o.name) != nil {
		return o
	}
	template := d.Spec.Template
	template.Labels = withLabel(template.Labels, appsv1.DefaultDeploymentUniqueLabelKey, hash)
	c.Put(ReplicaSets, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: o.namespace, Name: o.name, Labels: template.Labels,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(d, Deployments.GroupVersionKind)},
		},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: new(int32(0)),
			Selector: &metav1.LabelSelector{MatchLabels: withLabel(d.Spec.Selector.MatchLabels, appsv1.DefaultDeploymentUniqueLabelKey, hash)},
			Template: template,
		},
	})
	state.sets = append(state.sets, o)
	return o
}

// resizeSets shares a new size among the ReplicaSets that have pods, in proportion.
// The largest takes what rounding leaves.
func (c *Cluster) resizeSets(sets []owner, want, surge int) {
	total := c.totalScale(sets)
	if total == 0 {
		return
	}
	largest := sets[0]
	for _, set := range sets {
		if c.scale(set) > c.scale(largest) {
			largest = set
		}
	}
	if want > 0 && c.scale(largest) < total {
		want += surge
	}
	left := want
	for _, set := range sets {
		if set != largest {
			c.setScale(set, c.scale(set)*want/total)
			left -= c.scale(set)
		}
	}
	c.setScale(largest, left)
}

// shrinkOldSets takes away the old pods that can be spared, first those that are not
// ready, and reports whether there were any.
func (c *Cluster) shrinkOldSets(sets []owner, current owner, needed int) bool {
	before := c.totalScale(sets)
	spare := before - needed - (c.scale(current) - c.available(current))
	spareReady := -needed
	for _, set := range sets {
		spareReady += c.available(set)
	}
	for _, set := range sets {
		if set == current || spare <= 0 {
			continue
		}
		unready := min(spare, c.scale(set)-c.available(set))
		spare -= unready
		c.setScale(set, c.scale(set)-unready)
	}
	for _, set := range sets {
		if set == current || spareReady <= 0 {
			continue
		}
		ready := min(spareReady, c.scale(set))
		spareReady -= ready
		c.setScale(set, c.scale(set)-ready)
	}
	return c.totalScale(sets) < before
}

// available counts a ReplicaSet's ready pods, less any that it is about to delete.
func (c *Cluster) available(set owner) int { return min(c.ready[set], c.scale(set)) }

func (c *Cluster) totalScale(sets []owner) (total int) {
	for _, set := range sets {
		total += c.scale(set)
	}
	return total
}

func (c *Cluster) setScale(set owner, replicas int) {
	if c.scale(set) != replicas {
		Edit(c, ReplicaSets, set.namespace, set.name, func(o *appsv1.ReplicaSet) {
			o.Spec.Replicas = new(int32(replicas))
			o.Generation++
		})
	}
}

// deploymentOf returns the Deployment of a ReplicaSet, or else the owner itself.
func (c *Cluster) deploymentOf(o owner) owner {
	if set := c.Get(o.kind, o.namespace, o.name); set != nil {
		if ref := metav1.GetControllerOfNoCopy(set); ref != nil && ref.Kind == Deployments.Kind {
			return owner{Deployments, o.namespace, ref.Name}
		}
	}
	return o
}
