package asg

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

// A Ref points at a launch template version, as a group spells it.
type Ref struct {
	// ID is the template's; Auto Scaling fills it in when it was given a name.
	ID string `json:"id"`
	// Version is a number, $Latest or $Default.
	Version string `json:"version"`
}

// RefOf reads a specification, which may be nil.
func RefOf(spec *types.LaunchTemplateSpecification) Ref {
	if spec == nil {
		return Ref{}
	}
	return Ref{ID: aws.ToString(spec.LaunchTemplateId), Version: cmp.Or(aws.ToString(spec.Version), "$Default")}
}

// Specification spells the reference for Auto Scaling.
func (r Ref) Specification() *types.LaunchTemplateSpecification {
	return &types.LaunchTemplateSpecification{LaunchTemplateId: &r.ID, Version: &r.Version}
}

func (r Ref) String() string { return r.ID + ":" + r.Version }

// A Slot is one place in a group that names a template.
type Slot struct {
	Ref Ref
	// InstanceTypes are the overrides' types that launch from it. There are
	// none when the template, or a set of requirements, chooses the type.
	InstanceTypes []string
}

// Slots returns each distinct template reference of the group, its main one
// first. A group on a launch configuration has none.
func (g *Group) Slots() []Slot {
	policy := g.ASG.MixedInstancesPolicy
	if policy == nil || policy.LaunchTemplate == nil {
		if g.ASG.LaunchTemplate == nil {
			return nil
		}
		return []Slot{{Ref: RefOf(g.ASG.LaunchTemplate)}}
	}
	slots := []Slot{{Ref: RefOf(policy.LaunchTemplate.LaunchTemplateSpecification)}}
	for _, override := range policy.LaunchTemplate.Overrides {
		ref := cmp.Or(RefOf(override.LaunchTemplateSpecification), slots[0].Ref)
		i := slices.IndexFunc(slots, func(s Slot) bool { return s.Ref == ref })
		if i < 0 {
			i = len(slots)
			slots = append(slots, Slot{Ref: ref})
		}
		if override.InstanceType != nil {
			slots[i].InstanceTypes = append(slots[i].InstanceTypes, *override.InstanceType)
		}
	}
	return slots
}

// SlotFor returns the first slot that launches one of the instance types.
func (g *Group) SlotFor(instanceTypes []string) (Slot, bool) {
	for _, slot := range g.Slots() {
		for _, name := range slot.InstanceTypes {
			if slices.Contains(instanceTypes, name) {
				return slot, true
			}
		}
	}
	return Slot{}, false
}

// Refs returns the references of Slots.
func (g *Group) Refs() []Ref {
	var refs []Ref
	for _, slot := range g.Slots() {
		refs = append(refs, slot.Ref)
	}
	return refs
}
