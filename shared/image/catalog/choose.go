package catalog

import (
	"cmp"
	"slices"

	"github.com/nodedrover/drover/shared/image/ami"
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
	// When all the rivals are outranked, their parameter has moved on to images for other
	// hardware, and the last choice for this hardware is dropped.
	stillSelected := len(having(rivals, Outranked)) < len(rivals)
	incumbent.reason = p.judge(incumbent)
	if stillSelected && incumbent.reason == TooYoung && p.launches(incumbent) {
		return p.keep(incumbent, young), true
	}
	if stillSelected && incumbent.reason == "" && !p.goesBack(incumbent, rivals) {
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
