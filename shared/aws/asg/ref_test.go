package asg_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/shared/aws/asg"
)

func TestSlotFor(t *testing.T) {
	g := asg.New(types.AutoScalingGroup{MixedInstancesPolicy: &types.MixedInstancesPolicy{LaunchTemplate: &types.LaunchTemplate{
		LaunchTemplateSpecification: asg.Ref{ID: "lt-x86", Version: "1"}.Specification(),
		Overrides: []types.LaunchTemplateOverrides{
			{InstanceType: new("m5.large")},
			{InstanceType: new("m7g.large"), LaunchTemplateSpecification: asg.Ref{ID: "lt-arm", Version: "1"}.Specification()},
		},
	}}}, nil)
	for _, c := range []struct {
		instanceTypes []string
		want          string
	}{
		{[]string{"c7g.large", "m7g.large"}, "lt-arm"},
		{[]string{"m7g.large", "m5.large"}, "lt-x86"},
		{[]string{"g5.xlarge"}, ""},
	} {
		if slot, found := g.SlotFor(c.instanceTypes); slot.Ref.ID != c.want || found != (c.want != "") {
			t.Errorf("for %v, got %q and %t, want %q", c.instanceTypes, slot.Ref.ID, found, c.want)
		}
	}
}
