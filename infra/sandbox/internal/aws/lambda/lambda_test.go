package lambda_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	lambdaevents "github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/nodedrover/drover/events"
	simlambda "github.com/nodedrover/drover/infra/sandbox/internal/aws/lambda"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/platform/function"
	"github.com/nodedrover/drover/shared/platform/permission"
)

type handler func(context.Context, function.Env, json.RawMessage) (any, error)

// deploy makes a stack of one function, f, with a timeout of a minute, that the queue q feeds.
func deploy(t *testing.T, q events.Queue, handle handler) *sandboxtest.World {
	w := sandboxtest.New(t)
	q.Name, q.Function, q.BatchSize, q.MaxReceives = "q", "f", max(q.BatchSize, 1), 3
	w.Queues, w.Routes = []events.Queue{q}, func(events.Settings) []events.Route { return nil }
	w.Functions = []function.Spec{{
		Name: "f", Timeout: time.Minute,
		Permissions: func(s permission.Scope) []permission.Statement { return []permission.Statement{s.Send("q")} },
		New: func(env function.Env) function.Handler {
			return func(ctx context.Context, payload json.RawMessage) (json.RawMessage, error) {
				reply, err := handle(ctx, env, payload)
				if err != nil {
					return nil, err
				}
				return json.Marshal(reply)
			}
		},
	}}
	if err := w.Deploy(); err != nil {
		t.Fatal(err)
	}
	return w
}

func sleeps(d time.Duration) handler {
	return func(ctx context.Context, env function.Env, _ json.RawMessage) (any, error) {
		return nil, env.Clock.Sleep(ctx, d)
	}
}

func TestATimeoutKillsTheInvocationAndItsEnvironment(t *testing.T) {
	w := deploy(t, events.Queue{}, func(ctx context.Context, env function.Env, _ json.RawMessage) (any, error) {
		_ = env.Clock.Sleep(ctx, time.Hour)
		t.Error("the handler outlived its timeout")
		return nil, nil
	})
	for range 2 {
		if _, err := w.Tick("f"); !errors.Is(err, simlambda.ErrTimedOut) {
			t.Errorf("got %v, want a timeout", err)
		}
	}
	if second := w.Lambda.Invocations[1]; !second.Cold || second.Ended.Sub(second.Started).Truncate(time.Second) != time.Minute {
		t.Errorf("got %+v, want a cold start and a minute's run", second)
	}
}

func TestAnEnvironmentStaysWarmForAWhile(t *testing.T) {
	w := deploy(t, events.Queue{}, sleeps(0))
	var cold []bool
	for i, pause := range []time.Duration{0, time.Minute, time.Hour} {
		w.Run(pause)
		if _, err := w.Tick("f"); err != nil {
			t.Fatal(err)
		}
		cold = append(cold, w.Lambda.Invocations[i].Cold)
	}
	if want := []bool{true, false, true}; !slices.Equal(cold, want) {
		t.Errorf("got cold starts %v, want %v", cold, want)
	}
}

func TestTenRunAtOnceAndTheRestWait(t *testing.T) {
	w := deploy(t, events.Queue{}, sleeps(10*time.Second))
	for range 25 {
		w.Lambda.Function("f").Enqueue([]byte("{}"), 0)
	}
	w.Run(5 * time.Minute)
	if l := w.Lambda; l.Peak != 10 || l.Throttles == 0 || len(l.Invocations) != 25 {
		t.Errorf("got a peak of %d, %d throttles and %d invocations; want 10, some and 25", l.Peak, l.Throttles, len(l.Invocations))
	}
}

func TestAFailedEventIsRetriedTwiceAndThenADeadLetter(t *testing.T) {
	w := deploy(t, events.Queue{}, func(context.Context, function.Env, json.RawMessage) (any, error) { return nil, errors.New("no good") })
	start := w.Now()
	w.Lambda.Function("f").Enqueue([]byte(`{"n":7}`), 0)
	w.Run(time.Hour)
	var minutes []int
	for _, i := range w.Lambda.Invocations {
		minutes = append(minutes, int(i.Started.Sub(start).Minutes()))
	}
	dead := strings.Join(w.DeadLetters(), "\n")
	if !slices.Equal(minutes, []int{0, 1, 3}) || !strings.Contains(dead, `{"n":7}`) || !strings.Contains(dead, "no good") {
		t.Errorf("got tries at minutes %v and the dead letters %q, want 0, 1, 3 and the event with its error", minutes, dead)
	}
}

