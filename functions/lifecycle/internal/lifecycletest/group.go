package lifecycletest

import (
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/platform/names"
)

// Members gives the lifecycle state of each instance in a group, by id.
type Members map[string]types.LifecycleState

// Group returns the group "web" with drover's tag. The spec is nil for one that has left the manifests.
func Group(spec *config.NodeGroup, members Members) *asg.Group {
	description := types.AutoScalingGroup{
		AutoScalingGroupName: new("web"),
		Tags:                 []types.TagDescription{{Key: new(names.TagCluster), Value: new("demo")}},
	}
	for id, state := range members {
		description.Instances = append(description.Instances, types.Instance{InstanceId: &id, LifecycleState: state})
	}
	return asg.New(description, spec)
}
