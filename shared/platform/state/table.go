// Package state keeps, in one DynamoDB table, only what neither AWS nor
// Kubernetes can tell us. It stores records without knowing their meaning:
// the package that owns a record declares its Kind.
package state

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/nodedrover/drover/shared/platform/awserr"
	"github.com/nodedrover/drover/shared/platform/clock"
	"github.com/nodedrover/drover/shared/platform/names"
)

// The table's key and time-to-live attributes.
const (
	PartitionKey = "pk" // the kind
	SortKey      = "sk" // the id
	ExpiresAt    = "expires"
)

var (
	// ErrConflict means that somebody else wrote the record since it was read.
	ErrConflict = errors.New("the record changed since it was read")
	// ErrNoTable means that drover is not deployed for this cluster.
	ErrNoTable = errors.New("drover's table does not exist")
)

// API is the part of DynamoDB that a Table uses.
type API interface {
	GetItem(context.Context, *dynamodb.GetItemInput, ...func(*dynamodb.Options)) (*dynamodb.GetItemOutput, error)
	PutItem(context.Context, *dynamodb.PutItemInput, ...func(*dynamodb.Options)) (*dynamodb.PutItemOutput, error)
	DeleteItem(context.Context, *dynamodb.DeleteItemInput, ...func(*dynamodb.Options)) (*dynamodb.DeleteItemOutput, error)
	Query(context.Context, *dynamodb.QueryInput, ...func(*dynamodb.Options)) (*dynamodb.QueryOutput, error)
}

// A Table is one cluster's state. All its reads are strongly consistent.
type Table struct {
	api   API
	name  string
	clock clock.Clock
}

// Open returns the cluster's table. It makes no call.
func Open(api API, cluster string, c clock.Clock) *Table {
	return &Table{api: api, name: names.Table(cluster), clock: c}
}

// item is the stored form of every record.
type item struct {
	Kind     string `dynamodbav:"pk"`
	ID       string `dynamodbav:"sk"`
	Format   int    `dynamodbav:"format"`
	Revision int64  `dynamodbav:"revision"`
	// Writer is unique to one write, so that the SDK's retry of a write that
	// did take effect is not mistaken for a conflict.
	Writer  string `dynamodbav:"writer"`
	Data    string `dynamodbav:"data"`
	Expires int64  `dynamodbav:"expires,omitempty"`
}

type attributes = map[string]types.AttributeValue

func text(s string) types.AttributeValue { return &types.AttributeValueMemberS{Value: s} }

func number(n int64) types.AttributeValue {
	return &types.AttributeValueMemberN{Value: strconv.FormatInt(n, 10)}
}

func key(kind, id string) attributes { return attributes{PartitionKey: text(kind), SortKey: text(id)} }

func (t *Table) query(kind string) *dynamodb.QueryInput {
	return &dynamodb.QueryInput{
		TableName:                 &t.name,
		ConsistentRead:            aws.Bool(true),
		KeyConditionExpression:    aws.String("pk = :kind"),
		ExpressionAttributeValues: attributes{":kind": text(kind)},
	}
}

// failure names the action and turns DynamoDB's codes into this package's errors.
func (t *Table) failure(action string, err error) error {
	switch {
	case awserr.Is(err, "ConditionalCheckFailedException"):
		err = ErrConflict
	case awserr.IsNotFound(err):
		err = ErrNoTable
	}
	return fmt.Errorf("%s in table %s: %w", action, t.name, err)
}
