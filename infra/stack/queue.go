package stack

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/jsii-runtime-go"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/shared/platform/function"
	"github.com/nodedrover/drover/shared/platform/names"
)

// deadLetterRetention is the longest that SQS allows.
const deadLetterRetention = 14 * 24 * time.Hour

func (b *builder) addQueues() {
	dead := awssqs.NewCfnQueue(b.root, id(events.DeadLetters, "Queue"), &awssqs.CfnQueueProps{
		QueueName:              jsii.String(names.Queue(b.cluster, events.DeadLetters)),
		MessageRetentionPeriod: jsii.Number(deadLetterRetention.Seconds()),
		SqsManagedSseEnabled:   true,
	})
	suppress(dead, "SQS3", "This is the dead-letter queue.")
	b.queue[events.DeadLetters] = dead

	for _, queue := range b.queues {
		b.queue[queue.Name] = awssqs.NewCfnQueue(b.root, id(queue.Name, "Queue"), &awssqs.CfnQueueProps{
			QueueName:            jsii.String(names.Queue(b.cluster, queue.Name)),
			VisibilityTimeout:    jsii.Number(b.visibility(queue).Seconds()),
			SqsManagedSseEnabled: true,
			RedrivePolicy:        object{"deadLetterTargetArn": dead.AttrArn(), "maxReceiveCount": queue.MaxReceives},
		})
	}
}

// visibility is the least that Lambda accepts. AWS advises six times as much,
// but a message that a killed or throttled invocation held would then come
// back long after a spot warning's two minutes.
func (b *builder) visibility(queue events.Queue) time.Duration {
	visibility := queue.Window
	for _, spec := range b.functions {
		if spec.Name == queue.Function {
			visibility += spec.Timeout
		}
	}
	return visibility
}

// addFeeds connects a function to the queues that feed it.
func (b *builder) addFeeds(spec function.Spec, fn awslambda.CfnFunction) {
	for _, queue := range b.queues {
		if queue.Function != spec.Name {
			continue
		}
		props := &awslambda.CfnEventSourceMappingProps{
			FunctionName:                   fn.Ref(),
			EventSourceArn:                 arn(b.queue[queue.Name]),
			BatchSize:                      jsii.Number(queue.BatchSize),
			MaximumBatchingWindowInSeconds: jsii.Number(queue.Window.Seconds()),
			FunctionResponseTypes:          jsii.Strings("ReportBatchItemFailures"),
		}
		if queue.MaxConcurrency > 0 {
			props.ScalingConfig = &awslambda.CfnEventSourceMapping_ScalingConfigProperty{MaximumConcurrency: jsii.Number(queue.MaxConcurrency)}
		}
		awslambda.NewCfnEventSourceMapping(b.root, id(queue.Name, "Feed"), props)
	}
}

// addQueuePolicy admits the given rules to a queue, and nothing without TLS.
func (b *builder) addQueuePolicy(name string, ruleARNs []string) awssqs.CfnQueuePolicy {
	queue := b.queue[name]
	statements := []object{requireTLS(arn(queue),
		"sqs:SendMessage", "sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:ChangeMessageVisibility")}
	if len(ruleARNs) > 0 {
		statements = append(statements, admit("events.amazonaws.com", "sqs:SendMessage", arn(queue), ruleARNs))
	}
	suppress(queue, "SQS4", "The queue's policy refuses every message action without TLS. "+
		"The rule recognizes only sqs:*, and no policy in this stack holds a wildcard action.")
	return awssqs.NewCfnQueuePolicy(b.root, id(name, "QueuePolicy"), &awssqs.CfnQueuePolicyProps{
		Queues: &[]*string{queue.Ref()}, PolicyDocument: document(statements...),
	})
}
