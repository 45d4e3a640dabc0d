package asg_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/google/go-cmp/cmp"

	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/config"
)

// describe returns a group with tags spelled key=value.
func describe(name string, tags ...string) types.AutoScalingGroup {
	g := types.AutoScalingGroup{AutoScalingGroupName: &name}
	for _, tag := range tags {
		key, value, _ := strings.Cut(tag, "=")
		g.Tags = append(g.Tags, types.TagDescription{Key: &key, Value: &value})
	}
	return g
}

func TestMatchLeavesOtherPeoplesGroupsAlone(t *testing.T) {
	cfg := &config.Config{Cluster: config.Cluster{Name: "prod"}, NodeGroups: []config.NodeGroup{
		{Name: "by-tags", Adopt: &config.Adopt{Tags: config.AdoptTags{"team": ""}}},
		{Name: "named", Adopt: &config.Adopt{Name: "workers"}},
		{Name: "taken"},
		{Name: "web"},
	}}
	set := asg.Match(cfg, []types.AutoScalingGroup{
		describe("prod-web", "drover/cluster=prod"),
		describe("prod-taken"),
		describe("workers", "team=a"),
		describe("tagged", "team=b"),
		describe("managed", "team=c", "eks:nodegroup-name=m"),
		describe("other-stack", "team=d", "drover/cluster=test"),
		describe("other-cluster", "team=e", "kubernetes.io/cluster/test=owned"),
		describe("prod-gone", "drover/cluster=prod"),
		describe("prod-released", "drover/cluster=prod", "drover/released=true"),
		describe("unrelated"),
	})
	got := map[string]string{}
	for _, g := range set.Groups {
		got[g.Name] = g.Spec.Name
	}
	for _, g := range set.Strays {
		got[g.Name] = "stray"
	}
	for _, r := range set.Refused {
		got[r.Group] = "refused"
	}
	want := map[string]string{
		"prod-web": "web", "workers": "named", "tagged": "by-tags", "prod-gone": "stray",
		"prod-taken": "refused", "managed": "refused", "other-stack": "refused", "other-cluster": "refused",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// sized returns a group from 1 to 6 that wants 5, with the instances i-0 and up.
func sized(states ...types.LifecycleState) *asg.Group {
	g := describe("g")
	g.MinSize, g.MaxSize, g.DesiredCapacity = new(int32(1)), new(int32(6)), new(int32(5))
	for i, state := range states {
		g.Instances = append(g.Instances, types.Instance{InstanceId: new(fmt.Sprint("i-", i)), LifecycleState: state})
	}
	return asg.New(g, nil)
}

func TestAResizeMayOnlyCancelWhatHasNotLaunched(t *testing.T) {
	g := sized("InService", "InService", "Pending:Wait", "Terminating:Wait", "Standby")
	for desired, want := range map[int32]bool{0: false, 2: false, 3: true, 5: true, 6: true, 7: false} {
		if err := g.CheckResize(desired); (err == nil) != want {
			t.Errorf("to %d: got %v, want allowed %t", desired, err, want)
		}
	}
}

func TestARemovalKeepsTheMinimumAndNamesOnlyCapacity(t *testing.T) {
	g := sized("InService", "InService", "InService", "InService", "InService", "Terminating:Wait", "Standby")
	for ids, want := range map[string]bool{
		"i-0 i-1 i-2 i-3": true, "i-0 i-1 i-2 i-3 i-3 i-5": true, "i-0 i-1 i-2 i-3 i-4": false, "i-6": false, "i-0 i-9": false,
	} {
		if err := g.CheckRemoval(strings.Fields(ids)); (err == nil) != want {
			t.Errorf("%s: got %v, want allowed %t", ids, err, want)
		}
	}
}

func TestSlotsListEachTemplateOfAMixedPolicyOnce(t *testing.T) {
	g, own := describe("g"), asg.Ref{ID: "lt-arm", Version: "3"}
	g.MixedInstancesPolicy = &types.MixedInstancesPolicy{LaunchTemplate: &types.LaunchTemplate{
		LaunchTemplateSpecification: &types.LaunchTemplateSpecification{LaunchTemplateId: new("lt-main")},
		Overrides: []types.LaunchTemplateOverrides{
			{InstanceType: new("m7g.large"), LaunchTemplateSpecification: own.Specification()},
			{InstanceType: new("m6i.large")},
			{InstanceType: new("c7g.large"), LaunchTemplateSpecification: own.Specification()},
		},
	}}
	want := []asg.Slot{
		{Ref: asg.Ref{ID: "lt-main", Version: "$Default"}, InstanceTypes: []string{"m6i.large"}},
		{Ref: own, InstanceTypes: []string{"m7g.large", "c7g.large"}},
	}
	if diff := cmp.Diff(want, asg.New(g, nil).Slots()); diff != "" {
		t.Error(diff)
	}
}

func TestAProviderIDNamesItsInstance(t *testing.T) {
	for id, want := range map[string]string{
		"aws:///us-east-1a/i-0abc": "i-0abc", "aws:////i-0abc": "i-0abc", "": "", "gce://project/zone/i-0abc": "", "aws:///us-east-1a/": "",
	} {
		if got, err := asg.InstanceID(id); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v; want %q", id, got, err, want)
		}
	}
}
