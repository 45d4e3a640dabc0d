// Package runcommand holds what everything that runs commands on nodes through
// Systems Manager has to know.
package runcommand

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
)

// InstancesPerCall is the most that SendCommand takes.
const InstancesPerCall = 50

// Online returns, in order, those of the instances whose agent is connected.
// SendCommand refuses a whole call for one that has not registered.
func Online(ctx context.Context, api ssm.DescribeInstanceInformationAPIClient, instanceIDs []string) ([]string, error) {
	var online []string
	for batch := range slices.Chunk(instanceIDs, InstancesPerCall) {
		in := &ssm.DescribeInstanceInformationInput{
			Filters:    []types.InstanceInformationStringFilter{{Key: aws.String("InstanceIds"), Values: batch}},
			MaxResults: aws.Int32(InstancesPerCall),
		}
		for pages := ssm.NewDescribeInstanceInformationPaginator(api, in); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, fmt.Errorf("ask Systems Manager which nodes it can reach: %w", err)
			}
			for _, instance := range page.InstanceInformationList {
				if instance.PingStatus == types.PingStatusOnline {
					online = append(online, aws.ToString(instance.InstanceId))
				}
			}
		}
	}
	slices.Sort(online)
	return online, nil
}
