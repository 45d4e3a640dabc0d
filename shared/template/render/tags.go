package render

import (
	"maps"
	"regexp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/platform/names"
)

// Tags returns the tags of a group's templates and, when it has a class, of
// what they launch. The class is nil for an adopted group.
func Tags(cluster string, class *config.NodeClass, group *config.NodeGroup) map[string]string {
	tags := map[string]string{}
	if class != nil {
		tags["Name"] = names.AutoScalingGroup(cluster, group.Name)
		maps.Copy(tags, class.Tags)
		tags[names.ClusterTag(cluster)] = "owned"
		tags[names.TagNodeClass] = class.Name
	}
	tags[names.TagCluster] = cluster
	tags[names.TagGroup] = group.Name
	return tags
}

// MaxClassTags returns how many tags a class may have, besides Name.
func MaxClassTags() int {
	return spareTags("", &config.NodeClass{}, &config.NodeGroup{})
}

// spareTags returns how many more tags EC2 would take. It is negative if there are too many.
func spareTags(cluster string, class *config.NodeClass, group *config.NodeGroup) int {
	// The template itself takes one more tag, which names its Auto Scaling group.
	return maxTags - 1 - len(Tags(cluster, class, group))
}

// TagList spells tags for EC2, sorted by key.
func TagList(tags map[string]string) []types.Tag {
	var list []types.Tag
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, types.Tag{Key: &key, Value: new(tags[key])})
	}
	return list
}

func (in Input) tagSpecifications() []types.LaunchTemplateTagSpecificationRequest {
	resources := []types.ResourceType{types.ResourceTypeInstance, types.ResourceTypeVolume, types.ResourceTypeNetworkInterface}
	// EC2 refuses a launch whose template tags a resource that it does not create.
	if in.Group.CapacityType == config.Spot {
		resources = append(resources, types.ResourceTypeSpotInstancesRequest)
	}
	tags := TagList(Tags(in.Cluster.Name, in.Class, in.Group))
	specs := make([]types.LaunchTemplateTagSpecificationRequest, len(resources))
	for i, resource := range resources {
		specs[i] = types.LaunchTemplateTagSpecificationRequest{ResourceType: resource, Tags: tags}
	}
	return specs
}

var notInName = regexp.MustCompile(`[^-a-zA-Z0-9()._]`)

// Name names the template with that key. An adopted group's name may hold
// characters that a template's may not.
func Name(cluster, group, key string) string {
	if plain := notInName.ReplaceAllString(group, "_"); plain != group {
		group = plain + "-" + digest([]byte(group))[:10]
	}
	return names.LaunchTemplate(cluster, group, key)
}
