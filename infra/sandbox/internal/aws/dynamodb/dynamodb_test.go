package dynamodb_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	simdynamodb "github.com/nodedrover/drover/infra/sandbox/internal/aws/dynamodb"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/sim"
	"github.com/nodedrover/drover/shared/platform/awserr"
)

func s(v string) types.AttributeValue { return &types.AttributeValueMemberS{Value: v} }
func n(v string) types.AttributeValue { return &types.AttributeValueMemberN{Value: v} }

func open(t *testing.T) *dynamodb.Client {
	a := wire.New(sim.New(1))
	t.Cleanup(a.Sim.Close)
	simdynamodb.New(a).Create("t", simdynamodb.Schema{Partition: "pk", Sort: "sk"})
	return dynamodb.NewFromConfig(a.Config(&wire.Caller{Admin: true}))
}

func put(t *testing.T, client *dynamodb.Client, id, body string) error {
	_, err := client.PutItem(t.Context(), &dynamodb.PutItemInput{TableName: new("t"), Item: simdynamodb.Item{"pk": s("a"), "sk": s(id), "body": s(body)}})
	return err
}

func TestConditionsAreEvaluated(t *testing.T) {
	const failed, invalid = "ConditionalCheckFailedException", "ValidationException"
	for _, test := range []struct {
		expression string
		value      types.AttributeValue
		want       string
	}{
		{"attribute_exists(pk)", nil, ""},
		{"attribute_not_exists(pk)", nil, failed},
		{"writer = :v", s("me"), ""},
		{"writer = :v", s("you"), failed},
		{"revision < :v", n("10"), ""},
		{"revision >= :v", n("10"), failed},
		{"revision = :v", s("9"), failed},
		{"absent < :v", n("10"), failed},
		{"absent <> :v", n("10"), ""},
		{"revision BETWEEN :v AND :v", n("9.0"), ""},
		{"begins_with(writer, :v)", s("m"), ""},
		{"attribute_exists(pk) OR attribute_exists(x) AND attribute_exists(y)", nil, ""},
		{"(attribute_exists(pk) OR attribute_exists(x)) AND attribute_exists(y)", nil, failed},
		{"NOT attribute_exists(x) AND attribute_exists(y)", nil, failed},
		{"writer = :v", nil, invalid},
		{"attribute_exists(pk)", s("unused"), invalid},
		{"format = :v", n("1"), invalid},
		{"writer = :v OR", s("me"), invalid},
		{"writer == :v", s("me"), invalid},
	} {
		client := open(t)
		in := &dynamodb.PutItemInput{TableName: new("t"), Item: simdynamodb.Item{"pk": s("a"), "sk": s("b"), "writer": s("me"), "revision": n("9")}}
		if _, err := client.PutItem(t.Context(), in); err != nil {
			t.Fatal(err)
		}
		if in.ConditionExpression = &test.expression; test.value != nil {
			in.ExpressionAttributeValues = simdynamodb.Item{":v": test.value}
		}
		if _, err := client.PutItem(t.Context(), in); awserr.Code(err) != test.want {
			t.Errorf("%s with %v: got %v, want %q", test.expression, test.value, err, test.want)
		}
	}
}

func TestAnItemHoldsAtMost400KB(t *testing.T) {
	client := open(t)
	const overhead = len("pk" + "a" + "sk" + "b" + "body")
	if err := put(t, client, "b", strings.Repeat("x", 400<<10-overhead)); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if err := put(t, client, "b", strings.Repeat("x", 400<<10-overhead+1)); !awserr.Is(err, "ValidationException") {
		t.Errorf("past the limit: got %v, want a refusal", err)
	}
}

func TestAQueryStopsAtAMegabyte(t *testing.T) {
	client := open(t)
	for i := range 6 {
		if err := put(t, client, fmt.Sprint(i), strings.Repeat("x", 300<<10)); err != nil {
			t.Fatal(err)
		}
	}
	out, err := client.Query(t.Context(), &dynamodb.QueryInput{
		TableName: new("t"), ConsistentRead: new(true), KeyConditionExpression: new("pk = :a"), ExpressionAttributeValues: simdynamodb.Item{":a": s("a")},
	})
	if err != nil {
		t.Fatal(err)
	}
	if len(out.Items) != 4 || out.LastEvaluatedKey == nil {
		t.Errorf("got %d items and the key %v, want 4 and a key", len(out.Items), out.LastEvaluatedKey)
	}
}

func TestOnlyAConsistentReadIsSureToSeeAWrite(t *testing.T) {
	client := open(t)
	missed := map[bool]int{}
	for i := range 20 {
		if err := put(t, client, fmt.Sprint(i), "x"); err != nil {
			t.Fatal(err)
		}
		for _, consistent := range []bool{true, false} {
			out, err := client.GetItem(t.Context(), &dynamodb.GetItemInput{
				TableName: new("t"), ConsistentRead: &consistent, Key: simdynamodb.Item{"pk": s("a"), "sk": s(fmt.Sprint(i))},
			})
			if err != nil {
				t.Fatal(err)
			}
			if out.Item == nil {
				missed[consistent]++
			}
		}
	}
	if missed[true] != 0 || missed[false] == 0 {
		t.Errorf("consistent reads missed %d writes and others %d, want none and some", missed[true], missed[false])
	}
}
