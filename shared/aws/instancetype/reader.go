package instancetype

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// Action is the IAM action that a Reader needs.
const Action = "ec2:DescribeInstanceTypes"

// EC2's limits on the values of a filter and on a page of instance types.
const (
	batchSize = 200
	pageSize  = 100
)

// A Set answers one Read.
type Set struct {
	// Types share their slices with the Reader, so they must not be changed.
	Types map[string]Type
	// Unknown names the types that the Region does not have, in order.
	Unknown []string
}

// A Reader asks EC2 about each name once. It also remembers that a name is
// unknown, so make one for each invocation. It is safe for concurrent use.
type Reader struct {
	api ec2.DescribeInstanceTypesAPIClient

	mu      sync.Mutex
	answers map[string]*Type // nil for an unknown name
}

// NewReader returns a Reader that knows nothing yet.
func NewReader(api ec2.DescribeInstanceTypesAPIClient) *Reader {
	return &Reader{api: api, answers: map[string]*Type{}}
}

// Read describes the named types. A name is called unknown only after a
// complete reply that lacked it; a failed or partial read is an error.
func (r *Reader) Read(ctx context.Context, names []string) (Set, error) {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	for batch := range slices.Chunk(r.unasked(names), batchSize) {
		found, err := r.describe(ctx, batch)
		if err != nil {
			return Set{}, fmt.Errorf("describe instance types: %w", err)
		}
		r.remember(batch, found)
	}
	return r.recall(names), nil
}

// describe uses a filter, because one unknown name in the InstanceTypes
// parameter fails the whole call.
func (r *Reader) describe(ctx context.Context, names []string) (map[string]*Type, error) {
	pages := ec2.NewDescribeInstanceTypesPaginator(r.api, &ec2.DescribeInstanceTypesInput{
		Filters:    []types.Filter{{Name: aws.String("instance-type"), Values: names}},
		MaxResults: aws.Int32(pageSize),
	})
	found := map[string]*Type{}
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, info := range page.InstanceTypes {
			found[string(info.InstanceType)] = new(FromEC2(info))
		}
	}
	return found, nil
}

func (r *Reader) unasked(names []string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, asked := r.answers[name]
		return asked
	})
}

func (r *Reader) remember(names []string, found map[string]*Type) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range names {
		r.answers[name] = found[name]
	}
}

func (r *Reader) recall(names []string) Set {
	r.mu.Lock()
	defer r.mu.Unlock()
	set := Set{Types: make(map[string]Type, len(names))}
	for _, name := range names {
		if t := r.answers[name]; t != nil {
			set.Types[name] = *t
		} else {
			set.Unknown = append(set.Unknown, name)
		}
	}
	return set
}
