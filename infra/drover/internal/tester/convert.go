package tester

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/manifest"
	"github.com/nodedrover/drover/shared/platform/names"
)

// The manifests are spelled here, and not with package config's types, so that
// they hold only what the file said.
type (
	document[Spec any] struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   struct {
			Name string `json:"name"`
		} `json:"metadata"`
		Spec Spec `json:"spec"`
	}
	clusterSpec struct {
		NodeRoles    []nodeRole `json:"nodeRoles,omitzero"`
		OutputBucket string     `json:"outputBucket,omitzero"`
		LogsDir      string     `json:"logsDir,omitzero"`
	}
	nodeRole struct {
		Name       string   `json:"name"`
		Principals []string `json:"servicePrincipals,omitempty"`
		Policies   []string `json:"managedPolicyARNs,omitempty"`
	}
	classSpec struct {
		Role           string      `json:"role"`
		Family         family.Name `json:"amiFamily"`
		Images         []term      `json:"amiSelectorTerms"`
		Subnets        []term      `json:"subnetSelectorTerms"`
		SecurityGroups []term      `json:"securityGroupSelectorTerms"`
		Disks          []disk      `json:"blockDeviceMappings"`
		Kubelet        kubeletSpec `json:"kubelet,omitzero"`
		InstanceStore  string      `json:"instanceStorePolicy,omitzero"`
	}
	kubeletSpec struct {
		ClusterDNS []string `json:"clusterDNS"`
	}
	term struct {
		ID        string            `json:"id,omitzero"`
		Parameter string            `json:"ssmParameter,omitzero"`
		Tags      map[string]string `json:"tags,omitzero"`
	}
	disk struct {
		Device string `json:"deviceName"`
		EBS    struct {
			Size      string `json:"volumeSize"`
			Type      string `json:"volumeType"`
			Encrypted bool   `json:"encrypted"`
		} `json:"ebs"`
	}
	groupSpec struct {
		NodeClass     string            `json:"nodeClass"`
		InstanceTypes []string          `json:"instanceTypes"`
		Size          config.Size       `json:"size"`
		Labels        map[string]string `json:"labels"`
		Taints        []config.Taint    `json:"taints,omitzero"`
		KubeletFlags  []string          `json:"kubeletFlags,omitzero"`
		Documents     []ssmDocument     `json:"ssmDocuments,omitzero"`
	}
	ssmDocument struct {
		Name     string `json:"name"`
		Commands string `json:"commands,omitzero"`
		Timeout  string `json:"timeout"`
	}
)

// A Result is manifests that pass validation, and what to know of them.
type Result struct {
	Manifests string   `json:"manifests"`
	Warnings  []string `json:"warnings"`
}

type converter struct {
	Result
	err error
}

func emit[Spec any](c *converter, apiVersion, kind, name string, spec Spec) {
	d := document[Spec]{APIVersion: apiVersion, Kind: kind, Spec: spec}
	d.Metadata.Name = name
	text, err := yaml.Marshal(d)
	c.err = errors.Join(c.err, err)
	if c.Manifests != "" {
		c.Manifests += "---\n"
	}
	c.Manifests += string(text)
}

func (c *converter) warnf(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}

// Convert returns the manifests for a file that was read from a path.
func (f File) Convert(path string) (Result, error) {
	c := &converter{Result: Result{Warnings: []string{}}}
	if f.Name == "" {
		return Result{}, errors.New("the file has no name, which is the cluster's")
	}
	if f.Region != "" {
		c.warnf("region: the manifests name none, so set AWS_REGION=%s", f.Region)
	}
	if !f.enabled() {
		c.warnf("add-on-node-groups is missing, not enabled or empty, so there is only the Cluster")
		emit(c, "drover/v1", "Cluster", f.Name, clusterSpec{})
	} else if groups, err := f.complete(path); err != nil {
		return Result{}, err
	} else {
		c.convert(f, groups)
	}
	if c.err != nil {
		return c.Result, c.err
	}
	_, warnings, err := manifest.ValidateText("the imported manifests", []byte(c.Manifests))
	for _, warning := range warnings {
		c.warnf("%s", warning)
	}
	return c.Result, err
}

