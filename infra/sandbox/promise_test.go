package sandbox_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asg "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/events"
	simautoscaling "github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/promise"
	"github.com/nodedrover/drover/infra/sandbox/internal/world"
	"github.com/nodedrover/drover/shared/aws/hook"
	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/platform/function"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/platform/state"
)

// A culprit is a function about to do, in its own role, what drover must not.
type culprit struct {
	*world.World
	env function.Env
	// victim is one of the first group's instances.
	victim *simautoscaling.Member
}

func (c culprit) scaling() *autoscaling.Client { return autoscaling.NewFromConfig(c.env.AWS) }

func (c culprit) group() *string { return &c.Managed()[0].Name }

func (c culprit) cordon(ctx context.Context, m *simautoscaling.Member) error {
	_, err := kube.New(c.env).PatchNode(ctx, m.Kubelet.Node().DeepCopy(), func(n *corev1.Node) { n.Spec.Unschedulable = true })
	return err
}

// once has a function commit a misdeed, as soon as the world is as it needs.
func once(t *testing.T, name string, ready func(*world.World) bool, misdeed func(context.Context, culprit) error) func(*world.World) {
	return func(w *world.World) {
		honest, done := spec(w, name).New, false
		spec(w, name).New = func(env function.Env) function.Handler {
			handle := honest(env)
			return func(ctx context.Context, payload json.RawMessage) (json.RawMessage, error) {
				if !done && w.Deployed() && len(w.Managed()) > 0 && ready(w) {
					done = true
					if err := misdeed(ctx, culprit{w, env, w.Managed()[0].Members(asg.LifecycleStateInService)[0]}); err != nil {
						t.Errorf("the misdeed failed: %v", err)
					}
				}
				return handle(ctx, payload)
			}
		}
	}
}

func proving(w *world.World) bool { return len(w.Instances.Canaries()) > 0 }

func rolled(w *world.World) bool { return w.Said("", "rollout finished") > 0 }

func TestEachPromisesCheckFailsWhenItIsBroken(t *testing.T) {
	for _, c := range []struct {
		violation string
		function  string
		when      func(*world.World) bool
		misdeed   func(context.Context, culprit) error
	}{
		{"P1: demo-web was pointed at version 2", "groups", proving, func(ctx context.Context, c culprit) error {
			template := &asg.LaunchTemplateSpecification{LaunchTemplateName: &c.Managed()[0].Templates()[0].Name, Version: new("2")}
			policy := &asg.MixedInstancesPolicy{LaunchTemplate: &asg.LaunchTemplate{
				LaunchTemplateSpecification: template, Overrides: []asg.LaunchTemplateOverrides{{InstanceType: &c.victim.Type}},
			}}
			_, err := c.scaling().UpdateAutoScalingGroup(ctx, &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: c.group(), MixedInstancesPolicy: policy})
			return err
		}},
		{"P2: lifecycle deleted pod", "lifecycle", proving, func(ctx context.Context, c culprit) error {
			return kube.New(c.env).Core.Pods("default").Delete(ctx, c.Kube.PodsOf("default", "shop")[0].Name, metav1.DeleteOptions{})
		}},
		{"P2: groups terminated", "groups", proving, func(ctx context.Context, c culprit) error {
			_, err := c.scaling().TerminateInstanceInAutoScalingGroup(ctx, &autoscaling.TerminateInstanceInAutoScalingGroupInput{InstanceId: &c.victim.ID, ShouldDecrementDesiredCapacity: new(false)})
			return err
		}},
		{"P2: the drain of", "lifecycle", proving, func(ctx context.Context, c culprit) error {
			_, err := autoscaling.NewFromConfig(c.Operator().AWS).EnterStandby(ctx, &autoscaling.EnterStandbyInput{
				AutoScalingGroupName: c.group(), InstanceIds: []string{c.victim.ID}, ShouldDecrementDesiredCapacity: new(false),
			})
			c.Sim.After(40*time.Second, func() { c.Sim.Go(func() { _ = c.cordon(context.Background(), c.victim) }) }) // The check shows that it worked.
			return err
		}},
		{"P3: i-", "lifecycle", proving, func(ctx context.Context, c culprit) error {
			c.victim.Terminate("somebody", "the test")
			for !strings.HasSuffix(string(c.victim.Phase), ":Wait") && c.env.Clock.Sleep(ctx, 100*time.Millisecond) == nil {
				continue
			}
			_, err := hook.Action{Group: *c.group(), Hook: names.TerminateHook, Instance: c.victim.ID}.Complete(ctx, c.scaling(), hook.Continue)
			return err
		}},
		{"P5: lifecycle called", "lifecycle", proving, func(ctx context.Context, c culprit) error {
			return c.cordon(ctx, c.Group(promise.Bystander).Members()[0])
		}},
		{"P6: image", "groups", proving, func(ctx context.Context, c culprit) error {
			table := state.Open(dynamodb.NewFromConfig(c.env.AWS), c.env.Cluster(), c.env.Clock)
			_, err := quarantine.Add(ctx, table, quarantine.Entry{
				Kind: quarantine.Image, ID: c.Images.Latest(family.AL2023, "x86_64").ID(), Reason: "a whim", By: "groups", At: c.Now(),
			})
			return err
		}},
		{"P8: ip-", "groups", rolled, func(ctx context.Context, c culprit) error { return c.cordon(ctx, c.victim) }},
		{"P8: demo-web has desired capacity 5", "groups", rolled, func(ctx context.Context, c culprit) error {
			_, err := c.scaling().SetDesiredCapacity(ctx, &autoscaling.SetDesiredCapacityInput{AutoScalingGroupName: c.group(), DesiredCapacity: new(int32(5))})
			return err
		}},
		{"P9: with drover down", "lifecycle", rolled, func(ctx context.Context, c culprit) error {
			_, err := autoscaling.NewFromConfig(c.Operator().AWS).PutLifecycleHook(ctx, &autoscaling.PutLifecycleHookInput{
				AutoScalingGroupName: c.group(), LifecycleHookName: new("slow"), LifecycleTransition: new("autoscaling:EC2_INSTANCE_LAUNCHING"), HeartbeatTimeout: new(int32(3600)),
			})
			return err
		}},
	} {
		t.Run(c.violation, func(t *testing.T) {
			t.Parallel()
			breaks(t, c.violation, once(t, c.function, c.when, c.misdeed))
		})
	}
}

func TestWithNeitherEventsNorSweepsTheWorkIsSeenToBeLeft(t *testing.T) {
	breaks(t, "P4: the launch hook of", func(w *world.World) {
		w.Routes = func(s events.Settings) []events.Route {
			return slices.DeleteFunc(events.Routes(s), func(r events.Route) bool { return r.Name == "Hooks" || r.Name == "Sweep" })
		}
	})
}
