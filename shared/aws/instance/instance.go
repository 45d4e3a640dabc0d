// Package instance reads what EC2 says of instances.
package instance

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// API is the part of EC2 that this package uses.
type API = ec2.DescribeInstancesAPIClient

// An Instance is one machine.
type Instance struct {
	ID, Type, Image, Zone, State string
	// Reason says why it stopped or was terminated.
	Reason string
	// PrivateDNS is what its Node is probably called.
	PrivateDNS string
	// Lifecycle is spot, capacity-block and the like, and empty on demand.
	Lifecycle string
	Reserved  bool
	// ThreadsPerCore is zero when EC2 does not say.
	ThreadsPerCore int32
	Enclaves       bool
	BootMode, TPM  string
	Tags           map[string]string
}

// Group returns the name of the instance's Auto Scaling group, or "".
func (i Instance) Group() string { return i.Tags["aws:autoscaling:groupName"] }

// ByID returns those of the instances that EC2 lists, in order of id. A new one
// may be missing for a while, and a terminated one is after about an hour.
func ByID(ctx context.Context, api API, ids ...string) ([]Instance, error) {
	const valuesPerFilter = 200
	var all []Instance
	for batch := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(ids))), valuesPerFilter) {
		// Unlike InstanceIds, the filter does not fail the call over one unknown id.
		found, err := describe(ctx, api, types.Filter{Name: aws.String("instance-id"), Values: batch})
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// Tagged returns the instances that have all the tags. An empty value stands for any.
func Tagged(ctx context.Context, api API, tags map[string]string) ([]Instance, error) {
	var filters []types.Filter
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if tags[key] == "" {
			filters = append(filters, types.Filter{Name: aws.String("tag-key"), Values: []string{key}})
		} else {
			filters = append(filters, types.Filter{Name: aws.String("tag:" + key), Values: []string{tags[key]}})
		}
	}
	return describe(ctx, api, filters...)
}

func describe(ctx context.Context, api API, filters ...types.Filter) ([]Instance, error) {
	var found []Instance
	for pages := ec2.NewDescribeInstancesPaginator(api, &ec2.DescribeInstancesInput{Filters: filters, MaxResults: aws.Int32(1000)}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("describe instances: %w", err)
		}
		for _, reservation := range page.Reservations {
			for _, i := range reservation.Instances {
				found = append(found, fromEC2(i))
			}
		}
	}
	slices.SortFunc(found, func(a, b Instance) int { return strings.Compare(a.ID, b.ID) })
	return found, nil
}

func fromEC2(raw types.Instance) Instance {
	i := Instance{
		ID: aws.ToString(raw.InstanceId), Type: string(raw.InstanceType), Image: aws.ToString(raw.ImageId),
		PrivateDNS: aws.ToString(raw.PrivateDnsName), Lifecycle: string(raw.InstanceLifecycle), Reserved: raw.CapacityReservationId != nil,
		BootMode: string(raw.CurrentInstanceBootMode), TPM: aws.ToString(raw.TpmSupport), Tags: map[string]string{},
	}
	if raw.State != nil {
		i.State = string(raw.State.Name)
	}
	if raw.Placement != nil {
		i.Zone = aws.ToString(raw.Placement.AvailabilityZone)
	}
	if raw.StateReason != nil {
		i.Reason = aws.ToString(raw.StateReason.Message)
	}
	if raw.CpuOptions != nil {
		i.ThreadsPerCore = aws.ToInt32(raw.CpuOptions.ThreadsPerCore)
	}
	if raw.EnclaveOptions != nil {
		i.Enclaves = aws.ToBool(raw.EnclaveOptions.Enabled)
	}
	for _, tag := range raw.Tags {
		i.Tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return i
}
