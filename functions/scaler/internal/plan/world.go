package plan

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/fit"
	"github.com/nodedrover/drover/shared/kube/nodemodel"
	"github.com/nodedrover/drover/shared/kube/podrules"
	"github.com/nodedrover/drover/shared/records/autoscale"
	"github.com/nodedrover/drover/shared/template/allocatable"
)

// provisionTimeout is how long a new node has to be ready for pods.
const provisionTimeout = 15 * time.Minute

// A world is the cluster as a decision imagines it.
type world struct {
	Snapshot
	plan    Plan
	cluster *fit.Cluster
	groups  []*group
	// hosts are the real nodes, by instance id.
	hosts map[string]*fit.Host
	// open are the hosts that take pods. The first realOpen of them exist, and
	// the rest are on their way.
	open     []*fit.Host
	realOpen int
	// working names the nodes that run more than DaemonSets.
	working map[string]bool
	pending []*fit.Pod
	daemons []*fit.Pod
	totals  totals
}

type group struct {
	Group
	state autoscale.State
	// load counts the instances in each zone, in the order of Models.
	load []int
	// ready is the capacity whose Nodes have finished starting.
	ready int32
	// notReady are the launched instances that have no Node, or one that is still starting.
	notReady []string
	newNodes []newNode
}

func newWorld(s Snapshot) *world {
	w := &world{Snapshot: s, hosts: map[string]*fit.Host{}, working: map[string]bool{}}
	for _, pod := range s.Pods {
		if !isDaemon(pod) {
			w.working[pod.Spec.NodeName] = true
		}
	}
	pods := slices.Clip(s.Pods)
	for _, set := range s.DaemonSets {
		pods = append(pods, daemonPod(set))
	}
	cluster, wrapped := fit.New(pods, s.Volumes)
	w.cluster = cluster
	w.daemons = wrapped[len(s.Pods):]
	for _, g := range s.Groups {
		w.groups = append(w.groups, &group{Group: g, state: g.State, load: make([]int, len(g.Models))})
	}
	byName := w.addNodes()
	w.realOpen = len(w.open)
	for _, p := range wrapped[:len(s.Pods)] {
		// A pod that has preempted others has its place, though it is not bound yet.
		if h := byName[cmp.Or(p.Spec.NodeName, p.Status.NominatedNodeName)]; h != nil {
			cluster.Place(p, h)
		} else if Pending(p.Pod) {
			w.pending = append(w.pending, p)
		}
	}
	return w
}

// Pending reports whether a pod calls for a node: the scheduler has found no place
// for it, and it is not expendable.
func Pending(pod *corev1.Pod) bool {
	if pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil {
		return false
	}
	if podrules.Expendable(pod) || kube.DaemonSetOf(pod) != "" {
		return false
	}
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
	})
}

// daemonPod returns the pod that a DaemonSet would put on a new node.
func daemonPod(set *appsv1.DaemonSet) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: *set.Spec.Template.Spec.DeepCopy()}
	pod.Namespace = set.Namespace
	pod.Name = set.Name
	for i, c := range pod.Spec.Containers {
		// Admission makes a missing request equal to its limit in a pod, but not in a template.
		for name, limit := range c.Resources.Limits {
			if _, set := c.Resources.Requests[name]; !set {
				if pod.Spec.Containers[i].Resources.Requests == nil {
					pod.Spec.Containers[i].Resources.Requests = corev1.ResourceList{}
				}
				pod.Spec.Containers[i].Resources.Requests[name] = limit
			}
		}
	}
	return pod
}

func young(node *corev1.Node, now time.Time) bool {
	return now.Sub(node.CreationTimestamp.Time) < provisionTimeout
}

func schedulable(node *corev1.Node) bool {
	return kube.Ready(node) && !node.Spec.Unschedulable
}

// starting reports whether a group's new node is not ready for pods yet.
func (w *world) starting(g *group, node *corev1.Node) bool {
	awaited := g.state.Awaiting && !node.CreationTimestamp.Time.Before(g.state.Grew)
	isNew := young(node, w.Now) || awaited
	if !isNew || node.Spec.Unschedulable {
		return false
	}
	// Feature labels may still come until the launch hook ends.
	if m, _ := g.Member(kube.InstanceID(node)); m.Launching() && !w.working[node.Name] {
		return true
	}
	// A device plugin offers its resource a while after the node is Ready.
	for _, name := range []corev1.ResourceName{allocatable.NVIDIAGPU, allocatable.AMDGPU, allocatable.Neuron} {
		expected := len(g.Models) > 0 && amount(g.Models[0].Status.Allocatable, name) > 0
		if expected && amount(node.Status.Allocatable, name) == 0 {
			return true
		}
	}
	return !kube.Ready(node) || slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return nodemodel.StartupTaint(g.Spec, t.Key) || t.Key == corev1.TaintNodeNotReady
	})
}

