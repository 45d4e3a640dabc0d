package golden

import (
	"bytes"
	"context"
	"encoding/json"
	"io/fs"
	"reflect"
	"strconv"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/nodedrover/drover/shared/platform/clock"
	"github.com/nodedrover/drover/shared/platform/state"
)

// An Item is a table item as a file shows it. It spells the attributes for
// itself, so that a change to the product's spelling fails the tests.
type Item struct {
	Kind     string `json:"pk"`
	ID       string `json:"sk"`
	Format   int64  `json:"format"`
	Revision int64  `json:"revision"`
	Writer   string `json:"writer"`
	Expires  int64  `json:"expires"`
	// Data is a string attribute. The files show the JSON that it holds.
	Data json.RawMessage `json:"data"`
}

// Attributes returns the item as DynamoDB holds it.
func (i Item) Attributes() map[string]types.AttributeValue {
	var data bytes.Buffer
	_ = json.Compact(&data, i.Data) // The decoder has checked it.
	attributes := map[string]types.AttributeValue{
		"pk":       &types.AttributeValueMemberS{Value: i.Kind},
		"sk":       &types.AttributeValueMemberS{Value: i.ID},
		"format":   number(i.Format),
		"revision": number(i.Revision),
		"writer":   &types.AttributeValueMemberS{Value: i.Writer},
		"data":     &types.AttributeValueMemberS{Value: data.String()},
	}
	if i.Expires != 0 {
		attributes["expires"] = number(i.Expires)
	}
	return attributes
}

func number(n int64) types.AttributeValue {
	return &types.AttributeValueMemberN{Value: strconv.FormatInt(n, 10)}
}

func text(value types.AttributeValue) string {
	if s, ok := value.(*types.AttributeValueMemberS); ok {
		return s.Value
	}
	return ""
}

// Items returns the golden items of a kind, in every format.
func Items(t testing.TB, kind string) []Item {
	t.Helper()
	paths, err := fs.Glob(files, "testdata/format-*/table/"+kind+".json")
	if err != nil || len(paths) == 0 {
		t.Fatalf("the kind %q has no golden items", kind)
	}
	var all []Item
	for _, path := range paths {
		var items []Item
		if err := json.Unmarshal(File(t, path[len("testdata/"):]), &items); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		all = append(all, items...)
	}
	return all
}

// Records reads each golden item of the kind, and checks that writing it back
// loses nothing. It returns the values by id.
func Records[T any](t testing.TB, kind state.Kind[T]) map[string]T {
	t.Helper()
	values := map[string]T{}
	for _, item := range Items(t, kind.Name) {
		table := NewTable(item)
		read, err := kind.Get(t.Context(), table.Table, item.ID)
		if err != nil || !read.Exists() {
			t.Fatalf("%s %s cannot be read: %v", item.Kind, item.ID, err)
		}
		// A new record is written even when its value is as stored.
		if _, err := kind.Put(t.Context(), table.Table, &state.Record[T]{ID: read.ID, Value: read.Value}); err != nil {
			t.Fatal(err)
		}
		table.WantWritten(t, item)
		values[item.ID] = read.Value
	}
	return values
}

// Now is the time on a Table's clock.
var Now = time.Date(2026, 10, 6, 9, 0, 0, 0, time.UTC)

type stoppedClock struct{ clock.Real }

func (stoppedClock) Now() time.Time { return Now }

// A Table serves fixed items to the product's own reader, and notes what is written.
type Table struct {
	*state.Table
	api *fixedItems
}

// NewTable returns a table that holds the items.
func NewTable(items ...Item) Table {
	api := &fixedItems{items: items}
	return Table{Table: state.Open(api, "prod", stoppedClock{}), api: api}
}

// WantWritten fails the test unless the last write has the item's key, its
// attributes and all of its data.
func (table Table) WantWritten(t testing.TB, item Item) {
	t.Helper()
	written := table.api.written
	for name := range item.Attributes() {
		if written[name] == nil {
			t.Fatalf("%s %s is written without the attribute %q", item.Kind, item.ID, name)
		}
	}
	Equal(t, []string{text(written["pk"]), text(written["sk"])}, []string{item.Kind, item.ID})
	// A later format has another shape, and its own golden items.
	if reflect.DeepEqual(written["format"], number(item.Format)) {
		Kept(t, item.Data, []byte(text(written["data"])))
	}
}

// fixedItems stands in for DynamoDB. It ignores conditions, which the sandbox tests.
type fixedItems struct {
	items   []Item
	written map[string]types.AttributeValue
}

func (f *fixedItems) GetItem(_ context.Context, in *dynamodb.GetItemInput, _ ...func(*dynamodb.Options)) (*dynamodb.GetItemOutput, error) {
	for _, item := range f.items {
		if item.Kind == text(in.Key["pk"]) && item.ID == text(in.Key["sk"]) {
			return &dynamodb.GetItemOutput{Item: item.Attributes()}, nil
		}
	}
	return &dynamodb.GetItemOutput{}, nil
}

func (f *fixedItems) Query(_ context.Context, in *dynamodb.QueryInput, _ ...func(*dynamodb.Options)) (*dynamodb.QueryOutput, error) {
	out := &dynamodb.QueryOutput{}
	for _, item := range f.items {
		if item.Kind == text(in.ExpressionAttributeValues[":kind"]) {
			out.Items = append(out.Items, item.Attributes())
		}
	}
	return out, nil
}

func (f *fixedItems) PutItem(_ context.Context, in *dynamodb.PutItemInput, _ ...func(*dynamodb.Options)) (*dynamodb.PutItemOutput, error) {
	f.written = in.Item
	return &dynamodb.PutItemOutput{}, nil
}

func (f *fixedItems) DeleteItem(context.Context, *dynamodb.DeleteItemInput, ...func(*dynamodb.Options)) (*dynamodb.DeleteItemOutput, error) {
	return &dynamodb.DeleteItemOutput{}, nil
}
