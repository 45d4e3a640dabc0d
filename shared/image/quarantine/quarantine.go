// Package quarantine remembers what must not be launched again: images, and launch
// template contents by their hash. An entry stays until somebody removes it.
//
// An entry that a person added binds every group. One that records a group's failure
// binds that group, and holds the others back only until one of them runs the thing well.
//
// A change takes effect at the next refresh. A writer that wants it to act at
// once publishes events.RefreshRequested.
package quarantine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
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
	// Group is the Auto Scaling group where it failed first, or that a person rolled back.
	// It is empty after `drover quarantine add`. AlsoFailedIn are the groups that followed.
	Group        string   `json:"group,omitzero"`
	AlsoFailedIn []string `json:"alsoFailedIn,omitzero"`
	// CanaryOnly is set while it has failed on nothing but canaries.
	CanaryOnly bool `json:"canaryOnly,omitzero"`
	// WellIn are other groups that were seen to run it well.
	WellIn []string `json:"wellIn,omitzero"`
	// Image is the one that a condemned template launches.
	Image string `json:"image,omitzero"`
}

// String says who condemned the thing, when and why.
func (e Entry) String() string {
	return fmt.Sprintf("quarantined by %s at %s: %s", e.By, e.At.UTC().Format(time.RFC3339), e.Reason)
}

// BindsAll reports whether a person has ruled the thing out, however well it runs.
func (e Entry) BindsAll() bool { return e.Group == "" }

// FailedIn reports whether the entry records a failure in that Auto Scaling group.
func (e Entry) FailedIn(group string) bool {
	return !e.BindsAll() && slices.Contains(e.failed(), group)
}

func (e Entry) failed() []string { return append([]string{e.Group}, e.AlsoFailedIn...) }

// Binds reports whether an Auto Scaling group must keep off the thing. hasIt says that the
// group launches it already, or did until its last rollout.
func (e Entry) Binds(group string, hasIt bool) bool {
	if e.BindsAll() || e.FailedIn(group) {
		return true
	}
	return !hasIt && len(e.WellIn) == 0
}

// Scope says whom the entry binds.
func (e Entry) Scope() string {
	failed := strings.Join(e.failed(), ", ")
	switch {
	case e.BindsAll():
		return "every group"
	case len(e.WellIn) > 0:
		return "only " + failed
	}
	return failed + ", and groups that do not have it yet"
}

// merge returns what is to be stored when the thing is condemned again.
func (e Entry) merge(later Entry) Entry {
	if e.BindsAll() {
		return e
	}
	if later.BindsAll() {
		return later
	}
	if !e.FailedIn(later.Group) {
		e.AlsoFailedIn = append(slices.Clone(e.AlsoFailedIn), later.Group)
	}
	e.CanaryOnly = e.CanaryOnly && later.CanaryOnly
	e.WellIn = slices.DeleteFunc(slices.Clone(e.WellIn), e.FailedIn)
	return e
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

// Add stores the entry and reports whether that changed anything. When the thing is already
// condemned the first reason stands, unless the new entry is the first to bind every group.
// It needs GetItem and PutItem.
func Add(ctx context.Context, t *state.Table, e Entry) (bool, error) {
	knownKind := e.Kind == Image || e.Kind == Template
	if !knownKind || e.ID == "" || e.Reason == "" || e.By == "" || e.At.IsZero() {
		return false, fmt.Errorf("quarantine %s %q: an entry needs a kind, an id, a reason, an author and a time", e.Kind, e.ID)
	}
	return change(ctx, t, key(e.Kind, e.ID), func(r *state.Record[Entry]) bool {
		if r.Exists() {
			r.Value = r.Value.merge(e)
		} else {
			r.Value = e
		}
		return true
	})
}

// Vouch records that a group runs the thing well, and reports whether that is news. An
// entry that has been lifted stays so. It needs GetItem and PutItem.
func Vouch(ctx context.Context, t *state.Table, kind Kind, id, group string) (bool, error) {
	return change(ctx, t, key(kind, id), func(r *state.Record[Entry]) bool {
		e := &r.Value
		if !r.Exists() || e.Binds(group, true) || slices.Contains(e.WellIn, group) {
			return false
		}
		e.WellIn = append(e.WellIn, group)
		return true
	})
}

// change stores a record if edit says so, and reports whether that took a write. It starts
// over when somebody else has written first.
func change(ctx context.Context, t *state.Table, id string, edit func(*state.Record[Entry]) bool) (bool, error) {
	const attempts = 8
	for attempt := 1; ; attempt++ {
		r, err := entries.Get(ctx, t, id)
		if err != nil || !edit(&r) {
			return false, err
		}
		wrote, err := entries.Put(ctx, t, &r)
		if !errors.Is(err, state.ErrConflict) || attempt == attempts {
			return wrote, err
		}
	}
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
