package instance

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/shared/platform/names"
)

// Canaries returns a cluster's canaries. Those that were launched with plain tag keys
// come back with the usual keys too, so callers need know only one spelling.
func Canaries(ctx context.Context, api API, cluster string) ([]Instance, error) {
	plain := names.PlainTag(names.TagCanary)
	found, err := describe(ctx, api, types.Filter{Name: aws.String("tag-key"), Values: []string{names.TagCanary, plain}})
	if err != nil {
		return nil, err
	}
	var canaries []Instance
	for _, i := range found {
		if i.Tags[plain] != "" {
			for _, key := range names.CanaryTags() {
				i.Tags[key] = i.Tags[names.PlainTag(key)]
			}
		}
		if i.Tags[names.TagCluster] == cluster {
			canaries = append(canaries, i)
		}
	}
	return canaries, nil
}
