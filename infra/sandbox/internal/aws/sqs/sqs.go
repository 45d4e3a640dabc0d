// Package sqs is SQS: standard queues with delays, visibility timeouts and
// dead-letter queues.
package sqs

import (
	"crypto/md5"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/sim"
)

const (
	maxBatch             = 10
	maxBytes             = 1 << 20
	maxDelaySeconds      = 900
	maxVisibilitySeconds = 12 * 60 * 60
)

var entryID = regexp.MustCompile(`^[\w-]{1,80}$`)

// SQS holds the account's queues.
type SQS struct {
	// Carry, when set, returns a further delay for each copy of a message that
	// is sent through the API, so none loses it.
	Carry func() []time.Duration

	account *wire.Account
	random  *sim.Rand
	queues  map[string]*Queue
}

// New registers the operations.
func New(a *wire.Account) *SQS {
	q := &SQS{account: a, random: a.Sim.Rand("sqs"), queues: map[string]*Queue{}}
	s := a.Service(wire.Service{
		Prefix: "sqs", Latency: 15 * time.Millisecond, Throttled: "RequestThrottled", Denied: "AccessDenied", Internal: "InternalError",
	})
	wire.Read(s, q.url, func(in *sqs.GetQueueUrlInput) []wire.Resource { return on(in.QueueName) })
	wire.Read(s, q.attributes, func(in *sqs.GetQueueAttributesInput) []wire.Resource { return on(in.QueueUrl) })
	wire.Write(s, q.send, func(in *sqs.SendMessageInput) []wire.Resource { return on(in.QueueUrl) })
	wire.Write(s, q.sendBatch, func(in *sqs.SendMessageBatchInput) []wire.Resource { return on(in.QueueUrl) }).Action = "sqs:SendMessage"
	wire.Write(s, q.changeVisibility, func(in *sqs.ChangeMessageVisibilityInput) []wire.Resource { return on(in.QueueUrl) })
	return q
}

func on(url *string) []wire.Resource { return wire.On(wire.ARN("sqs", path.Base(*url))) }

// Create adds a queue, or changes the settings of the one of that name.
func (s *SQS) Create(name string, settings Settings) *Queue {
	if s.queues[name] == nil {
		s.queues[name] = &Queue{Name: name, sqs: s, held: map[string]*Message{}}
	}
	s.queues[name].Settings = settings
	return s.queues[name]
}

// Delete removes a queue with its messages.
func (s *SQS) Delete(name string) {
	if q := s.queues[name]; q != nil {
		for _, m := range q.held {
			m.timer.Stop()
		}
		q.visible = nil
		clear(q.held)
		delete(s.queues, name)
	}
}

// Queue returns the queue of that name, or nil.
func (s *SQS) Queue(name string) *Queue { return s.queues[name] }

func (s *SQS) open(url *string) (*Queue, error) {
	if q := s.queues[path.Base(*url)]; q != nil {
		return q, nil
	}
	return nil, &types.QueueDoesNotExist{Message: new("The specified queue does not exist.")}
}

func (s *SQS) url(_ *wire.Request, in *sqs.GetQueueUrlInput) (*sqs.GetQueueUrlOutput, error) {
	q, err := s.open(in.QueueName)
	if err != nil {
		return nil, err
	}
	return &sqs.GetQueueUrlOutput{QueueUrl: new(q.URL())}, nil
}

func (s *SQS) attributes(_ *wire.Request, in *sqs.GetQueueAttributesInput) (*sqs.GetQueueAttributesOutput, error) {
	q, err := s.open(in.QueueUrl)
	if err != nil {
		return nil, err
	}
	return &sqs.GetQueueAttributesOutput{Attributes: map[string]string{
		"QueueArn": q.ARN(), "ApproximateNumberOfMessages": strconv.Itoa(len(q.visible)),
	}}, nil
}

// Checksum returns the digest by which clients check a message's body.
func Checksum(body string) string { return fmt.Sprintf("%x", md5.Sum([]byte(body))) }

