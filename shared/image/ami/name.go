package ami

import (
	"regexp"
	"slices"
	"strings"

	"github.com/nodedrover/drover/shared/family"
)

// Ubuntu is an operating system that has images for EKS, and no amiFamily.
const Ubuntu family.Name = "Ubuntu"

// A Series is the releases that follow each other: what stays the same when a
// node takes a newer image. The zero Series is unknown.
type Series struct {
	System family.Name
	FIPS   bool
	// Edition is Full for Windows with a desktop, and Pro for Ubuntu Pro.
	Edition string
}

// Known reports whether the image's name told its series.
func (s Series) Known() bool { return s.System != "" }

func (s Series) String() string {
	text := string(s.System)
	if s.Edition != "" {
		text += " " + s.Edition
	}
	if s.FIPS {
		text += " with FIPS"
	}
	return text
}

// Lacks names a property of the other series that this one does not have, if any.
func (s Series) Lacks(other Series) string {
	switch {
	case other.FIPS && !s.FIPS:
		return "FIPS"
	case other.Edition != "" && other.Edition != s.Edition:
		return "the " + other.Edition + " edition"
	}
	return ""
}

// Contents are what an image's name says of it. Each part is zero when the name
// does not say.
type Contents struct {
	Series
	// Kubelet is major.minor.
	Kubelet string
	// Variants are the kinds of instance type that the image is built for.
	Variants []Variant
}

// Accelerator returns the first that the image has drivers for, or AnyVariant when
// it is a standard image or its name does not say.
func (c Contents) Accelerator() Variant {
	if len(c.Variants) == 0 || c.Variants[0] == Standard {
		return AnyVariant
	}
	return c.Variants[0]
}

// These match only the naming schemes of AWS, of its Packer build and of
// Canonical. In any other name, a number like 1.40 may be the version of anything.
var (
	amazonLinuxName  = regexp.MustCompile(`^amazon-eks((?:-(?:node|al2023|x86_64|arm64|standard|gpu|nvidia|neuron|fips|\d{3}))+)-(1\.\d+)-(v\d{8})?`)
	bottlerocketName = regexp.MustCompile(`^bottlerocket-aws-k8s-(1\.\d+)((?:-nvidia|-fips)*)-`)
	windowsName      = regexp.MustCompile(`^Windows_Server-(\d+)-English-(Core|Full)-EKS_Optimized-(1\.\d+)-`)
	ubuntuName       = regexp.MustCompile(`^ubuntu-eks((?:-pro|-fips)*)/k8s_(1\.\d+)/`)
)

// ReadName returns what an image's name says of it.
func ReadName(name string) Contents {
	if match := amazonLinuxName.FindStringSubmatch(name); match != nil {
		return amazonLinuxContents(strings.Split(match[1], "-"), match[2], match[3] != "")
	}
	if match := bottlerocketName.FindStringSubmatch(name); match != nil {
		c := Contents{Kubelet: match[1], Variants: []Variant{Standard, Neuron}}
		c.Series = Series{System: family.Bottlerocket, FIPS: strings.Contains(match[2], "fips")}
		if strings.Contains(match[2], "nvidia") {
			c.Variants = []Variant{NVIDIA}
		}
		return c
	}
	// Windows and Ubuntu have one image for all types, whose users install any drivers.
	if match := windowsName.FindStringSubmatch(name); match != nil {
		c := Contents{Series: Series{System: family.Name("Windows" + match[1])}, Kubelet: match[3]}
		if match[2] == "Full" {
			c.Edition = "Full"
		}
		return c
	}
	if match := ubuntuName.FindStringSubmatch(name); match != nil {
		c := Contents{Series: Series{System: Ubuntu, FIPS: strings.Contains(match[1], "fips")}, Kubelet: match[2]}
		if strings.Contains(match[1], "pro") {
			c.Edition = "Pro"
		}
		return c
	}
	return Contents{}
}

func amazonLinuxContents(words []string, kubelet string, dated bool) Contents {
	says := func(word string) bool { return slices.Contains(words, word) }
	c := Contents{Kubelet: kubelet}
	switch {
	case says("al2023"):
		c.System = family.AL2023
	case dated:
		// AL2 is told only by what its names leave out, so the rest must be just as AWS writes it.
		c.System = family.AL2
	default:
		return c
	}
	c.FIPS = says("fips")
	switch {
	case says("gpu"):
		c.Variants = []Variant{NVIDIA, Neuron}
	case says("nvidia"):
		c.Variants = []Variant{NVIDIA}
	case says("neuron"):
		c.Variants = []Variant{Neuron}
	case says("standard"), c.System == family.AL2:
		c.Variants = []Variant{Standard}
	}
	return c
}

// Boots reports whether the series can join a cluster with user data that was
// written for the given system. What is unknown passes, and is left to the canary.
func (s Series) Boots(writtenFor family.Name) bool {
	switch {
	case !s.Known() || writtenFor == "" || writtenFor == family.Custom:
		return true
	case s.System == Ubuntu:
		// Canonical's images have the bootstrap script of AL2.
		return writtenFor == Ubuntu || writtenFor == family.AL2
	case strings.HasPrefix(string(s.System), "Windows"):
		return strings.HasPrefix(string(writtenFor), "Windows")
	}
	return s.System == writtenFor
}
