package lambda

import (
	"encoding/json"
	"errors"
	"time"
)

// The stack's settings for asynchronous invocations.
const (
	maxRetries  = 2
	maxEventAge = time.Hour
)

// maxBackoff bounds the wait of an event that is throttled.
const maxBackoff = 5 * time.Minute

// An asyncEvent waits in Lambda's own queue.
type asyncEvent struct {
	function *Function
	payload  []byte
	hops     int
	queued   time.Time
	failures int
	backoff  time.Duration
}

// Enqueue invokes the function asynchronously. An error is retried after one
// minute and then two; a throttle, until the event is too old.
func (f *Function) Enqueue(payload []byte, hops int) {
	(&asyncEvent{function: f, payload: payload, hops: hops, queued: f.host.account.Sim.Now(), backoff: time.Second}).try()
}

func (e *asyncEvent) try() {
	f, s := e.function, e.function.host.account.Sim
	if f.deleted {
		return
	}
	if s.Now().Sub(e.queued) > maxEventAge {
		e.giveUp("EventAgeExceeded", ErrThrottled)
		return
	}
	switch err := f.Start(e.payload, e.hops, e.ended); {
	case errors.Is(err, ErrThrottled):
		s.After(e.backoff, e.try)
		e.backoff = min(2*e.backoff, maxBackoff)
	case err != nil:
		e.giveUp("RecursiveInvocationDetected", err)
	}
}

func (e *asyncEvent) ended(i *Invocation) {
	if i.Err == nil || e.function.deleted {
		return
	}
	if e.failures++; e.failures > maxRetries {
		e.giveUp("RetriesExhausted", i.Err)
		return
	}
	e.function.host.account.Sim.After(time.Duration(e.failures)*time.Minute, e.try)
}

// giveUp writes the record that an on-failure destination gets.
func (e *asyncEvent) giveUp(condition string, cause error) {
	var record struct {
		Context struct {
			Condition string `json:"condition"`
			Attempts  int    `json:"approximateInvokeCount"`
		} `json:"requestContext"`
		Request  json.RawMessage `json:"requestPayload"`
		Response failure         `json:"responsePayload"`
	}
	record.Context.Condition, record.Context.Attempts = condition, e.failures
	record.Request, record.Response.Message = e.payload, cause.Error()
	body, err := json.Marshal(record)
	if err != nil {
		body = e.payload
	}
	if e.function.Dead != nil {
		e.function.Dead.Send(string(body), 0, 0)
	}
}

// failure is how Lambda reports a handler's error.
type failure struct {
	Message string `json:"errorMessage"`
}
