package asg

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodedrover/drover/shared/platform/names"
)

// A Set is the result of one discovery. Each list is sorted by name.
type Set struct {
	// Groups are the configured groups that exist.
	Groups []*Group
	// Strays have left the manifests and have not been released yet.
	Strays []*Group
	// Refused are matched by the manifests, but are not drover's to touch.
	Refused []Refusal

	owners map[string]*Group
}

// A Refusal says why a NodeGroup does not get a group that it matches.
type Refusal struct{ NodeGroup, Group, Reason string }

func (r Refusal) Error() string {
	return fmt.Sprintf("Auto Scaling group %s is left alone: %s", r.Group, r.Reason)
}

func (s *Set) add(cluster string, g *Group) {
	if g.Spec != nil {
		reason := objection(cluster, g)
		if reason == "" {
			s.Groups = append(s.Groups, g)
			for _, m := range g.Members {
				s.owners[m.ID] = g
			}
			return
		}
		s.Refused = append(s.Refused, Refusal{NodeGroup: g.Spec.Name, Group: g.Name, Reason: reason})
		g.Spec = nil
	}
	if g.Tags[names.TagCluster] == cluster && g.Tags[names.TagReleased] == "" {
		s.Strays = append(s.Strays, g)
	}
}

// Group returns the configured group with that Auto Scaling name, or nil.
func (s *Set) Group(name string) *Group {
	i, found := slices.BinarySearchFunc(s.Groups, name, func(g *Group, name string) int { return strings.Compare(g.Name, name) })
	if !found {
		return nil
	}
	return s.Groups[i]
}

// Of returns the groups of one NodeGroup: several, when it adopts by tags.
func (s *Set) Of(nodeGroup string) []*Group {
	var groups []*Group
	for _, g := range s.Groups {
		if g.Spec.Name == nodeGroup {
			groups = append(groups, g)
		}
	}
	return groups
}

// Owner returns the configured group that lists the instance, or nil.
func (s *Set) Owner(instanceID string) *Group { return s.owners[instanceID] }

// OwnerOfNode is Owner for a provider id. An empty or foreign one has no group.
func (s *Set) OwnerOfNode(providerID string) *Group {
	id, err := InstanceID(providerID)
	if err != nil {
		return nil
	}
	return s.Owner(id)
}

// Belongs reports whether the node is in the named group rather than another
// configured one. A node in none is an error.
func (s *Set) Belongs(group, providerID string) (bool, error) {
	owner := s.OwnerOfNode(providerID)
	if owner == nil {
		return false, fmt.Errorf("node %q is in no configured group", providerID)
	}
	return owner.Name == group, nil
}

// Tagged returns the group of that name if it carries drover's tag, whether it is
// configured or on its way out. Only such a group has drover's hooks.
func (s *Set) Tagged(name string) *Group {
	if g := s.Group(name); g != nil && g.Tags[names.TagCluster] != "" {
		return g
	}
	if i := slices.IndexFunc(s.Strays, func(g *Group) bool { return g.Name == name }); i >= 0 {
		return s.Strays[i]
	}
	return nil
}
