package asg_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/shared/aws/asg"
)

func TestProtectionCountsOnlyWhenAnInstanceIsSingledOut(t *testing.T) {
	for _, c := range []struct{ instance, group, want bool }{
		{instance: true, want: true},
		{instance: true, group: true},
		{group: true},
		{},
	} {
		g := asg.New(types.AutoScalingGroup{
			NewInstancesProtectedFromScaleIn: &c.group,
			Instances:                        []types.Instance{{ProtectedFromScaleIn: &c.instance}},
		}, nil)
		if got := g.Members[0].Protected; got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
