package autoscaling

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

// Tags returns a copy of the group's tags.
func (g *Group) Tags() map[string]string {
	tags := make(map[string]string, len(g.tags))
	for key, tag := range g.tags {
		tags[key] = *tag.Value
	}
	return tags
}

// Tag sets a tag as the group's owner would.
func (g *Group) Tag(key, value string) { g.putTags([]types.Tag{{Key: &key, Value: &value}}) }

// Untag removes a tag as the group's owner would.
func (g *Group) Untag(key string) { delete(g.tags, key) }

func (g *Group) propagated() map[string]string {
	tags := g.Tags()
	maps.DeleteFunc(tags, func(key, _ string) bool { return !*g.tags[key].PropagateAtLaunch })
	return tags
}

func tagMap(list []types.Tag) map[string]string {
	tags := map[string]string{}
	for _, tag := range list {
		tags[*tag.Key] = aws.ToString(tag.Value)
	}
	return tags
}

func (g *Group) checkTags(list []types.Tag) error {
	merged := g.Tags()
	maps.Copy(merged, tagMap(list))
	if len(list) > 25 || len(merged) > 50 {
		return &types.LimitExceededFault{Message: new("A call may set 25 tags, and a group may have 50")}
	}
	for _, tag := range list {
		if key := *tag.Key; key == "" || strings.HasPrefix(key, "aws:") || utf8.RuneCountInString(key) > 128 || utf8.RuneCountInString(aws.ToString(tag.Value)) > 256 {
			return invalid("The tag '%s' is reserved, or exceeds the limits on keys and values", key)
		}
	}
	return nil
}

func (g *Group) putTags(list []types.Tag) {
	for _, tag := range list {
		g.tags[*tag.Key] = types.TagDescription{
			Key: tag.Key, Value: new(aws.ToString(tag.Value)), PropagateAtLaunch: new(aws.ToBool(tag.PropagateAtLaunch)),
			ResourceId: &g.Name, ResourceType: new("auto-scaling-group"),
		}
	}
}

func (s *AutoScaling) registerTags(service *wire.Service) {
	wire.Write(service, s.setTags, func(in *autoscaling.CreateOrUpdateTagsInput) []wire.Resource { return s.onTagged(in.Tags) })
	wire.Write(service, s.deleteTags, func(in *autoscaling.DeleteTagsInput) []wire.Resource { return s.onTagged(in.Tags) })
}

func (s *AutoScaling) onTagged(list []types.Tag) []wire.Resource {
	if len(list) == 0 {
		return nil
	}
	resources := s.on(list[0].ResourceId)
	for i := range resources {
		resources[i].RequestTags = tagMap(list)
	}
	return resources
}

func (s *AutoScaling) tagged(r *wire.Request, list []types.Tag) (*Group, error) {
	if len(list) == 0 || slices.ContainsFunc(list, func(t types.Tag) bool {
		return t.ResourceId == nil || aws.ToString(t.ResourceType) != "auto-scaling-group"
	}) {
		return nil, invalid("Incomplete tags information for these tags: a resource id and type are required")
	}
	if slices.ContainsFunc(list, func(t types.Tag) bool { return *t.ResourceId != *list[0].ResourceId }) {
		return nil, r.Unmodelled("tags of several groups")
	}
	return s.find(list[0].ResourceId)
}

func (s *AutoScaling) setTags(r *wire.Request, in *autoscaling.CreateOrUpdateTagsInput) (*autoscaling.CreateOrUpdateTagsOutput, error) {
	g, err := s.tagged(r, in.Tags)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(in.Tags, func(t types.Tag) bool { return t.PropagateAtLaunch == nil }) {
		return nil, invalid("Incomplete tags information for these tags: PropagateAtLaunch is required")
	}
	if err := g.checkTags(in.Tags); err != nil {
		return nil, err
	}
	g.putTags(in.Tags)
	g.record(r)
	return &autoscaling.CreateOrUpdateTagsOutput{}, nil
}

func (s *AutoScaling) deleteTags(r *wire.Request, in *autoscaling.DeleteTagsInput) (*autoscaling.DeleteTagsOutput, error) {
	g, err := s.tagged(r, in.Tags)
	if err != nil {
		return nil, err
	}
	if len(in.Tags) > 25 {
		return nil, invalid("A call may delete 25 tags")
	}
	for _, tag := range in.Tags {
		delete(g.tags, *tag.Key)
	}
	g.record(r)
	return &autoscaling.DeleteTagsOutput{}, nil
}
