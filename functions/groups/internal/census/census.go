// Package census indexes all of a cluster's pods, by node and by workload, and finds
// places for those that are to move.
//
// The groups share one census, because a workload's pods can be in any of them. A decision
// only reads it. Its Claims are accepted once it stands, so the next decision sees them.
package census

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/kube/workload"
	"github.com/nodedrover/drover/shared/platform/state"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// A Census is the cluster's unfinished pods at one time, with their budgets and drover's records of them.
type Census struct {
	// Taken is when the listing began. The census may lack any pod that was made since.
	Taken time.Time

	pods       []*corev1.Pod
	byNode     map[string][]*corev1.Pod
	byWorkload map[workload.ID][]*corev1.Pod
	byName     map[string]*corev1.Node
	// byDaemonSet is nil until OfDaemonSet needs it.
	byDaemonSet map[string][]*corev1.Pod
	unsteady    []*corev1.Pod
	// budgets are by namespace.
	budgets map[string][]budget
	records map[string]state.Record[groupstate.Workload]
	// permits and statuses are by node name. They are parsed when they are first asked for.
	permits  map[string]drain.Permits
	statuses map[string]drain.Status
	// unstored are the ids of the records that accepted claims have changed.
	unstored map[string]bool
	rooms
}

type budget struct {
	*policyv1.PodDisruptionBudget
	selector labels.Selector
}

// New indexes the pods. The records are by workload id.
func New(taken time.Time, pods []*corev1.Pod, budgets []*policyv1.PodDisruptionBudget, records map[string]state.Record[groupstate.Workload]) *Census {
	c := &Census{
		Taken: taken, pods: pods, byNode: map[string][]*corev1.Pod{}, byWorkload: map[workload.ID][]*corev1.Pod{},
		budgets: map[string][]budget{}, records: records, permits: map[string]drain.Permits{}, unstored: map[string]bool{},
		statuses: map[string]drain.Status{},
	}
	for _, pod := range pods {
		c.byNode[pod.Spec.NodeName] = append(c.byNode[pod.Spec.NodeName], pod)
		if id := workload.Of(pod); id != "" {
			c.byWorkload[id] = append(c.byWorkload[id], pod)
			if !kube.PodReady(pod) || workload.Shaky(pod, taken) {
				c.unsteady = append(c.unsteady, pod)
			}
		}
	}
	for _, b := range budgets {
		// The API server stores no selector that cannot be parsed.
		if selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector); err == nil {
			c.budgets[b.Namespace] = append(c.budgets[b.Namespace], budget{b, selector})
		}
	}
	return c
}

// Size counts the pods.
func (c *Census) Size() int { return len(c.pods) }

// On returns the pods that are bound to a node, or with "" those that are bound to none.
func (c *Census) On(node string) []*corev1.Pod { return slices.Clip(c.byNode[node]) }

// Of returns a workload's pods.
func (c *Census) Of(id workload.ID) []*corev1.Pod { return slices.Clip(c.byWorkload[id]) }

// OfDaemonSet returns the pods of a DaemonSet, which is given as namespace/name.
func (c *Census) OfDaemonSet(name string) []*corev1.Pod {
	if c.byDaemonSet == nil {
		c.byDaemonSet = map[string][]*corev1.Pod{}
		for _, pod := range c.pods {
			if set := kube.DaemonSetOf(pod); set != "" {
				c.byDaemonSet[set] = append(c.byDaemonSet[set], pod)
			}
		}
	}
	return slices.Clip(c.byDaemonSet[name])
}

// Unsteady returns the workloads' pods that were not ready, or had lately crashed.
func (c *Census) Unsteady() []*corev1.Pod { return slices.Clip(c.unsteady) }

// ByName indexes the cluster's Nodes. It does so once, as hundreds of groups may ask.
func (c *Census) ByName(nodes map[string]*corev1.Node) map[string]*corev1.Node {
	if c.byName == nil {
		c.byName = make(map[string]*corev1.Node, len(nodes))
		for _, node := range nodes {
			c.byName[node.Name] = node
		}
	}
	return c.byName
}

// Budgets returns those that cover a pod.
func (c *Census) Budgets(pod *corev1.Pod) []*policyv1.PodDisruptionBudget {
	var covering []*policyv1.PodDisruptionBudget
	for _, b := range c.budgets[pod.Namespace] {
		if b.selector.Matches(labels.Set(pod.Labels)) {
			covering = append(covering, b.PodDisruptionBudget)
		}
	}
	return covering
}

// Record returns what drover remembers of a workload, which is zero if nothing.
func (c *Census) Record(id workload.ID) groupstate.Workload { return c.records[string(id)].Value }

// Recorded returns, in order, the workloads whose records match.
func (c *Census) Recorded(matches func(groupstate.Workload) bool) []workload.ID {
	var ids []workload.ID
	for id, record := range c.records {
		if record.Value.ID != "" && matches(record.Value) {
			ids = append(ids, workload.ID(id))
		}
	}
	slices.Sort(ids)
	return ids
}

// Permits returns a Node's permits.
func (c *Census) Permits(node *corev1.Node) drain.Permits {
	permits, parsed := c.permits[node.Name]
	if !parsed {
		permits = drain.PermitsOf(node)
		c.permits[node.Name] = permits
	}
	return permits
}

// Drain returns the status of a Node's drain.
func (c *Census) Drain(node *corev1.Node) drain.Status {
	status, parsed := c.statuses[node.Name]
	if !parsed {
		status = drain.StatusOf(node)
		c.statuses[node.Name] = status
	}
	return status
}

// Claims are what one decision changes in a census.
type Claims struct {
	// Records are by workload. A zero one is to be deleted.
	Records map[workload.ID]groupstate.Workload
	// Permits are by node name.
	Permits map[string]drain.Permits
	// Drains name the nodes whose drains begin, and whose pods so take room elsewhere.
	Drains []string
}

// Accept makes a decision's claims part of the census.
func (c *Census) Accept(claims Claims) {
	for id, value := range claims.Records {
		record := c.records[string(id)]
		record.ID = string(id)
		record.Value = value
		c.records[record.ID] = record
		c.unstored[record.ID] = true
	}
	maps.Copy(c.permits, claims.Permits)
	c.drains = append(c.drains, claims.Drains...)
}

// Unstored returns the records that have changed since it was last called. One with a zero value is to be deleted.
func (c *Census) Unstored() []state.Record[groupstate.Workload] {
	var records []state.Record[groupstate.Workload]
	for _, id := range slices.Sorted(maps.Keys(c.unstored)) {
		records = append(records, c.records[id])
	}
	clear(c.unstored)
	return records
}

// Stored takes a record as the table now has it, so that it can be written again.
func (c *Census) Stored(record state.Record[groupstate.Workload]) { c.records[record.ID] = record }
