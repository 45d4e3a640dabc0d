package world

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/lambda"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/shared/platform/function"
	"github.com/nodedrover/drover/shared/platform/state"
)

// Operator names the administrator who runs the command line.
const Operator = "operator"

// Operator returns the surroundings of a command that an administrator runs.
// Its calls take virtual time, in which the rest of the world goes on.
func (w *World) Operator() function.Env {
	return w.env(&wire.Caller{Name: Operator, ARN: wire.IAMARN("role/" + Operator), Admin: true}, w.Config)
}

// State returns drover's table, as the operator sees it.
func (w *World) State() *state.Table {
	return state.Open(dynamodb.NewFromConfig(w.Operator().AWS), w.Cluster(), w.Sim)
}

// Do runs work as a task of its own, with a virtual deadline, and waits for it.
func (w *World) Do(limit time.Duration, work func(context.Context, function.Env)) {
	_ = w.Sim.Each(1, 1, func(int) error { // The work returns no error.
		ctx, cancel := w.Sim.WithTimeout(context.Background(), limit)
		defer cancel()
		work(ctx, w.Operator())
		return nil
	})
}

// Publish puts one of drover's own events on the bus.
func (w *World) Publish(detail events.Detail) {
	w.Account.Emit(events.Source, detail.DetailType(), nil, detail)
}

// Invoke runs a function once, as soon as there is room, and waits for its reply.
func (w *World) Invoke(name string, payload []byte) (json.RawMessage, error) {
	f := w.Lambda.Function(name)
	if f == nil {
		return nil, fmt.Errorf("the function %s is not deployed", name)
	}
	var ended *lambda.Invocation
	for errors.Is(f.Start(payload, 0, func(i *lambda.Invocation) { ended = i }), lambda.ErrThrottled) {
		w.Run(time.Second)
	}
	w.Sim.RunUntil(2*f.Timeout+time.Second, func() bool { return ended != nil })
	return ended.Reply, ended.Err
}

// Tick is Invoke with a schedule's event.
func (w *World) Tick(name string) (json.RawMessage, error) {
	payload, err := json.Marshal(events.Envelope{
		Source: "aws.events", DetailType: events.Scheduled{}.DetailType(), Time: w.Now(), Detail: []byte("{}"),
	})
	if err != nil {
		return nil, err
	}
	return w.Invoke(name, payload)
}

// DeadLetters returns the bodies of the events and messages that were given up on.
func (w *World) DeadLetters() []string {
	var bodies []string
	if q := w.Queue(events.DeadLetters); q != nil {
		for _, m := range q.Visible() {
			bodies = append(bodies, m.Body)
		}
	}
	return bodies
}

// A Log is a run of the functions' calls, to AWS and to Kubernetes.
type Log []*wire.Call

// Calls returns the functions' calls from a time on; the zero time gives all.
func (w *World) Calls(since time.Time) Log {
	return Log(w.Account.Calls).Where(func(c *wire.Call) bool { return !c.Caller.Admin && !c.Time.Before(since) })
}

// Where returns the calls that keep accepts.
func (l Log) Where(keep func(*wire.Call) bool) Log {
	var kept Log
	for _, c := range l {
		if keep(c) {
			kept = append(kept, c)
		}
	}
	return kept
}

// By returns one function's calls.
func (l Log) By(name string) Log {
	return l.Where(func(c *wire.Call) bool { return c.Caller.Name == name })
}

// AWS leaves the calls to Kubernetes out.
func (l Log) AWS() Log { return l.Where(func(c *wire.Call) bool { return c.Service != "k8s" }) }

// Writes returns the calls that took effect and can change something.
func (l Log) Writes() Log { return l.Where(func(c *wire.Call) bool { return c.Write && c.Applied }) }

// Count counts the calls by IAM action. Each of the SDK's attempts counts.
func (l Log) Count() map[string]int {
	counts := map[string]int{}
	for _, c := range l {
		counts[c.Action]++
	}
	return counts
}
