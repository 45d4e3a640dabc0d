package catalog

import (
	"cmp"
	"slices"

	"github.com/nodedrover/drover/shared/ami"
)

// choose picks one of the judged rivals for some hardware. The incumbent is the
// last choice, which matters when the terms no longer lead to it, as when a
// cluster upgrade moves an alias to new parameters.
func (p policy) choose(rivals []candidate, incumbent candidate) (Choice, bool) {
	contenders := p.contenders(rivals)
	if aged := having(contenders, ""); len(aged) > 0 {
		best := p.best(aged)
		return Choice{Image: best.Image, Why: best.origin}, true
	}
	young := having(contenders, TooYoung)
	if i := slices.IndexFunc(young, p.launches); i >= 0 {
		return p.keep(young[i], young), true
	}
	// Hardware with only outranked rivals is some that its parameter has left.
	followed := len(having(rivals, Outranked)) < len(rivals)
	incumbent.reason = p.judge(incumbent)
	if followed && incumbent.reason == TooYoung && p.launches(incumbent) {
		return p.keep(incumbent, young), true
	}
	if _, behind := p.ahead(incumbent, rivals); followed && incumbent.reason == "" && !behind {
		return Choice{Image: incumbent.Image, Why: incumbent.origin}, true
	}
	if len(young) == 0 {
		return Choice{}, false
	}
	// The oldest comes of age first, so a group that takes it stays on it.
	oldest := slices.MinFunc(highestKubelet(young), func(a, b candidate) int {
		return cmp.Or(a.Created.Compare(b.Created), ami.ByPreference(p.now)(a.Image, b.Image))
	})
	why := "the oldest candidate, though " + p.explain(oldest)
	return Choice{Image: oldest.Image, Why: why, TooYoung: true, Latest: p.best(young).ID}, true
}

// keep chooses a young image that the group launches already. It is still marked
// as too young, because the NodeGroup's other Auto Scaling groups may not launch it.
func (p policy) keep(launched candidate, young []candidate) Choice {
	why := "kept, since the group launches it already, though " + p.explain(launched)
	return Choice{Image: launched.Image, Why: why, TooYoung: true, Latest: p.best(append(young, launched)).ID}
}

// contenders returns the rivals that only their age may speak against, less those
// that are behind what the group launches.
func (p policy) contenders(rivals []candidate) []candidate {
	sound := slices.Concat(having(rivals, ""), having(rivals, TooYoung))
	level := slices.DeleteFunc(slices.Clone(sound), func(c candidate) bool {
		_, behind := p.ahead(c, rivals)
		return behind
	})
	if len(level) > 0 || len(sound) == 0 {
		return level
	}
	launched, _ := p.ahead(sound[0], rivals)
	movedOn := slices.ContainsFunc(rivals, func(c candidate) bool {
		pinnedLower := c.pinned && ami.CompareKubelets(c.Kubelet, launched.Kubelet) < 0
		return c.reason != Recalled && !pinnedLower && c.Created.After(launched.Created)
	})
	if !movedOn {
		// The selector itself has gone back, by a pin or a recall.
		return sound
	}
	// The selector's newer images cannot be used, which is no reason to leave this one.
	launched.Variant = sound[0].Variant
	launched.origin = "kept, since every acceptable image is older"
	launched.reason = p.judge(launched)
	return []candidate{launched}
}

// ahead returns an image that is newer than the candidate, and that the group
// launches and may go on launching.
func (p policy) ahead(c candidate, rivals []candidate) (candidate, bool) {
	for _, launched := range p.launched {
		if !mayReplace(c, launched) || p.forbids(launched) != "" {
			continue
		}
		if ami.Downgrade(launched.Image, c.Image) {
			return launched, true
		}
		// An earlier build for a higher kubelet may lack a fix too, and staying is an option.
		if c.Created.Before(launched.Created) && holds(rivals, launched.ID) {
			return launched, true
		}
	}
	return candidate{}, false
}

func (p policy) launches(c candidate) bool { return holds(p.launched, c.ID) }

func (p policy) best(candidates []candidate) candidate {
	prefer := ami.ByPreference(p.now)
	return slices.MinFunc(highestKubelet(candidates), func(a, b candidate) int { return prefer(a.Image, b.Image) })
}

// highestKubelet leaves out the candidates that are known to have a lower one.
// AWS builds each release for several versions of Kubernetes, in no fixed order.
func highestKubelet(candidates []candidate) []candidate {
	highest := ""
	for _, c := range candidates {
		if highest == "" || ami.CompareKubelets(c.Kubelet, highest) > 0 {
			highest = c.Kubelet
		}
	}
	return slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return ami.CompareKubelets(c.Kubelet, highest) < 0 })
}

func having(candidates []candidate, reason Reason) []candidate {
	var kept []candidate
	for _, c := range candidates {
		if c.reason == reason {
			kept = append(kept, c)
		}
	}
	return kept
}

// leaves lists the launched images that the choices knowingly go back from.
func (p policy) leaves(choices []Choice) []string {
	var ids []string
	for _, launched := range p.launched {
		goesBack := func(c Choice) bool {
			return c.Architecture == launched.Architecture && ami.Downgrade(launched.Image, c.Image)
		}
		if !launched.described || slices.ContainsFunc(choices, goesBack) {
			ids = append(ids, launched.ID)
		}
	}
	return ids
}
