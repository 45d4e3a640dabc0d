// Package queue sends messages to the stack's SQS queues.
package queue

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/nodedrover/drover/shared/platform/function"
)

// A Queue takes messages that are the JSON of T.
type Queue[T any] struct {
	sqs       *sqs.Client
	name, url string
}

// New makes no call. Sending needs Scope.Send of the name.
func New[T any](env function.Env, name string) Queue[T] {
	return Queue[T]{sqs.NewFromConfig(env.AWS), name, env.QueueURLs[name]}
}

// Send queues the message after a delay, rounded down to whole seconds.
func (q Queue[T]) Send(ctx context.Context, delay time.Duration, message T) error {
	body, err := json.Marshal(message)
	if err == nil {
		_, err = q.sqs.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: &q.url, MessageBody: new(string(body)), DelaySeconds: int32(delay / time.Second)})
	}
	if err != nil {
		return fmt.Errorf("send to the %s queue: %w", q.name, err)
	}
	return nil
}