func (c *converter) convert(f File, groups []group) {
	s := f.Section
	cluster := clusterSpec{OutputBucket: f.Bucket}
	if s.RoleCreate {
		cluster.NodeRoles = []nodeRole{{s.RoleName, s.ServicePrincipals, s.Policies}}
	}
	if s.FetchLogs {
		cluster.LogsDir = s.LogsDir
		c.warnf("fetch-logs: nothing is gathered by itself; run `drover logs`")
	}
	if f.NLB.Enable || f.ALB.Enable {
		most := slices.MaxFunc(groups, func(a, b group) int { return cmp.Compare(a.Desired, b.Desired) }).Desired
		c.warnf("the load balancer add-ons are applications, which drover does not deploy; aws-k8s-tester would run at least %d replicas of each", most)
	}
	c.warnf("the classes select subnets by the tag %s and the cluster's own security group: check both with `drover plan`", names.ClusterTag(f.Name))
	emit(c, "drover/v1", "Cluster", f.Name, cluster)
	for _, g := range groups {
		name := manifestName(f.Name, g.Name)
		class := classOf(f, g)
		group := c.groupOf(name, g)
		if err := c.addArguments(g, &class, &group); err != nil {
			c.err = errors.Join(c.err, fmt.Errorf("asgs[%q]: kubelet-extra-args: %w", g.Name, err))
		}
		emit(c, "karpenter.k8s.aws/v1", "EC2NodeClass", name, class)
		emit(c, "drover/v1", "NodeGroup", name, group)
	}
}

var notInNames = regexp.MustCompile(`[^a-z0-9.-]+`)

// manifestName leaves out the cluster's name, which drover puts back in front.
func manifestName(cluster, group string) string {
	return strings.Trim(notInNames.ReplaceAllString(strings.ToLower(strings.TrimPrefix(group, cluster+"-")), "-"), "-.")
}

func classOf(f File, g group) classSpec {
	class := classSpec{
		Role: f.Section.RoleName, Family: imageTypes[g.AMIType].family, Images: []term{{Parameter: g.ImageParameter}},
		Subnets:        []term{{Tags: map[string]string{names.ClusterTag(f.Name): "*"}}},
		SecurityGroups: []term{{Tags: map[string]string{"aws:eks:cluster-name": f.Name}}},
	}
	if g.ImageID != "" {
		class.Images = []term{{ID: g.ImageID}}
	}
	sizes := []int32{g.VolumeSize}
	if class.Family == family.Bottlerocket {
		sizes = []int32{4, g.VolumeSize} // Its pods live on the second disk.
	}
	for i, size := range sizes {
		d := disk{Device: "/dev/xvd" + string(rune('a'+i))}
		d.EBS.Size = fmt.Sprintf("%dGi", size)
		d.EBS.Type = "gp3"
		d.EBS.Encrypted = true
		class.Disks = append(class.Disks, d)
	}
	return class
}

func (c *converter) groupOf(name string, g group) groupSpec {
	spec := groupSpec{
		NodeClass: name, InstanceTypes: g.InstanceTypes, Size: config.Size{Min: g.Min, Max: g.Max, Desired: g.Desired},
		Labels: map[string]string{"NGType": "custom", "AMIType": g.AMIType, "NGName": g.Name},
	}
	if d := (ssmDocument{Name: g.Document, Timeout: fmt.Sprintf("%ds", g.Timeout)}); d.Name != "" {
		if g.CreateDocument {
			d.Commands = cmp.Or(g.Commands, "true")
		}
		spec.Documents = []ssmDocument{d}
	}
	if g.UserName != "" {
		c.warnf("asgs[%q]: remote-access-user-name is left out, as drover reaches nodes through Systems Manager, not SSH", g.Name)
	}
	if g.DocumentStack != "" {
		c.warnf("asgs[%q]: ssm-document-cfn-stack-name is left out, as the document is part of drover's own stack", g.Name)
	}
	return spec
}
