package fleettest_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asg "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	simautoscaling "github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	simec2 "github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2instances"
	sandboxworld "github.com/nodedrover/drover/infra/sandbox/internal/world"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/family"
)

// The tests in this file hold the sandbox to AWS's rules. drover is not deployed.

type templateData = ec2types.RequestLaunchTemplateData

// withoutDrover returns an account, and somebody's group of three in it.
func withoutDrover(t *testing.T) (world, *simautoscaling.Group) {
	t.Parallel()
	w := prepare(t, sandboxtest.Options{}, web())
	return w, w.AddGroup(sandboxworld.OwnersGroup{Name: "workers", Size: 3})
}

// ownersVersion adds a template that would join the cluster, after an edit.
func (w world) ownersVersion(name string, edit func(*templateData)) simec2.Version {
	return w.EC2.AddTemplate(name, w.OwnersTemplate(sandboxworld.OwnersGroup{Name: name, Template: edit}), nil)
}

func specOf(v simec2.Version) *asg.LaunchTemplateSpecification {
	return &asg.LaunchTemplateSpecification{LaunchTemplateId: &v.TemplateID, Version: new("1")}
}

func (w world) wantRefusal(err error, text string) {
	w.t.Helper()
	w.want(err != nil && strings.Contains(err.Error(), text), "got the error %v, want one with %q", err, text)
}

func TestAutoScalingTakesOneReservationTarget(t *testing.T) {
	w, g := withoutDrover(t)
	aim := func(ids, groups []string) error {
		return g.Update(&autoscaling.UpdateAutoScalingGroupInput{CapacityReservationSpecification: &asg.CapacityReservationSpecification{
			CapacityReservationTarget: &asg.CapacityReservationTarget{CapacityReservationIds: ids, CapacityReservationResourceGroupArns: groups},
		}})
	}
	w.wantRefusal(aim([]string{"cr-1", "cr-2"}, nil), "one Capacity Reservation")
	w.wantRefusal(aim([]string{"cr-1"}, []string{"arn:group"}), "one Capacity Reservation")
	w.must(aim([]string{"cr-1"}, nil))
}

func TestAutoScalingReplacesInstancesWhenTheOnDemandShareChanges(t *testing.T) {
	w, g := withoutDrover(t)
	template := g.Settings.LaunchTemplate
	for _, step := range []struct {
		share    int32
		wantSpot int
	}{{100, 0}, {0, 3}, {50, 1}, {100, 0}} {
		w.must(g.Update(&autoscaling.UpdateAutoScalingGroupInput{MixedInstancesPolicy: &asg.MixedInstancesPolicy{
			LaunchTemplate:        &asg.LaunchTemplate{LaunchTemplateSpecification: template},
			InstancesDistribution: &asg.InstancesDistribution{OnDemandPercentageAboveBaseCapacity: &step.share},
		}}))
		w.Run(time.Hour)
		spot := slices.DeleteFunc(g.Members(), func(m *simautoscaling.Member) bool { return !m.Spot })
		w.want(len(spot) == step.wantSpot && len(g.Members()) == 3, "at %d%%, got %d spot of %d, want %d of 3", step.share, len(spot), len(g.Members()), step.wantSpot)
	}
	all := w.Instances.All()
	w.want(len(all) == 9, "got %d instances in all, want 3 and their 6 replacements", len(all))
	for n := 4; n < len(all); n++ {
		gap := all[n].Launched.Sub(all[n-1].Launched)
		w.want(gap >= ec2instances.StartTime, "a replacement was launched %s after the last, which was still pending", gap)
	}
}

func TestAutoScalingEmptiesARemovedZoneUnlessRebalancingIsSuspended(t *testing.T) {
	w, g := withoutDrover(t)
	stranded := g.Members()[0]
	kept := slices.DeleteFunc(strings.Split(*g.Settings.VPCZoneIdentifier, ","), func(id string) bool { return id == stranded.Subnet })
	g.Suspend("AZRebalance")
	w.must(g.Update(&autoscaling.UpdateAutoScalingGroupInput{VPCZoneIdentifier: new(strings.Join(kept, ","))}))
	w.Run(time.Hour)
	w.want(stranded.Alive(), "the instance went while AZRebalance was suspended")
	g.Suspend()
	w.Run(time.Hour)
	w.want(stranded.Ended() && len(g.Members()) == 3, "the instance is %s, in a group of %d", stranded.State, len(g.Members()))
}

func TestNoHookRunsOnTheWayIntoOrOutOfStandby(t *testing.T) {
	t.Parallel()
	for seed := range uint64(6) {
		w := prepare(t, sandboxtest.Options{Seed: seed}, web())
		g := w.AddGroup(sandboxworld.OwnersGroup{Name: "workers", Size: 1})
		for name, transition := range map[string]string{"in": "LAUNCHING", "out": "TERMINATING"} {
			w.must(g.PutHook(asg.LifecycleHookSpecification{LifecycleHookName: &name, LifecycleTransition: new("autoscaling:EC2_INSTANCE_" + transition)}))
		}
		m := g.Members()[0]
		client := autoscaling.NewFromConfig(w.Operator().AWS)
		_, err := client.EnterStandby(t.Context(), &autoscaling.EnterStandbyInput{
			AutoScalingGroupName: &g.Name, InstanceIds: []string{m.ID}, ShouldDecrementDesiredCapacity: new(true),
		})
		w.must(err)
		w.Run(time.Minute)
		_, err = client.ExitStandby(t.Context(), &autoscaling.ExitStandbyInput{AutoScalingGroupName: &g.Name, InstanceIds: []string{m.ID}})
		w.must(err)
		w.Run(time.Minute)
		w.want(m.Phase == inService, "seed %d: the instance is %s", seed, m.Phase)
	}
}

