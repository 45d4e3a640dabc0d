// Package hook answers the lifecycle actions that hold instances.
package hook

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/nodedrover/drover/shared/platform/awserr"
)

// API is the part of Auto Scaling that an Action uses.
type API interface {
	CompleteLifecycleAction(context.Context, *autoscaling.CompleteLifecycleActionInput, ...func(*autoscaling.Options)) (*autoscaling.CompleteLifecycleActionOutput, error)
	RecordLifecycleActionHeartbeat(context.Context, *autoscaling.RecordLifecycleActionHeartbeatInput, ...func(*autoscaling.Options)) (*autoscaling.RecordLifecycleActionHeartbeatOutput, error)
}

// A Result ends an action.
type Result string

// The results. After a terminate hook, the instance terminates with either.
const (
	Continue Result = "CONTINUE"
	Abandon  Result = "ABANDON"
)

// An Action is one hook's hold on one instance. It goes by the instance's id,
// since no API lists tokens and a sweep has none.
type Action struct{ Group, Hook, Instance string }

// Complete ends the action, and reports whether it was still active.
func (a Action) Complete(ctx context.Context, api API, result Result) (bool, error) {
	_, err := api.CompleteLifecycleAction(ctx, &autoscaling.CompleteLifecycleActionInput{
		AutoScalingGroupName: &a.Group, LifecycleHookName: &a.Hook, InstanceId: &a.Instance, LifecycleActionResult: new(string(result)),
	})
	return a.outcome("complete", err)
}

// Heartbeat restarts the action's timeout, and reports whether it is still active.
func (a Action) Heartbeat(ctx context.Context, api API) (bool, error) {
	_, err := api.RecordLifecycleActionHeartbeat(ctx, &autoscaling.RecordLifecycleActionHeartbeatInput{
		AutoScalingGroupName: &a.Group, LifecycleHookName: &a.Hook, InstanceId: &a.Instance,
	})
	return a.outcome("extend", err)
}

func (a Action) outcome(verb string, err error) (bool, error) {
	switch {
	case err == nil:
		return true, nil
	case awserr.IsValidation(err, "No active Lifecycle Action"), awserr.IsValidation(err, "not found"), awserr.IsValidation(err, "No Lifecycle Hook"):
		return false, nil
	}
	return false, fmt.Errorf("%s hook %s of instance %s: %w", verb, a.Hook, a.Instance, err)
}
