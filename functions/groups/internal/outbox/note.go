package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/shared/platform/metric"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/platform/permission"
	"github.com/nodedrover/drover/shared/platform/state"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// tell logs a note once, and tries its notification a few times: a topic that
// stays out of reach must not keep a group from being released.
func (s *Sender) tell(ctx context.Context, group, nodeGroup string, n *groupstate.Note) error {
	if n.Tries == 0 {
		err := s.table.Audit(ctx, state.Entry{Actor: cmp.Or(n.Actor, draft.Actor), Group: group, Instance: n.Instance, Message: n.Message})
		if err != nil {
			return err
		}
		s.env.Log.Info(group + ": " + n.Message)
		if n.Milestone == events.RolloutRolledBack || n.Milestone == events.RolloutRejected {
			metric.Put(s.env, metric.FailedRollouts, 1)
		}
	}
	if n.Milestone == "" {
		return nil
	}
	err := s.notify(ctx, events.Rollout{
		Cluster: s.env.Cluster(), Group: group, NodeGroup: nodeGroup, Milestone: n.Milestone, Message: n.Message, Images: append([]string{}, n.Images...),
	})
	const tries = 5
	n.Tries++
	if err != nil && n.Tries >= tries {
		s.env.Log.Error(group+": gave up on a notification", "error", err)
		return nil
	}
	return err
}

func (s *Sender) notify(ctx context.Context, r events.Rollout) error {
	ctx, cancel := s.env.Clock.WithTimeout(ctx, callLimit)
	defer cancel()
	sent := events.Publish(ctx, s.bus, r)
	scope := permission.Scope{Partition: s.env.Partition, Region: s.env.AWS.Region, Account: s.env.Account}
	_, err := s.sns.Publish(ctx, &sns.PublishInput{
		TopicArn: new(scope.ARN("sns", names.Topic(r.Cluster))),
		// A group's name may hold what a subject may not, and a subject has 99 characters.
		Subject: new(fmt.Sprintf("drover: %s in %.60s", r.DetailType(), r.Cluster)),
		Message: new(r.Group + ": " + r.Message),
	})
	if err != nil {
		err = fmt.Errorf("notify the topic: %w", err)
	}
	return errors.Join(sent, err)
}
