package ami

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/shared/config"
)

// A Selection is a selector spelled out as the reads that answer it.
type Selection struct {
	Parameters []Parameter
	IDs        []string
	Searches   []Search
}

// A Parameter is an SSM parameter that holds an image id. Only an alias's has
// an Architecture and a Kubelet.
type Parameter struct {
	Name         string
	Architecture string
	Variants     []Variant
	Kubelet      string
}

// Serve completes one of the parameter's images with what the alias says of it,
// as the entry for one of its variants.
func (p Parameter) Serve(image Image, variant Variant) Image {
	image.Architecture = cmp.Or(image.Architecture, p.Architecture)
	image.Kubelet = cmp.Or(p.Kubelet, image.Kubelet)
	image.Variant = variant
	return image
}

// A Search is one DescribeImages query.
type Search struct {
	Name   string
	Owners []string
	Tags   config.Tags
}

// Select spells out a selector for a cluster's version. It makes no call, and
// fails when AWS publishes nothing for the alias on that version.
func Select(selector config.AMISelector, kubernetes string) (Selection, error) {
	if alias := selector.Alias(); alias != nil {
		parameters, err := aliasParameters(*alias, kubernetes)
		return Selection{Parameters: parameters}, err
	}
	var s Selection
	for _, term := range selector {
		switch {
		case term.ID != "":
			s.IDs = append(s.IDs, term.ID)
		case term.SSMParameter != "":
			s.Parameters = append(s.Parameters, Parameter{Name: term.SSMParameter, Variants: []Variant{AnyVariant}})
		case term.Owner != "":
			s.Searches = append(s.Searches, Search{Name: term.Name, Owners: []string{term.Owner}, Tags: term.Tags})
		case term.Name != "":
			// Anyone can publish an image under any name.
			s.Searches = append(s.Searches, Search{Name: term.Name, Owners: []string{"self", "amazon"}, Tags: term.Tags})
		case len(term.Tags) > 0:
			s.Searches = append(s.Searches, Search{Tags: term.Tags})
		}
	}
	return s, nil
}

// String is the same for two searches only when they ask the same.
func (s Search) String() string {
	var parts []string
	if s.Name != "" {
		parts = append(parts, fmt.Sprintf("name %q", s.Name))
	}
	for _, key := range slices.Sorted(maps.Keys(s.Tags)) {
		parts = append(parts, fmt.Sprintf("tag %q=%q", key, s.Tags[key]))
	}
	if len(s.Owners) > 0 {
		parts = append(parts, fmt.Sprintf("owners %q", s.Owners))
	}
	return strings.Join(parts, ", ")
}

func (s Search) filters() []types.Filter {
	var filters []types.Filter
	if s.Name != "" {
		filters = append(filters, filter("name", s.Name))
	}
	for _, key := range slices.Sorted(maps.Keys(s.Tags)) {
		if value := s.Tags[key]; value == "*" {
			filters = append(filters, filter("tag-key", key))
		} else {
			filters = append(filters, filter("tag:"+key, value))
		}
	}
	return filters
}

func filter(name string, values ...string) types.Filter {
	return types.Filter{Name: aws.String(name), Values: values}
}
