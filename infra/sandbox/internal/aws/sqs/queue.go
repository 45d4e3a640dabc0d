package sqs

import (
	"slices"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/sim"
)

// Settings are a queue's attributes.
type Settings struct {
	Visibility time.Duration
	// Dead, when set, takes a message that has been received MaxReceives times.
	Dead        *Queue
	MaxReceives int
}

// A Queue is a standard queue: at least once, and in no promised order.
type Queue struct {
	Settings
	Name string
	// OnVisible is called when a message can be received.
	OnVisible func()

	sqs     *SQS
	visible []*Message
	held    map[string]*Message
}

// A Message is a message in a queue.
type Message struct {
	ID, Body string
	Sent     time.Time
	Receives int
	// Receipt is the handle of the latest receive.
	Receipt string
	// Hops counts the invocations in the chain that sent it.
	Hops int

	timer *sim.Timer
}

// ARN returns the queue's ARN.
func (q *Queue) ARN() string { return wire.ARN("sqs", q.Name) }

// URL returns the queue's URL.
func (q *Queue) URL() string {
	return "https://sqs." + wire.Region + ".amazonaws.com/" + wire.AccountID + "/" + q.Name
}

// Visible returns the messages that can be received now.
func (q *Queue) Visible() []*Message { return q.visible }

// Len counts all messages, the delayed and those in flight included.
func (q *Queue) Len() int { return len(q.held) }

// Send adds a message, and returns its id.
func (q *Queue) Send(body string, delay time.Duration, hops int) string {
	m := &Message{ID: q.sqs.random.UUID(), Body: body, Sent: q.sqs.account.Sim.Now(), Hops: hops}
	q.held[m.ID] = m
	q.hide(m, delay)
	return m.ID
}

func (q *Queue) hide(m *Message, d time.Duration) {
	m.timer.Stop()
	m.timer = q.sqs.account.Sim.After(d, func() {
		m.timer = nil
		if q.Dead != nil && m.Receives >= q.MaxReceives {
			delete(q.held, m.ID)
			q.Dead.Send(m.Body, 0, 0)
			return
		}
		q.visible = append(q.visible, m)
		if q.OnVisible != nil {
			q.OnVisible()
		}
	})
}

// Receive takes up to n messages, and hides them for the visibility timeout.
func (q *Queue) Receive(n int) []*Message {
	n = min(n, len(q.visible))
	taken := slices.Clone(q.visible[:n])
	q.visible = q.visible[n:]
	q.sqs.random.Shuffle(n, func(i, j int) { taken[i], taken[j] = taken[j], taken[i] })
	for _, m := range taken {
		m.Receives++
		m.Receipt = m.ID + "#" + q.sqs.random.UUID()
		q.hide(m, q.Visibility)
	}
	return taken
}

// Delete removes a message.
func (q *Queue) Delete(m *Message) {
	if m.timer == nil {
		q.visible = slices.DeleteFunc(q.visible, func(other *Message) bool { return other == m })
	}
	m.timer.Stop()
	delete(q.held, m.ID)
}
