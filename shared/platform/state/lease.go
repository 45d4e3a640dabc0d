package state

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"
)

// ErrHeld means that another invocation holds the lease.
var ErrHeld = errors.New("another invocation holds the lease")

// WithLease runs work while no one else holds the named lease, or fails with
// ErrHeld. The term must outlast the caller's timeout: then a killed holder
// has certainly stopped by the time the lease passes on.
func (t *Table) WithLease(ctx context.Context, name string, term time.Duration, work func() error) error {
	now := t.clock.Now()
	lease := item{Kind: "lease", ID: name, Format: 1, Revision: 1, Writer: rand.Text(), Data: "{}", Expires: now.Add(term).Unix()}
	err := t.put(ctx, lease, "attribute_not_exists(pk) OR expires < :now", attributes{":now": number(now.Unix())})
	if errors.Is(err, ErrConflict) {
		return fmt.Errorf("%s: %w", name, ErrHeld)
	}
	if err != nil {
		return err
	}
	return errors.Join(work(), t.remove(ctx, lease.Kind, name, lease.Writer))
}
