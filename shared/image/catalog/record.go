// Package catalog decides which images each NodeGroup should run, and stores
// the answer with its reasons. It adds memory to package ami: what each
// parameter named before, so that a group can wait for an image to age and can
// fall back when one is denied, quarantined, recalled or gone.
package catalog

import (
	"context"
	"errors"
	"fmt"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/platform/state"
	"github.com/nodedrover/drover/shared/template/built"
)

// A Record is the answer for one NodeGroup. An adopted group without a selector
// has none. Its text holds dates and never ages, so that it stays the same for
// as long as the answer does.
type Record struct {
	// Digest is that of the configuration which the record answers.
	Digest string `json:"digest"`
	// Selector identifies the terms that Images came from.
	Selector string `json:"selector,omitzero"`
	// Kubernetes is the control plane's version when the answer was made.
	Kubernetes string `json:"kubernetes,omitzero"`
	// Images holds one image for each kind of hardware, newest first.
	Images []Choice `json:"images,omitzero"`
	// Missing names the hardware that the terms are meant to serve, and cannot now. Its
	// instance types must not make do with an image that was meant for others.
	Missing []Hardware `json:"missing,omitzero"`
	// DowngradesFrom lists the images that the group launches, and that Images knowingly go
	// back from.
	DowngradesFrom []string `json:"downgradesFrom,omitzero"`
	// Verdicts answer the group's image requests.
	Verdicts []built.ImageVerdict `json:"verdicts,omitzero"`
	// Passed says why other candidates lost; MorePassed counts those left out.
	Passed     []Passed `json:"passed,omitzero"`
	MorePassed int      `json:"morePassed,omitzero"`
	Warnings   []string `json:"warnings,omitzero"`
	// Error says why the group has no images. It keeps the templates it has.
	Error string `json:"error,omitzero"`
	// Unread says what the last refresh failed to read. Every other field,
	// Digest included, is then as the refresh before left it.
	Unread string `json:"unread,omitzero"`
}

// Hardware is the instance types that take the same variant of an image.
type Hardware struct {
	Architecture string      `json:"architecture"`
	Variant      ami.Variant `json:"variant"`
}

// A Choice is an image that a group should run.
type Choice struct {
	ami.Image
	Why string `json:"why"`
	// TooYoung is set when the image has not reached the group's minimum age. A
	// new group takes it. A live group that does not already launch it keeps the
	// templates it has.
	TooYoung bool `json:"tooYoung,omitzero"`
	// Latest is then the best of the candidates that are too young, which is the
	// one for a person in a hurry.
	Latest string `json:"latest,omitzero"`
}

// Passed is a candidate that was not chosen.
type Passed struct {
	ID     string `json:"id"`
	Name   string `json:"name,omitzero"`
	Reason Reason `json:"reason"`
	Why    string `json:"why"`
}

// A Reason is the class of a Passed's Why.
type Reason string

// The reasons for passing over a candidate.
const (
	Denied       Reason = "denied"
	Quarantined  Reason = "quarantined"
	Recalled     Reason = "recalled"
	Unavailable  Reason = "unavailable"
	Skewed       Reason = "skewed"
	Unsuitable   Reason = "unsuitable"
	LowerKubelet Reason = "lower-kubelet"
	TooYoung     Reason = "too-young"
	Outranked    Reason = "outranked"
)

// ErrPending means that no refresh has answered this configuration yet.
var ErrPending = errors.New("the image catalog has not answered this configuration yet")

// Usable returns the images to build from under the configuration with that
// digest, and one without an id for each that is missing.
// It fails with ErrPending, as the zero Record does, or with the
// group's own error; either way the group keeps its templates.
func (r Record) Usable(digest string) ([]ami.Image, error) {
	switch {
	case r.Digest != digest && r.Unread != "":
		return nil, fmt.Errorf("%w: %s", ErrPending, r.Unread)
	case r.Digest != digest:
		return nil, ErrPending
	case r.Error != "":
		return nil, errors.New(r.Error)
	}
	images := make([]ami.Image, len(r.Images))
	for i, choice := range r.Images {
		images[i] = choice.Image
	}
	for _, hardware := range r.Missing {
		images = append(images, ami.Image{Architecture: hardware.Architecture, Variant: hardware.Variant})
	}
	return ami.Distinguish(images), nil
}

// Choice returns the choice of the image with that id.
func (r Record) Choice(id string) (Choice, bool) {
	for _, choice := range r.Images {
		if choice.ID == id {
			return choice, true
		}
	}
	return Choice{}, false
}

// Records are keyed by the NodeGroup's name.
type Records map[string]Record

// Pending names the groups that still wait for an answer to the configuration.
func (r Records) Pending(cfg *config.Config) []string {
	digest := cfg.Digest()
	var pending []string
	for _, g := range followers(cfg) {
		if r[g.Name].Digest != digest {
			pending = append(pending, g.Name)
		}
	}
	return pending
}

// followers returns the groups whose images drover picks.
func followers(cfg *config.Config) []*config.NodeGroup {
	var groups []*config.NodeGroup
	for i := range cfg.NodeGroups {
		if g := &cfg.NodeGroups[i]; len(cfg.Selector(g)) > 0 {
			groups = append(groups, g)
		}
	}
	return groups
}

var records = state.Kind[Record]{Name: "catalog", Format: 1}

// Read returns the stored records. It needs Query.
func Read(ctx context.Context, t *state.Table) (Records, error) {
	stored, err := records.Index(ctx, t)
	if err != nil {
		return nil, err
	}
	return values(stored), nil
}

func values[T any](stored map[string]state.Record[T]) map[string]T {
	plain := make(map[string]T, len(stored))
	for id, r := range stored {
		plain[id] = r.Value
	}
	return plain
}
