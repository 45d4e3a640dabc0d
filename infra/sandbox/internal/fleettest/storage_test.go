package fleettest_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asg "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	sandboxworld "github.com/nodedrover/drover/infra/sandbox/internal/world"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/kube/nodemodel"
	"github.com/nodedrover/drover/shared/template/built"
)

// A disk of 200 GiB offers 179Gi, once kubelet has kept back 1 GiB and a tenth.
const offeredBy200GiB = "179Gi"

// wantStorage checks that an empty group grows for a pod that needs all of so much
// ephemeral storage, and not for one that needs more.
func (w world) wantStorage(amount string) {
	w.t.Helper()
	deploy := func(name string, request resource.Quantity) {
		w.Kube.Deploy(k8s.Workload{Name: name, Replicas: 1, Edit: func(p *corev1.PodTemplateSpec) {
			p.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceEphemeralStorage: request}
		}})
		w.Run(10 * time.Minute)
	}
	tooMuch := resource.MustParse(amount)
	tooMuch.Add(resource.MustParse("1Gi"))
	deploy("too-large", tooMuch)
	w.want(len(w.Instances.All()) == 0, "the group grew for a pod of %s", &tooMuch)
	deploy("build", resource.MustParse(amount))
	w.want(w.web().Ready() == 1, "got %d nodes for a pod of %s, want 1", w.web().Ready(), amount)
	got := w.first().Kubelet.Node().Status.Allocatable.StorageEphemeral()
	w.want(got.Cmp(resource.MustParse(amount)) == 0, "the node offers %s, want %s", got, amount)
}

func TestACreatedGroupsStorageIsWhatEC2Creates(t *testing.T) {
	const ownImage = "amiSelectorTerms: [{ssmParameter: /own}]\n"
	for name, c := range map[string]struct{ class, warning string }{
		"a disk sized by its snapshot": {class: "blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {snapshotID: snap-200}}]"},
		"Bottlerocket's data disk, sized by its snapshot": {
			class: "amiSelectorTerms: [{alias: bottlerocket@latest}]\nblockDeviceMappings: [{deviceName: /dev/xvdb, ebs: {snapshotID: snap-200}}]",
		},
		"a Custom image's own disk": {class: ownImage + "amiFamily: Custom"},
		"an image that boots from another device than the one sized": {
			class:   ownImage + "amiFamily: AL2023\nblockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 500Gi}}]",
			warning: "the 500 GiB of /dev/xvda",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := prepare(t, sandboxtest.Options{}, class(c.class), web("autoscale: {enabled: true}", "size: {min: 0, max: 10, desired: 0}"))
			if snapshot := w.EC2.Snapshot("snap-200"); snapshot != nil {
				snapshot.VolumeSize = new(int32(200))
			}
			w.SSM.Set("/own", w.EC2.AddImage(ec2.ImageSpec{RootDevice: "/dev/sda1", RootGiB: 200}).ID())
			w.deploy()

			tag := w.web().Tags()[nodemodel.TagPrefix+"resources/ephemeral-storage"]
			w.want(tag == offeredBy200GiB, "Cluster Autoscaler is told of %s, want %s", tag, offeredBy200GiB)
			build, err := built.Builds.Get(context.Background(), w.State(), w.web().Name)
			w.must(err)
			warnings := strings.Join(build.Value.Warnings, "\n")
			w.want(strings.Contains(warnings, c.warning) && strings.Contains(warnings, "GiB") == (c.warning != ""), "got the warnings %q, want %q", warnings, c.warning)
			w.wantStorage(offeredBy200GiB)
		})
	}
}

func TestAnEmptyAdoptedGroupsStorageIsWhatItsTemplateCreates(t *testing.T) {
	mapping := func(device string, ebs ec2types.LaunchTemplateEbsBlockDeviceRequest) func(*templateData) {
		return func(d *templateData) {
			d.BlockDeviceMappings = append(d.BlockDeviceMappings, ec2types.LaunchTemplateBlockDeviceMappingRequest{DeviceName: &device, Ebs: &ebs})
		}
	}
	sized := ec2types.LaunchTemplateEbsBlockDeviceRequest{VolumeSize: new(int32(200))}
	for name, c := range map[string]struct {
		selector string
		owner    func(world) sandboxworld.OwnersGroup
	}{
		"a sized root": {owner: func(world) sandboxworld.OwnersGroup {
			return sandboxworld.OwnersGroup{Template: mapping("/dev/xvda", sized)}
		}},
		"a sized root, in drover's copy": {selector: "amiSelectorTerms: [{alias: al2023@latest}]", owner: func(world) sandboxworld.OwnersGroup {
			return sandboxworld.OwnersGroup{Template: mapping("/dev/xvda", sized)}
		}},
		"the image's own root": {owner: func(w world) sandboxworld.OwnersGroup {
			return sandboxworld.OwnersGroup{Image: w.EC2.AddImage(ec2.ImageSpec{RootGiB: 200})}
		}},
		"Bottlerocket's data disk, sized by its snapshot": {owner: func(w world) sandboxworld.OwnersGroup {
			ebs := ec2types.LaunchTemplateEbsBlockDeviceRequest{SnapshotId: w.EC2.AddSnapshot("", 200).SnapshotId}
			return sandboxworld.OwnersGroup{Family: family.Bottlerocket, Template: mapping("/dev/xvdb", ebs)}
		}},
		"an image named by a parameter": {owner: func(w world) sandboxworld.OwnersGroup {
			return sandboxworld.OwnersGroup{Template: func(d *templateData) {
				w.SSM.SetImage("/golden", *d.ImageId)
				d.ImageId = new("resolve:ssm:/golden")
				mapping("/dev/xvda", sized)(d)
			}}
		}},
		"the first override's own template": {owner: func(w world) sandboxworld.OwnersGroup {
			own := specOf(w.ownersVersion("large", mapping("/dev/xvda", sized)))
			return sandboxworld.OwnersGroup{Group: func(in *autoscaling.CreateAutoScalingGroupInput) {
				in.MixedInstancesPolicy = &asg.MixedInstancesPolicy{LaunchTemplate: &asg.LaunchTemplate{
					LaunchTemplateSpecification: in.LaunchTemplate,
					Overrides:                   []asg.LaunchTemplateOverrides{{InstanceType: new("m5.large"), LaunchTemplateSpecification: own}},
				}}
				in.LaunchTemplate = nil
			}}
		}},
		"a launch configuration": {owner: func(w world) sandboxworld.OwnersGroup {
			w.AutoScaling.AddLaunchConfiguration("old", w.ownersVersion("source", mapping("/dev/xvda", sized)).Data)
			return sandboxworld.OwnersGroup{Group: func(in *autoscaling.CreateAutoScalingGroupInput) {
				in.LaunchTemplate = nil
				in.LaunchConfigurationName = new("old")
			}}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			manifest := adopted("web", fmt.Sprintf("adopt: {name: workers}\nautoscale: {enabled: true}\n%s", c.selector))
			w := prepare(t, sandboxtest.Options{AdoptedSizes: map[string]int{"web": -1}}, manifest)
			owner := c.owner(w)
			owner.Name = "workers"
			w.AddGroup(owner)
			w.deploy().wantStorage(offeredBy200GiB)
		})
	}
}
