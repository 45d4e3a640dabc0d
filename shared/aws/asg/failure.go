package asg

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

// A Failure is a scaling activity that launched nothing.
type Failure struct {
	Message string
	At      time.Time
}

// LastFailure returns the newest among a group's latest activities, or zero.
func LastFailure(ctx context.Context, api autoscaling.DescribeScalingActivitiesAPIClient, group string) (Failure, error) {
	out, err := api.DescribeScalingActivities(ctx, &autoscaling.DescribeScalingActivitiesInput{AutoScalingGroupName: &group, MaxRecords: aws.Int32(20)})
	if err != nil {
		return Failure{}, fmt.Errorf("read the scaling activities of %s: %w", group, err)
	}
	for _, a := range out.Activities {
		if (a.StatusCode == types.ScalingActivityStatusCodeFailed || a.StatusCode == types.ScalingActivityStatusCodeCancelled) && a.StatusMessage != nil {
			return Failure{Message: *a.StatusMessage, At: aws.ToTime(a.StartTime)}, nil
		}
	}
	return Failure{}, nil
}
