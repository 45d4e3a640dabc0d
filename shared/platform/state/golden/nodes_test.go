package golden_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/feature"
	"github.com/nodedrover/drover/shared/feature/nfd"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/kube/workload"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/platform/state/golden"
	"github.com/nodedrover/drover/shared/records/autoscale"
)

func node(t *testing.T, name string) *corev1.Node {
	t.Helper()
	return golden.Entry[*corev1.Node](t, "format-1/nodes.json", name)
}

var fullOrder = drain.Order{
	Forced:            true,
	Owner:             "lifecycle",
	Reason:            "the group is terminating its instance",
	Deadline:          minute(1),
	Group:             "prod-web",
	GiveUpAfter:       2 * time.Minute,
	DaemonSets:        drain.DaemonSetsThatOptIn,
	LoadBalancerDelay: 30 * time.Second,
	DeletePods:        true,
}

// The flags cannot all differ within one annotation, so the others tell them apart.
var drains = map[string]drain.Status{
	"draining": {
		Format:      1,
		Phase:       drain.Draining,
		Order:       fullOrder,
		Since:       minute(2),
		Blocker:     drain.Blocker{Cause: drain.Denied, Pod: "default/db-0", Budget: "default/db", Detail: "a webhook refuses", Since: minute(3)},
		Cordoned:    true,
		Excluded:    minute(4),
		Emptied:     minute(5),
		HookWaiting: true,
		Generation:  1791277200000,
	},
	"drained": {
		Format:   1,
		Phase:    drain.Drained,
		Order:    drain.Order{Owner: "groups", Reason: "outdated", Deadline: minute(1), DeletePods: true},
		Since:    minute(2),
		Cordoned: true,
	},
	"timed out": {
		Format:   1,
		Phase:    drain.TimedOut,
		Order:    drain.Order{Forced: true, Owner: "interruption", Reason: "spot", Deadline: minute(1)},
		Since:    minute(2),
		Blocker:  drain.Blocker{Cause: drain.OutOfTime, Pod: "default/db-0"},
		Cordoned: true,
	},
}

func TestPermitsKeepTheirMeaning(t *testing.T) {
	golden.Equal(t, drain.PermitsOf(node(t, "permits")), drain.Permits{
		Format: 1,
		Pods:   []drain.Permit{{Pod: "uid-1", Until: minute(1), IfUnready: true}},
		Left:   []workload.ID{"default/Deployment/shop"},
	})
}

func TestADrainsAnnotationKeepsItsMeaning(t *testing.T) {
	for name, want := range drains {
		t.Run(name, func(t *testing.T) {
			stored := node(t, name)
			golden.Equal(t, drain.StatusOf(stored), want)

			written := &corev1.Node{Spec: stored.Spec}
			want.Write(written)
			golden.Kept(t, []byte(stored.Annotations["drover/drain"]), []byte(written.Annotations["drover/drain"]))
			golden.Equal(t, written.Labels["drover/draining"], stored.Labels["drover/draining"])
		})
	}
}

func TestUndoingAStoredDrainLeavesNothingOnItsNode(t *testing.T) {
	n := node(t, "draining")
	drain.StatusOf(n).Undo(n)
	if len(n.Labels) > 0 || len(n.Annotations) > 0 || n.Spec.Unschedulable {
		t.Errorf("got the labels %v, the annotations %v and unschedulable %t, want none", n.Labels, n.Annotations, n.Spec.Unschedulable)
	}
}

func TestADrainKeepsItsWords(t *testing.T) {
	wantWords(t, "drain phase", drain.Draining, drain.Drained, drain.TimedOut)
	wantWords(t, "drain daemonSets", drain.DaemonSetsThatOptIn, drain.DaemonSetsUnlessOptOut)
	wantWords(t, "drain blocker cause",
		drain.Budget, drain.TwoBudgets, drain.DoNotDisrupt, drain.Denied,
		drain.Exiting, drain.Volume, drain.OutOfTime, drain.Unreadable)
}

func TestTheScalersMarkIsReadAndTakenOff(t *testing.T) {
	n := node(t, "unneeded")
	golden.Equal(t, autoscale.UnneededSince(n), minute(1))

	autoscale.MarkUnneeded(n, time.Time{})
	if len(n.Annotations) > 0 || len(n.Spec.Taints) > 0 {
		t.Errorf("got the annotations %v and the taints %v, want none", n.Annotations, n.Spec.Taints)
	}
}

func TestWhatFeatureRulesPutOnANodeIsTakenOff(t *testing.T) {
	n := node(t, "features")
	feature.ApplyStatus(n, nfd.Output{})
	feature.Apply(n, nfd.Output{}, true)
	if len(n.Labels)+len(n.Annotations)+len(n.Spec.Taints)+len(n.Status.Capacity) > 0 {
		t.Errorf("got %v, %v, %v and %v, want nothing", n.Labels, n.Annotations, n.Spec.Taints, n.Status.Capacity)
	}
}

func TestANodesLabelsKeepTheirKeys(t *testing.T) {
	labels := node(t, "labelled").Labels
	got := []string{labels[names.LabelGroup], labels[names.LabelNodeClass], labels[names.LabelCapacityType]}
	golden.Equal(t, got, []string{"web", "default", "on-demand"})
}
