package state

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
)

// A Kind is a set of records whose values are stored as the JSON of T.
type Kind[T any] struct {
	Name string
	// Format is the version of T's JSON. Adding a field does not raise it. A
	// record of a later format is an error, never half understood.
	Format int
	// Keep is how long DynamoDB keeps a record after its last write, at the
	// least; zero is for ever.
	Keep time.Duration
}

// A Record is a value with what is needed to write it back safely. For a new
// one, set only ID and Value.
type Record[T any] struct {
	ID    string
	Value T

	revision int64
	writer   string
	stored   string
}

// Exists reports whether the record was in the table.
func (r Record[T]) Exists() bool { return r.revision > 0 }

// Changed reports whether Put would write.
func (r Record[T]) Changed() bool {
	data, err := json.Marshal(r.Value)
	return err != nil || string(data) != r.stored
}

// Get reads one record. An absent one has a zero Value and can be Put.
func (k Kind[T]) Get(ctx context.Context, t *Table, id string) (Record[T], error) {
	out, err := t.api.GetItem(ctx, &dynamodb.GetItemInput{
		TableName: &t.name, Key: key(k.Name, id), ConsistentRead: aws.Bool(true),
	})
	if err != nil {
		return Record[T]{}, t.failure("read "+k.Name+" "+id, err)
	}
	if len(out.Item) == 0 {
		return Record[T]{ID: id}, nil
	}
	return k.decode(out.Item)
}

// List reads every record of the kind, in order of id, or none.
func (k Kind[T]) List(ctx context.Context, t *Table) ([]Record[T], error) {
	var records []Record[T]
	err := k.scan(ctx, t, t.query(k.Name), func(r Record[T]) bool {
		records = append(records, r)
		return true
	})
	if err != nil {
		return nil, err
	}
	return records, nil
}

// Values is List, for a reader that writes nothing back.
func (k Kind[T]) Values(ctx context.Context, t *Table) ([]T, error) {
	records, err := k.List(ctx, t)
	values := make([]T, len(records))
	for i, r := range records {
		values[i] = r.Value
	}
	return values, err
}

// Index is List, keyed by id.
func (k Kind[T]) Index(ctx context.Context, t *Table) (map[string]Record[T], error) {
	records, err := k.List(ctx, t)
	if err != nil {
		return nil, err
	}
	index := make(map[string]Record[T], len(records))
	for _, r := range records {
		index[r.ID] = r
	}
	return index, nil
}

// Put stores the record and reports whether that took a write: an unchanged
// value costs no call. It fails with ErrConflict when the table no longer
// holds what was read. On success r can be changed and Put again.
func (k Kind[T]) Put(ctx context.Context, t *Table, r *Record[T]) (bool, error) {
	data, err := json.Marshal(r.Value)
	if err != nil {
		return false, fmt.Errorf("encode %s %s: %w", k.Name, r.ID, err)
	}
	if string(data) == r.stored {
		return false, nil
	}
	next := item{Kind: k.Name, ID: r.ID, Format: k.Format, Revision: r.revision + 1, Writer: rand.Text(), Data: string(data)}
	if k.Keep > 0 {
		next.Expires = t.clock.Now().Add(k.Keep).Unix()
	}
	condition := "attribute_not_exists(pk)"
	values := attributes{}
	if r.Exists() {
		condition = "writer = :read"
		values = attributes{":read": text(r.writer)}
	}
	if err := t.put(ctx, next, condition, values); err != nil {
		return false, err
	}
	r.revision = next.Revision
	r.writer = next.Writer
	r.stored = next.Data
	return true, nil
}

// Update applies change to the stored value and writes the result, starting
// again when somebody else writes first. An error from change stores nothing.
func (k Kind[T]) Update(ctx context.Context, t *Table, id string, change func(*T) error) error {
	const attempts = 8
	for attempt := 1; ; attempt++ {
		r, err := k.Get(ctx, t, id)
		if err != nil {
			return err
		}
		if err := change(&r.Value); err != nil {
			return err
		}
		if _, err := k.Put(ctx, t, &r); !errors.Is(err, ErrConflict) || attempt == attempts {
			return err
		}
	}
}

// Delete removes the record, or fails with ErrConflict when it has been
// rewritten since it was read. One that is already gone is no error.
func (k Kind[T]) Delete(ctx context.Context, t *Table, r Record[T]) error {
	if !r.Exists() {
		return nil
	}
	return t.remove(ctx, k.Name, r.ID, r.writer)
}

func (k Kind[T]) scan(ctx context.Context, t *Table, query *dynamodb.QueryInput, more func(Record[T]) bool) error {
	for pages := dynamodb.NewQueryPaginator(t.api, query); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return t.failure("list "+k.Name, err)
		}
		for _, raw := range page.Items {
			r, err := k.decode(raw)
			if err != nil || !more(r) {
				return err
			}
		}
	}
	return nil
}

func (k Kind[T]) decode(raw attributes) (Record[T], error) {
	var it item
	if err := attributevalue.UnmarshalMap(raw, &it); err != nil {
		return Record[T]{}, fmt.Errorf("decode a %s item: %w", k.Name, err)
	}
	if it.Format > k.Format {
		return Record[T]{}, fmt.Errorf("%s %s has format %d, and this drover reads up to %d: upgrade it", k.Name, it.ID, it.Format, k.Format)
	}
	r := Record[T]{ID: it.ID, revision: it.Revision, writer: it.Writer, stored: it.Data}
	if err := json.Unmarshal([]byte(it.Data), &r.Value); err != nil {
		return Record[T]{}, fmt.Errorf("decode %s %s: %w", k.Name, it.ID, err)
	}
	return r, nil
}

// put writes the item if the condition holds, or if this very write already landed.
func (t *Table) put(ctx context.Context, it item, condition string, values attributes) error {
	raw, err := attributevalue.MarshalMap(it)
	if err != nil {
		return fmt.Errorf("encode %s %s: %w", it.Kind, it.ID, err)
	}
	values[":writer"] = text(it.Writer)
	_, err = t.api.PutItem(ctx, &dynamodb.PutItemInput{
		TableName: &t.name, Item: raw,
		ConditionExpression:       aws.String(condition + " OR writer = :writer"),
		ExpressionAttributeValues: values,
	})
	if err != nil {
		return t.failure("write "+it.Kind+" "+it.ID, err)
	}
	return nil
}

func (t *Table) remove(ctx context.Context, kind, id, writer string) error {
	_, err := t.api.DeleteItem(ctx, &dynamodb.DeleteItemInput{
		TableName: &t.name, Key: key(kind, id),
		ConditionExpression:       aws.String("attribute_not_exists(pk) OR writer = :read"),
		ExpressionAttributeValues: attributes{":read": text(writer)},
	})
	if err != nil {
		return t.failure("delete "+kind+" "+id, err)
	}
	return nil
}
