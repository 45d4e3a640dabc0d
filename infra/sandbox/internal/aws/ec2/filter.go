package ec2

import (
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

// Fields maps the filter names that an operation knows to an item's value.
type Fields[T any] map[string]func(T) string

// Filter returns a test for the items that match every one of EC2's filters.
// With tags set, it also knows tag:<key> and tag-key.
func Filter[T any](r *wire.Request, filters []types.Filter, tags func(T) map[string]string, fields Fields[T]) (func(T) bool, error) {
	if len(filters) > 50 {
		return nil, wire.Errorf("FilterLimitExceeded", "The maximum number of filters is 50")
	}
	values := 0
	for _, f := range filters {
		values += len(f.Values)
	}
	if values > 200 {
		return nil, wire.Errorf("FilterLimitExceeded", "The maximum number of filter values specified on a single call is 200")
	}
	var tests []func(T) bool
	for _, f := range filters {
		matches, err := valueMatcher(f)
		if err != nil {
			return nil, err
		}
		name := aws.ToString(f.Name)
		key, isTag := strings.CutPrefix(name, "tag:")
		switch field := fields[name]; {
		case field != nil:
			tests = append(tests, func(item T) bool { return matches(field(item)) })
		case tags != nil && isTag:
			tests = append(tests, func(item T) bool {
				value, ok := tags(item)[key]
				return ok && matches(value)
			})
		case tags != nil && name == "tag-key":
			tests = append(tests, func(item T) bool {
				for key := range tags(item) {
					if matches(key) {
						return true
					}
				}
				return false
			})
		default:
			return nil, r.Unmodelled("the filter " + name)
		}
	}
	return func(item T) bool {
		return !slices.ContainsFunc(tests, func(test func(T) bool) bool { return !test(item) })
	}, nil
}

func valueMatcher(f types.Filter) (func(string) bool, error) {
	if len(f.Values) == 0 {
		return nil, wire.Errorf("InvalidParameterValue", "The filter '%s' has no values", aws.ToString(f.Name))
	}
	exact := map[string]bool{}
	var patterns []string
	for _, value := range f.Values {
		switch {
		case len(value) > 255:
			return nil, wire.Errorf("FilterLimitExceeded", "The maximum length for a filter value is 255 characters")
		case strings.Contains(value, `\`):
			exact[strings.NewReplacer(`\*`, `*`, `\?`, `?`, `\\`, `\`).Replace(value)] = true
		case strings.ContainsAny(value, "*?"):
			patterns = append(patterns, value)
		default:
			exact[value] = true
		}
	}
	return func(text string) bool {
		return exact[text] || slices.ContainsFunc(patterns, func(p string) bool { return wire.Match(p, text) })
	}, nil
}

// A listing is what the Describe calls have in common.
type listing[T any] struct {
	items []*T
	id    func(*T) string
	// notFound is the code for an id that does not exist, which fails the whole call.
	notFound string
	tags     func(*T) map[string]string
	fields   Fields[*T]
}

func (l listing[T]) find(id string) *T {
	if i := slices.IndexFunc(l.items, func(item *T) bool { return l.id(item) == id }); i >= 0 {
		return l.items[i]
	}
	return nil
}

func (l listing[T]) choose(r *wire.Request, ids []string, filters []types.Filter) ([]T, error) {
	matches, err := Filter(r, filters, l.tags, l.fields)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		if l.find(id) == nil {
			return nil, wire.Errorf(l.notFound, "The id '%s' does not exist", id)
		}
	}
	var chosen []T
	for _, item := range l.items {
		if (len(ids) == 0 || slices.Contains(ids, l.id(item))) && matches(item) {
			chosen = append(chosen, *item)
		}
	}
	// EC2 promises no order.
	if r.Account.Sim.Either("EC2 lists the newest first") {
		slices.Reverse(chosen)
	}
	return chosen, nil
}

func (l listing[T]) page(r *wire.Request, ids []string, filters []types.Filter, token *string, size *int32) ([]T, *string, error) {
	if len(ids) > 0 && size != nil {
		return nil, nil, wire.Errorf("InvalidParameterCombination", "A list of ids cannot be used with the parameter maxResults")
	}
	chosen, err := l.choose(r, ids, filters)
	if err != nil {
		return nil, nil, err
	}
	return wire.Page(r, paging(filters), chosen, token, size)
}
