package kubelet

import (
	"maps"
	"slices"
	"unicode"
)

// A history has a stage for each minor version from Oldest to Newest.
type history string

// A stage is a letter, in upper case if the feature is on by default.
type stage rune

const (
	absent    stage = '-'
	alpha     stage = 'a'
	beta      stage = 'b'
	released  stage = 'g' // Generally available or deprecated, and not locked.
	lockedOn  stage = 'T'
	lockedOff stage = 'F'
)

// at takes a version newer than any known to be like the newest.
func (h history) at(minor int) stage {
	if h == "" {
		return absent
	}
	return stage(h[min(minor, Newest)-Oldest])
}

// maturity drops whether the feature is on by default.
func (s stage) maturity() stage { return stage(unicode.ToLower(rune(s))) }

func (c *checker) checkGates() {
	for _, name := range slices.Sorted(maps.Keys(c.FeatureGates)) {
		if name == "AllAlpha" || name == "AllBeta" {
			continue
		}
		on := c.FeatureGates[name]
		gate := c.named("featureGates." + name)
		switch s := gates[name].at(c.minor); {
		case s == absent && c.minor <= Newest:
			c.refusef("%s is no feature gate of that version: check the spelling, or remove it", gate)
		case s == lockedOn && !on:
			c.refusef("%s can no longer be turned off: remove it", gate)
		case s == lockedOff && on:
			c.refusef("%s can no longer be turned on: remove it", gate)
		}
	}
}

// gateOff reports whether this version has a feature gate, and it is off. A
// version without the gate either ignores its fields or needs no gate for them.
func (c *checker) gateOff(name string) (setting, bool) {
	s := gates[name].at(c.minor)
	if s == absent || s == lockedOn {
		return setting{}, false
	}
	deciders := []string{name}
	switch s.maturity() {
	case alpha:
		deciders = append(deciders, "AllAlpha")
	case beta:
		deciders = append(deciders, "AllBeta")
	}
	for _, decider := range deciders {
		if on, set := c.FeatureGates[decider]; set {
			return c.valued("featureGates."+decider, on), !on
		}
	}
	return c.valued("featureGates."+name, false), s == s.maturity()
}

// needGate refuses a setting whose feature gate is off.
func (c *checker) needGate(s setting, name string) {
	if gate, off := c.gateOff(name); off {
		c.refusef("%s does not work with %s: turn on the gate "+name, s, gate)
	}
}
