package catalog

import (
	"slices"
	"time"

	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/platform/state"
)

const (
	// maxReleases bounds one parameter's history.
	maxReleases = 50
	// minFallbacks is how many usable releases a full history holds on to.
	minFallbacks = 10
	// forgetAfter is how long a history outlives the last group that followed
	// it, so that undoing a deploy or a cluster upgrade finds it still there.
	forgetAfter = 30 * 24 * time.Hour
)

// A history lists the images that one parameter has named, the latest last.
type history struct {
	Releases []release `json:"releases"`
	// Unfollowed is when the last group stopped following the parameter.
	Unfollowed time.Time `json:"unfollowed,omitzero"`
}

type release struct {
	ID      string    `json:"id"`
	Created time.Time `json:"created,omitzero"`
	// Recalled is when the parameter was seen to have gone back past this one.
	Recalled time.Time `json:"recalled,omitzero"`
}

// histories are keyed by the parameter's name.
var histories = state.Kind[history]{Name: "image-history", Format: 1}

// observe returns the history after the parameter was seen to name id. Going
// back, to an earlier value or to an older image, recalls what it passes over.
// A new id waits until EC2 describes it, since its date decides the direction.
func (h history) observe(id string, images map[string]ami.Image, now time.Time) history {
	at := slices.IndexFunc(h.Releases, func(r release) bool { return r.ID == id })
	image, described := images[id]
	current := release{ID: id, Created: image.Created}
	if at >= 0 {
		current.Created = h.Releases[at].Created
	} else if !described {
		return h
	}
	returned := at >= 0 && h.Releases[at].Recalled.IsZero()
	var next history
	for i, r := range h.Releases {
		newer := !current.Created.IsZero() && r.Created.After(current.Created)
		seenLater := returned && i > at
		if r.Recalled.IsZero() && (newer || seenLater) {
			r.Recalled = now.UTC().Truncate(time.Second)
		}
		if i != at {
			next.Releases = append(next.Releases, r)
		}
	}
	next.Releases = append(next.Releases, current)
	return next
}

// trim bounds the history; releases created by ripe are old enough for every
// group. Always dropping the oldest would let frequent releases push each other
// out before any came of age, so when fallbacks are few it thins the rest out.
func (h history) trim(ripe time.Time) history {
	for len(h.Releases) > maxReleases {
		drop := 0
		if h.fallbacks(ripe) <= minFallbacks {
			drop = h.mostCrowded()
		}
		h.Releases = slices.Concat(h.Releases[:drop], h.Releases[drop+1:])
	}
	return h
}

func (h history) fallbacks(ripe time.Time) int {
	n := 0
	for _, r := range h.Releases {
		if r.Recalled.IsZero() && !r.Created.After(ripe) {
			n++
		}
	}
	return n
}

// mostCrowded returns the newest of the inner releases whose neighbours are
// closest in time. The old end, where groups make their choice, is spared.
func (h history) mostCrowded() int {
	gap := func(i int) time.Duration { return h.Releases[i+1].Created.Sub(h.Releases[i-1].Created).Abs() }
	best := minFallbacks
	for i := best + 1; i < len(h.Releases)-1; i++ {
		if gap(i) <= gap(best) {
			best = i
		}
	}
	return best
}