func TestASynchronousCallWaitsForTheReply(t *testing.T) {
	w := deploy(t, events.Queue{}, func(ctx context.Context, env function.Env, payload json.RawMessage) (any, error) {
		return payload, env.Clock.Sleep(ctx, 30*time.Second)
	})
	out, err := lambda.NewFromConfig(w.Operator().AWS).Invoke(t.Context(), &lambda.InvokeInput{FunctionName: new("drover-prod-f"), Payload: []byte("42")})
	if err != nil || string(out.Payload) != "42" {
		t.Errorf("got %v, %v; want 42", out, err)
	}
}

func TestAQueueKeepsToItsBatchSizeWindowAndConcurrency(t *testing.T) {
	w := deploy(t, events.Queue{BatchSize: 20, Window: 5 * time.Second, MaxConcurrency: 2}, sleeps(time.Second))
	for range 100 {
		w.Queue("q").Send("x", 0, 0)
	}
	w.Run(time.Minute)
	if l := w.Lambda; len(l.Invocations) != 5 || l.Peak != 2 || w.Queue("q").Len() != 0 {
		t.Fatalf("got %d invocations and a peak of %d, want 5 and 2 and an empty queue", len(l.Invocations), l.Peak)
	}
	sent := w.Now()
	w.Queue("q").Send("x", 0, 0)
	w.Run(time.Minute)
	if waited := w.Lambda.Invocations[5].Started.Sub(sent); waited.Truncate(time.Second) != 5*time.Second {
		t.Errorf("a lone message waited %s, want the window", waited)
	}
}

func TestOnlyTheReportedItemsOfABatchComeBack(t *testing.T) {
	for name, test := range map[string]struct {
		identifier func(lambdaevents.SQSMessage) string
		dead       []string
	}{
		"by its id":       {func(m lambdaevents.SQSMessage) string { return m.MessageId }, []string{"bad"}},
		"by a foreign id": {func(lambdaevents.SQSMessage) string { return "other" }, []string{"bad", "good"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := deploy(t, events.Queue{BatchSize: 10}, func(_ context.Context, _ function.Env, payload json.RawMessage) (any, error) {
				var (
					batch lambdaevents.SQSEvent
					reply lambdaevents.SQSEventResponse
				)
				err := json.Unmarshal(payload, &batch)
				for _, m := range batch.Records {
					if m.Body == "bad" {
						reply.BatchItemFailures = append(reply.BatchItemFailures, lambdaevents.SQSBatchItemFailure{ItemIdentifier: test.identifier(m)})
					}
				}
				return reply, err
			})
			w.Queue("q").Send("good", 0, 0)
			w.Queue("q").Send("bad", 0, 0)
			w.Run(time.Hour)
			if dead := slices.Sorted(slices.Values(w.DeadLetters())); !slices.Equal(dead, test.dead) || len(w.Lambda.Invocations) != 3 {
				t.Errorf("got the dead letters %q after %d tries, want %q after 3", dead, len(w.Lambda.Invocations), test.dead)
			}
		})
	}
}

func TestALoopThroughAQueueIsStoppedUnlessItIsAllowed(t *testing.T) {
	for loops, want := range map[bool]int{false: 16, true: 40} {
		t.Run(fmt.Sprint("loops ", loops), func(t *testing.T) {
			rounds := 0
			w := deploy(t, events.Queue{Loops: loops}, func(ctx context.Context, env function.Env, _ json.RawMessage) (any, error) {
				if rounds++; rounds == 40 {
					return nil, nil
				}
				_, err := sqs.NewFromConfig(env.AWS).SendMessage(ctx, &sqs.SendMessageInput{
					QueueUrl: new(env.QueueURLs["q"]), MessageBody: new("again"), DelaySeconds: 30,
				})
				return nil, err
			})
			w.Queue("q").Send("start", 0, 0)
			w.Run(time.Hour)
			if stopped := len(w.Account.Defects) == 1 && len(w.DeadLetters()) == 1; rounds != want || stopped == loops {
				t.Errorf("got %d rounds and the defects %q, want %d rounds", rounds, w.Account.Defects, want)
			}
			w.Account.Defects = nil
		})
	}
}
