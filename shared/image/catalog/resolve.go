package catalog

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/platform/state"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// Sources are what Resolve reads.
type Sources struct {
	SSM ami.SSM
	EC2 ami.EC2
	// Table may be nil, or not exist yet: there is then no history or quarantine.
	Table *state.Table
	// Launched says, by NodeGroup, what its Auto Scaling groups launch. When it is
	// nil, that is read from the records of the groups function.
	Launched map[string][]groupstate.LaunchedImage
}

// A Resolution is the outcome of a refresh, not yet stored.
type Resolution struct {
	memory
	digest string
	// answers and failures divide the groups between them.
	answers  Records
	failures map[string]failure
	// nextHistories holds every history that is to be kept.
	nextHistories map[string]history
}

// memory is what the table held when the refresh began.
type memory struct {
	records    map[string]state.Record[Record]
	histories  map[string]state.Record[history]
	quarantine quarantine.Set
	// groups are by the names of their Auto Scaling groups.
	groups map[string]groupstate.State
}

// A question is what one group asks of the catalog.
type question struct {
	group     *config.NodeGroup
	selector  config.AMISelector
	selection ami.Selection
	// family is the class's, and empty for an adopted group.
	family family.Name
	liveState
	// previous is the last answer, provided that it was to the same selector.
	previous []Choice
}

// Resolve works out every group's images for a control plane of the given
// version, and writes nothing. It fails only when the table cannot be read; any
// other trouble stays with the groups that it touches.
func Resolve(ctx context.Context, from Sources, cfg *config.Config, kubernetes string, now time.Time) (*Resolution, error) {
	// The table is read first, so that Save conflicts with any refresh that saw
	// SSM later than this one did.
	stored, err := recall(ctx, from.Table)
	if err != nil {
		return nil, err
	}
	r := &Resolution{memory: stored, digest: cfg.Digest(), answers: Records{}, failures: map[string]failure{}}
	answer := func(q question, record Record) {
		record.Digest = r.digest
		record.Selector = fingerprint(q.selector)
		record.Kubernetes = kubernetes
		r.answers[q.group.Name] = record
	}
	var questions []question
	live := liveStates(stored.groups, from.Launched)
	for _, g := range followers(cfg) {
		q := question{group: g, selector: cfg.Selector(g), liveState: live[g.Name]}
		if class := cfg.NodeClass(g.NodeClass); class != nil {
			q.family = class.AMIFamily
		}
		if last := stored.records[g.Name].Value; last.Selector == fingerprint(q.selector) {
			q.previous = last.Images
		}
		q.selection, err = ami.Select(q.selector, kubernetes)
		if err != nil {
			answer(q, Record{Error: err.Error(), Verdicts: refuseAll(q.requests, err)})
			continue
		}
		questions = append(questions, q)
	}
	s := snapshot{now: now, kubernetes: kubernetes, quarantine: stored.quarantine, histories: values(stored.histories)}
	s.read(ctx, from, questions)
	r.nextHistories = s.histories
	for _, q := range questions {
		if f, failed := s.failure(q); failed {
			r.failures[q.group.Name] = f
			continue
		}
		answer(q, decide(q, s))
	}
	return r, nil
}

func recall(ctx context.Context, t *state.Table) (m memory, err error) {
	if t == nil {
		return memory{}, nil
	}
	m.records, err = records.Index(ctx, t)
	if errors.Is(err, state.ErrNoTable) {
		return memory{}, nil
	} else if err != nil {
		return memory{}, err
	}
	m.histories, err = histories.Index(ctx, t)
	if err != nil {
		return memory{}, err
	}
	groups, err := groupstate.States.Index(ctx, t)
	if err != nil {
		return memory{}, err
	}
	m.groups = values(groups)
	m.quarantine, err = quarantine.Read(ctx, t)
	return m, err
}

// advance returns the histories with this refresh's sightings added, and
// without those that no group has followed for a long time.
func (s snapshot) advance(questions []question) map[string]history {
	now := s.now
	var longest time.Duration
	for _, q := range questions {
		longest = max(longest, q.group.Images.MinimumAge)
	}
	next := map[string]history{}
	for name, h := range s.histories {
		if _, followed := s.values[name]; followed {
			h.Unfollowed = time.Time{}
		} else if h.Unfollowed.IsZero() {
			h.Unfollowed = now.UTC().Truncate(time.Second)
		} else if now.Sub(h.Unfollowed) >= forgetAfter {
			continue
		}
		next[name] = h
	}
	for name, value := range s.values {
		if value.ID == "" || s.imagesErr != nil {
			continue
		}
		if h := next[name].observe(value.ID, s.images, now); len(h.Releases) > 0 {
			next[name] = h.trim(now.Add(-longest))
		}
	}
	return next
}

// Records returns this refresh's answer for each group. A group whose reads
// failed has that as its Error, and never an answer from an earlier refresh.
func (r *Resolution) Records() Records {
	all := maps.Clone(r.answers)
	for group, f := range r.failures {
		all[group] = Record{Digest: r.digest, Error: f.err.Error()}
	}
	return all
}

// Quarantine returns the quarantine that the answers took into account.
func (r *Resolution) Quarantine() quarantine.Set { return r.quarantine }

// Err joins the reads that failed, each once.
func (r *Resolution) Err() error {
	distinct := map[string]error{}
	for _, f := range r.failures {
		distinct[f.what] = f.err
	}
	var errs []error
	for _, what := range slices.Sorted(maps.Keys(distinct)) {
		errs = append(errs, distinct[what])
	}
	return errors.Join(errs...)
}

// fingerprint is a short hash of a value's JSON.
func fingerprint[T config.AMISelector | Record](value T) string {
	data, _ := json.Marshal(value) // Strings, numbers and times that were parsed: it cannot fail.
	sum := sha256.Sum256(data)
	return fmt.Sprintf("%x", sum[:8])
}
