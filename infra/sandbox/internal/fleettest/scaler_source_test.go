package fleettest_test

import (
	"context"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asg "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
)

// besideWorkers deploys an empty web beside an empty adopted group that follows $Latest.
func besideWorkers(t *testing.T, mixed bool) world {
	t.Parallel()
	w := prepare(t, sandboxtest.Options{AdoptedSizes: map[string]int{"old": -1}},
		web(autoscaled, "size: {min: 0, max: 10, desired: 0}", "labels: {pool: web}"), adopted("old", "adopt: {name: workers}\n"+autoscaled))
	w.AddGroup(sandboxtest.OwnersGroup{Name: "workers", Group: func(in *autoscaling.CreateAutoScalingGroupInput) {
		in.LaunchTemplate.Version = new("$Latest")
		if mixed {
			in.MixedInstancesPolicy = &asg.MixedInstancesPolicy{LaunchTemplate: &asg.LaunchTemplate{
				LaunchTemplateSpecification: in.LaunchTemplate, Overrides: []asg.LaunchTemplateOverrides{{InstanceType: new("m5.large")}},
			}}
			in.LaunchTemplate = nil
		}
	}})
	return w.deploy()
}

func TestAGroupWhoseDisksCannotBeReadKeepsNoOtherFromGrowing(t *testing.T) {
	w := besideWorkers(t, true)
	_, err := ec2.NewFromConfig(w.Operator().AWS).DeleteLaunchTemplate(context.Background(), &ec2.DeleteLaunchTemplateInput{LaunchTemplateName: new("workers")})
	w.must(err)
	w.Group("workers").SetDesired(1)
	w.Run(2 * time.Minute)
	w.Kube.Deploy(k8s.Workload{Name: "shop", Replicas: 1, NodeSelector: map[string]string{"pool": "web"}})
	w.await(10*time.Minute, "web to grow", func() bool { return w.Group("web").Ready() == 1 })
}

func TestAScanReadsAnOwnersTemplateOnce(t *testing.T) {
	w := besideWorkers(t, false)
	w.Kube.Deploy(k8s.Workload{Name: "shop", Replicas: 1, NodeSelector: map[string]string{"pool": "nowhere"}})
	w.Run(10 * time.Minute)
	since := w.Now()
	w.Run(10 * time.Minute)
	calls := w.Calls(since).Where(func(c *wire.Call) bool { return c.Caller.Name == "scaler" }).Count()
	// With nothing to do but one pod that fits nowhere, the scaler models the groups once a minute.
	reads := calls["ec2:DescribeLaunchTemplateVersions"]
	w.want(reads == 10, "got %d reads of the template in ten minutes, want 10", reads)
}
