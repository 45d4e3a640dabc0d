// Package quarantine remembers what must not be launched again: images, for
// every group, and launch template contents, by their hash. An entry stays
// until somebody removes it.
//
// A change takes effect at the next refresh. A writer that wants it to act at
// once publishes events.RefreshRequested.
package quarantine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nodedrover/drover/shared/platform/state"
)

// A Kind says what sort of thing an entry condemns.
type Kind string

// The kinds.
const (
	Image    Kind = "image"
	Template Kind = "template"
)

// An Entry condemns one image or one template's content.
type Entry struct {
	Kind Kind `json:"kind"`
	// ID is an image id, or the hash of a template's content.
	ID     string `json:"id"`
	Reason string `json:"reason"`
	// By is a function's name, or the ARN of the person who gave the command.
	By string    `json:"by"`
	At time.Time `json:"at"`
	// Group is where the fault showed, if anywhere. It does not narrow the entry.
	Group string `json:"group,omitzero"`
	// Image is the one that a condemned template launches.
	Image string `json:"image,omitzero"`
}

// String says who condemned the thing, when and why.
func (e Entry) String() string {
	return fmt.Sprintf("quarantined by %s at %s: %s", e.By, e.At.UTC().Format(time.RFC3339), e.Reason)
}

// A Set is the whole quarantine. The zero Set is empty.
type Set []Entry

// Image returns the entry that condemns an image.
func (s Set) Image(id string) (Entry, bool) { return s.find(Image, id) }

// Template returns the entry that condemns a template's content.
func (s Set) Template(hash string) (Entry, bool) { return s.find(Template, hash) }

func (s Set) find(kind Kind, id string) (Entry, bool) {
	if i := slices.IndexFunc(s, func(e Entry) bool { return e.Kind == kind && e.ID == id }); i >= 0 {
		return s[i], true
	}
	return Entry{}, false
}

var entries = state.Kind[Entry]{Name: "quarantine", Format: 1}

func key(kind Kind, id string) string { return string(kind) + "/" + id }

// Read returns the whole quarantine, in order of kind and id. It needs Query.
func Read(ctx context.Context, t *state.Table) (Set, error) {
	return entries.Values(ctx, t)
}

// Add stores the entry and reports whether it is new. When the thing is already
// condemned, the first reason stands. It needs GetItem and PutItem.
func Add(ctx context.Context, t *state.Table, e Entry) (bool, error) {
	knownKind := e.Kind == Image || e.Kind == Template
	if !knownKind || e.ID == "" || e.Reason == "" || e.By == "" || e.At.IsZero() {
		return false, fmt.Errorf("quarantine %s %q: an entry needs a kind, an id, a reason, an author and a time", e.Kind, e.ID)
	}
	r, err := entries.Get(ctx, t, key(e.Kind, e.ID))
	if err != nil || r.Exists() {
		return false, err
	}
	r.Value = e
	added, err := entries.Put(ctx, t, &r)
	if errors.Is(err, state.ErrConflict) {
		return false, nil
	}
	return added, err
}

// Remove lifts an entry and reports whether there was one. It needs GetItem and
// DeleteItem.
func Remove(ctx context.Context, t *state.Table, kind Kind, id string) (bool, error) {
	r, err := entries.Get(ctx, t, key(kind, id))
	if err != nil || !r.Exists() {
		return false, err
	}
	if err := entries.Delete(ctx, t, r); err != nil {
		return false, err
	}
	return true, nil
}
