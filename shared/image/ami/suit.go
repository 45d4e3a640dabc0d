package ami

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nodedrover/drover/shared/aws/instancetype"
)

// ErrUnsuited means that none of a group's images is one for an instance type.
var ErrUnsuited = errors.New("no image suits it")

// Hardware names what the image is built for, by its alias or else by its name,
// such as "amd64 nvidia". Images for the same hardware are rivals, of which a
// group runs one.
func (i Image) Hardware() string {
	if i.Variant == AnyVariant {
		i.Variant = ReadName(i.Name).Accelerator()
	}
	return i.Platform()
}

// variantFor gives Standard to types with other makers' accelerators, for which
// no variant has drivers.
func variantFor(t instancetype.Type) Variant {
	switch {
	case t.GPUCount(instancetype.NVIDIA) > 0:
		return NVIDIA
	case len(t.Neuron) > 0:
		return Neuron
	}
	return Standard
}

// A fit says how well an image suits some hardware. A greater one is better.
type fit int

const (
	unfit fit = iota
	// spareDrivers is an accelerated image on a type that has no use for its drivers.
	spareDrivers
	// unknownDrivers is an image whose name does not say what it holds.
	unknownDrivers
	exactFit
)

// fit has no fallback for an accelerator: a GPU node without its drivers joins,
// and then runs nothing.
func (i Image) fit(architecture string, need Variant) fit {
	if i.Architecture != architecture {
		return unfit
	}
	if i.Variant != AnyVariant {
		if i.Variant == need {
			return exactFit
		}
		return unfit
	}
	named := ReadName(i.Name).Variants
	switch {
	case slices.Contains(named, need):
		return exactFit
	case len(named) == 0:
		return unknownDrivers
	case need == Standard:
		return spareDrivers
	}
	return unfit
}

// Best returns the first of the images that suit the hardware best. An Image
// without an id says that the right one is missing, so that no lesser one is taken.
func Best(images []Image, architecture string, need Variant) (Image, bool) {
	var chosen Image
	best := unfit
	for _, image := range images {
		if f := image.fit(architecture, need); f > best {
			chosen = image
			best = f
		}
	}
	return chosen, chosen.ID != ""
}

// For returns the image that an instance type should boot, or ErrUnsuited. Current
// is the image that it boots now, if any.
func For(images []Image, t instancetype.Type, current Image) (Image, error) {
	if t.Architecture == "" {
		return Image{}, fmt.Errorf("%w: it needs an architecture that EKS does not support", ErrUnsuited)
	}
	image, found := Best(images, t.Architecture, variantFor(t))
	if found {
		return image, nil
	}
	// A type that runs on a standard image already gets its drivers in some other way.
	image, found = Best(images, t.Architecture, Standard)
	if found && image.Variant == AnyVariant && current.LacksDrivers(t) {
		return image, nil
	}
	return Image{}, fmt.Errorf("%w: it needs %s %s", ErrUnsuited, t.Architecture, variantFor(t))
}

// LacksDrivers reports whether the image's name shows it to be a standard one,
// without drivers for the type's accelerator.
func (i Image) LacksDrivers(t instancetype.Type) bool {
	named := ReadName(i.Name).Variants
	return slices.Contains(named, Standard) && !slices.Contains(named, variantFor(t))
}

// Distinguish gives an accelerated image the variants that its name tells, where
// its architecture has another image too. Launch templates and published
// parameters are named by architecture and variant, so two would otherwise clash.
func Distinguish(images []Image) []Image {
	var distinct []Image
	for _, image := range images {
		contents := ReadName(image.Name)
		shared := slices.ContainsFunc(images, func(other Image) bool {
			return other.Architecture == image.Architecture && other.ID != image.ID
		})
		if image.Variant != AnyVariant || contents.Accelerator() == AnyVariant || !shared {
			distinct = append(distinct, image)
			continue
		}
		for _, variant := range contents.Variants {
			image.Variant = variant
			distinct = append(distinct, image)
		}
	}
	return distinct
}
