package asg

import (
	"context"
	"slices"
	"time"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/platform/clock"
)

// A Directory keeps a Set for up to a minute, across the invocations of a warm
// function. It is not for concurrent use.
type Directory struct {
	api    API
	config *config.Config
	clock  clock.Clock

	set    *Set
	read   time.Time
	misses map[string]bool
}

// NewDirectory makes no call.
func NewDirectory(api API, cfg *config.Config, c clock.Clock) *Directory {
	return &Directory{api: api, config: cfg, clock: c}
}

// Refresh reads the groups again. A failure leaves nothing cached.
func (d *Directory) Refresh(ctx context.Context) (*Set, error) {
	if d.stale() {
		d.misses = map[string]bool{}
	}
	set, err := Discover(ctx, d.api, d.config)
	d.set = set
	d.read = d.clock.Now()
	return set, err
}

// Lookup returns a Set that knows the instances, if any group lists them. An
// instance that the cached Set lacks costs one more read, and is then
// remembered as belonging to no group until the cache expires.
func (d *Directory) Lookup(ctx context.Context, instanceIDs ...string) (*Set, error) {
	return d.lookup(ctx, instanceIDs, (*Set).Owner)
}

// LookupGroups is Lookup for the names of groups that carry drover's tag.
func (d *Directory) LookupGroups(ctx context.Context, groups ...string) (*Set, error) {
	return d.lookup(ctx, groups, (*Set).Tagged)
}

func (d *Directory) lookup(ctx context.Context, keys []string, find func(*Set, string) *Group) (*Set, error) {
	newlyMissing := func(key string) bool { return find(d.set, key) == nil && !d.misses[key] }
	if d.stale() || slices.ContainsFunc(keys, newlyMissing) {
		if _, err := d.Refresh(ctx); err != nil {
			return nil, err
		}
	}
	for _, key := range keys {
		if find(d.set, key) == nil {
			d.misses[key] = true
		}
	}
	return d.set, nil
}

func (d *Directory) stale() bool { return d.set == nil || d.clock.Now().Sub(d.read) >= time.Minute }
