//go:build e2e

package bed

import (
	"encoding/json"
	"slices"
	"time"

	lambdaevents "github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/shared/platform/names"
)

// Emit delivers one of AWS's own events by the routing table.
func (b *Bed) Emit(source string, detail events.Detail) {
	b.Lambda.route(Get(events.Parse(Event(source, detail)))(b))
}

// Sweep runs the routing table's schedules of a minute from now on, as EventBridge would.
func (l *Lambda) Sweep() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range events.Routes(events.SettingsOf(l.config)) {
		if r.Every == time.Minute {
			l.bed.Every(r.Every, func() { _, _ = l.Tick(r.Function) }) // Its log has the error.
		}
	}
}

func (l *Lambda) route(e events.Envelope) {
	l.mu.Lock()
	cfg, only := l.config, l.only
	l.mu.Unlock()
	e.Time = time.Now().UTC()
	payload, _ := json.Marshal(e) // It was JSON before.
	for _, r := range events.Routes(events.SettingsOf(cfg)) {
		switch {
		case r.Pattern == nil || !matches(r.Pattern, e), only != nil && !slices.Contains(only, r.Function+r.Queue):
		case r.Queue != "":
			l.bed.Queues.Send(names.Queue(Cluster, r.Queue), string(payload), 0)
		default:
			l.bed.work.Go(func() { _, _ = l.Invoke(r.Function, payload) }) // Its log has the error, and a sweep is the retry.
		}
	}
}

func matches(p *events.Pattern, e events.Envelope) bool {
	var detail map[string]json.RawMessage
	ok := json.Unmarshal(e.Detail, &detail) == nil && slices.Contains(p.Source, e.Source) && slices.Contains(p.DetailType, e.DetailType)
	for field, allowed := range p.Detail {
		var value string
		ok = ok && json.Unmarshal(detail[field], &value) == nil && slices.Contains(allowed, value)
	}
	return ok
}

// feed is Lambda's event source mappings: long polls, through the queues' own API.
func (l *Lambda) feed() {
	client := sqs.NewFromConfig(l.bed.AWS)
	for _, q := range events.Queues() {
		for range q.MaxConcurrency {
			l.bed.Every(0, func() { l.poll(client, q) })
		}
	}
}

func (l *Lambda) poll(client *sqs.Client, q events.Queue) {
	ctx, url := l.bed.ctx, l.bed.QueueURL(names.Queue(Cluster, q.Name))
	out, err := client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl: &url, MaxNumberOfMessages: int32(q.BatchSize), WaitTimeSeconds: 20, VisibilityTimeout: int32(specOf(q.Function).Timeout.Seconds()),
	})
	if err != nil || len(out.Messages) == 0 {
		return
	}
	var batch lambdaevents.SQSEvent
	for _, m := range out.Messages {
		batch.Records = append(batch.Records, lambdaevents.SQSMessage{MessageId: *m.MessageId, Body: *m.Body, Attributes: m.Attributes})
	}
	payload, _ := json.Marshal(batch) // It holds only strings.
	var reply lambdaevents.SQSEventResponse
	if text, err := l.Invoke(q.Function, payload); err != nil || len(text) > 0 && json.Unmarshal(text, &reply) != nil {
		return
	}
	for _, m := range out.Messages {
		if !slices.Contains(reply.BatchItemFailures, lambdaevents.SQSBatchItemFailure{ItemIdentifier: *m.MessageId}) {
			_, _ = client.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: &url, ReceiptHandle: m.ReceiptHandle}) // At worst it comes again.
		}
	}
}
