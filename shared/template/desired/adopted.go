package desired

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/template/built"
	"github.com/nodedrover/drover/shared/template/existing"
	"github.com/nodedrover/drover/shared/template/render"
	"github.com/nodedrover/drover/shared/template/userdata"
)

// An original is one of the owner's templates, and what launches from it or
// from drover's copy of it.
type original struct {
	// ref is as the owner spelled it.
	ref   asg.Ref
	types []string
	live  *existing.Version
}

// copy returns the templates of an adopted group: a copy of each of its owner's templates.
func (s *Survey) copy(ctx context.Context, t Target, images []ami.Image, versions *existing.Reader) (Blueprint, error) {
	if err := copyable(t.Live); err != nil {
		return Blueprint{}, err
	}
	originals, err := s.originals(ctx, t, versions)
	if err != nil {
		return Blueprint{}, err
	}
	var b Blueprint
	for _, o := range originals {
		if err := s.copyOne(ctx, &b, t, o, key(o, originals), images, versions); err != nil {
			return b, fmt.Errorf("launch template %s: %w", o.ref, err)
		}
	}
	return b, nil
}

func copyable(g *asg.Group) error {
	if len(g.Slots()) == 0 {
		return errors.New("it uses a launch configuration, which cannot be copied: move it to a launch template, or remove amiSelectorTerms")
	}
	if policy := g.ASG.MixedInstancesPolicy; policy != nil && policy.LaunchTemplate != nil {
		for _, override := range policy.LaunchTemplate.Overrides {
			if id := aws.ToString(override.ImageId); id != "" {
				return fmt.Errorf("an override names image %s, which would beat the one in drover's template: move it into a launch template", id)
			}
		}
	}
	return nil
}

// originals looks through drover's copies to the templates that they follow.
func (s *Survey) originals(ctx context.Context, t Target, versions *existing.Reader) ([]original, error) {
	var originals []original
	for _, slot := range t.slots() {
		o := original{ref: s.Uses[t.Name].Value.SourceOf(slot.Ref)}
		live, found, err := versions.Find(ctx, slot.Ref)
		if err != nil {
			return nil, err
		}
		if found {
			o.live = &live
			// The table forgets when drover is reinstalled, and the copy does not.
			if o.ref == slot.Ref && live.Stamp != nil && live.Stamp.Source.ID != "" {
				o.ref = live.Stamp.Source
			}
		}
		i := slices.IndexFunc(originals, func(other original) bool { return other.ref == o.ref })
		if i < 0 {
			i = len(originals)
			originals = append(originals, o)
		}
		originals[i].types = append(originals[i].types, slot.InstanceTypes...)
	}
	return originals, nil
}

// key stays the same when the owner moves to another version, unless the group
// uses two versions of one template.
func key(o original, all []original) string {
	if slices.ContainsFunc(all, func(other original) bool { return other.ref.ID == o.ref.ID && other.ref != o.ref }) {
		return o.ref.ID + "-" + strings.TrimPrefix(o.ref.Version, "$")
	}
	return o.ref.ID
}

func (s *Survey) copyOne(ctx context.Context, b *Blueprint, t Target, o original, key string, images []ami.Image, versions *existing.Reader) error {
	v, found, err := versions.Find(ctx, o.ref)
	if err != nil {
		return err
	}
	if !found {
		return errors.New("it does not exist, so there is nothing to copy")
	}
	identity, err := s.Identify(ctx, v)
	if err != nil {
		return err
	}
	if len(o.types) == 0 && v.Data.InstanceType != "" {
		o.types = []string{string(v.Data.InstanceType)}
	}
	types, err := s.types.Read(ctx, o.types)
	if err != nil {
		return err
	}
	source := render.Source{Data: v.Data, Image: s.images[v.ImageID()]}
	for _, name := range o.types {
		if known, ok := types.Types[name]; ok {
			source.Types = append(source.Types, known)
		}
	}
	copied, warnings, err := render.Copy(key, source, images)
	if err != nil {
		return err
	}
	if err := s.checkSwap(ctx, t, source, copied.Image, o.live); err != nil {
		return err
	}
	b.Warnings = append(b.Warnings, warnings...)
	s.add(b, t, Template{Template: copied, Source: &built.Source{Ref: o.ref, Version: identity}, Live: o.live}, types.Types)
	return nil
}

func (s *Survey) checkSwap(ctx context.Context, t Target, source render.Source, next ami.Image, live *existing.Version) error {
	if next.ID == source.Image.ID {
		return nil
	}
	change := swap{owners: ami.ReadName(source.Image.Name).Series, next: ami.ReadName(next.Name).Series}
	if !change.owners.Known() {
		change.userData = userdata.WrittenFor(aws.ToString(source.Data.UserData))
	}
	if alias := t.Spec.AMISelectorTerms.Alias(); alias != nil && !change.next.Known() {
		change.next.System = alias.Family
	}
	if live != nil {
		image, err := s.image(ctx, live.ImageID())
		if err != nil {
			return err
		}
		change.live = ami.ReadName(image.Name).Series
	}
	return change.check(next.ID)
}
