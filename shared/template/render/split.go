package render

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nodedrover/drover/shared/aws/instancetype"
	"github.com/nodedrover/drover/shared/aws/selectors"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/template/allocatable"
)

// A part is the instance types that can share a template.
type part struct {
	image      ami.Image
	pods, efas int32
	// efaSeries names the instance series when its EFAs are not simply on its first cards.
	efaSeries   string
	reservation *selectors.Reservation
	types       []string
}

func (p part) shares(other part) bool {
	return p.image.ID == other.image.ID && p.pods == other.pods && p.efas == other.efas && p.efaSeries == other.efaSeries && p.reservation == other.reservation
}

func (p part) key() string {
	key := fmt.Sprintf("%s-%dpods", strings.ReplaceAll(p.image.Platform(), " ", "-"), p.pods)
	if p.efas > 0 {
		key += fmt.Sprintf("-%defa", p.efas)
	}
	if p.efaSeries != "" {
		key += "-" + p.efaSeries
	}
	if p.reservation != nil {
		key += "-" + p.reservation.ID
	}
	return key
}

// split sorts the group's instance types into parts.
func (in Input) split() ([]part, []LeftOut, error) {
	if n := len(in.Group.InstanceTypes); n > maxInstanceTypes {
		return nil, nil, fmt.Errorf("%d instance types are more than the %d that an Auto Scaling group takes", n, maxInstanceTypes)
	}
	usable, leftOut, err := in.usable()
	if err != nil {
		return nil, leftOut, err
	}
	var parts []part
	for _, p := range usable {
		i := slices.IndexFunc(parts, p.shares)
		if i < 0 {
			parts = append(parts, p)
			continue
		}
		parts[i].types = append(parts[i].types, p.types...)
		// One image can serve two variants, and the key must not follow the
		// order of the types. This prefers standard to nvidia to neuron.
		parts[i].image.Variant = max(parts[i].image.Variant, p.image.Variant)
	}
	if len(parts) > maxTemplates {
		return nil, leftOut, fmt.Errorf("the instance types need %d launch templates, and an Auto Scaling group takes %d: set kubelet.maxPods or split the group", len(parts), maxTemplates)
	}
	return parts, leftOut, nil
}

// usable returns a part for each type that can launch, or for each of its reservations.
func (in Input) usable() ([]part, []LeftOut, error) {
	var (
		parts   []part
		leftOut []LeftOut
		reasons []string
	)
	reservations := in.reservations()
	for _, name := range in.Group.InstanceTypes {
		own, err := in.partsOf(name, reservations)
		if _, launched := in.Launching[name]; launched && errors.Is(err, ami.ErrUnsuited) {
			return nil, leftOut, fmt.Errorf("the group launches %s, and %w", name, err)
		}
		if err != nil {
			leftOut = append(leftOut, LeftOut{InstanceType: name, Reason: err.Error()})
			reasons = append(reasons, name+": "+err.Error())
		}
		parts = append(parts, own...)
	}
	if len(parts) == 0 {
		return nil, leftOut, fmt.Errorf("no instance type can be launched (%s)", strings.Join(reasons, "; "))
	}
	return parts, leftOut, nil
}

func (in Input) partsOf(name string, reservations []selectors.Reservation) ([]part, error) {
	t, known := in.Types[name]
	if !known {
		return nil, fmt.Errorf("EC2 has no such instance type in %s", in.Region)
	}
	if err := in.admits(t); err != nil {
		return nil, err
	}
	image, err := ami.For(in.Images, t, in.Launching[name])
	if err != nil {
		return nil, err
	}
	p := part{image: image, pods: allocatable.New(in.Settings, in.Class, in.Group).MaxPods(t), types: []string{name}}
	if in.Group.EFA && len(in.Class.NetworkInterfaces) == 0 {
		for i, adapter := range t.Adapters() {
			p.efas++
			if adapter != (instancetype.Adapter{Card: int32(i), InterfaceType: instancetype.EFA}) {
				p.efaSeries = t.Series()
			}
		}
	}
	if in.Group.CapacityType != config.Reserved {
		return []part{p}, nil
	}
	var parts []part
	for i, r := range reservations {
		if r.InstanceType == name {
			p.reservation = &reservations[i]
			parts = append(parts, p)
		}
	}
	if len(parts) == 0 {
		return nil, errors.New("the class selects no active capacity reservation for it in the zones of its subnets")
	}
	return parts, nil
}
