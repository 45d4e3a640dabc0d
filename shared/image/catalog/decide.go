package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodedrover/drover/shared/image/ami"
)

// maxPassed keeps a record small when a wildcard matches thousands of images.
const maxPassed = 20

// decide answers one question from a snapshot in which all its reads succeeded.
// It is pure, and leaves the record's identifying fields to the caller.
func decide(q question, s snapshot) Record {
	p := s.policy(q)
	var judged []candidate
	for _, l := range s.lines(q, p) {
		judged = append(judged, p.judgeLine(l)...)
	}
	rivals := map[string][]candidate{}
	for _, c := range judged {
		if c.Architecture != "" {
			rivals[c.hardware] = append(rivals[c.hardware], c)
		}
	}
	choices := map[string]Choice{}
	for hardware := range rivals {
		if choice, ok := p.choose(rivals[hardware], s.incumbent(q, hardware)); ok {
			choices[hardware] = choice
		}
	}
	r := Record{Verdicts: p.obey(s, choices, judged)}
	r.Images = slices.SortedFunc(maps.Values(choices), func(a, b Choice) int { return ami.ByDate(a.Image, b.Image) })
	r.DowngradesFrom = p.downgradesFrom(r.Images)
	broken := s.termWarnings(q)
	if q.selector.Alias() == nil {
		r.Missing = p.missing(judged, choices, len(broken) > 0)
	}
	r.Passed, r.MorePassed = p.passed(judged, choices)
	r.Warnings = append(broken, p.warnings(r.Images)...)
	if len(r.Images) == 0 {
		r.Error = noImage(q, r)
	}
	return r
}

// missing returns the kinds of hardware that the terms are meant to serve, and that
// have no acceptable image now. A broken term tells nothing of its hardware, so what
// the group launches speaks for it.
func (p policy) missing(judged []candidate, choices map[string]Choice, brokenTerm bool) []Hardware {
	meant := slices.DeleteFunc(slices.Clone(judged), func(c candidate) bool { return c.reason == Outranked || c.reason == Unsuitable })
	if brokenTerm {
		meant = append(meant, p.launched...)
	}
	var missing []Hardware
	for _, c := range meant {
		_, chosen := choices[c.hardware]
		hardware := Hardware{Architecture: c.Architecture, Variant: cmp.Or(c.accelerator, ami.Standard)}
		if !chosen && c.described && !slices.Contains(missing, hardware) {
			missing = append(missing, hardware)
		}
	}
	return missing
}

// judgeLine gives a reason to all of a line but its first acceptable candidate.
func (p policy) judgeLine(l line) line {
	judged := slices.Clone(l)
	offered := false
	for i, c := range l {
		reason := p.judge(c)
		// Behind the offer, only a verdict on the image itself is worth telling.
		if offered && reason != Denied && reason != Quarantined && reason != Recalled {
			reason = Outranked
		}
		judged[i].reason = reason
		offered = offered || reason == ""
	}
	return judged
}

// incumbent returns the group's last choice for the hardware, as EC2 describes
// it now. With none, the result is not described and so never acceptable.
func (s snapshot) incumbent(q question, hardware string) candidate {
	for _, last := range q.previous {
		if last.Hardware() == hardware {
			image := s.image(last.ID)
			image.Variant = last.Variant
			image.Kubelet = last.Kubelet
			return newCandidate(image, s.described(last.ID), "kept, since nothing that the selector now names is acceptable")
		}
	}
	return candidate{}
}

// passed lists the losers once each, those that an operator would ask about first.
func (p policy) passed(judged []candidate, choices map[string]Choice) (listed []Passed, more int) {
	order := []Reason{Quarantined, Recalled, Denied, Unavailable, TooYoung, LowerKubelet, Unsuitable, Skewed, Outranked}
	for i, c := range judged {
		// A wildcard matches years of images for other kubelets and systems, and only a newer one is news.
		stale := (c.reason == LowerKubelet || c.reason == Unsuitable) && c.Created.Before(choices[c.hardware].Created)
		if c.reason == "" || stale {
			judged[i].reason = Outranked
		}
	}
	slices.SortFunc(judged, func(a, b candidate) int {
		return cmp.Or(slices.Index(order, a.reason)-slices.Index(order, b.reason), ami.ByDate(a.Image, b.Image))
	})
	seen := map[string]bool{}
	for _, choice := range choices {
		seen[choice.ID] = true
	}
	for _, c := range judged {
		if seen[c.ID] {
			continue
		}
		seen[c.ID] = true
		if len(listed) == maxPassed {
			more++
			continue
		}
		listed = append(listed, Passed{ID: c.ID, Name: c.Name, Reason: c.reason, Why: p.explain(c)})
	}
	return listed, more
}

// warnings gives one line for each kind of doubt about the chosen images.
func (p policy) warnings(choices []Choice) []string {
	var warnings []string
	warn := func(format string, applies func(Choice) bool) {
		var ids []string
		for _, c := range choices {
			if applies(c) && !slices.Contains(ids, c.ID) {
				ids = append(ids, c.ID)
			}
		}
		if len(ids) > 0 {
			warnings = append(warnings, fmt.Sprintf(format, strings.Join(ids, ", ")))
		}
	}
	warn("no known image meets images.minimumAge: a new group starts on %s, and an existing one keeps what it has",
		func(c Choice) bool { return c.TooYoung && !holds(p.launched, c.ID) })
	warn("deprecated, but still the best choice: %s", func(c Choice) bool { return c.Deprecated(p.now) })
	warn("more than three minor versions behind the control plane, which Kubernetes does not support: %s",
		func(c Choice) bool { return errors.Is(ami.CheckSkew(c.Kubelet, p.kubernetes), ami.ErrKubeletTooOld) })
	return warnings
}

func noImage(q question, r Record) string {
	switch alias := q.selector.Alias(); {
	case len(r.Passed) > 0:
		return fmt.Sprintf("no acceptable image: %s is %s", r.Passed[0].ID, r.Passed[0].Why)
	case alias != nil:
		return fmt.Sprintf("AWS publishes no image for %s in this region: found none at %s or the alias's other parameters",
			alias, q.selection.Parameters[0].Name)
	}
	return "amiSelectorTerms match no available x86_64 or arm64 image"
}
