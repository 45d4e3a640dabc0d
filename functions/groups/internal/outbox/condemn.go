package outbox

import (
	"context"
	"encoding/base64"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/platform/awserr"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

func (s *Sender) condemn(ctx context.Context, v groupstate.Condemnation) error {
	if v.Canary != "" {
		err := groupstate.Consoles.Update(ctx, s.table, v.Entry.ID, func(c *groupstate.Console) error {
			if c.Instance != v.Canary {
				*c = groupstate.Console{Group: v.Entry.Group, Instance: v.Canary, At: v.Entry.At, Output: s.console(ctx, v.Canary)}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	added, err := quarantine.Add(ctx, s.table, v.Entry)
	if added && v.Entry.Kind == quarantine.Image {
		s.env.Log.Warn(v.Entry.Group + ": image " + v.Entry.ID + " is quarantined")
		s.askRefresh(ctx)
	}
	return err
}

func (s *Sender) vouch(ctx context.Context, group string, v groupstate.Voucher) error {
	news, err := quarantine.Vouch(ctx, s.table, v.Kind, v.ID, group)
	if news && v.Kind == quarantine.Image {
		s.env.Log.Info(group + ": runs quarantined image " + v.ID + " well, so it is kept only from the groups where it failed")
		s.askRefresh(ctx)
	}
	return err
}

// askRefresh may fail, since the catalog follows the quarantine at its next refresh anyway.
func (s *Sender) askRefresh(ctx context.Context) {
	if err := events.Publish(ctx, s.bus, events.RefreshRequested{Cluster: s.env.Cluster()}); err != nil {
		s.env.Log.Warn("cannot ask for a refresh", "error", err)
	}
}

// console returns the end of an instance's console output, or why there is none.
func (s *Sender) console(ctx context.Context, id string) string {
	out, err := s.ec2.GetConsoleOutput(ctx, &ec2.GetConsoleOutputInput{InstanceId: &id, Latest: aws.Bool(true)})
	if awserr.Is(err, "UnsupportedOperation") { // Only Nitro instances have the latest.
		out, err = s.ec2.GetConsoleOutput(ctx, &ec2.GetConsoleOutputInput{InstanceId: &id})
	}
	var text []byte
	if err == nil {
		text, err = base64.StdEncoding.DecodeString(aws.ToString(out.Output))
	}
	if err != nil {
		return "(the console output could not be read: " + awserr.Message(err) + ")"
	}
	const kept = 32 << 10
	return strings.ToValidUTF8(string(text[max(len(text)-kept, 0):]), "?")
}
