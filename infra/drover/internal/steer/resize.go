package steer

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/kube/podrules"
	"github.com/nodedrover/drover/shared/records/intent"
)

// Resize returns the intents that bring a group to a size. It never lowers desired
// capacity past what has launched, since the group would then choose who dies.
func Resize(ctx context.Context, client *kube.Client, g *asg.Group, size int32) ([]intent.Intent, error) {
	if size < g.Min || size > g.Max {
		return nil, fmt.Errorf("%d is outside the bounds of %s", size, g)
	}
	launched := min(g.Launched(), g.Desired)
	intents := []intent.Intent{{Kind: intent.Resize, Group: g.Name, From: g.Desired, Desired: max(size, launched)}}
	if size >= launched {
		return intents, nil
	}
	if launched == g.Desired {
		intents = nil
	}
	costs, err := readCosts(ctx, client)
	if err != nil {
		return nil, fmt.Errorf("choose the nodes to remove: %w", err)
	}
	chosen := choose(g.Members, costs, launched-size)
	if len(chosen) == 0 {
		return nil, fmt.Errorf("every instance of %s weighs more than the %d to be removed", g, launched-size)
	}
	return append(intents, intent.Intent{Kind: intent.Remove, Group: g.Name, Instances: chosen}), nil
}

// protectedCost outweighs the pods of any node, so that a protected node goes last.
const protectedCost = 1000

// readCosts says, by instance, how much its removal would disturb. An instance
// without a Node is left out, and so costs nothing.
func readCosts(ctx context.Context, client *kube.Client) (map[string]int, error) {
	podCosts := map[string]int{}
	err := kube.Visit(ctx, client.Core.Pods("").List, metav1.ListOptions{}, func(pod *corev1.Pod) error {
		podCosts[pod.Spec.NodeName] += podCost(pod)
		return nil
	})
	if err != nil {
		return nil, err
	}
	nodes, err := client.Nodes(ctx, "")
	if err != nil {
		return nil, err
	}
	costs := map[string]int{}
	for id, node := range kube.ByInstance(nodes) {
		costs[id] = nodeCost(node, podCosts[node.Name])
	}
	return costs, nil
}

func podCost(pod *corev1.Pod) int {
	switch {
	case podrules.ProtectsNode(pod):
		return protectedCost
	case podrules.MustMove(pod):
		return 1
	}
	return 0
}

func nodeCost(node *corev1.Node, podCosts int) int {
	switch {
	case drain.StatusOf(node).Phase != drain.None:
		// It costs least, so that a repeated command picks it again.
		return -1
	case podrules.Annotated(node):
		return protectedCost
	case kube.Ready(node):
		return 1 + podCosts
	}
	return 0
}

// choose takes the cheapest instances that weigh no more than units together, and
// of equals one from the fullest zone. Unlike the scaler it refuses no node, since
// a person has asked for the size. The drain still respects whatever protects one.
func choose(members []asg.Member, costs map[string]int, units int32) (chosen []string) {
	left := slices.DeleteFunc(slices.Clone(members), func(m asg.Member) bool { return !m.Launched() })
	zones := map[string]int{}
	for _, m := range left {
		zones[m.Zone]++
	}
	for {
		left = slices.DeleteFunc(left, func(m asg.Member) bool { return m.Weight > units || slices.Contains(chosen, m.ID) })
		if len(left) == 0 {
			return chosen
		}
		m := slices.MinFunc(left, func(a, b asg.Member) int { return cmp.Or(costs[a.ID]-costs[b.ID], zones[b.Zone]-zones[a.Zone]) })
		chosen = append(chosen, m.ID)
		units -= m.Weight
		zones[m.Zone]--
	}
}
