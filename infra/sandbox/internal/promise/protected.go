package promise

import (
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/infra/sandbox/internal/world"
)

// The annotations by which owners protect pods and nodes.
const (
	doNotDisrupt = "karpenter.sh/do-not-disrupt"
	safeToEvict  = "cluster-autoscaler.kubernetes.io/safe-to-evict"
)

// protections checks that voluntary work destroys nothing that cannot come back, and
// nothing that its owner protected, unless a person gave --force.
type protections struct {
	world  *world.World
	forced map[string]bool
	// changed holds when the owner last changed a running pod's or a Node's protection.
	changed map[types.UID]time.Time
	// judged counts the journal's terminations that have been looked at.
	judged int
	found  violations
}

func watchProtected(w *world.World) Judge {
	p := &protections{world: w, forced: watchForce(w), changed: map[types.UID]time.Time{}}
	w.Kube.OnPod(func(before, after *corev1.Pod) {
		if before != nil && after != nil {
			p.noteChange(before, after)
		}
	})
	w.Kube.OnNode(func(before, after *corev1.Node) {
		if before != nil && after != nil {
			p.noteChange(before, after)
		}
	})
	watchRemovals(w, p.checkRemoval)
	// A termination is judged at the instant of its call, while the Node and its volumes are still there.
	w.Account.After(func(*wire.Call) error {
		for _, t := range w.Journal.Terminations[p.judged:] {
			p.checkTermination(t)
		}
		p.judged = len(w.Journal.Terminations)
		return nil
	})
	return func() []Violation { return p.found }
}

func (p *protections) noteChange(before, after metav1.Object) {
	for _, key := range []string{doNotDisrupt, safeToEvict} {
		if before.GetAnnotations()[key] != after.GetAnnotations()[key] {
			p.changed[after.GetUID()] = p.world.Now()
		}
	}
}

func (p *protections) checkRemoval(r *removal) {
	if !r.voluntary() || p.forced[r.Instance] || finished(r.pod) {
		return
	}
	// With this annotation the owner says that the pod may be lost.
	dispensable := r.pod.Annotations[safeToEvict] == "true"
	key := p.protection(r.pod)
	switch {
	case key != "":
		p.found.add(ProtectedPodEvicted, r.Instance, "%s evicted %s, which is annotated %s", r.Caller, nameOf(r.pod), key)
	case dispensable || belongsToNode(r.pod):
		return
	case metav1.GetControllerOfNoCopy(r.pod) == nil:
		p.found.add(BarePodEvicted, r.Instance, "%s evicted %s, which nothing will start again", r.Caller, nameOf(r.pod))
	case runsToCompletion(r.pod):
		p.found.add(JobEvicted, r.Instance, "%s evicted %s, which had yet to finish its work", r.Caller, nameOf(r.pod))
	}
}

// protection returns the annotation that protects a pod, or "".
func (p *protections) protection(pod *corev1.Pod) string {
	switch {
	case p.justChanged(pod):
		return ""
	case mustNotBeDisrupted(pod, p.world.Now()):
		return doNotDisrupt
	case pod.Annotations[safeToEvict] == "false":
		return safeToEvict + "=false"
	}
	return ""
}

// mustNotBeDisrupted reports whether doNotDisrupt is in force. A duration counts from the pod's start.
func mustNotBeDisrupted(pod *corev1.Pod, now time.Time) bool {
	value := pod.Annotations[doNotDisrupt]
	if duration, err := time.ParseDuration(value); err == nil {
		return pod.Status.StartTime == nil || now.Before(pod.Status.StartTime.Add(duration))
	}
	return value == "true"
}

func (p *protections) justChanged(object metav1.Object) bool {
	return p.world.Now().Sub(p.changed[object.GetUID()]) <= race
}

func (p *protections) checkTermination(t journal.Termination) {
	member := p.world.AutoScaling.Member(t.Instance)
	if !t.ByDrover() || t.Doomed || p.forced[t.Instance] || member == nil || !member.Alive() {
		return
	}
	// Protection that the group gives every instance says nothing about this one.
	if member.Protected && !aws.ToBool(member.Group.Settings.NewInstancesProtectedFromScaleIn) {
		p.found.add(ProtectedNodeEnded, t.Instance, "%s terminated %s, which is protected from scale-in", t.Caller, t.Instance)
	}
	node := member.Kubelet.Node()
	if node == nil {
		return
	}
	if !p.justChanged(node) && node.Annotations[doNotDisrupt] == "true" {
		p.found.add(ProtectedNodeEnded, t.Instance, "%s terminated %s, whose Node is annotated %s", t.Caller, t.Instance, doNotDisrupt)
	}
	for _, object := range p.world.Kube.List(k8s.Volumes, "") {
		volume := object.(*corev1.PersistentVolume)
		known := t.At.Sub(volume.CreationTimestamp.Time) > race
		if known && volume.Status.Phase == corev1.VolumeBound && livesOn(volume, node) {
			p.found.add(LocalVolumeLost, t.Instance, "%s terminated %s, which held the bound local volume %s", t.Caller, t.Instance, volume.Name)
		}
	}
}

// livesOn reports whether a volume can be reached from that node alone.
func livesOn(volume *corev1.PersistentVolume, node *corev1.Node) bool {
	affinity := volume.Spec.NodeAffinity
	if affinity == nil || affinity.Required == nil || len(affinity.Required.NodeSelectorTerms) != 1 {
		return false
	}
	term := affinity.Required.NodeSelectorTerms[0]
	return slices.ContainsFunc(slices.Concat(term.MatchExpressions, term.MatchFields), func(r corev1.NodeSelectorRequirement) bool {
		namesNode := slices.Equal(r.Values, []string{node.Name}) || slices.Equal(r.Values, []string{node.Labels[corev1.LabelHostname]})
		return r.Operator == corev1.NodeSelectorOpIn && namesNode
	})
}
