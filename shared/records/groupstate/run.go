package groupstate

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A RollRequest is a person's `drover roll`. It takes one launch spec all the way, whatever the mode.
type RollRequest struct {
	SpecID string `json:"layout"`
	// Image is set by `roll --image`. The request then covers every spec that has the image.
	Image         string `json:"image,omitzero"`
	SkipCanary    bool   `json:"skipCanary,omitzero"`
	IgnoreWindows bool   `json:"ignoreWindows,omitzero"`
}

// Covers reports whether the request is for the spec. An urgent image must not stop
// halfway because a deploy or another architecture's release changed the templates.
func (r RollRequest) Covers(spec LaunchSpec) bool {
	return r.SpecID == spec.ID() || slices.Contains(spec.Images(), r.Image)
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
	Target  LaunchSpec `json:"target"`
	Step    Step       `json:"step"`
	Started time.Time  `json:"started"`
	// RollbackCause, when set, says why the run is going back.
	RollbackCause string `json:"rollback,omitzero"`
	// OverridesPause is set on a rollback until the next `drover pause`.
	OverridesPause bool `json:"overridesPause,omitzero"`
	// Rescue is when a rollback last tainted its nodes, to move crash-looping pods off them.
	Rescue time.Time `json:"rescue,omitzero"`
	// Yielding is set while a newer change waits for the nodes that are on their way out.
	Yielding bool `json:"yielding,omitzero"`
	// Downgrade is set when the target has an older image than the group had.
	Downgrade bool     `json:"downgrade,omitzero"`
	Canaries  []Canary `json:"canaries,omitzero"`

	// Replaced counts the nodes that have been started on, and Batches the times that some were.
	// Total is the most nodes that were outdated at one time.
	Batches  int `json:"batches,omitzero"`
	Replaced int `json:"replaced,omitzero"`
	Total    int `json:"total,omitzero"`
	// Bake is how long the first new node has served, and Baked is set once that was enough.
	Bake  Stopwatch `json:"bake,omitzero"`
	Baked bool      `json:"baked,omitzero"`
	// Published is set once its images have gone to SSM as proven.
	Published bool `json:"published,omitzero"`
	// BatchEnded is since when no node has been on its way out.
	BatchEnded time.Time `json:"settled,omitzero"`
	// ShortSince is since when the group has had less Ready capacity than it wants.
	ShortSince time.Time `json:"short,omitzero"`
}

// IsRollback reports whether the run is going back to the last good templates.
func (r Run) IsRollback() bool { return r.RollbackCause != "" }

// A Likeness is what decides which pods fit a template's nodes, as its canary showed it.
type Likeness struct {
	Hash        string              `json:"hash"`
	Labels      map[string]string   `json:"labels,omitzero"`
	Taints      []corev1.Taint      `json:"taints,omitzero"`
	Allocatable corev1.ResourceList `json:"allocatable,omitzero"`
}

// A Stopwatch adds up the time for which something was seen to hold. Time in which
// nobody could look, because drover or an API was down, does not count.
type Stopwatch struct {
	Seen time.Duration `json:"seen,omitzero"`
	Last time.Time     `json:"last,omitzero"`
}

// Observe counts the time since the last observation, if that was recent. One lost
// tick leaves no gap in what is known, but two do.
func (w Stopwatch) Observe(now time.Time) Stopwatch {
	const longestGap = 150 * time.Second
	if gap := now.Sub(w.Last); gap > 0 && gap <= longestGap {
		w.Seen += gap
	}
	w.Last = now
	return w
}

// Stop keeps the total, and leaves out the time until the next observation.
func (w Stopwatch) Stop() Stopwatch { return Stopwatch{Seen: w.Seen} }
