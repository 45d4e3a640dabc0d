package golden_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/platform/state/golden"
)

func tags(t *testing.T, resource string) map[string]string {
	t.Helper()
	return golden.Entry[map[string]string](t, "format-1/aws.json", resource)
}

func TestTagsKeepTheirKeys(t *testing.T) {
	for _, test := range []struct{ resource, key, want string }{
		{"created group", names.TagCluster, "prod"},
		{"created group", names.TagGroup, "web"},
		{"created group", names.TagNodeClass, "default"},
		{"created group", names.TagDeletionPolicy, string(config.Retain)},
		{"created group", names.ClusterTag("prod"), "owned"},
		{"adopted group", names.TagAdopted, "true"},
		{"released group", names.TagReleased, "true"},
		{"launch template", names.TagBuiltFor, "prod-web"},
		{"instance", names.TagGroup, "web"},
		{"canary", names.TagCanary, "prod-web"},
		{"canary", names.TagAttempt, "1d04043a314aafe48334f837e4017119-1"},
		{"canary", names.TagExpires, "2026-10-06T10:43:58Z"},
		{"instance profile", names.TagCluster, "prod"},
		{"access entry", names.TagCluster, "prod"},
		{"parameters", names.ProvenImages("prod") + "web/amd64", "ami-0bbbbbbbbbbbbbbbb"},
	} {
		if got := tags(t, test.resource)[test.key]; got != test.want {
			t.Errorf("%s: got %s=%q, want %q", test.resource, test.key, got, test.want)
		}
	}
	wantWords(t, "deletion policy", config.Retain, config.Delete)
	wantWords(t, "lifecycle hook", names.LaunchHook, names.TerminateHook)
}

// A group that has left the manifests is known by its tags alone.
func TestAGroupIsRecognizedByItsTags(t *testing.T) {
	for _, test := range []struct {
		resource      string
		held, adopted bool
	}{
		{resource: "created group", held: true},
		{resource: "adopted group", held: true, adopted: true},
		{resource: "released group"},
	} {
		described := types.AutoScalingGroup{AutoScalingGroupName: new("group")}
		for key, value := range tags(t, test.resource) {
			described.Tags = append(described.Tags, types.TagDescription{Key: &key, Value: &value})
		}
		set := asg.Match(&config.Config{Cluster: config.Cluster{Name: "prod"}}, []types.AutoScalingGroup{described})
		group := set.Tagged("group")
		held := group != nil
		adopted := held && group.Adopted()
		if held != test.held || adopted != test.adopted {
			t.Errorf("%s: got held %t and adopted %t, want %t and %t", test.resource, held, adopted, test.held, test.adopted)
		}
	}
}
