// Package sns is SNS: topics that keep what was published to them.
package sns

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sns/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

const (
	maxMessage = 256 << 10
	maxSubject = 99
)

// A Notification is one published message.
type Notification struct {
	Time             time.Time
	Subject, Message string
}

// SNS holds the account's topics.
type SNS struct {
	// Published holds every notification, in order.
	Published []Notification

	topics map[string]bool
}

// New registers Publish.
func New(a *wire.Account) *SNS {
	t := &SNS{topics: map[string]bool{}}
	s := a.Service(wire.Service{
		Prefix: "sns", Latency: 25 * time.Millisecond, Throttled: "Throttling", Denied: "AuthorizationError", Internal: "InternalError",
		WriteRate: wire.Rate{Burst: 300, PerSecond: 300},
	})
	wire.Write(s, t.publish, func(in *sns.PublishInput) []wire.Resource { return wire.On(aws.ToString(in.TopicArn)) })
	return t
}

// Create adds a topic.
func (t *SNS) Create(name string) { t.topics[wire.ARN("sns", name)] = true }

// Delete removes a topic.
func (t *SNS) Delete(name string) { delete(t.topics, wire.ARN("sns", name)) }

func (t *SNS) publish(r *wire.Request, in *sns.PublishInput) (*sns.PublishOutput, error) {
	subject := aws.ToString(in.Subject)
	switch {
	case !t.topics[aws.ToString(in.TopicArn)]:
		return nil, &types.NotFoundException{Message: new("Topic does not exist")}
	case *in.Message == "" || len(*in.Message) > maxMessage:
		return nil, &types.InvalidParameterException{Message: new("Invalid parameter: Message")}
	case in.Subject != nil && subject == "", utf8.RuneCountInString(subject) > maxSubject, strings.ContainsFunc(subject, unicode.IsControl):
		return nil, &types.InvalidParameterException{Message: new("Invalid parameter: Subject")}
	}
	t.Published = append(t.Published, Notification{Time: r.Time, Subject: subject, Message: *in.Message})
	return &sns.PublishOutput{MessageId: new(r.Account.Sim.Rand("sns").UUID())}, nil
}