func amount(list corev1.ResourceList, name corev1.ResourceName) int64 {
	quantity := list[name]
	return quantity.MilliValue()
}

// addNodes adds the real nodes. One that is starting is left to addUpcomingNodes.
func (w *world) addNodes() map[string]*fit.Host {
	owners := map[string]*group{}
	for _, g := range w.groups {
		for _, m := range g.Members {
			owners[m.ID] = g
		}
	}
	byName := map[string]*fit.Host{}
	for _, node := range w.Nodes {
		id := kube.InstanceID(node)
		if g := owners[id]; g != nil && w.starting(g, node) {
			continue
		}
		h := w.cluster.Add(node)
		byName[node.Name] = h
		w.hosts[id] = h
		if g := owners[id]; g == nil || !g.leaving(id) {
			w.totals.add(node, 1)
			if schedulable(node) && node.DeletionTimestamp == nil {
				w.open = append(w.open, h)
			}
		}
	}
	for _, g := range w.groups {
		w.countMembers(g)
		w.findNewNodes(g)
	}
	return byName
}

// leaving reports whether an instance is on its way out of the group.
func (g *group) leaving(id string) bool {
	m, _ := g.Member(id)
	removalPending := g.Asked && slices.Contains(g.state.Removing, id)
	return m.Leaving() || m.InStandby() || removalPending || g.disrupting(id)
}

// disrupting reports whether the groups function is taking the instance out.
func (g *group) disrupting(id string) bool {
	return g.Record.DisruptionOf(id) != nil
}

func (w *world) countMembers(g *group) {
	for _, m := range g.Members {
		if !m.Launched() {
			continue
		}
		if w.hosts[m.ID] == nil {
			g.notReady = append(g.notReady, m.ID)
			continue
		}
		g.ready += m.Weight
		if zone := g.zone(m.Zone); zone >= 0 {
			g.load[zone]++
		}
	}
}

// zone returns a zone's index in Models, or -1.
func (g *group) zone(name string) int {
	return slices.IndexFunc(g.Models, func(n *corev1.Node) bool { return n.Labels[corev1.LabelTopologyZone] == name })
}

// addUpcomingNodes adds the nodes that the groups are about to have.
func (w *world) addUpcomingNodes() {
	for _, g := range w.groups {
		if len(g.Models) == 0 || w.backedOff(g) {
			continue
		}
		missing := g.Desired - g.ready
		for _, id := range g.notReady {
			if m, _ := g.Member(id); missing > 0 {
				missing -= m.Weight
				w.open = append(w.open, w.launch(g, max(g.zone(m.Zone), 0)))
			}
		}
		for ; missing > 0; missing -= g.weight() {
			w.open = append(w.open, w.launch(g, g.nextZone()))
		}
	}
}

// nextZone is where Auto Scaling launches next: in the emptiest.
func (g *group) nextZone() int { return slices.Index(g.load, slices.Min(g.load)) }

// weight is what a node of the first type counts towards desired capacity.
func (g *group) weight() int32 {
	if p := g.ASG.MixedInstancesPolicy; p != nil && p.LaunchTemplate != nil && len(p.LaunchTemplate.Overrides) > 0 {
		return asg.Weight(p.LaunchTemplate.Overrides[0].WeightedCapacity)
	}
	return 1
}

// checkpoint returns a function that takes back the group's launches from now on,
// and every placement of a pod.
func (w *world) checkpoint(g *group) (undo func()) {
	mark := w.cluster.Mark()
	load := slices.Clone(g.load)
	totals := w.totals
	return func() {
		w.cluster.Undo(mark)
		g.load = load
		w.totals = totals
	}
}

// launch imagines a new node of the group, with its DaemonSet pods.
func (w *world) launch(g *group, zone int) *fit.Host {
	node := g.Models[zone]
	h := w.cluster.Add(node)
	for _, daemon := range w.daemons {
		if daemon.Shape.Objection(node) == "" {
			w.cluster.Place(daemon, h)
		}
	}
	g.load[zone]++
	w.totals.add(node, 1)
	return h
}
