package catalog

import (
	"cmp"
	"slices"

	"github.com/nodedrover/drover/shared/image/ami"
)

// This file holds the rules that keep a group from going back from the images
// that it launches.

// launchedImages describes what a group launches.
func (s snapshot) launchedImages(q question) []candidate {
	var images []candidate
	for _, launched := range q.launched {
		image := s.image(launched.ID)
		image.Name = cmp.Or(image.Name, launched.Name)
		image.Kubelet = cmp.Or(launched.Kubelet, image.Kubelet)
		c := newCandidate(image, s.described(image.ID), "kept, since every acceptable image is older")
		c.searched = slices.ContainsFunc(q.selection.Searches, func(search ami.Search) bool {
			return holds(s.searches[search.String()].matches, c.ID)
		})
		c.untagged = !c.searched && s.onlyTagsCouldSelect(q, c.ID)
		images = append(images, c)
	}
	return images
}

// onlyTagsCouldSelect reports whether a group selects by tags, and no id or
// parameter of its selector has named the image.
func (s snapshot) onlyTagsCouldSelect(q question, id string) bool {
	byTags := slices.ContainsFunc(q.selection.Searches, func(search ami.Search) bool { return len(search.Tags) > 0 })
	byParameter := slices.ContainsFunc(q.selection.Parameters, func(p ami.Parameter) bool { return slices.Contains(s.valuesOf(p.Name), id) })
	return byTags && !byParameter && !slices.Contains(q.selection.IDs, id)
}

func (p policy) launches(c candidate) bool { return holds(p.launched, c.ID) }

// predecessors returns the launched images that a candidate would take the place of.
func (p policy) predecessors(c candidate) []candidate {
	var images []candidate
	for _, launched := range p.launched {
		// EC2 does not tell the architecture of an image that has been deregistered.
		sameArchitecture := !launched.described || launched.Architecture == c.Architecture
		if sameArchitecture && launched.accelerator == c.accelerator {
			images = append(images, launched)
		}
	}
	return images
}

// leavesSeries keeps a wide wildcard from switching FIPS on or off, say, by which
// image happened to be built last. It returns the series that the group is to stay on.
func (p policy) leavesSeries(c candidate) (ami.Series, bool) {
	var kept ami.Series
	if !c.searched || !c.series.Known() {
		return kept, false
	}
	for _, launched := range p.launched {
		if !launched.searched || !launched.series.Known() || !launched.series.Boots(p.family) {
			continue
		}
		if launched.series == c.series {
			return kept, false
		}
		kept = launched.series
	}
	return kept, kept.Known()
}

// lowersKubelet is false for the control plane's own version, so that a group
// follows a control plane that goes back.
func (p policy) lowersKubelet(c candidate) bool {
	if ami.CompareKubelets(c.Kubelet, p.kubernetes) >= 0 {
		return false
	}
	return slices.ContainsFunc(p.predecessors(c), func(launched candidate) bool {
		return ami.CompareKubelets(c.Kubelet, launched.Kubelet) < 0
	})
}

// goesBack reports whether a candidate is older than an image that the group
// launches, and may go on launching.
func (p policy) goesBack(c candidate, rivals []candidate) bool {
	for _, launched := range p.predecessors(c) {
		if launched.untagged || p.forbids(launched) != "" {
			continue
		}
		if ami.Downgrade(launched.Image, c.Image) {
			return true
		}
		// An earlier build for a higher kubelet may lack a fix too, and the selector still offers the launched one.
		if c.Created.Before(launched.Created) && holds(rivals, launched.ID) {
			return true
		}
	}
	return false
}

// contenders returns the rivals that nothing but their age speaks against, less
// those that would take the group back.
func (p policy) contenders(rivals []candidate) []candidate {
	usable := slices.Concat(having(rivals, ""), having(rivals, TooYoung))
	forward := slices.DeleteFunc(slices.Clone(usable), func(c candidate) bool { return p.goesBack(c, rivals) })
	if len(forward) > 0 || len(usable) == 0 {
		return forward
	}
	// Every usable image is older than the launched one. If the selector has nothing
	// newer at all, it has itself gone back, by a pin or a recall, and the group follows.
	// Adopted groups that launch different images are not given each other's.
	predecessors := p.predecessors(usable[0])
	if len(predecessors) > 1 || !offersNewer(rivals, predecessors[0]) {
		return usable
	}
	// The selector's newer images cannot be used, which is no reason to leave this one.
	launched := predecessors[0]
	launched.Variant = usable[0].Variant
	launched.reason = p.judge(launched)
	return []candidate{launched}
}

func offersNewer(rivals []candidate, launched candidate) bool {
	return slices.ContainsFunc(rivals, func(c candidate) bool {
		pinnedLower := c.pinned && ami.CompareKubelets(c.Kubelet, launched.Kubelet) < 0
		return c.reason != Recalled && !pinnedLower && c.Created.After(launched.Created)
	})
}

// downgradesFrom lists the launched images that the choices knowingly go back from.
func (p policy) downgradesFrom(choices []Choice) []string {
	var ids []string
	for _, launched := range p.launched {
		older := func(c Choice) bool {
			return c.Architecture == launched.Architecture && ami.Downgrade(launched.Image, c.Image)
		}
		if !launched.described || slices.ContainsFunc(choices, older) {
			ids = append(ids, launched.ID)
		}
	}
	return ids
}
