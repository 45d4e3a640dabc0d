package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/platform/awserr"
)

// A snapshot is what SSM, EC2 and the table said, for all groups at once. It lasts
// for one refresh, so no answer and no error is ever served from a cache.
type snapshot struct {
	now        time.Time
	kubernetes string
	quarantine quarantine.Set

	values map[string]ami.Value
	// asked holds the ids that EC2 was asked for, and images those that it described.
	asked     map[string]bool
	images    map[string]ami.Image
	imagesErr error
	// searches is keyed by ami.Search.String.
	searches map[string]searchResult
	// histories is keyed by parameter.
	histories map[string]history
}

type searchResult struct {
	matches []candidate
	err     error
}

// image holds only the id when EC2 did not describe it.
func (s snapshot) image(id string) ami.Image {
	image := s.images[id]
	image.ID = id
	return image
}

func (s snapshot) described(id string) bool {
	_, found := s.images[id]
	return found
}

// read makes each distinct read once, however many groups need it, and adds what
// it sees to the histories.
func (s *snapshot) read(ctx context.Context, from Sources, questions []question) {
	s.searches = map[string]searchResult{}
	s.asked = map[string]bool{}
	s.images = map[string]ami.Image{}
	var parameters, ids []string
	for _, q := range questions {
		for _, p := range q.selection.Parameters {
			parameters = append(parameters, p.Name)
		}
	}
	s.values = ami.ReadParameters(ctx, from.SSM, parameters)
	for _, q := range questions {
		ids = append(ids, s.ids(q)...)
		for _, search := range q.selection.Searches {
			if _, done := s.searches[search.String()]; !done {
				images, err := search.Run(ctx, from.EC2)
				s.searches[search.String()] = searchResult{matches(search, images), err}
			}
		}
	}
	s.describe(ctx, from.EC2, ids)
	s.histories = s.advance(questions)
	// Mostly a recent value is acceptable, and the rest of the history is never read.
	for depth := 2 * recentValues; s.imagesErr == nil; depth *= 2 {
		ids = s.fallbacks(questions, depth)
		if len(ids) == 0 {
			return
		}
		s.describe(ctx, from.EC2, ids)
	}
}

func (s *snapshot) describe(ctx context.Context, api ami.EC2, ids []string) {
	found, err := ami.Describe(ctx, api, ids...)
	s.imagesErr = err
	maps.Copy(s.images, found)
	for _, id := range ids {
		s.asked[id] = true
	}
}

// ids lists the images that must be described before the question can be answered.
func (s snapshot) ids(q question) []string {
	ids := append([]string(nil), q.selection.IDs...)
	for _, p := range q.selection.Parameters {
		if s.values[p.Name].ID != "" {
			values := s.valuesOf(p.Name)
			ids = append(ids, values[:min(len(values), recentValues)]...)
		}
	}
	if len(ids)+len(q.selection.Searches) == 0 {
		return nil
	}
	for _, image := range q.previous {
		ids = append(ids, image.ID)
	}
	for _, image := range q.launched {
		ids = append(ids, image.ID)
	}
	for _, request := range q.requests {
		ids = append(ids, request.Image)
	}
	return ids
}

// fallbacks lists up to depth more of each parameter's earlier values, where they
// can still matter.
func (s snapshot) fallbacks(questions []question, depth int) []string {
	var ids []string
	for _, q := range questions {
		for _, l := range s.parameterLines(q, s.policy(q)) {
			limit := len(ids) + depth
			for _, c := range l {
				if !s.asked[c.ID] && len(ids) < limit {
					ids = append(ids, c.ID)
				}
			}
		}
	}
	return ids
}

// A failure is a read that gave no answer.
type failure struct {
	what string
	err  error
}

// summary leaves out request ids and addresses, so that a lasting failure is
// stored once.
func (f failure) summary() string {
	return fmt.Sprintf("cannot read %s: %s", f.what, cmp.Or(awserr.Code(f.err), "no answer from AWS"))
}

// failure returns the first failed read that the question depends on.
func (s snapshot) failure(q question) (failure, bool) {
	for _, p := range q.selection.Parameters {
		if err := s.values[p.Name].Err; err != nil {
			return failure{"parameter " + p.Name, err}, true
		}
	}
	for _, search := range q.selection.Searches {
		if err := s.searches[search.String()].err; err != nil {
			return failure{"the images with " + search.String(), err}, true
		}
	}
	if s.imagesErr != nil && len(s.ids(q)) > 0 {
		return failure{"the images' descriptions", s.imagesErr}, true
	}
	return failure{}, false
}
