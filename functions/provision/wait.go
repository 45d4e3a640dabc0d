package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/shared/platform/state"
)

const (
	// patience is how long a failure may last. A new role's permissions take
	// time to spread, and a group's first build can precede its first image.
	patience = 3 * time.Minute
	// remindEvery makes up for an event that was lost, or that reached a
	// function before its new configuration did.
	remindEvery = time.Minute
)

// A look is what stands between a request and its end, in sentences.
type look struct {
	// waiting is what should pass by itself, and failed what should not.
	waiting, failed []string
}

func (l look) String() string { return strings.Join(slices.Concat(l.failed, l.waiting), "; ") }

// A wait repeats a look until it finds nothing.
type wait struct {
	limit time.Duration
	// patience is how long the looks may keep finding a failure.
	patience time.Duration
	// begin makes the request known, and must be harmless to repeat.
	begin    func(context.Context) error
	reminder events.Detail
	look     func(context.Context) (look, error)
}

// await returns nil, errHandOver, or an error that says what is unfinished.
func (h *handler) await(ctx context.Context, p *progress, w wait) error {
	var reminded time.Time
	for {
		var (
			l   look
			err error
		)
		if now := h.env.Clock.Now(); now.Sub(reminded) >= remindEvery {
			if err = h.remind(ctx, w); err == nil {
				reminded = now
			}
		}
		if err == nil {
			l, err = w.look(ctx)
		}
		if err != nil && ctx.Err() == nil {
			l = look{failed: []string{err.Error()}}
		} else if err != nil {
			l = look{waiting: []string{"AWS is slow to answer: " + err.Error()}}
		}
		if done, err := h.judge(p, w, l); done {
			return err
		}
		// Most deploys end within seconds; a long one need not be read as often.
		pause := min(max(h.env.Clock.Now().Sub(p.Started)/4, time.Second), 15*time.Second)
		if h.env.Clock.Sleep(ctx, pause) != nil {
			return errHandOver
		}
	}
}

func (h *handler) remind(ctx context.Context, w wait) error {
	if err := w.begin(ctx); err != nil {
		return err
	}
	return events.Publish(ctx, h.bus, w.reminder)
}

func (h *handler) judge(p *progress, w wait, l look) (done bool, err error) {
	now, pending := h.env.Clock.Now(), l.String()
	if len(l.failed) == 0 {
		p.FailingSince = time.Time{}
	} else if p.FailingSince.IsZero() {
		p.FailingSince = now
	}
	switch {
	case pending == "":
		return true, nil
	case len(l.failed) > 0 && now.Sub(p.FailingSince) >= w.patience:
		return true, errors.New(strings.Join(l.failed, "; "))
	case now.Sub(p.Started) >= w.limit:
		return true, fmt.Errorf("not finished after %.0f minutes: %s", w.limit.Minutes(), pending)
	}
	// An asynchronous payload has a size limit, and a log line a reader.
	if pending = fmt.Sprintf("%.1000s", pending); pending != p.Pending {
		h.env.Log.Info("CloudFormation is waiting: " + pending)
	}
	p.Pending = pending
	return false, nil
}

// A history is what provision remembers between requests.
type history struct {
	// Request and Started keep the clock running when Lambda repeats an
	// invocation that was killed.
	Request string    `json:"request"`
	Started time.Time `json:"started"`
	// Answered is set once Request has ended, with Failure if it went badly.
	Answered bool   `json:"answered,omitzero"`
	Failure  string `json:"failure,omitzero"`
	// Settled is the digest of the last deploy that succeeded.
	Settled string `json:"settled,omitzero"`
}

var histories = state.Kind[history]{Name: "provision", Format: 1}

const historyID = "history"
