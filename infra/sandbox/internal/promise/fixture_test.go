package promise

import (
	"context"
	"slices"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asg "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/infra/sandbox/internal/world"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
	"github.com/nodedrover/drover/shared/records/intent"
)

// A scene is a group of three nodes, in which a test plays drover's part by hand. The
// journal puts the operator's calls down to drover.
type scene struct {
	*world.World
	t     *testing.T
	group *autoscaling.Group
	// old are the instances that the group began with.
	old []*autoscaling.Member
}

// A trial is something that drover might do, and the rule that it breaks, if any.
type trial struct {
	name string
	want Rule
	play func(*scene)
}

func runTrials(t *testing.T, watch func(*world.World) Judge, trials []trial) {
	t.Helper()
	for _, c := range trials {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			config := manifesttest.Parse(t, manifesttest.Cluster(""), manifesttest.Adopted("web", "adopt: {name: web}"))
			w := world.New(config, world.Options{Seed: 1})
			defer w.Close()
			judge := watch(w)
			c.play(&scene{World: w, t: t, group: w.Group("web"), old: w.Group("web").Members()})
			found := judge()
			another := func(v Violation) bool { return v.Rule != c.want }
			if slices.ContainsFunc(found, another) || (c.want != "" && len(found) == 0) {
				t.Errorf("got %v, want the rule %q broken and no other", found, c.want)
			}
		})
	}
}

func (s *scene) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *scene) scaling() *sdk.Client { return sdk.NewFromConfig(s.Operator().AWS) }

// deploy starts the workload "app" on the first node, where it has long been running on return.
func (s *scene) deploy(w k8s.Workload) {
	w.Name = "app"
	for _, m := range s.old[1:] {
		s.cordon(m, true)
	}
	s.Kube.Deploy(w)
	s.Run(2*time.Minute + w.StartTime)
	for _, m := range s.old[1:] {
		s.cordon(m, false)
	}
	s.Run(time.Minute)
}

func (s *scene) editNode(m *autoscaling.Member, change func(*corev1.Node)) {
	node := m.Kubelet.Node().DeepCopy()
	change(node)
	s.Kube.PutNode("groups", node)
}

func (s *scene) cordon(m *autoscaling.Member, on bool) {
	s.editNode(m, func(n *corev1.Node) { n.Spec.Unschedulable = on })
}

// pod returns one of the application's pods on an instance, and a ready one if it can.
func (s *scene) pod(m *autoscaling.Member) *corev1.Pod {
	s.t.Helper()
	pods := slices.DeleteFunc(s.Kube.PodsOn(m.NodeName()), func(p *corev1.Pod) bool { return !staying(p) })
	if len(pods) == 0 {
		s.t.Fatalf("%s has no pod", m.NodeName())
	}
	return pods[max(slices.IndexFunc(pods, serving), 0)]
}

// evict cordons the first node, and evicts that many of its pods at once.
func (s *scene) evict(pods int) {
	s.t.Helper()
	s.cordon(s.old[0], true)
	for range pods {
		s.must(s.Kube.Evict("lifecycle", s.pod(s.old[0]), &metav1.DeleteOptions{}))
	}
}

func (s *scene) standby(members ...*autoscaling.Member) {
	in := &sdk.EnterStandbyInput{AutoScalingGroupName: &s.group.Name, ShouldDecrementDesiredCapacity: new(false)}
	for _, m := range members {
		in.InstanceIds = append(in.InstanceIds, m.ID)
	}
	_, err := s.scaling().EnterStandby(context.Background(), in)
	s.must(err)
}

func (s *scene) terminate(m *autoscaling.Member) {
	in := &sdk.TerminateInstanceInAutoScalingGroupInput{InstanceId: &m.ID, ShouldDecrementDesiredCapacity: new(false)}
	_, err := s.scaling().TerminateInstanceInAutoScalingGroup(context.Background(), in)
	s.must(err)
}

func (s *scene) point(template string) {
	spec := &asg.LaunchTemplateSpecification{LaunchTemplateName: &template, Version: new("1")}
	_, err := s.scaling().UpdateAutoScalingGroup(context.Background(), &sdk.UpdateAutoScalingGroupInput{AutoScalingGroupName: &s.group.Name, LaunchTemplate: spec})
	s.must(err)
}

// promote points the group at the latest image, and gives an old node a replacement.
// The other two old nodes take no pods on return.
func (s *scene) promote(replaced *autoscaling.Member) {
	s.EC2.AddTemplate("new", s.OwnersTemplate(world.OwnersGroup{Name: "new"}), nil)
	s.point("new")
	s.standby(replaced)
	s.Run(3 * time.Minute)
	for _, m := range s.old {
		s.cordon(m, m != replaced)
	}
}

// install deploys drover for the sake of its table, and switches its functions off.
func (s *scene) install() {
	s.must(s.Deploy())
	for _, spec := range s.Functions {
		s.Lambda.Function(spec.Name).Down = true
	}
}

// force has the operator ask for the first node's removal.
func (s *scene) force(force bool) { s.request(intent.Remove, force) }

func (s *scene) request(kind intent.Kind, force bool) {
	s.install()
	request := intent.Intent{Kind: kind, Group: s.group.Name, Instances: []string{s.old[0].ID}, Force: force, Actor: world.Operator, At: s.Now()}
	s.must(intent.Submit(context.Background(), s.State(), eventbridge.NewFromConfig(s.Operator().AWS), s.Cluster(), request))
}
