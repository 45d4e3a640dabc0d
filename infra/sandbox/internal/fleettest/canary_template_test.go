package fleettest_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/google/go-cmp/cmp"

	simscaling "github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2instances"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// adopt returns a deployed world with one adopted group, whose images drover picks.
func adopt(t *testing.T, owners sandboxtest.OwnersGroup, line string) world {
	t.Helper()
	t.Parallel()
	w := prepare(t, sandboxtest.Options{AdoptedSizes: map[string]int{"web": -1}}, adopted("web", "adopt: {name: workers}\n"+followsImages+"\n"+line))
	owners.Name = "workers"
	w.AddGroup(owners)
	return w.deploy()
}

func numberedTags(prefix string, count int) map[string]string {
	tags := map[string]string{}
	for n := range count {
		tags[fmt.Sprint(prefix, n)] = "x"
	}
	return tags
}

func tagInstances(tags map[string]string) func(*types.RequestLaunchTemplateData) {
	return func(data *types.RequestLaunchTemplateData) {
		data.TagSpecifications = []types.LaunchTemplateTagSpecificationRequest{{ResourceType: types.ResourceTypeInstance, Tags: ec2.TagList(tags)}}
	}
}

func withMetadataTags() sandboxtest.OwnersGroup {
	return sandboxtest.OwnersGroup{
		Template: func(data *types.RequestLaunchTemplateData) {
			data.MetadataOptions = &types.LaunchTemplateInstanceMetadataOptionsRequest{InstanceMetadataTags: "enabled"}
		},
		Tags: map[string]string{"pool": "a"},
		Group: func(in *autoscaling.CreateAutoScalingGroupInput) {
			for i, tag := range in.Tags {
				in.Tags[i].PropagateAtLaunch = new(!strings.Contains(*tag.Key, "/"))
			}
		},
	}
}

func TestACanaryOfAnAwkwardAdoptedTemplateWorksAndEnds(t *testing.T) {
	for name, c := range map[string]struct {
		owners sandboxtest.OwnersGroup
		// keeps is a tag that the canary must have.
		keeps string
	}{
		"termination protection":  {sandboxtest.OwnersGroup{Template: func(d *types.RequestLaunchTemplateData) { d.DisableApiTermination = new(true) }}, names.ClusterTag("prod")},
		"stop protection":         {sandboxtest.OwnersGroup{Template: func(d *types.RequestLaunchTemplateData) { d.DisableApiStop = new(true) }}, names.ClusterTag("prod")},
		"metadata tags":           {withMetadataTags(), "pool"},
		"48 tags in the template": {sandboxtest.OwnersGroup{Template: tagInstances(numberedTags("a", 48))}, names.ClusterTag("prod")},
		"48 tags with the group's": {
			sandboxtest.OwnersGroup{Template: tagInstances(numberedTags("z", 28)), Tags: numberedTags("k8s.io/cluster-autoscaler/", 20)}, "z9",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.owners.Size = 1
			w := adopt(t, c.owners, "rollout: {mode: replace, bake: 1m}")
			before := *w.first().Template.Data
			image := w.release(false)
			canary := w.awaitCanary()
			w.awaitImage(image)
			w.want(canary.Ended() && len(w.Journal.Canaries) == 1, "got %d canaries, and the first is %s", len(w.Journal.Canaries), canary.State)
			w.want(canary.Tags[c.keeps] != "", "the canary lacks the tag %s", c.keeps)
			before.ImageId = &image
			if diff := cmp.Diff(before, *w.first().Template.Data, cmp.Exporter(func(reflect.Type) bool { return true })); diff != "" {
				t.Errorf("more than the image changed for the group's own nodes (-before +after):\n%s", diff)
			}
		})
	}
}

func TestAFailedCanaryWithMetadataTagsIsReadAndEnded(t *testing.T) {
	owners := withMetadataTags()
	owners.Size = 1
	w := adopt(t, owners, "rollout: {mode: prove}")
	w.release(true)
	canary := w.awaitCanary()
	w.want(canary.Template.Data.MetadataOptions.InstanceMetadataTags == "enabled", "the canary's user data cannot read its tags")
	w.await(time.Hour, "the canary to end", canary.Ended)
	consoles, err := groupstate.Consoles.Values(t.Context(), w.State())
	w.must(err)
	w.want(len(consoles) > 0 && strings.Contains(consoles[0].Output, "kubelet.service"), "got the consoles %+v", consoles)
}

func TestTheCanariesTemplateComesWithTheFirstChangeAndIsPruned(t *testing.T) {
	w := start(t, web("size: {min: 0, max: 1}", quick))
	w.want(len(w.EC2.Templates()) == 1, "a new group has %d templates, want 1", len(w.EC2.Templates()))
	for range 9 {
		w.awaitImage(w.release(false))
	}
	w.quiet(3*time.Hour, func() {})
	i := slices.IndexFunc(w.EC2.Templates(), func(t *ec2.Template) bool { return strings.HasSuffix(t.Name, "/canary") })
	w.want(i >= 0 && len(w.EC2.Templates()) == 2, "got %d templates, want the group's and its canaries'", len(w.EC2.Templates()))
	kept := len(w.EC2.Templates()[i].Versions)
	w.want(kept == 7, "the canaries' template has %d versions, want the first and the last six", kept)
}

func TestACanaryLaunchesInAZoneWhereItsGroupHasNodes(t *testing.T) {
	for _, name := range []string{"created", "adopted"} {
		t.Run(name, func(t *testing.T) {
			var w world
			if name == "adopted" {
				w = adopt(t, sandboxtest.OwnersGroup{Size: 3}, "rollout: {mode: prove}")
			} else {
				w = start(t, web())
			}
			// Left to itself, a fleet takes the first subnet.
			members := w.web().Members()
			slices.SortFunc(members, func(a, b *simscaling.Member) int { return strings.Compare(a.Subnet, b.Subnet) })
			empty := members[0].Zone
			w.Instances.Shortages = []ec2instances.Shortage{{Zone: empty}}
			w.terminate(members[0], 10*time.Minute)
			w.settle()
			w.Instances.Shortages = nil
			w.release(false)
			w.want(w.awaitCanary().Zone != empty, "the canary is alone in %s", empty)
		})
	}
}
