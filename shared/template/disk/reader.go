package disk

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/shared/image/ami"
)

// EC2 is the part of EC2 that a Reader uses.
type EC2 = ec2.DescribeSnapshotsAPIClient

// A Reader finds the sizes of snapshots. It remembers those that it has found, which
// never change, and is not for concurrent use.
type Reader struct {
	api   EC2
	sizes map[string]int32
}

// NewReader makes no call.
func NewReader(api EC2) *Reader { return &Reader{api: api, sizes: map[string]int32{}} }

// Read returns the launch of an image with a template's mappings. It calls EC2 only
// for a mapping that leaves its size to a snapshot.
func (r *Reader) Read(ctx context.Context, image ami.Image, mappings []Mapping) (Launch, error) {
	launch := Launch{Image: image, Mappings: mappings, SnapshotGiB: map[string]int32{}}
	for _, m := range mappings {
		id := sizingSnapshot(m)
		if id == "" {
			continue
		}
		if r.sizes[id] == 0 {
			size, err := r.describe(ctx, id)
			if err != nil {
				return Launch{}, fmt.Errorf("describe snapshot %s: %w", id, err)
			}
			r.sizes[id] = size
		}
		launch.SnapshotGiB[id] = r.sizes[id]
	}
	return launch, nil
}

// describe returns zero for a snapshot that is gone or not shared. Unlike
// SnapshotIds, the filter does not fail the call over one.
func (r *Reader) describe(ctx context.Context, id string) (int32, error) {
	pages := ec2.NewDescribeSnapshotsPaginator(r.api, &ec2.DescribeSnapshotsInput{
		Filters: []types.Filter{{Name: aws.String("snapshot-id"), Values: []string{id}}},
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return 0, err
		}
		if len(page.Snapshots) > 0 {
			return aws.ToInt32(page.Snapshots[0].VolumeSize), nil
		}
	}
	return 0, nil
}
