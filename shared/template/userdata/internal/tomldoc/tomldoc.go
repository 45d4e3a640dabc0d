// Package tomldoc edits a TOML document whose schema it does not know. Its
// errors give positions, and never the document's text.
package tomldoc

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// maxDepth bounds nesting, because the output repeats a table's whole path in
// the header of every table below it.
const maxDepth = 32

// A Table is a document, or a table in one.
type Table map[string]any

// Parse reads a document. Values keep their types; comments are lost.
func Parse(text string) (Table, error) {
	document := map[string]any{}
	if err := toml.Unmarshal([]byte(text), &document); err != nil {
		return nil, describe(err)
	}
	if nestsDeeper(document, maxDepth) {
		return nil, fmt.Errorf("it nests more than %d levels deep", maxDepth)
	}
	return document, nil
}

func describe(err error) error {
	cause := "a syntax error"
	if strings.Contains(err.Error(), "already") {
		cause = "a key or table is defined twice"
	}
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := located.Position()
		return fmt.Errorf("%s at line %d, column %d", cause, line, column)
	}
	return errors.New(cause)
}

func nestsDeeper(value any, levels int) bool {
	children, _ := value.([]any)
	if table, ok := value.(map[string]any); ok {
		children = slices.Collect(maps.Values(table))
	}
	return levels < 0 || slices.ContainsFunc(children, func(child any) bool { return nestsDeeper(child, levels-1) })
}

// Find returns the table at a path, or nil if there is none.
func (t Table) Find(path ...string) Table {
	for _, key := range path {
		t, _ = t[key].(map[string]any)
	}
	return t
}

// Table returns the table at a path, and creates what is missing of it.
func (t Table) Table(path ...string) (Table, error) {
	for i, key := range path {
		if _, exists := t[key]; !exists {
			t[key] = map[string]any{}
		}
		t = t.Find(key)
		if t == nil {
			return nil, fmt.Errorf("%s must be a table", strings.Join(path[:i+1], "."))
		}
	}
	return t, nil
}

// Encode writes the document with its keys in order.
func (t Table) Encode() (string, error) {
	text, err := toml.Marshal(t)
	if err != nil {
		return "", errors.New("the settings cannot be written as TOML")
	}
	return string(text), nil
}
