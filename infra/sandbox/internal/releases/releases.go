// Package releases plays the publishers of node images: AWS, for every alias
// family, and whoever builds the images that other selector terms name.
package releases

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ssm"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/family"
)

// Versions of Kubernetes, which sort as text.
const (
	usualVersion     = "1.34"
	lastAL2          = "1.32"
	firstWindows2025 = "1.35"
)

const (
	day = 24 * time.Hour
	// interval is the time between the releases that exist from the start.
	interval = 21 * day
)

// MinimumAge returns the age at which every group accepts an image.
func MinimumAge(c *config.Config) time.Duration {
	var age time.Duration
	for _, g := range c.NodeGroups {
		age = max(age, g.Images.MinimumAge)
	}
	return age
}

var versionInName = regexp.MustCompile(`[-/_](1\.[23]\d)(?:[-/*]|$)`)

// Version returns a version of Kubernetes for which the manifests' images exist.
func Version(c *config.Config) string {
	version := ""
	for i := range c.NodeGroups {
		for _, term := range c.Selector(&c.NodeGroups[i]) {
			switch named := versionInName.FindStringSubmatch(term.Name + term.SSMParameter); {
			case term.Alias != nil && term.Alias.Family == family.AL2:
				return lastAL2
			case term.Alias != nil && term.Alias.Family == family.Windows2025:
				version = max(version, firstWindows2025)
			case named != nil:
				version = max(version, named[1])
			}
		}
	}
	return cmp.Or(version, usualVersion)
}

// A release is one issue of every series.
type release struct {
	number int
	date   time.Time
	// pinned is the version that an alias names, for a release of the past.
	pinned string
}

func (r release) tag(layout string) string { return cmp.Or(r.pinned, r.date.Format(layout)) }

// A series is the successive images of one kind.
type series struct {
	// family is empty unless AWS publishes the series.
	family family.Name
	spec   ec2.ImageSpec
	name   func(release) string
	// parameters hold a release's id. Of AWS's, the first names that release alone.
	parameters func(release) []string
	// once is set for an image that has no successors.
	once   bool
	latest *ec2.Image
}

// Publishers keep the series.
type Publishers struct {
	account  *wire.Account
	ec2      *ec2.EC2
	ssm      *ssm.SSM
	series   []*series
	versions []string
	last     release
	// firstAge is the age of the first image of each series.
	firstAge   time.Duration
	superseded map[string]bool
}

// New publishes AWS's images for a version of Kubernetes, well over
// minimumAge ago.
func New(a *wire.Account, ec2 *ec2.EC2, ssm *ssm.SSM, version string, minimumAge time.Duration) *Publishers {
	p := &Publishers{account: a, ec2: ec2, ssm: ssm, firstAge: minimumAge + interval, superseded: map[string]bool{}}
	p.last.date = a.Sim.Now().Add(-p.firstAge)
	p.AddVersion(version)
	return p
}

// AddVersion publishes AWS's images for one more version of Kubernetes.
func (p *Publishers) AddVersion(version string) {
	if slices.Contains(p.versions, version) {
		return
	}
	p.versions = append(p.versions, version)
	for _, s := range published(version) {
		p.start(s)
	}
}

func (p *Publishers) start(s *series) {
	p.series = append(p.series, s)
	p.issue(s, p.last, p.firstAge)
}

func (p *Publishers) issue(s *series, r release, age time.Duration) *ec2.Image {
	spec := s.spec
	// A release's images are built one after another, the most used last.
	spec.Name, spec.Age = s.name(r), age+time.Duration(slices.Index(p.series, s))*time.Second
	image := p.ec2.AddImage(spec)
	var names []string
	if s.parameters != nil {
		names = s.parameters(r)
	}
	if r.pinned != "" {
		names = names[:1]
	} else {
		s.latest = image
	}
	for _, reference := range names {
		p.set(reference, image.ID())
	}
	return image
}

// Publish issues a new image in every series, created age ago, and points the
// parameters at them. Instances of a broken one never join.
func (p *Publishers) Publish(age time.Duration, broken bool) []*ec2.Image {
	next := release{number: p.last.number + 1, date: p.account.Sim.Now().Add(-age)}
	// Names hold a date, and no two may be the same.
	if earliest := p.last.date.Add(day); next.date.Before(earliest) {
		next.date = earliest
	}
	p.last = next
	var images []*ec2.Image
	for _, s := range p.series {
		if !s.once {
			p.superseded[s.latest.ID()] = true
			image := p.issue(s, next, age)
			image.Broken = broken
			images = append(images, image)
		}
	}
	return images
}

// PublishDefective is Publish for images whose instances join, with a defect.
func (p *Publishers) PublishDefective(age time.Duration, defect k8s.Defect) []*ec2.Image {
	images := p.Publish(age, false)
	for _, image := range images {
		image.Defect = &defect
	}
	return images
}

// Superseded reports whether a later image of the same series has been published.
func (p *Publishers) Superseded(id string) bool { return p.superseded[id] }

// Latest returns the newest of AWS's standard images of a family for an
// architecture, x86_64 or arm64, or nil.
func (p *Publishers) Latest(name family.Name, architecture string) *ec2.Image {
	for _, s := range p.series {
		if s.family == name && string(s.spec.Architecture) == architecture {
			return s.latest
		}
	}
	return nil
}