func TestAKeyMayAdmitACallerAndRefuseAutoScaling(t *testing.T) {
	w, g := withoutDrover(t)
	w.Instances.KeysRefusedToAutoScaling = []string{"key"}
	w.Instances.DefaultKey = "key"
	for name, ebs := range map[string]ec2types.LaunchTemplateEbsBlockDeviceRequest{
		"named":   {Encrypted: new(true), KmsKeyId: new("key")},
		"default": {Encrypted: new(true)},
	} {
		v := w.ownersVersion(name, func(d *templateData) {
			d.BlockDeviceMappings = []ec2types.LaunchTemplateBlockDeviceMappingRequest{{DeviceName: new("/dev/xvda"), Ebs: &ebs}}
		})
		direct, err := w.Instances.Launch(ec2instances.Launch{Template: v, Subnet: g.Members()[0].Subnet, Caller: "somebody"})
		w.must(err)
		w.must(g.Update(&autoscaling.UpdateAutoScalingGroupInput{LaunchTemplate: specOf(v), DesiredCapacity: new(int32(4))}))
		w.Run(10 * time.Minute)
		w.want(direct.Alive() && g.Ready() == 3, "with the %s key, the caller's instance is %s and the group has %d nodes", name, direct.State, g.Ready())
	}
}

func TestAnImageParameterIsResolvedAtEachLaunch(t *testing.T) {
	w, g := withoutDrover(t)
	v := w.ownersVersion("golden", func(d *templateData) { d.ImageId = new("resolve:ssm:/golden") })
	point := &autoscaling.UpdateAutoScalingGroupInput{LaunchTemplate: specOf(v)}
	first := g.Members()[0].Image
	w.wantRefusal(g.Update(point), "/golden does not exist")
	w.SSM.Set("/golden", first)
	w.wantRefusal(g.Update(point), "aws:ec2:image")
	w.SSM.Delete("/golden")
	w.SSM.SetImage("/golden", first)
	w.must(g.Update(point))

	w.Images.Publish(0, false)
	second := w.Images.Latest(family.AL2023, "x86_64").ID()
	w.SSM.Set("/golden", second)
	g.SetDesired(4)
	w.Run(5 * time.Minute)
	w.want(g.Ready() == 4 && g.Members()[3].Image == second, "got %d nodes, want a fourth on %s", g.Ready(), second)

	for resolve, want := range map[bool]string{false: "resolve:ssm:/golden", true: second} {
		out, err := ec2.NewFromConfig(w.Operator().AWS).DescribeLaunchTemplateVersions(t.Context(), &ec2.DescribeLaunchTemplateVersionsInput{
			LaunchTemplateId: &v.TemplateID, ResolveAlias: &resolve,
		})
		w.must(err)
		got := *out.LaunchTemplateVersions[0].LaunchTemplateData.ImageId
		w.want(got == want, "with ResolveAlias %v, got %s, want %s", resolve, got, want)
	}
}

func TestAnImageParameterGoesWithNoWarmPoolOrInstanceRequirements(t *testing.T) {
	w, g := withoutDrover(t)
	w.SSM.SetImage("/golden", g.Members()[0].Image)
	spec := specOf(w.ownersVersion("golden", func(d *templateData) { d.ImageId = new("resolve:ssm:/golden") }))
	w.wantRefusal(g.Update(&autoscaling.UpdateAutoScalingGroupInput{MixedInstancesPolicy: &asg.MixedInstancesPolicy{LaunchTemplate: &asg.LaunchTemplate{
		LaunchTemplateSpecification: spec, Overrides: []asg.LaunchTemplateOverrides{{InstanceRequirements: &asg.InstanceRequirements{}}},
	}}}), "attribute-based")
	g.SetWarmPool(0, false)
	w.wantRefusal(g.Update(&autoscaling.UpdateAutoScalingGroupInput{LaunchTemplate: spec}), "warm pool")
}

func TestEC2RefusesAnEFAOnACardThatTakesNone(t *testing.T) {
	w, g := withoutDrover(t)
	launch := func(name string, card int32) error {
		v := w.ownersVersion(name, func(d *templateData) {
			d.SecurityGroupIds = nil
			d.NetworkInterfaces = []ec2types.LaunchTemplateInstanceNetworkInterfaceSpecificationRequest{
				{DeviceIndex: new(int32(0))},
				{NetworkCardIndex: &card, DeviceIndex: new(int32(1)), InterfaceType: new("efa-only")},
			}
		})
		_, err := w.Instances.Launch(ec2instances.Launch{Template: v, Type: "p6-b300.48xlarge", Subnet: g.Members()[0].Subnet})
		return err
	}
	w.wantRefusal(launch("first", 0), "network card 0")
	w.wantRefusal(launch("beyond", 17), "network card 17")
	w.must(launch("last", 16))
}

func TestEC2LimitsFilters(t *testing.T) {
	w, _ := withoutDrover(t)
	describe := func(filters, values, length int) error {
		filter := ec2types.Filter{Name: new("subnet-id"), Values: slices.Repeat([]string{strings.Repeat("x", length)}, values)}
		_, err := ec2.NewFromConfig(w.Operator().AWS).DescribeSubnets(t.Context(), &ec2.DescribeSubnetsInput{Filters: slices.Repeat([]ec2types.Filter{filter}, filters)})
		return err
	}
	w.must(describe(50, 4, 255))
	w.wantRefusal(describe(51, 1, 1), "number of filters")
	w.wantRefusal(describe(3, 67, 1), "number of filter values")
	w.wantRefusal(describe(1, 1, 256), "255 characters")
}
