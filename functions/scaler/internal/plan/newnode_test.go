package plan_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/records/autoscale"
)

// deliver adds a node that came after the pending pods did.
func (c *cluster) deliver() *corev1.Node {
	n := c.addNode(0)
	n.CreationTimestamp.Time = now
	return n
}

func TestAGroupWhoseNewNodeFailedAPodDoesNotGrowForItAgain(t *testing.T) {
	taint := []corev1.Taint{{Key: "unforeseen", Effect: "NoSchedule"}}
	cases{
		"a taint":                 {func(c *cluster) { c.deliver().Spec.Taints = taint; c.addPods(2, nil, "2", "") }, ""},
		"another group does":      {func(c *cluster) { c.deliver().Spec.Taints = taint; c.addGroup("wide", 16); c.addPods(1, nil, "2", "") }, "wide+1"},
		"one from before the pod": {func(c *cluster) { c.addNode(0).Spec.Taints = taint; c.addPods(1, nil, "2", "") }, "g+1"},
		"an unforeseen daemon":    {func(c *cluster) { c.addPods(1, c.deliver(), "500m", daemon); c.addPods(1, nil, "2", "") }, ""},
		"a smaller node": {func(c *cluster) {
			n := c.deliver()
			n.Status.Allocatable["cpu"] = resource.MustParse("1900m")
			c.addPods(1, n, "1m", "")
			c.addPods(1, nil, "2", "")
		}, ""},
		"one that other pods filled": {func(c *cluster) { c.addPods(1, c.deliver(), "1", ""); c.addPods(1, nil, "2", "") }, "g+1"},
		"one that waits for its labels is on its way": {func(c *cluster) {
			c.addNode(0).CreationTimestamp.Time = now.Add(-2 * time.Minute)
			c.g().Members[0].State, c.g().Models[0].Labels["fast"] = types.LifecycleStatePendingWait, "true"
			c.addPods(1, nil, "1", "spec: {nodeSelector: {fast: 'true'}}")
		}, ""},
	}.run(t)
	inB := pending(1, "1", "spec: {nodeSelector: {topology.kubernetes.io/zone: b}}")
	cases{
		"the other zone's turn":      {func(c *cluster) { c.deliver(); inB(c) }, "g+1"},
		"a zone that cannot deliver": {func(c *cluster) { c.deliver(); c.deliver(); inB(c) }, ""},
	}.run(t, "a", "b")
}

func TestAGroupThatCannotReplaceANodeIsNotCountedOn(t *testing.T) {
	short := func(failed time.Duration) func(*cluster) {
		return func(c *cluster) {
			c.g().Desired, c.g().Failure = 1, asg.Failure{At: now.Add(-failed)}
			c.addGroup("other", 2)
			c.addPods(1, nil, "1", "")
		}
	}
	cases{"it keeps its size, and another grows": {short(time.Minute), "other+1"}, "an old failure": {short(time.Hour), ""}}.run(t)
}

func TestNoNodeGoesOnTheStrengthOfOneThatHasNotCome(t *testing.T) {
	cases{
		"for its pods":    {func(c *cluster) { c.addPods(1, c.addNode(due), "1", ""); c.addGroup("other", 2).Desired = 1 }, ""},
		"for the minimum": {func(c *cluster) { c.addNode(due); c.g().Desired, c.g().Min = 2, 1 }, ""},
	}.run(t)
}

func TestANodeThatLacksItsGPUsIsRemovedOnlyIfIdle(t *testing.T) {
	late := func(pods int) func(*cluster) {
		return func(c *cluster) {
			c.g().Models[0].Status.Allocatable["nvidia.com/gpu"] = resource.MustParse("1")
			c.g().State = autoscale.State{Awaiting: true, Grew: now.Add(-16 * time.Minute)}
			c.addPods(pods, c.deliver(), "1", "")
		}
	}
	cases{"idle": {late(0), removed}, "working": {late(1), ""}}.run(t)
}
