package tester

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/nodedrover/drover/shared/family"
)

// aws-k8s-tester's own limits.
const (
	maxGroups = 10
	maxTypes  = 4
	maxNodes  = 300
)

// An imageType is what an ami-type stands for.
type imageType struct {
	family       family.Name
	instanceType string
}

var imageTypes = map[string]imageType{
	"AL2_x86_64": {family.AL2, "c5.xlarge"}, "AL2_x86_64_GPU": {family.AL2, "p3.8xlarge"}, "AL2_ARM_64": {family.AL2, "c6g.xlarge"},
	"BOTTLEROCKET_x86_64": {family.Bottlerocket, "c5.xlarge"}, "BOTTLEROCKET_ARM_64": {family.Bottlerocket, "c6g.xlarge"},
	"AL2023_x86_64_STANDARD": {family.AL2023, "c5.xlarge"}, "AL2023_x86_64_NVIDIA": {family.AL2023, "p3.8xlarge"}, "AL2023_ARM_64_STANDARD": {family.AL2023, "c6g.xlarge"},
}

func (f *File) enabled() bool { return f.Section.Enable && len(f.Section.Groups) > 0 }

// complete checks the file as aws-k8s-tester does, and fills in its defaults. It
// returns the groups in order of name.
func (f *File) complete(file string) ([]group, error) {
	var errs []error
	if v, err := version.ParseGeneric(f.Parameters.Version); f.Parameters.Version != "" && (err != nil || v.LessThan(version.MajorMinor(1, 14))) {
		errs = append(errs, fmt.Errorf("parameters.version is %q, and node groups need 1.14 or later", f.Parameters.Version))
	}
	if n := len(f.Section.Groups); n > maxGroups {
		errs = append(errs, fmt.Errorf("asgs has %d groups, and the most is %d", n, maxGroups))
	}
	f.Section.LogsDir = cmp.Or(f.Section.LogsDir, filepath.Join(filepath.Dir(cmp.Or(f.ConfigPath, file)), f.Name+"-logs-ngs"))
	errs = append(errs, f.completeRole())
	var groups []group
	for _, key := range slices.Sorted(maps.Keys(f.Section.Groups)) {
		g := f.Section.Groups[key]
		for _, text := range []*string{&key, &g.Name, &g.Document, &g.DocumentStack} {
			*text = strings.ReplaceAll(*text, "GetRef.Name", f.Name)
		}
		problems := slices.Concat(f.checkGroup(g), g.checkSizes())
		if g.Name != key || slices.ContainsFunc(groups, func(other group) bool { return other.Name == g.Name }) {
			problems = append(problems, fmt.Sprintf("its name %q must be its key, and no other group's", g.Name))
		}
		for _, problem := range problems {
			errs = append(errs, fmt.Errorf("asgs[%q]: %s", key, problem))
		}
		groups = append(groups, g.withDefaults())
	}
	return groups, errors.Join(errs...)
}

func (f *File) completeRole() error {
	switch s := &f.Section; {
	case s.RoleCreate && len(s.ServicePrincipals) > 0 && !slices.Contains(s.ServicePrincipals, "ec2.amazonaws.com"):
		return errors.New("role-service-principals must include ec2.amazonaws.com")
	case s.RoleCreate:
		s.RoleName = cmp.Or(s.RoleName, f.Name+"-role-ng")
	case s.RoleARN == "":
		return errors.New("role-arn is required, as role-create is false")
	case len(s.ServicePrincipals)+len(s.Policies) > 0:
		return errors.New("role-service-principals and role-managed-policy-arns must be empty, as role-create is false")
	default:
		s.RoleName = cmp.Or(s.RoleName, path.Base(s.RoleARN))
	}
	return nil
}

func (f *File) checkGroup(g group) (problems []string) {
	kind, known := imageTypes[g.AMIType]
	old := slices.IndexFunc(g.InstanceTypes, func(name string) bool { return strings.HasPrefix(name, "m3.") || strings.HasPrefix(name, "c4.") })
	for _, rule := range []struct {
		broken  bool
		problem string
	}{
		{!known, fmt.Sprintf("ami-type %q is not one of %s", g.AMIType, strings.Join(slices.Sorted(maps.Keys(imageTypes)), ", "))},
		{g.ImageID+g.ImageParameter == "", "it needs image-id or image-id-ssm-parameter"},
		{g.UserName != "" && g.UserName != "ec2-user", "remote-access-user-name must be ec2-user"},
		{len(g.InstanceTypes) > maxTypes, fmt.Sprintf("it has more than %d instance-types", maxTypes)},
		{kind.family == family.Bottlerocket && g.KubeletArgs != "", "Bottlerocket takes no kubelet-extra-args"},
		{kind.family == family.Bottlerocket && g.Document != "" && f.Bucket == "", "on Bottlerocket, ssm-document-name needs s3-bucket-name"},
		{old >= 0 && (f.NLB.Enable || f.ALB.Enable), "the load balancer add-ons rule out m3 and c4 instance types"},
	} {
		if rule.broken {
			problems = append(problems, rule.problem)
		}
	}
	return problems
}

func (g group) checkSizes() []string {
	if g.Min > g.Desired || g.Desired > g.Max || g.Max > maxNodes {
		return []string{fmt.Sprintf("its sizes are min %d, desired %d and max %d, and must not fall in that order or pass %d", g.Min, g.Desired, g.Max, maxNodes)}
	}
	return nil
}

var notInDocumentNames = regexp.MustCompile(`[^a-zA-Z0-9]`)

func (g group) withDefaults() group {
	g.VolumeSize = cmp.Or(g.VolumeSize, 40)
	if len(g.InstanceTypes) == 0 {
		g.InstanceTypes = []string{imageTypes[g.AMIType].instanceType}
	}
	g.Timeout = cmp.Or(g.Timeout, 3600)
	if g.CreateDocument {
		g.Document = cmp.Or(g.Document, g.Name+"SSMDocument")
	}
	g.Document = notInDocumentNames.ReplaceAllString(g.Document, "")
	return g
}
