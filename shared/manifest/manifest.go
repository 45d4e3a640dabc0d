// Package manifest reads and checks the manifests, and yields a config.Config.
//
// No API server stands in front of drover, so every default and every check of
// the kinds that it reads is here. The functions do not link this package:
// they get the result, through config.Encode.
package manifest

import (
	"cmp"
	"io"
	"os"
	"slices"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/feature/nfd"
	"github.com/nodedrover/drover/shared/yamldoc"
)

const (
	// DefaultFile is read when no other is named.
	DefaultFile = "drover.yaml"
	// MaxBytes bounds all files together, rule files included.
	MaxBytes = 10 << 20
	// MaxGroups bounds the NodeGroups.
	MaxGroups = 500
)

// A Problem is an error or a warning, with its file and line.
type Problem = yamldoc.Problem

// Errors is the type of every error that this package returns.
type Errors = yamldoc.Errors

// Load reads files, and the .yaml, .yml and .json files under folders; with no
// paths, DefaultFile. It returns the warnings, and either a Config or every
// error. The manifests need hold no Cluster.
func Load(paths ...string) (*config.Config, []Problem, error) {
	return LoadWith(os.Stdin, paths...)
}

// LoadWith is Load with the stream that the path "-" stands for.
func LoadWith(stdin io.Reader, paths ...string) (*config.Config, []Problem, error) {
	return newReader().load(stdin, paths)
}

// Validate is LoadWith, and also refuses what is sure to keep some group's
// templates from being built, such as broken user data. Load lets that through,
// so that the other groups can still be deployed and steered.
func Validate(stdin io.Reader, paths ...string) (*config.Config, []Problem, error) {
	r := newReader()
	r.strict = true
	return r.load(stdin, paths)
}

func (r *reader) load(stdin io.Reader, paths []string) (*config.Config, []Problem, error) {
	if len(paths) == 0 {
		paths = []string{DefaultFile}
	}
	return r.read(r.gather(stdin, paths))
}

// Parse is Load for one file's content. Rule files are found relative to name.
func Parse(name string, data []byte) (*config.Config, []Problem, error) {
	return newReader().parse(name, data)
}

// ValidateText is Validate for one file's content.
func ValidateText(name string, data []byte) (*config.Config, []Problem, error) {
	r := newReader()
	r.strict = true
	return r.parse(name, data)
}

func (r *reader) parse(name string, data []byte) (*config.Config, []Problem, error) {
	if !r.spend(name, len(data)) {
		return r.read(nil)
	}
	return r.read([]file{{name: name, data: data}})
}

// A reader holds one reading's state.
type reader struct {
	report yamldoc.Report
	config config.Config
	bytes  int
	// partial is set once something could not be read. A name may be defined
	// there, so references then go unchecked.
	partial bool
	// defined is keyed by kind and name.
	defined map[string]*yamldoc.Value
	// cluster, classes and groups are the specs behind config's, for the cross-checks.
	cluster *yamldoc.Value
	classes []*yamldoc.Value
	groups  []*yamldoc.Value
	// ruleFiles holds the identities of the Cluster's rule files.
	ruleFiles map[string]bool
	// strict is set by Validate.
	strict bool
	// said holds the problems of builds that have been reported.
	said map[string]bool
}

func newReader() *reader {
	return &reader{defined: map[string]*yamldoc.Value{}, ruleFiles: map[string]bool{}, said: map[string]bool{}}
}

func (r *reader) read(files []file) (*config.Config, []Problem, error) {
	if objects, ok := r.objects(files); ok {
		r.config.Cluster = defaultCluster()
		for _, o := range objects {
			r.readObject(o)
		}
		r.crossCheck()
	}
	if err := r.report.Err(); err != nil {
		return nil, r.report.Warnings(), err
	}
	c := r.config
	slices.SortFunc(c.NodeClasses, func(a, b config.NodeClass) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(c.NodeGroups, func(a, b config.NodeGroup) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(c.FeatureRules, func(a, b nfd.RuleSet) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(c.NodeFeatures, func(a, b nfd.NodeFeature) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace))
	})
	slices.SortFunc(c.FeatureGroups, func(a, b nfd.Group) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace))
	})
	return &c, r.report.Warnings(), nil
}
