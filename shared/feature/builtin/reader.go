package builtin

import (
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/nodedrover/drover/shared/aws/instance"
	"github.com/nodedrover/drover/shared/aws/instancetype"
	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/platform/clock"
)

// A Reader asks EC2 about each instance once, since none of what it reads changes
// while the instance runs. It is not for concurrent use.
type Reader struct {
	ec2   api
	clock clock.Clock
	facts map[string]Facts
}

// NewReader makes no call.
func NewReader(client *ec2.Client, c clock.Clock) *Reader {
	return &Reader{ec2: api{client.DescribeImages, client.DescribeInstances, client.DescribeInstanceTypes}, clock: c, facts: map[string]Facts{}}
}

// Keep forgets the instances that keep refuses.
func (r *Reader) Keep(keep func(id string) bool) {
	maps.DeleteFunc(r.facts, func(id string, _ Facts) bool { return !keep(id) })
}

// Read returns EC2's part of the facts, by instance id. An instance that EC2 does
// not list yet is left out.
func (r *Reader) Read(ctx context.Context, ids []string) (map[string]Facts, error) {
	fresh, err := r.describe(ctx, slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return r.facts[id].Instance.ID != "" }))
	if err != nil {
		return nil, err
	}
	var typeNames, imageIDs []string
	for _, i := range fresh {
		typeNames = append(typeNames, i.Type)
		imageIDs = append(imageIDs, i.Image)
	}
	var types instancetype.Set
	var images map[string]ami.Image
	err = clock.Together(r.clock,
		func() (err error) { types, err = instancetype.NewReader(r.ec2).Read(ctx, typeNames); return err },
		func() (err error) { images, err = ami.Describe(ctx, r.ec2, imageIDs...); return err })
	if err != nil {
		return nil, err
	}
	for _, i := range fresh {
		i.Tags = nil
		r.facts[i.ID] = Facts{Instance: i, Type: types.Types[i.Type], Image: images[i.Image]}
	}
	return r.facts, nil
}

// describe asks for a few batches at once: a new environment needs every instance, and
// their descriptions are slow to fetch and to decode.
func (r *Reader) describe(ctx context.Context, ids []string) ([]instance.Instance, error) {
	const (
		inFlight = 4
		smallest = 50
		largest  = 200
	)
	batches := slices.Collect(slices.Chunk(ids, min(max((len(ids)+inFlight-1)/inFlight, smallest), largest)))
	found := make([][]instance.Instance, len(batches))
	err := r.clock.Each(len(batches), inFlight, func(i int) (err error) {
		found[i], err = instance.ByID(ctx, r.ec2, batches[i]...)
		return err
	})
	return slices.Concat(found...), err
}
