package groupstate

import (
	"slices"
	"time"
)

// An Order is a person's `roll`. It takes one layout all the way, whatever the mode.
type Order struct {
	Layout string `json:"layout"`
	// Image is set by `roll --image`. The order then covers every layout that has the image.
	Image         string `json:"image,omitzero"`
	SkipCanary    bool   `json:"skipCanary,omitzero"`
	IgnoreWindows bool   `json:"ignoreWindows,omitzero"`
}

// Covers reports whether the order is for the layout. An urgent image must not stop
// halfway because a deploy or another architecture's release changed the templates.
func (o Order) Covers(l Layout) bool {
	return o.Layout == l.ID() || slices.Contains(l.Images(), o.Image)
}

// A Step is a Run's place in the state machine.
type Step string

// The steps. A rollback goes from Replace to Restore, and on to Replace again.
const (
	Prove   Step = "prove"
	Promote Step = "promote"
	Replace Step = "replace"
	Restore Step = "restore"
)

// A Run is a rollout in progress.
type Run struct {
	Target  Layout    `json:"target"`
	Step    Step      `json:"step"`
	Started time.Time `json:"started"`
	// Rollback, when set, says why the run is going back.
	Rollback string `json:"rollback,omitzero"`
	// Downgrade is set when the target has an older image than the group had.
	Downgrade bool     `json:"downgrade,omitzero"`
	Canaries  []Canary `json:"canaries,omitzero"`

	// Batches and Replaced count those begun; Total is the most that were outdated.
	Batches  int `json:"batches,omitzero"`
	Replaced int `json:"replaced,omitzero"`
	Total    int `json:"total,omitzero"`
	// Bake follows the first batch.
	Bake Watch `json:"bake,omitzero"`
	// Settled is when the last batch ended.
	Settled time.Time `json:"settled,omitzero"`
	// Short is since when the group has had less Ready capacity than it wants.
	Short time.Time `json:"short,omitzero"`
}

// A Canary is the attempt to prove one template.
type Canary struct {
	Hash    string `json:"hash"`
	Attempt int    `json:"attempt"`
	// Token is the attempt's client token, and the value of its instance's tag.
	Token string `json:"token"`
	// Due is when the attempt may launch, and Expires when it is given up.
	Due     time.Time `json:"due"`
	Expires time.Time `json:"expires"`

	Instance string    `json:"instance,omitzero"`
	Launched time.Time `json:"launched,omitzero"`
	// Unwell and Well are the times that it was seen not to work, and to work.
	Unwell Watch `json:"unwell,omitzero"`
	Well   Watch `json:"well,omitzero"`
	// Setback says why the attempt before this one proved nothing.
	Setback string `json:"setback,omitzero"`
}

// A Watch adds up the time for which something was seen to hold. Time in which
// nobody could look, because drover or an API was down, does not count.
type Watch struct {
	Seen time.Duration `json:"seen,omitzero"`
	Last time.Time     `json:"last,omitzero"`
}

// Look counts the time since the last look, if that was recent: one lost tick
// is no gap in what is known, and two are.
func (w Watch) Look(now time.Time) Watch {
	const longestGap = 150 * time.Second
	if gap := now.Sub(w.Last); gap > 0 && gap <= longestGap {
		w.Seen += gap
	}
	w.Last = now
	return w
}

// Stop keeps the total, and leaves out the time until the next look.
func (w Watch) Stop() Watch { return Watch{Seen: w.Seen} }
