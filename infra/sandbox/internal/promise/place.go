package promise

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/infra/sandbox/internal/world"
)

// placeLimit is how long an evicted pod's successor may go without a node. A hard spread
// can hold it Pending until the old node has been let go, which takes a part of this.
const placeLimit = 4 * time.Minute

// successorTime is ample for a ReplicaSet to replace a pod.
const successorTime = 5 * time.Second

// places checks that drover evicts a ready pod only when there is a place for it.
type places struct {
	world  *world.World
	forced map[string]bool
	// vacancies are drover's removals that no new pod has followed yet, by controller.
	vacancies map[types.UID][]*vacancy
	// all are the vacancies that needed a place, and waiting those whose successor has no node.
	all     []*vacancy
	waiting map[types.UID]*vacancy
	// upsets are the times at which somebody else used up room, or a node failed.
	upsets []time.Time
}

// A vacancy is what a pod that drover removed leaves to its controller to fill.
type vacancy struct {
	removal *removal
	// created is when its successor appeared, and placed when that got a node or was deleted.
	created, placed time.Time
}

func watchPlaces(w *world.World) *places {
	p := &places{world: w, forced: watchForce(w), vacancies: map[types.UID][]*vacancy{}, waiting: map[types.UID]*vacancy{}}
	watchRemovals(w, p.vacated)
	w.Kube.OnPod(p.podChanged)
	w.Kube.OnNode(p.nodeChanged)
	return p
}

func (p *places) nodeChanged(before, after *corev1.Node) {
	if before == nil || !hasRoomToOffer(before) || hasRoomToOffer(after) {
		return
	}
	// An instance that has been shut down is in the journal, with who decided on that.
	if i := p.world.Instances.Get(p.world.Kube.Place(before.Name).Instance); i == nil || i.Alive() {
		p.upsets = append(p.upsets, p.world.Now())
	}
}

func hasRoomToOffer(node *corev1.Node) bool {
	pressures := []string{corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure}
	return k8s.NodeReady(node) && !slices.ContainsFunc(pressures, func(key string) bool { return hasTaint(node, key) })
}

func (p *places) podChanged(before, after *corev1.Pod) {
	pod := cmp.Or(after, before)
	if before == nil && !belongsToNode(pod) {
		p.created(pod)
	}
	if v := p.waiting[pod.UID]; v != nil && (after == nil || pod.Spec.NodeName != "") {
		v.placed = p.world.Now()
		delete(p.waiting, pod.UID)
	}
}

func (p *places) vacated(r *removal) {
	if !r.voluntary() || workloadOf(p.world, r.pod) == "" {
		return
	}
	v := &vacancy{removal: r}
	controller := metav1.GetControllerOfNoCopy(r.pod).UID
	p.vacancies[controller] = append(p.vacancies[controller], v)
	waived := r.Canary || p.forced[r.Instance] || terminatesFirst(p.world, r.Group)
	if works(p.world, r.pod) && !expendable(r.pod) && !waived {
		p.all = append(p.all, v)
	}
}

func expendable(pod *corev1.Pod) bool { return pod.Spec.Priority != nil && *pod.Spec.Priority < -10 }

func (p *places) created(pod *corev1.Pod) {
	now := p.world.Now()
	var controller types.UID
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		controller = owner.UID
	}
	i := slices.IndexFunc(p.vacancies[controller], func(v *vacancy) bool { return v.filledBy(pod, now) })
	if i < 0 {
		// drover cannot have kept room for a pod that it did not know was coming.
		p.upsets = append(p.upsets, now)
		return
	}
	v := p.vacancies[controller][i]
	p.vacancies[controller] = slices.Delete(p.vacancies[controller], i, i+1)
	v.created = now
	p.waiting[pod.UID] = v
}

// filledBy reports whether a new pod of the same controller is the removed one's successor.
// A ReplicaSet makes that at once, and a StatefulSet when the name is free again.
func (v *vacancy) filledBy(pod *corev1.Pod, now time.Time) bool {
	if metav1.GetControllerOfNoCopy(pod).Kind == k8s.StatefulSets.Kind {
		return pod.Name == v.removal.pod.Name
	}
	return now.Sub(v.removal.At) < successorTime
}

func (p *places) judge() (found violations) {
	for _, v := range p.all {
		end := v.placed
		if end.IsZero() {
			end = p.world.Now()
		}
		r := v.removal
		if v.created.IsZero() || end.Sub(v.created) < placeLimit || p.upsetBetween(r.At.Add(-race), v.created.Add(placeLimit)) {
			continue
		}
		found.add(NoPlace, r.Instance, "%s evicted %s from %s, and its successor had no node for %s",
			r.Caller, nameOf(r.pod), r.Node, end.Sub(v.created).Round(time.Second))
	}
	return found
}

// upsetBetween reports whether somebody other than drover took room away in that time.
func (p *places) upsetBetween(from, until time.Time) bool {
	upsets := slices.Clone(p.upsets)
	for _, t := range p.world.Journal.Terminations {
		if !t.ByDrover() && t.Group != Bystander && t.Group != Neighbour {
			upsets = append(upsets, t.At)
		}
	}
	for _, c := range p.world.Journal.Cordons {
		if c.On && (!c.ByDrover() || c.Doomed) {
			upsets = append(upsets, c.At)
		}
	}
	return slices.ContainsFunc(upsets, func(at time.Time) bool { return !at.Before(from) && !at.After(until) })
}
