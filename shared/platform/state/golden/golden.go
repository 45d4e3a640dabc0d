// Package golden gives tests a copy of everything that a released drover
// stored: table items, Node marks, queued messages and tags. It is for tests
// only. testdata/README.md says what the files hold and how to add to them.
package golden

import (
	"embed"
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

//go:embed testdata
var files embed.FS

// File returns a file of testdata, such as "format-1/rollout/drover.yaml".
func File(t testing.TB, path string) []byte {
	t.Helper()
	data, err := files.ReadFile("testdata/" + path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Entry decodes one entry of a file that holds a JSON object.
func Entry[T any](t testing.TB, path, name string) T {
	t.Helper()
	var entries map[string]json.RawMessage
	if err := json.Unmarshal(File(t, path), &entries); err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	var value T
	if err := json.Unmarshal(entries[name], &value); err != nil {
		t.Fatalf("%s: entry %q: %v", path, name, err)
	}
	return value
}

// Message checks that a queued message decodes to want, and that want encodes
// to all that the message holds.
func Message[T any](t testing.TB, name string, want T) {
	t.Helper()
	const path = "format-1/messages.json"
	Equal(t, Entry[T](t, path, name), want)
	written, err := json.Marshal(want)
	if err != nil {
		t.Fatal(err)
	}
	Kept(t, Entry[json.RawMessage](t, path, name), written)
}

// Equal fails the test unless a stored value was read as want.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("a stored value has changed its meaning (-want +got):\n%s", diff)
	}
}

// Kept fails the test unless every value of the stored JSON is also in the
// written JSON. That may have more fields, since adding one is allowed.
func Kept(t testing.TB, stored, written []byte) {
	t.Helper()
	before := decode(t, stored)
	after := withoutNewFields(decode(t, written), before)
	if diff := cmp.Diff(before, after); diff != "" {
		t.Errorf("stored values are lost when they are written back (-stored +written):\n%s", diff)
	}
}

// decode keeps numbers as text, since a float would round a duration.
func decode(t testing.TB, data []byte) any {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%v in %q", err, data)
	}
	return value
}

// withoutNewFields deletes from written, at any depth, the fields that stored lacks.
func withoutNewFields(written, stored any) any {
	switch written := written.(type) {
	case map[string]any:
		fields, _ := stored.(map[string]any)
		for name, value := range written {
			if old, ok := fields[name]; ok {
				withoutNewFields(value, old)
			} else {
				delete(written, name)
			}
		}
	case []any:
		elements, _ := stored.([]any)
		for i := range min(len(written), len(elements)) {
			withoutNewFields(written[i], elements[i])
		}
	}
	return written
}
