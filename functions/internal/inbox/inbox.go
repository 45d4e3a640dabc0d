// Package inbox reads what Lambda hands a function, which is one event or a
// batch of SQS messages, and words the reply.
package inbox

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	lambdaevents "github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/shared/platform/function"
)

// A Message is one piece of work.
type Message struct {
	Body []byte
	// Sent is when it was queued; it is zero for an event that came directly.
	Sent time.Time

	id     string
	failed error
}

// Retry has the message delivered again.
func (m *Message) Retry(cause error) { m.failed = cause }

// A Batch is one invocation's messages.
type Batch struct {
	Messages []*Message
	queued   bool
}

// Open reads a payload. Anything but a batch from SQS is one message.
func Open(payload []byte) Batch {
	var event lambdaevents.SQSEvent
	if err := json.Unmarshal(payload, &event); err != nil || len(event.Records) == 0 {
		return Batch{Messages: []*Message{{Body: payload}}}
	}
	b := Batch{queued: true}
	for _, record := range event.Records {
		m := &Message{Body: []byte(record.Body), id: record.MessageId}
		if sent, err := strconv.ParseInt(record.Attributes["SentTimestamp"], 10, 64); err == nil {
			m.Sent = time.UnixMilli(sent).UTC()
		}
		b.Messages = append(b.Messages, m)
	}
	return b
}

// SetAside moves a message that can never be understood to the dead letters, so
// that it is not tried again. It needs Scope.Send(events.DeadLetters).
func (b Batch) SetAside(ctx context.Context, env function.Env, m *Message, cause error) {
	if !b.queued {
		m.Retry(cause) // Whoever invoked the function gets the error.
		return
	}
	env.Log.Error("set aside a message that cannot be read", "message", m.id, "error", cause)
	_, err := sqs.NewFromConfig(env.AWS).SendMessage(ctx, &sqs.SendMessageInput{
		QueueUrl: new(env.QueueURLs[events.DeadLetters]), MessageBody: new(string(m.Body)),
	})
	if err != nil {
		m.Retry(fmt.Errorf("set the message aside: %w", err))
	}
}

// Reply returns the invocation's result: SQS is told which messages failed, and
// a direct event's failure is an error.
func (b Batch) Reply(env function.Env) (json.RawMessage, error) {
	if !b.queued {
		return nil, b.Messages[0].failed
	}
	reply := lambdaevents.SQSEventResponse{BatchItemFailures: []lambdaevents.SQSBatchItemFailure{}}
	var cause error
	for _, m := range b.Messages {
		if m.failed != nil {
			cause = m.failed
			reply.BatchItemFailures = append(reply.BatchItemFailures, lambdaevents.SQSBatchItemFailure{ItemIdentifier: m.id})
		}
	}
	if cause != nil {
		env.Log.Warn("some messages will be tried again", "messages", len(reply.BatchItemFailures), "error", cause)
	}
	return json.Marshal(reply)
}
