package plan_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/scaler/internal/plan"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

func TestWhichPodsCallForANode(t *testing.T) {
	delay := func(d string) string { return annotated("pod-scale-up-delay", d) + "}" }
	cases{
		"one that is bound":           {pending(1, "1", "spec: {nodeName: gone}"), ""},
		"one that is being deleted":   {pending(1, "1", "metadata: {deletionTimestamp: '2026-06-01T12:00:00Z'}"), ""},
		"a DaemonSet's":               {pending(1, "1", daemon), ""},
		"one behind a gate":           {pending(1, "1", "status: {conditions: [{type: PodScheduled, reason: SchedulingGated}]}"), ""},
		"another kind of condition":   {pending(1, "1", "status: {conditions: [{type: Ready, reason: Unschedulable}]}"), ""},
		"a delay that has just ended": {pending(1, "1", delay("1m")), "g+1"},
	}.run(t)
}

func TestGrowthCountsInUnitsOfTheFirstType(t *testing.T) {
	policy := func(template *types.LaunchTemplate) func(*cluster) {
		return with(pending(2, "2", ""), func(c *cluster) {
			c.g().ASG.MixedInstancesPolicy = &types.MixedInstancesPolicy{LaunchTemplate: template}
		})
	}
	weighted := []types.LaunchTemplateOverrides{{WeightedCapacity: new("4")}, {WeightedCapacity: new("8")}}
	cases{
		"weights":      {policy(&types.LaunchTemplate{Overrides: weighted}), "g+8"},
		"no overrides": {policy(&types.LaunchTemplate{}), "g+2"},
		"no template":  {policy(nil), "g+2"},
	}.run(t)
}

func TestWhatLimitsGrowth(t *testing.T) {
	three := pending(3, "2", "")
	down := func(unready, all int, nodeAge time.Duration) func(*cluster) {
		return func(c *cluster) {
			for i := range all {
				c.addNode(0)
				if i < unready {
					with(editNode(i, notReady), age(i, nodeAge))(c)
				}
			}
			c.addGroup("wide", 4)
			c.addPods(1, nil, "3", "")
		}
	}
	cases{
		"up to the cluster's maximum":               {with(three, limits("nodes: {max: 2}")), "g+2"},
		"not the cluster's minimum":                 {with(three, limits("nodes: {min: 5}")), "g+3"},
		"an instance that is on its way":            {with(three, unjoined), "g+2"},
		"not one that the group has no room for":    {with(three, unjoined, unjoined, func(c *cluster) { c.g().Desired = 1 }), "g+2"},
		"not 45% of the nodes being down":           {down(9, 20, time.Hour), "wide+1"},
		"not nodes that are starting":               {down(4, 4, time.Minute), "wide+1"},
		"nodes that are down after fifteen minutes": {down(4, 4, 15*time.Minute), ""},
	}.run(t)
}

func TestRoomThatIsThereOrComingIsUsedFirst(t *testing.T) {
	inB := func(c *cluster) { c.g().Members[0].Zone = "b" }
	cases{
		"after a pod that fits nowhere":                   {with(joined, pending(1, "3", ""), pending(1, "1", "")), ""},
		"in the zone of an instance that has no Node yet": {with(unjoined, inB, pending(1, "1", "spec: {nodeSelector: {topology.kubernetes.io/zone: b}}")), ""},
	}.run(t, "a", "b")
}

func TestWhatAPendingPodIsTold(t *testing.T) {
	told := func(p plan.Plan) string {
		var text string
		for _, i := range p.Intents {
			text += i.Reason + ". "
		}
		for _, u := range p.Unfit {
			text += u.Reason + ". "
		}
		return fmt.Sprintf("%swaiting=%t", text, p.Waiting)
	}
	one := pending(1, "1", "")
	unmodelled := func(c *cluster) {
		c.g().Models = nil
		c.g().Unmodelled = "its type is not known"
	}
	cases{
		"one pod":                         {one, "for 1 pending pod. waiting=false"},
		"two pods":                        {pending(2, "1", ""), "for 2 pending pods. waiting=false"},
		"too large":                       {pending(1, "3", ""), "g: it requests more cpu than is free. waiting=false"},
		"too large, beside one that fits": {with(one, pending(1, "3", "")), "for 1 pending pod. g: it requests more cpu than is free. waiting=false"},
		"an unanswered request":           {with(one, func(c *cluster) { c.g().Asked = true }), "g: its size is being changed. waiting=true"},
		"a batch that is coming back":     {with(one, func(c *cluster) { c.g().Record.Unwind = &groupstate.Unwind{} }), "for 1 pending pod. waiting=false"},
		"a group with no model":           {with(one, unlaunched, unmodelled), "g: its type is not known. waiting=false"},
		"a full group in the pod's zone": {
			with(pending(1, "1", "spec: {nodeSelector: {topology.kubernetes.io/zone: b}}"), func(c *cluster) { c.g().Max = 0 }),
			"g: it is at its maximum size. waiting=false",
		},
	}.compare(t, told, "a", "b")
}

func TestOnlyANewWorkingNodeShowsThatTheModelIsWrong(t *testing.T) {
	tainted := func(more ...func(*cluster)) func(*cluster) {
		return func(c *cluster) {
			c.deliver().Spec.Taints = []corev1.Taint{{Key: "unforeseen", Effect: "NoSchedule"}}
			c.addPods(1, nil, "2", "metadata: {creationTimestamp: '2026-06-01T11:00:00Z'}")
			with(more...)(c)
		}
	}
	cases{
		"one that runs other pods does":             {tainted(func(c *cluster) { c.addPods(1, c.Nodes[0], "1500m", "") }), ""},
		"an old one does not":                       {tainted(age(0, 15*time.Minute)), "g+1"},
		"nor a cordoned one":                        {tainted(editNode(0, cordoned)), "g+1"},
		"nor one that is leaving":                   {tainted(disruptions(groupstate.Disruption{Instance: "i-00"})), "g+1"},
		"nor one in a zone that the group has left": {tainted(func(c *cluster) { c.g().Members[0].Zone = "z" }), "g+1"},
	}.run(t)
}
