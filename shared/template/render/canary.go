package render

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/platform/names"
)

// A Canary is the content that a template's canaries launch from.
type Canary struct {
	Template
	// Unreserved is set when the template is bound to a capacity reservation. It
	// launches outside it, for when the group has filled it.
	Unreserved *Template
	// PlainTags is set when instances read their tags from the metadata service. User data
	// may depend on that, so it stays on, and drover's tags do without their slashes.
	PlainTags bool
	// DroppedTags are the keys that had to make room for drover's own.
	DroppedTags []string
}

// CanaryOf returns the template as its canaries need it. groupTags are those that the
// group gives its instances, which a canary, being outside it, would not get.
func CanaryOf(t Template, groupTags map[string]string) Canary {
	data := t.Data
	data.UserData = cmp.Or(t.TaintedUserData, data.UserData)
	// Auto Scaling goes past both protections, but either makes TerminateInstances fail.
	data.DisableApiTermination = nil
	data.DisableApiStop = nil

	var c Canary
	data.TagSpecifications, c.DroppedTags = canaryTags(data.TagSpecifications, groupTags)
	c.Template = variant(t, "canary", data)
	if options := data.MetadataOptions; options != nil {
		c.PlainTags = options.InstanceMetadataTags == types.LaunchTemplateInstanceMetadataTagsStateEnabled
	}
	if reserved(data) {
		c.Unreserved = new(variant(t, "unreserved-canary", unreserve(data)))
	}
	return c
}

func variant(t Template, name string, data Data) Template {
	return Template{Key: t.Key + "/" + name, Image: t.Image, Data: data, Hashes: Source{Data: data}.Hashes()}
}

// taintedUserData returns the user data with which a node registers as a canary.
func (in Input) taintedUserData(p part) (*string, error) {
	tainted := *in.Group
	tainted.StartupTaints = append(slices.Clone(tainted.StartupTaints), config.Taint{Key: names.CanaryTaint, Effect: "NoSchedule"})
	userData, _, err := in.userData(p, &tainted)
	return userData, err
}

// canaryTags adds the group's tags to the template's, as Auto Scaling does, and
// leaves room for those that the launch adds.
func canaryTags(specs []types.LaunchTemplateTagSpecificationRequest, groupTags map[string]string) (kept []types.LaunchTemplateTagSpecificationRequest, dropped []string) {
	tags := map[string]string{}
	for _, spec := range specs {
		if spec.ResourceType != types.ResourceTypeInstance {
			kept = append(kept, spec)
			continue
		}
		for _, tag := range spec.Tags {
			tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
		}
	}
	maps.Copy(tags, groupTags)
	own := names.CanaryTags()
	maps.DeleteFunc(tags, func(key, _ string) bool { return strings.HasPrefix(key, "aws:") || slices.Contains(own, key) })

	keys := slices.SortedFunc(maps.Keys(tags), func(a, b string) int {
		return cmp.Or(cmp.Compare(tagWorth(b), tagWorth(a)), cmp.Compare(a, b))
	})
	room := maxTags - len(own)
	if len(keys) > room {
		dropped = keys[room:]
	}
	for _, key := range dropped {
		delete(tags, key)
	}
	if len(tags) > 0 {
		kept = append(kept, types.LaunchTemplateTagSpecificationRequest{ResourceType: types.ResourceTypeInstance, Tags: TagList(tags)})
	}
	return kept, dropped
}

// tagWorth ranks a tag by how much a canary needs it.
func tagWorth(key string) int {
	switch {
	case key == "Name", strings.HasPrefix(key, names.ClusterTag("")), strings.HasPrefix(key, "eks:"):
		return 2
	case strings.HasPrefix(key, "k8s.io/cluster-autoscaler/"):
		// Cluster Autoscaler reads these from the group alone.
		return 0
	}
	return 1
}

// reserved reports whether a launch fails when a capacity reservation has no room.
func reserved(data Data) bool {
	spec := data.CapacityReservationSpecification
	if spec == nil {
		return false
	}
	return spec.CapacityReservationTarget != nil || spec.CapacityReservationPreference == types.CapacityReservationPreferenceCapacityReservationsOnly
}

func unreserve(data Data) Data {
	data.CapacityReservationSpecification = &types.LaunchTemplateCapacityReservationSpecificationRequest{
		CapacityReservationPreference: types.CapacityReservationPreferenceNone,
	}
	// Every market but Spot is a kind of reservation.
	if market := data.InstanceMarketOptions; market != nil && market.MarketType != types.MarketTypeSpot {
		data.InstanceMarketOptions = nil
	}
	return data
}
