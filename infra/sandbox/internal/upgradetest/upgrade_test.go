// Package upgradetest_test has today's functions take over a stack that the first
// release left in mid-rollout. It needs none of that release's code: package golden
// holds its calls to AWS, and what it had stored.
package upgradetest_test

import (
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/infra/sandbox/internal/promise"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/platform/state/golden"
	"github.com/nodedrover/drover/shared/records/intent"
)

func TestARolloutCarriesOnFromItsCanary(t *testing.T) {
	t.Parallel()
	s := restore(t, "canary.json")
	s.upgrade()
	s.finishRollout()

	published, err := ssm.NewFromConfig(s.Operator().AWS).GetParameter(t.Context(), &ssm.GetParameterInput{Name: new("/drover/prod/proven/web/amd64")})
	s.must(err)
	if got := *published.Parameter.Value; got != newImage {
		t.Errorf("got the proven image %s, want %s", got, newImage)
	}
	s.checkPromises()
}

func TestARolloutCarriesOnFromABlockedDrain(t *testing.T) {
	t.Parallel()
	s := restore(t, "drain.json")
	draining := s.blockDrain()
	stored := drain.StatusOf(draining.Kubelet.Node())
	s.upgrade()

	s.Run(10 * time.Minute)
	if !draining.Alive() {
		t.Fatal("the node was terminated with a pod that its budget protects")
	}
	if got := drain.StatusOf(draining.Kubelet.Node()); got.Phase != drain.Draining || got.Order != stored.Order {
		t.Errorf("got %q, want the stored drain to go on: %q", got, stored)
	}

	s.Kube.Scale("default", "ledger", 0)
	s.finishRollout()
	s.checkPromises()
}

// Today's code takes off only the marks that it knows for its own, so this finds one that is spelled anew.
func TestAnAbortTakesTheOldReleasesMarksOff(t *testing.T) {
	t.Parallel()
	s := restore(t, "drain.json")
	old := s.Group("web").Members()[:3]
	s.blockDrain()
	s.mark(old[1].NodeName(), golden.Entry[corev1.Node](t, "format-1/nodes.json", "scaling down"))
	s.upgrade()

	abort := intent.Intent{Kind: intent.Abort, Group: "prod-web", Actor: "alice", At: s.Now()}
	s.must(intent.Submit(t.Context(), s.State(), eventbridge.NewFromConfig(s.Operator().AWS), s.Cluster(), abort))
	s.await("the old nodes alone", func() bool { return slices.Equal(old, s.Group("web").Members()) })
	s.Rest(time.Hour)

	for _, member := range old {
		node := member.Kubelet.Node()
		if node.Spec.Unschedulable || len(node.Spec.Taints) > 0 || node.Labels["drover/draining"] != "" {
			t.Errorf("%s is left with %+v and the labels %v", node.Name, node.Spec, node.Labels)
		}
		for _, key := range []string{"drover/drain", "drover/shielded", "drover/scaling-down", "cluster-autoscaler.kubernetes.io/scale-down-disabled"} {
			if node.Annotations[key] != "" {
				t.Errorf("%s is left with the annotation %s", node.Name, key)
			}
		}
	}
	s.checkPromises()
}

// While a deploy swaps the code, an invocation of the old release may still be running.
func TestTheOldReleasesLeaseKeepsTodaysCodeOut(t *testing.T) {
	t.Parallel()
	s := restore(t, "canary.json")
	const term = 5 * time.Minute
	lease := golden.Items(t, "lease")[0]
	lease.Expires = s.Now().Add(term).Unix()
	s.put(lease)
	since := s.Now()
	s.upgrade()
	s.finishRollout()

	first := s.Calls(since).By("groups").Where(func(c *wire.Call) bool { return c.Service == "autoscaling" }).Writes()[0]
	if waited := first.Time.Sub(since); waited < term {
		t.Errorf("got %s after %s, want no change while the lease is held", first.Action, waited)
	}
}

// blockDrain gives the draining node the pod that held it up in the recorded run.
func (s *stack) blockDrain() *autoscaling.Member {
	member := s.Group("web").Members("Standby")[0]
	s.Kube.Deploy(k8s.Workload{Name: "ledger", Replicas: 1, MinAvailable: "1", Edit: k8s.On(member.NodeName())})
	s.Run(10 * time.Second)
	return member
}

func (s *stack) await(what string, done func() bool) {
	s.t.Helper()
	if !s.RunUntil(3*time.Hour, done) {
		s.t.Fatalf("still waiting for %s; left behind: %q", what, promise.Leftovers(s.World))
	}
}

// finishRollout waits for the end, and checks that no work was done twice.
func (s *stack) finishRollout() {
	s.t.Helper()
	s.await("every node to run the new image", func() bool {
		return !slices.ContainsFunc(s.Group("web").Members(), func(m *autoscaling.Member) bool { return m.Image != newImage })
	})
	s.Rest(time.Hour)

	const oldNodes, canaries, newNodes = 3, 1, 3
	if got, want := len(s.launched()), oldNodes+canaries+newNodes; got != want {
		s.t.Errorf("got %d instances over the whole rollout, want %d", got, want)
	}
	if got := s.Group("web").Templates()[0].Version; got != 2 {
		s.t.Errorf("the group launches version %d, want the version 2 that the old release made", got)
	}
}

// checkPromises comes last, since it changes the world.
func (s *stack) checkPromises() {
	s.t.Helper()
	if dead := s.DeadLetters(); len(dead) > 0 {
		s.t.Errorf("got the dead letters %q", dead)
	}
	for _, violation := range s.promises() {
		s.t.Error(violation)
	}
}
