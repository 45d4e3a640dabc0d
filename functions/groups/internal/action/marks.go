package action

import (
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/records/autoscale"
)

const outdatedTaint = names.Prefix + "outdated"

// Each of Cluster Autoscaler's marks goes on a Node along with an annotation of
// drover's, so that a mark that somebody else set is never taken off.
const (
	ownScaleDownDisabled = names.Prefix + "shielded"
	toBeDeleted          = "ToBeDeletedByClusterAutoscaler"
	ownToBeDeleted       = names.Prefix + "scaling-down"
)

// Marks are what drover puts on a Node for the length of some work.
type Marks struct {
	// Outdated steers pods to other nodes, so that they move only once.
	Outdated bool
	// Shielded keeps autoscalers off. They count an instance in Standby as
	// capacity, and would remove its idle replacement.
	Shielded bool
	// ScalingDownSince is zero unless the scaler is removing the node.
	ScalingDownSince time.Time
	// Leaving leaves the Node's permits as they are.
	Leaving bool
	// Autoscaled leaves the scaler's own mark as it is.
	Autoscaled bool
}

// Apply makes the Node carry these marks and no other of drover's.
func (m Marks) Apply(node *corev1.Node) {
	if !m.Autoscaled {
		autoscale.MarkUnneeded(node, time.Time{})
	}
	if !m.Leaving {
		drain.Permits{}.Write(node)
	}
	if m.Outdated {
		addTaint(node, corev1.Taint{Key: outdatedTaint, Effect: corev1.TaintEffectPreferNoSchedule})
	} else {
		removeTaint(node, outdatedTaint)
	}
	if !m.shieldIsOn(node) {
		m.applyShield(node)
	}
	if !m.scaleDownIsOn(node) {
		m.applyScaleDown(node)
	}
}

// On reports whether Apply would leave the Node as it is.
func (m Marks) On(node *corev1.Node) bool {
	if !m.Autoscaled && !autoscale.UnneededSince(node).IsZero() {
		return false
	}
	if !m.Leaving && node.Annotations[drain.PermitsAnnotation] != "" {
		return false
	}
	return m.Outdated == hasTaint(node, outdatedTaint) && m.shieldIsOn(node) && m.scaleDownIsOn(node)
}

func (m Marks) shieldIsOn(node *corev1.Node) bool {
	if m.Shielded {
		return Shielded(node)
	}
	return node.Annotations[ownScaleDownDisabled] == ""
}

func (m Marks) applyShield(node *corev1.Node) {
	if !m.Shielded {
		delete(node.Annotations, autoscale.ScaleDownDisabled)
		delete(node.Annotations, ownScaleDownDisabled)
		return
	}
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, autoscale.ScaleDownDisabled, "true")
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, ownScaleDownDisabled, "true")
}

func (m Marks) scaleDownIsOn(node *corev1.Node) bool {
	if m.ScalingDownSince.IsZero() {
		return node.Annotations[ownToBeDeleted] == ""
	}
	return hasTaint(node, toBeDeleted)
}

func (m Marks) applyScaleDown(node *corev1.Node) {
	if m.ScalingDownSince.IsZero() {
		delete(node.Annotations, ownToBeDeleted)
		removeTaint(node, toBeDeleted)
		return
	}
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, ownToBeDeleted, "true")
	since := strconv.FormatInt(m.ScalingDownSince.Unix(), 10)
	addTaint(node, corev1.Taint{Key: toBeDeleted, Value: since, Effect: corev1.TaintEffectNoSchedule})
}

// Shielded reports whether autoscalers will leave the Node alone, whoever asked them to.
func Shielded(node *corev1.Node) bool { return node.Annotations[autoscale.ScaleDownDisabled] == "true" }

func hasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
}

func addTaint(node *corev1.Node, taint corev1.Taint) {
	if !hasTaint(node, taint.Key) {
		node.Spec.Taints = append(node.Spec.Taints, taint)
	}
}

func removeTaint(node *corev1.Node, key string) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
}