func (s *SQS) accept(r *wire.Request, q *Queue, body string, delaySeconds int32) (string, error) {
	if body == "" || len(body) > maxBytes {
		return "", wire.Errorf("InvalidParameterValue", "A message must hold from 1 to %d bytes", maxBytes)
	}
	if delaySeconds < 0 || delaySeconds > maxDelaySeconds {
		return "", wire.Errorf("InvalidParameterValue", "DelaySeconds must be >= 0 and <= %d", maxDelaySeconds)
	}
	delays, id := []time.Duration{0}, s.random.UUID()
	if s.Carry != nil {
		delays = s.Carry()
	}
	for _, delay := range delays {
		id = q.Send(body, delay+time.Duration(delaySeconds)*time.Second, r.Caller.Hops)
	}
	return id, nil
}

func (s *SQS) send(r *wire.Request, in *sqs.SendMessageInput) (*sqs.SendMessageOutput, error) {
	if len(in.MessageAttributes) > 0 || in.MessageDeduplicationId != nil {
		return nil, r.Unmodelled("message attributes and FIFO queues")
	}
	q, err := s.open(in.QueueUrl)
	if err != nil {
		return nil, err
	}
	id, err := s.accept(r, q, *in.MessageBody, in.DelaySeconds)
	return &sqs.SendMessageOutput{MessageId: &id, MD5OfMessageBody: new(Checksum(*in.MessageBody))}, err
}

func checkBatch(entries []types.SendMessageBatchRequestEntry) error {
	seen, total := map[string]bool{}, 0
	for _, e := range entries {
		if !entryID.MatchString(*e.Id) {
			return &types.InvalidBatchEntryId{Message: new("An id holds up to 80 letters, digits, hyphens and underscores.")}
		}
		seen[*e.Id], total = true, total+len(*e.MessageBody)
	}
	switch {
	case len(entries) == 0:
		return &types.EmptyBatchRequest{Message: new("The batch holds no entry.")}
	case len(entries) > maxBatch:
		return &types.TooManyEntriesInBatchRequest{Message: new("A batch holds up to 10 entries.")}
	case len(seen) < len(entries):
		return &types.BatchEntryIdsNotDistinct{Message: new("Two entries have the same id.")}
	case total > maxBytes:
		return &types.BatchRequestTooLong{Message: new("The messages are too long together.")}
	}
	return nil
}

func (s *SQS) sendBatch(r *wire.Request, in *sqs.SendMessageBatchInput) (*sqs.SendMessageBatchOutput, error) {
	q, err := s.open(in.QueueUrl)
	if err != nil {
		return nil, err
	}
	if err := checkBatch(in.Entries); err != nil {
		return nil, err
	}
	out := &sqs.SendMessageBatchOutput{}
	for _, e := range in.Entries {
		// A refused entry does not fail the call.
		if id, err := s.accept(r, q, *e.MessageBody, e.DelaySeconds); err != nil {
			out.Failed = append(out.Failed, types.BatchResultErrorEntry{Id: e.Id, Code: new("InvalidParameterValue"), Message: new(err.Error()), SenderFault: true})
		} else {
			out.Successful = append(out.Successful, types.SendMessageBatchResultEntry{Id: e.Id, MessageId: &id, MD5OfMessageBody: new(Checksum(*e.MessageBody))})
		}
	}
	return out, nil
}

func (s *SQS) changeVisibility(_ *wire.Request, in *sqs.ChangeMessageVisibilityInput) (*sqs.ChangeMessageVisibilityOutput, error) {
	q, err := s.open(in.QueueUrl)
	if err != nil {
		return nil, err
	}
	id, _, _ := strings.Cut(*in.ReceiptHandle, "#")
	m := q.held[id]
	switch {
	case in.VisibilityTimeout < 0 || in.VisibilityTimeout > maxVisibilitySeconds:
		return nil, wire.Errorf("InvalidParameterValue", "VisibilityTimeout must be from 0 to %d", maxVisibilitySeconds)
	case m == nil || m.Receipt != *in.ReceiptHandle || m.timer == nil:
		return nil, &types.MessageNotInflight{Message: new("The message is not in flight.")}
	}
	q.hide(m, time.Duration(in.VisibilityTimeout)*time.Second)
	return &sqs.ChangeMessageVisibilityOutput{}, nil
}
