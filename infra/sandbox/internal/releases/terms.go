package releases

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ssm"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/shared/config"
)

// Supply makes sure that every term of a selector finds an image, and that
// there is one for each of the architectures if the terms allow it.
func (p *Publishers) Supply(selector config.AMISelector, architectures []types.ArchitectureValues, windows bool) {
	for i, term := range selector {
		spec := ec2.ImageSpec{Architecture: architectures[i%len(architectures)], Windows: windows}
		switch {
		case term.Alias != nil:
			p.supplyAlias(*term.Alias)
		case term.ID != "":
			if spec.ID = term.ID; p.ec2.Image(term.ID) == nil {
				p.start(&series{spec: spec, name: pattern("node-" + term.ID), once: true})
			}
		case term.SSMParameter != "":
			p.supplyParameter(term.SSMParameter, spec)
		default:
			p.supplySearch(term, architectures, spec)
		}
	}
}

// Follows reports whether a new release changes what the selector finds.
func Follows(selector config.AMISelector) bool {
	return slices.ContainsFunc(selector, func(term config.AMITerm) bool {
		switch {
		case term.Alias != nil:
			return term.Alias.Version == config.Latest
		case term.SSMParameter != "":
			return !fixed(term.SSMParameter)
		}
		return term.ID == "" && (term.Name == "" || strings.Contains(term.Name, "*"))
	})
}

func fixed(reference string) bool {
	_, selector := ssm.Split(reference)
	_, err := strconv.Atoi(selector)
	return err == nil
}

func (p *Publishers) supplyAlias(alias config.Alias) {
	old := release{date: p.last.date.Add(-interval), pinned: alias.Version}
	for _, s := range p.series {
		if s.family != alias.Family || alias.Version == config.Latest {
			continue
		}
		if _, exists := p.ssm.Value(s.parameters(old)[0]); !exists {
			p.issue(s, old, p.firstAge+interval)
		}
	}
}

func (p *Publishers) supplyParameter(reference string, spec ec2.ImageSpec) {
	if _, exists := p.ssm.Value(reference); exists {
		return
	}
	spec.Architecture = cmp.Or(architectureIn(reference), spec.Architecture)
	p.start(&series{
		spec: spec, name: pattern("node-" + strconv.Itoa(len(p.series)) + "-*"), once: fixed(reference),
		parameters: func(release) []string { return []string{reference} },
	})
}

// set writes a parameter, so that a version or a label in the reference exists.
func (p *Publishers) set(reference, value string) {
	const keptVersions = 100
	name, selector := ssm.Split(reference)
	version := p.ssm.Set(name, value)
	wanted, err := strconv.ParseInt(selector, 10, 64)
	if selector != "" && err != nil {
		p.ssm.Label(name, selector)
	}
	for version < min(wanted, keptVersions) {
		version = p.ssm.Set(name, value)
	}
}

func (p *Publishers) supplySearch(term config.AMITerm, architectures []types.ArchitectureValues, spec ec2.ImageSpec) {
	spec.Owner = cmp.Or(map[string]string{"self": wire.AccountID, "amazon": ec2.AmazonOwner}[term.Owner], term.Owner)
	spec.Tags = Satisfy(term.Tags)
	once := term.Name != "" && !strings.Contains(term.Name, "*")
	if named := architectureIn(term.Name); named != "" || once {
		architectures = []types.ArchitectureValues{cmp.Or(named, spec.Architecture)}
	}
	for _, architecture := range architectures {
		spec.Architecture = architecture
		if !slices.ContainsFunc(p.series, func(s *series) bool { return s.answers(term, spec) }) {
			name := cmp.Or(term.Name, "node-"+strconv.Itoa(len(p.series))+"-*")
			p.start(&series{spec: spec, name: pattern(strings.Replace(name, "*", string(architecture)+"-*", 1)), once: once})
		}
	}
}

func (s *series) answers(term config.AMITerm, spec ec2.ImageSpec) bool {
	for key, value := range spec.Tags {
		if s.spec.Tags[key] != value {
			return false
		}
	}
	owned := s.spec.Owner == spec.Owner || spec.Owner == "" && s.spec.Owner == ec2.AmazonOwner
	return owned && s.spec.Architecture == spec.Architecture && wire.Match(cmp.Or(term.Name, "*"), *s.latest.Name)
}

func architectureIn(name string) types.ArchitectureValues {
	switch {
	case strings.Contains(name, "arm64"), strings.Contains(name, "aarch64"):
		return arm
	case strings.Contains(name, "x86_64"), strings.Contains(name, "amd64"):
		return x86
	}
	return ""
}

// pattern names each release so that it fits a name with wildcards.
func pattern(name string) func(release) string {
	return func(r release) string { return Fill(strings.Replace(name, "*", r.tag("20060102"), 1)) }
}

// Fill returns a text that fits a pattern with wildcards.
func Fill(pattern string) string { return strings.NewReplacer("*", "x", "?", "0").Replace(pattern) }

// Satisfy returns tags that a selector's tags match.
func Satisfy(wanted config.Tags) map[string]string {
	tags := map[string]string{}
	for key, value := range wanted {
		tags[Fill(key)] = Fill(value)
	}
	return tags
}
