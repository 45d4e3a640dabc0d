// Package plan decides which groups grow and which nodes go. Decide is a pure
// function of a snapshot.
package plan

import (
	"cmp"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/records/autoscale"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
)

// Actor is the function's name, in intents and in the audit log.
const Actor = "scaler"

// A Snapshot is a complete read of all that a decision rests on.
type Snapshot struct {
	Now     time.Time
	Cluster config.Cluster
	Groups  []Group
	// Nodes and Pods are the whole cluster's, without the pods that have finished.
	Nodes      []*corev1.Node
	Pods       []*corev1.Pod
	DaemonSets []*appsv1.DaemonSet
	// Volumes says where each claim, as namespace/name, can be mounted. It is nil until it has been read.
	Volumes map[string]*corev1.NodeSelector
	// Shrink is nil in a scan that only grows.
	Shrink *Shrinking
}

// Shrinking is what only a removal rests on.
type Shrinking struct {
	Budgets []*policyv1.PodDisruptionBudget
	// Owners holds the controllers that exist and would replace a pod.
	Owners map[types.UID]bool
	// DrainsAllowed is how many more nodes may enter a voluntary drain.
	DrainsAllowed int
}

// A Group is one that has autoscale enabled.
type Group struct {
	*asg.Group
	// Models has the node that it would add in each of its zones, in order. With
	// none, Unmodelled says why.
	Models     []*corev1.Node
	Unmodelled string
	State      autoscale.State
	// Record is what the groups function has stored of the group.
	Record groupstate.State
	// Asked is set while an intent about it waits for its answer.
	Asked   bool
	Failure asg.Failure
}

// A Plan is a decision. Store the States before the Intents are submitted.
type Plan struct {
	States  map[string]autoscale.State
	Intents []intent.Intent
	Marks   []Mark
	// Fitted are the pending pods that have a place once the groups have grown.
	Fitted []*corev1.Pod
	Unfit  []Unfit
	// Waiting is set when time alone will change what pending pods get.
	Waiting bool
	// NeedsVolumes voids the plan: it would let a node go that may have a local volume.
	// Read the snapshot's Volumes, and decide again.
	NeedsVolumes bool
}

// A Mark says since when a Node is unneeded; zero takes its mark off.
type Mark struct {
	Node  *corev1.Node
	Since time.Time
}

// An Unfit is a pending pod that no group grows for.
type Unfit struct {
	Pod    *corev1.Pod
	Reason string
}

// Decide returns the next step.
func Decide(s Snapshot) Plan {
	w := newWorld(s)
	halt := clusterHold(s)
	for _, g := range w.groups {
		g.state.Hold = cmp.Or(groupHold(g, s.Cluster.Name), halt)
		w.followUp(g)
	}
	w.addUpcomingNodes()
	w.grow()
	if s.Shrink != nil {
		w.shrink()
	}
	w.plan.States = map[string]autoscale.State{}
	for _, g := range w.groups {
		w.plan.States[g.Name] = g.state
	}
	return w.plan
}

// groupHold says why one group must not be scaled at all, or "".
func groupHold(g *group, cluster string) string {
	for _, key := range []string{"k8s.io/cluster-autoscaler/enabled", "k8s.io/cluster-autoscaler/" + cluster} {
		if _, tagged := g.Tags[key]; tagged {
			return "it has the tag " + key + ", by which Cluster Autoscaler finds its groups; two autoscalers would fight"
		}
	}
	return ""
}

// clusterHold halts all scaling when so many nodes are down that more would not help.
func clusterHold(s Snapshot) string {
	const (
		toleratedNodes   = 3
		toleratedPercent = 45
	)
	down := 0
	for _, node := range s.Nodes {
		if !kube.Ready(node) && !young(node, s.Now) {
			down++
		}
	}
	if down > toleratedNodes && down*100 > len(s.Nodes)*toleratedPercent {
		return "more than 45% of the cluster's nodes are not Ready"
	}
	return ""
}

func (w *world) ask(g *group, i intent.Intent) {
	i.Group = g.Name
	i.Actor = Actor
	i.At = w.Now
	w.plan.Intents = append(w.plan.Intents, i)
	g.Asked = true
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
