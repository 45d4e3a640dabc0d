package sqs_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	simsqs "github.com/nodedrover/drover/infra/sandbox/internal/aws/sqs"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/sim"
	"github.com/nodedrover/drover/shared/platform/awserr"
)

func open(t *testing.T) (*sim.Sim, *simsqs.Queue, *sqs.Client) {
	a := wire.New(sim.New(1))
	t.Cleanup(a.Sim.Close)
	q := simsqs.New(a).Create("q", simsqs.Settings{Visibility: time.Minute})
	return a.Sim, q, sqs.NewFromConfig(a.Config(&wire.Caller{Admin: true}))
}

func TestAMessageIsHiddenDuringItsDelayAndWhileInFlight(t *testing.T) {
	s, q, client := open(t)
	if _, err := client.SendMessage(t.Context(), &sqs.SendMessageInput{QueueUrl: new(q.URL()), MessageBody: new("x"), DelaySeconds: 900}); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		after time.Duration
		want  int
	}{{899 * time.Second, 0}, {time.Second, 1}, {59 * time.Second, 0}, {time.Second, 1}} {
		s.Run(step.after)
		if got := len(q.Receive(10)); got != step.want {
			t.Errorf("at %s: got %d messages, want %d", s.Elapsed(), got, step.want)
		}
	}
}

func TestABatchHasLimitsAndARefusedEntryDoesNotFailIt(t *testing.T) {
	_, q, client := open(t)
	in := &sqs.SendMessageBatchInput{QueueUrl: new(q.URL())}
	for i := range 11 {
		in.Entries = append(in.Entries, types.SendMessageBatchRequestEntry{Id: new(fmt.Sprint(i)), MessageBody: new("x")})
	}
	if _, err := client.SendMessageBatch(t.Context(), in); !awserr.Is(err, "TooManyEntriesInBatchRequest") || q.Len() != 0 {
		t.Errorf("eleven entries: got %v and %d messages, want a refusal", err, q.Len())
	}
	in.Entries = in.Entries[:10]
	in.Entries[3].DelaySeconds = 901
	if out, err := client.SendMessageBatch(t.Context(), in); err != nil || len(out.Failed) != 1 || q.Len() != 9 {
		t.Errorf("one long delay: got %v, %v and %d messages, want one failed entry and 9", out, err, q.Len())
	}
}
