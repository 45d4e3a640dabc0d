// Package clock is the only source of time and concurrency. Handlers never call
// time.Now, time.Sleep or the go statement themselves, so the sandbox can run
// them on virtual time, one step at a time, and replay a seed exactly.
package clock

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
)

// A Clock tells the time, waits, and runs work side by side.
//
// The sandbox switches between tasks inside Sleep and inside every API call,
// so a lock must never be held across either.
type Clock interface {
	Now() time.Time
	// Sleep waits for d, or returns the context's error when that ends first.
	Sleep(ctx context.Context, d time.Duration) error
	// WithTimeout is context.WithTimeout on this clock.
	WithTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc)
	// Each calls work(0) to work(n-1), at most limit at once, and joins their
	// errors in index order. One failure does not stop the others.
	Each(n, limit int, work func(i int) error) error
}

// Together runs some different pieces of work side by side, and joins their errors.
func Together(c Clock, work ...func() error) error {
	return c.Each(len(work), len(work), func(i int) error { return work[i]() })
}

// Real is the wall clock, with goroutines.
type Real struct{}

// Now returns the current time in UTC.
func (Real) Now() time.Time { return time.Now().UTC() }

// Sleep implements Clock.
func (Real) Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// WithTimeout implements Clock.
func (Real) WithTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, d)
}

// Each implements Clock.
func (Real) Each(n, limit int, work func(i int) error) error {
	errs := make([]error, n)
	var g errgroup.Group
	g.SetLimit(max(limit, 1))
	for i := range n {
		g.Go(func() error {
			errs[i] = work(i)
			return nil
		})
	}
	return errors.Join(g.Wait(), errors.Join(errs...))
}
