package ami

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// EC2 is the part of EC2 that this package uses.
type EC2 = ec2.DescribeImagesAPIClient

// Describe returns, by id, those of the images that can be launched. One that
// is deregistered, disabled, pending or not shared is absent, and no error.
func Describe(ctx context.Context, api EC2, ids ...string) (map[string]Image, error) {
	// EC2 takes 200 filter values in a call, and the filter on the state is one of them.
	const idsPerCall = 199
	byID := map[string]Image{}
	for batch := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(ids))), idsPerCall) {
		// Unlike ImageIds, the filter does not fail the call over one unknown id.
		images, err := describe(ctx, api, nil, filter("image-id", batch...))
		if err != nil {
			return nil, fmt.Errorf("describe images by id: %w", err)
		}
		for _, image := range images {
			byID[image.ID] = image
		}
	}
	return byID, nil
}

// Run returns the images that match the search, newest first.
func (s Search) Run(ctx context.Context, api EC2) ([]Image, error) {
	images, err := describe(ctx, api, s.Owners, s.filters()...)
	if err != nil {
		return nil, fmt.Errorf("search for images with %s: %w", s, err)
	}
	slices.SortFunc(images, ByDate)
	return images, nil
}

// describe returns every page or none, since the best image may be on any.
func describe(ctx context.Context, api EC2, owners []string, filters ...types.Filter) ([]Image, error) {
	pages := ec2.NewDescribeImagesPaginator(api, &ec2.DescribeImagesInput{
		Owners: owners, Filters: append(filters, filter("state", "available")),
		IncludeDeprecated: aws.Bool(true), MaxResults: aws.Int32(1000),
	})
	var images []Image
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, raw := range page.Images {
			if image, ok := fromEC2(raw); ok {
				images = append(images, image)
			}
		}
	}
	return images, nil
}
