package promise

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/world"
	"github.com/nodedrover/drover/shared/platform/names"
)

// watchLeftovers checks that work which has ended left nothing behind.
func watchLeftovers(w *world.World) Check {
	return func() []string { return Leftovers(w) }
}

// Leftovers names the cordons, marks, Standby instances and canaries that there
// are, and the sizes that are not the owner's. After an uninstall it also names
// the hooks, and the groups that cannot launch.
func Leftovers(w *world.World) (found []string) {
	for _, i := range w.Instances.Canaries() {
		found = append(found, "canary "+i.ID+" still runs")
	}
	for _, g := range w.Managed() {
		for _, m := range g.Members() {
			if strings.HasSuffix(string(m.Phase), "Standby") {
				found = append(found, m.ID+" is still in Standby")
			} else if node := m.Kubelet.Node(); node != nil && m.Phase == "InService" {
				found = append(found, marks(node)...)
			}
		}
		if asked := ownersFigure(w, g); g.Desired() != asked && !w.SpecOf(g.Name).Autoscale.Enabled {
			found = append(found, fmt.Sprintf("%s has desired capacity %d, and its owner asked for %d", g.Name, g.Desired(), asked))
		}
		if w.Deployed() {
			continue
		}
		if err := g.Launchable(); err != nil {
			found = append(found, fmt.Sprintf("%s cannot launch: %v", g.Name, err))
		}
		for _, h := range g.Hooks() {
			if name := *h.LifecycleHookName; name == names.LaunchHook || name == names.TerminateHook {
				found = append(found, g.Name+" still has the hook "+name)
			}
		}
	}
	return found
}

func marks(node *corev1.Node) (found []string) {
	if node.Spec.Unschedulable {
		found = append(found, node.Name+" is still cordoned")
	}
	for _, taint := range node.Spec.Taints {
		if strings.HasPrefix(taint.Key, names.Prefix) || strings.HasSuffix(taint.Key, "ClusterAutoscaler") {
			found = append(found, node.Name+" still has the taint "+taint.Key)
		}
	}
	for _, key := range []string{corev1.LabelNodeExcludeBalancers, "cluster-autoscaler.kubernetes.io/scale-down-disabled", names.Prefix + "drain"} {
		if node.Labels[key]+node.Annotations[key] != "" {
			found = append(found, node.Name+" is still marked "+key)
		}
	}
	return found
}

func ownersFigure(w *world.World, g *autoscaling.Group) int {
	for _, change := range slices.Backward(w.Journal.DesiredChanges) {
		if change.Group == g.Name && (!change.ByDrover() || change.Action == "CreateAutoScalingGroup") {
			return change.To
		}
	}
	return 0
}
