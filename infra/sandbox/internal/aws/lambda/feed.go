package lambda

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"

	lambdaevents "github.com/aws/aws-lambda-go/events"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/sqs"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/sim"
)

// An event source starts with five pollers and adds up to 300 a minute.
const (
	firstPollers = 5
	pollerEvery  = time.Minute / 300
)

const (
	pollLatency = 20 * time.Millisecond
	// throttlePause is how long a throttled poller waits to try its batch again.
	throttlePause = time.Second
)

// A feed is an event source mapping.
type feed struct {
	events.Queue
	function *Function
	queue    *sqs.Queue
	sim      *sim.Sim
	busy     int
	// active is when the pollers last began to scale up.
	active time.Time
	// due is the next poll, which is at dueAt.
	due   *sim.Timer
	dueAt time.Time
}

// Feed makes a queue invoke the function, with ReportBatchItemFailures on.
func (f *Function) Feed(queue *sqs.Queue, settings events.Queue) {
	source := &feed{Queue: settings, function: f, queue: queue, sim: f.host.account.Sim}
	queue.OnVisible = source.wake
	source.wake()
}

// wake sets the next poll: soon for a full batch, or else at the window's end.
func (f *feed) wake() {
	waiting := len(f.queue.Visible())
	if waiting == 0 {
		return
	}
	if waiting >= f.BatchSize {
		f.pollIn(pollLatency)
	} else {
		f.pollIn(pollLatency + f.Window)
	}
}

func (f *feed) pollIn(d time.Duration) {
	at := f.sim.Now().Add(d)
	if f.due != nil && !at.Before(f.dueAt) {
		return
	}
	f.due.Stop()
	f.due, f.dueAt = f.sim.After(d, f.poll), at
}

func (f *feed) poll() {
	f.due = nil
	if f.busy == 0 {
		f.active = f.sim.Now()
	}
	switch {
	case f.function.deleted || len(f.queue.Visible()) == 0:
	case f.MaxConcurrency > 0 && f.busy >= f.MaxConcurrency:
		// The end of an invocation polls again.
	case f.busy >= firstPollers+int(f.sim.Now().Sub(f.active)/pollerEvery):
		f.pollIn(pollerEvery)
	default:
		f.busy++
		f.invoke(f.queue.Receive(f.BatchSize), f.sim.Now().Add(f.queue.Visibility))
		f.wake()
	}
}

// invoke keeps trying a throttled batch for as long as it stays hidden.
func (f *feed) invoke(batch []*sqs.Message, hiddenUntil time.Time) {
	if f.function.deleted {
		return
	}
	hops := 0
	for _, m := range batch {
		hops = max(hops, m.Hops)
	}
	err := f.function.Start(f.payload(batch), hops, func(i *Invocation) {
		for _, m := range succeeded(batch, i) {
			f.queue.Delete(m)
		}
		f.release()
	})
	if errors.Is(err, ErrThrottled) && f.sim.Now().Add(throttlePause).Before(hiddenUntil) {
		f.sim.After(throttlePause, func() { f.invoke(batch, hiddenUntil) })
	} else if err != nil {
		f.release()
	}
}

func (f *feed) release() {
	f.busy--
	if len(f.queue.Visible()) > 0 {
		f.pollIn(pollLatency)
	}
}

func (f *feed) payload(batch []*sqs.Message) []byte {
	var event lambdaevents.SQSEvent
	for _, m := range batch {
		event.Records = append(event.Records, lambdaevents.SQSMessage{
			MessageId: m.ID, ReceiptHandle: m.Receipt, Body: m.Body, Md5OfBody: sqs.Checksum(m.Body),
			EventSource: "aws:sqs", EventSourceARN: f.queue.ARN(), AWSRegion: wire.Region,
			Attributes: map[string]string{
				"ApproximateReceiveCount": strconv.Itoa(m.Receives), "SentTimestamp": strconv.FormatInt(m.Sent.UnixMilli(), 10),
			},
		})
	}
	payload, _ := json.Marshal(event) // It holds nothing but strings.
	return payload
}

// succeeded returns the messages that Lambda deletes. An error, a reply that
// cannot be read and an id that is not in the batch each fail all of it.
func succeeded(batch []*sqs.Message, i *Invocation) []*sqs.Message {
	var reply lambdaevents.SQSEventResponse
	if i.Err != nil || len(i.Reply) > 0 && json.Unmarshal(i.Reply, &reply) != nil {
		return nil
	}
	failed := map[string]bool{}
	for _, item := range reply.BatchItemFailures {
		failed[item.ItemIdentifier] = true
	}
	done := slices.DeleteFunc(slices.Clone(batch), func(m *sqs.Message) bool { return failed[m.ID] })
	if len(done)+len(failed) != len(batch) {
		return nil
	}
	return done
}
