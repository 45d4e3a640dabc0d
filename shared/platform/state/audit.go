package state

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// An Entry is one line of the audit log.
type Entry struct {
	Time time.Time `json:"time"`
	// Actor is a function's name, or the ARN of the person who gave a command.
	Actor    string `json:"actor"`
	Group    string `json:"group,omitempty"`
	Instance string `json:"instance,omitempty"`
	Message  string `json:"message"`
}

var audit = Kind[Entry]{Name: "audit", Format: 1, Keep: 90 * 24 * time.Hour}

// Audit appends the entry to the log, stamped with the current time.
func (t *Table) Audit(ctx context.Context, e Entry) error {
	e.Time = t.clock.Now().UTC()
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{e.Actor, e.Group, e.Instance, e.Message}))
	// A fixed width makes the ids sort by time.
	r := Record[Entry]{ID: fmt.Sprintf("%s/%x", e.Time.Format("2006-01-02T15:04:05.000000000Z"), sum[:6]), Value: e}
	if _, err := audit.Put(ctx, t, &r); err != nil && !errors.Is(err, ErrConflict) {
		return err
	}
	return nil
}

// History returns up to limit entries that keep accepts, newest first.
func (t *Table) History(ctx context.Context, limit int, keep func(Entry) bool) ([]Entry, error) {
	query := t.query(audit.Name)
	query.ScanIndexForward = aws.Bool(false)
	query.Limit = aws.Int32(200)
	entries := []Entry{}
	err := audit.scan(ctx, t, query, func(r Record[Entry]) bool {
		if len(entries) < limit && keep(r.Value) {
			entries = append(entries, r.Value)
		}
		return len(entries) < limit
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}
