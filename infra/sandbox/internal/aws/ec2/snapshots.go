package ec2

import (
	"cmp"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

// AddSnapshot adds a completed snapshot of a volume; an empty id is made up.
func (e *EC2) AddSnapshot(id string, gib int32) *types.Snapshot {
	id = cmp.Or(id, e.ids.ID("snap"))
	s := &types.Snapshot{SnapshotId: &id, VolumeSize: &gib, State: types.SnapshotStateCompleted}
	e.snapshots = append(e.snapshots, s)
	return s
}

// Snapshot returns the snapshot of that id, or nil. Images' own are not kept.
func (e *EC2) Snapshot(id string) *types.Snapshot { return e.snapshotListing().find(id) }

func (e *EC2) snapshotListing() listing[types.Snapshot] {
	id := func(s *types.Snapshot) string { return *s.SnapshotId }
	return listing[types.Snapshot]{
		items: e.snapshots, id: id, notFound: "InvalidSnapshot.NotFound", fields: Fields[*types.Snapshot]{"snapshot-id": id},
	}
}

func (e *EC2) describeSnapshots(r *wire.Request, in *ec2.DescribeSnapshotsInput) (*ec2.DescribeSnapshotsOutput, error) {
	if len(in.OwnerIds)+len(in.RestorableByUserIds) > 0 {
		return nil, r.Unmodelled("snapshots by owner or by permission")
	}
	page, token, err := e.snapshotListing().page(r, in.SnapshotIds, in.Filters, in.NextToken, in.MaxResults)
	return &ec2.DescribeSnapshotsOutput{Snapshots: page, NextToken: token}, err
}
