package ec2

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

// Tags turns EC2's list into a map.
func Tags(list []types.Tag) map[string]string {
	tags := make(map[string]string, len(list))
	for _, tag := range list {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return tags
}

// TagList turns a map into EC2's list, in order of key.
func TagList(tags map[string]string) []types.Tag {
	var list []types.Tag
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, types.Tag{Key: new(key), Value: new(tags[key])})
	}
	return list
}

// CheckTags applies EC2's limits to the tags that a caller gives one resource.
func CheckTags(list []types.Tag) error {
	if len(list) > 50 {
		return wire.Errorf("TagLimitExceeded", "The maximum number of tags for a resource is 50")
	}
	if len(Tags(list)) != len(list) {
		return wire.Errorf("InvalidParameterValue", "Duplicate tag key specified")
	}
	for _, tag := range list {
		key, value := aws.ToString(tag.Key), aws.ToString(tag.Value)
		if key == "" || utf8.RuneCountInString(key) > 128 || utf8.RuneCountInString(value) > 256 {
			return wire.Errorf("InvalidParameterValue", "Tag '%s' exceeds the limits on keys and values", key)
		}
		if strings.HasPrefix(key, "aws:") {
			return wire.Errorf("InvalidParameterValue", "Tag keys starting with 'aws:' are reserved for internal use")
		}
	}
	return nil
}

// A Taggable finds a resource by id, and returns its stored map of tags.
type Taggable func(id string) (arn string, tags map[string]string, ok bool)

// RegisterTaggable lets CreateTags and DeleteTags reach another package's resources.
func (e *EC2) RegisterTaggable(find Taggable) { e.taggables = append(e.taggables, find) }

func (e *EC2) registerTags(s *wire.Service) {
	e.RegisterTaggable(func(id string) (string, map[string]string, bool) {
		if t := e.Template(id, ""); t != nil {
			return t.ARN(), t.Tags, true
		}
		return "", nil, false
	})
	wire.Write(s, e.createTags, func(in *ec2.CreateTagsInput) []wire.Resource { return e.tagged(in.Resources, in.Tags) })
	wire.Write(s, e.deleteTags, func(in *ec2.DeleteTagsInput) []wire.Resource { return e.tagged(in.Resources, in.Tags) })
}

// tagged leaves out the ids that do not exist.
func (e *EC2) tagged(ids []string, request []types.Tag) []wire.Resource {
	var resources []wire.Resource
	for _, id := range ids {
		for _, find := range e.taggables {
			if arn, tags, ok := find(id); ok {
				resources = append(resources, wire.Resource{ARN: arn, Tags: tags, RequestTags: Tags(request)})
			}
		}
	}
	return resources
}

func (e *EC2) existing(ids []string) ([]wire.Resource, error) {
	for _, id := range ids {
		if len(e.tagged([]string{id}, nil)) > 0 {
			continue
		}
		if strings.HasPrefix(id, "i-") {
			return nil, wire.Errorf("InvalidInstanceID.NotFound", "The instance ID '%s' does not exist", id)
		}
		return nil, wire.Errorf("InvalidID", "The ID '%s' is not valid", id)
	}
	return e.tagged(ids, nil), nil
}

func (e *EC2) createTags(_ *wire.Request, in *ec2.CreateTagsInput) (*ec2.CreateTagsOutput, error) {
	resources, err := e.existing(in.Resources)
	if err != nil {
		return nil, err
	}
	if err := CheckTags(in.Tags); err != nil {
		return nil, err
	}
	for _, resource := range resources {
		merged := maps.Clone(resource.Tags)
		maps.Copy(merged, Tags(in.Tags))
		maps.DeleteFunc(merged, func(key, _ string) bool { return strings.HasPrefix(key, "aws:") })
		if err := CheckTags(TagList(merged)); err != nil {
			return nil, err
		}
	}
	for _, resource := range resources {
		maps.Copy(resource.Tags, Tags(in.Tags))
	}
	return &ec2.CreateTagsOutput{}, nil
}

func (e *EC2) deleteTags(_ *wire.Request, in *ec2.DeleteTagsInput) (*ec2.DeleteTagsOutput, error) {
	resources, err := e.existing(in.Resources)
	if err != nil {
		return nil, err
	}
	for _, resource := range resources {
		maps.DeleteFunc(resource.Tags, func(key, value string) bool {
			// Naming no tag deletes them all.
			return !strings.HasPrefix(key, "aws:") && (len(in.Tags) == 0 || slices.ContainsFunc(in.Tags, func(t types.Tag) bool {
				return aws.ToString(t.Key) == key && (t.Value == nil || *t.Value == value)
			}))
		})
	}
	return &ec2.DeleteTagsOutput{}, nil
}
