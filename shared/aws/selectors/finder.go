package selectors

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/shared/config"
)

// EC2's limits on a filter's values and on a page.
const (
	valuesPerFilter = 200
	pageSize        = 1000
)

// A memo keeps answers and failures by key. The zero memo is empty.
type memo[T any] map[string]answer[T]

type answer[T any] struct {
	value T
	err   error
}

func (m *memo[T]) get(key string, ask func() (T, error)) (T, error) {
	if *m == nil {
		*m = memo[T]{}
	}
	a, asked := (*m)[key]
	if !asked {
		a.value, a.err = ask()
		(*m)[key] = a
	}
	return a.value, a.err
}

// A term is a selector's term: an id, or else filters that must all match.
type term struct {
	id      string
	filters []types.Filter
}

// A finder answers selectors for one type of resource.
type finder[T any] struct {
	terms    func(*config.NodeClass) []term
	id       func(T) string
	describe func(context.Context, []types.Filter) ([]T, error)
	// idFilter is used since, unlike a list of ids, it forgives an unknown one.
	idFilter string
	answers  memo[[]T]
}

// find returns what any of the class's terms match, sorted by id, and the ids
// that it names in vain.
func (f *finder[T]) find(ctx context.Context, cfg *config.Config, class *config.NodeClass) (found []T, missing []string, err error) {
	for _, t := range f.terms(class) {
		var matches []T
		if t.id == "" {
			matches, err = f.ask(ctx, t.filters)
		} else {
			matches, err = f.byID(ctx, cfg, t.id)
		}
		if err != nil {
			return nil, nil, err
		}
		if t.id != "" && len(matches) == 0 {
			missing = append(missing, t.id)
		}
		found = append(found, matches...)
	}
	slices.SortFunc(found, func(a, b T) int { return cmp.Compare(f.id(a), f.id(b)) })
	return slices.CompactFunc(found, func(a, b T) bool { return f.id(a) == f.id(b) }), missing, nil
}

func (f *finder[T]) byID(ctx context.Context, cfg *config.Config, id string) ([]T, error) {
	all, err := f.answers.get("ids", func() ([]T, error) { return f.everyID(ctx, cfg) })
	if i := slices.IndexFunc(all, func(resource T) bool { return f.id(resource) == id }); i >= 0 {
		return all[i : i+1], nil
	}
	return nil, err
}

func (f *finder[T]) everyID(ctx context.Context, cfg *config.Config) ([]T, error) {
	ids := map[string]bool{}
	for i := range cfg.NodeClasses {
		for _, t := range f.terms(&cfg.NodeClasses[i]) {
			ids[t.id] = true
		}
	}
	delete(ids, "")
	var all []T
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(ids)), valuesPerFilter) {
		found, err := f.describe(ctx, []types.Filter{filter(f.idFilter, batch...)})
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func (f *finder[T]) ask(ctx context.Context, filters []types.Filter) ([]T, error) {
	var key []byte
	for _, each := range filters {
		key = fmt.Appendf(key, "%q%q", *each.Name, each.Values)
	}
	return f.answers.get(string(key), func() ([]T, error) { return f.describe(ctx, filters) })
}

func filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}

func tagFilters(tags config.Tags) []types.Filter {
	var filters []types.Filter
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if value := tags[key]; value == "*" {
			filters = append(filters, filter("tag-key", key))
		} else {
			filters = append(filters, filter("tag:"+key, value))
		}
	}
	return filters
}

type paginator[Page any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*ec2.Options)) (Page, error)
}

// collect returns the items of every page, or none.
func collect[Page, T any](ctx context.Context, what string, pages paginator[Page], items func(Page) []T) ([]T, error) {
	var all []T
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("describe %s: %w", what, err)
		}
		all = append(all, items(page)...)
	}
	return all, nil
}
