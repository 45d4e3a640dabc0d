package asg

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/platform/names"
)

// API is the part of Auto Scaling that discovery uses.
type API = autoscaling.DescribeAutoScalingGroupsAPIClient

// Discover reads the groups that the configuration stands for, whole or not at
// all. Once they carry drover's tag, that costs one call for each hundred
// groups, and one for each NodeGroup that adopts by tags.
func Discover(ctx context.Context, api API, cfg *config.Config) (*Set, error) {
	found := map[string]types.AutoScalingGroup{}
	read := func(in autoscaling.DescribeAutoScalingGroupsInput) error {
		in.MaxRecords = aws.Int32(100)
		for pages := autoscaling.NewDescribeAutoScalingGroupsPaginator(api, &in); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return fmt.Errorf("describe the Auto Scaling groups: %w", err)
			}
			for _, asg := range page.AutoScalingGroups {
				found[aws.ToString(asg.AutoScalingGroupName)] = asg
			}
		}
		return nil
	}
	selectors := []config.AdoptTags{{names.TagCluster: cfg.Cluster.Name}}
	var wanted []string
	for i := range cfg.NodeGroups {
		if name := NameOf(cfg, &cfg.NodeGroups[i]); name != "" {
			wanted = append(wanted, name)
		} else {
			selectors = append(selectors, cfg.NodeGroups[i].Adopt.Tags)
		}
	}
	for _, tags := range selectors {
		if err := read(autoscaling.DescribeAutoScalingGroupsInput{Filters: filters(tags)}); err != nil {
			return nil, err
		}
	}
	const namesPerCall = 50
	wanted = slices.DeleteFunc(wanted, func(name string) bool { _, ok := found[name]; return ok })
	for batch := range slices.Chunk(wanted, namesPerCall) {
		if err := read(autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: batch}); err != nil {
			return nil, err
		}
	}
	return Match(cfg, slices.Collect(maps.Values(found))), nil
}

// NameOf returns the name of a NodeGroup's Auto Scaling group, or "" when it
// adopts by tags.
func NameOf(cfg *config.Config, spec *config.NodeGroup) string {
	if spec.Adopted() {
		return spec.Adopt.Name
	}
	return names.AutoScalingGroup(cfg.Cluster.Name, spec.Name)
}

// Named returns the NodeGroups that name their Auto Scaling group, by that name.
func Named(cfg *config.Config) map[string]*config.NodeGroup {
	specs := map[string]*config.NodeGroup{}
	for i := range cfg.NodeGroups {
		if name := NameOf(cfg, &cfg.NodeGroups[i]); name != "" {
			specs[name] = &cfg.NodeGroups[i]
		}
	}
	return specs
}

func filters(tags config.AdoptTags) []types.Filter {
	var list []types.Filter
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if value := tags[key]; value != "" {
			list = append(list, types.Filter{Name: aws.String("tag:" + key), Values: []string{value}})
		} else {
			list = append(list, types.Filter{Name: aws.String("tag-key"), Values: []string{key}})
		}
	}
	return list
}

// Match sorts descriptions by what the configuration says of them. A NodeGroup
// that names a group beats one that selects it by tags; of those, the first wins.
func Match(cfg *config.Config, asgs []types.AutoScalingGroup) *Set {
	named := Named(cfg)
	var selectors []*config.NodeGroup
	for i := range cfg.NodeGroups {
		if spec := &cfg.NodeGroups[i]; NameOf(cfg, spec) == "" {
			selectors = append(selectors, spec)
		}
	}
	set := &Set{owners: map[string]*Group{}}
	for _, asg := range slices.SortedFunc(slices.Values(asgs), byName) {
		name := aws.ToString(asg.AutoScalingGroupName)
		tags := tagsOf(asg)
		spec := named[name]
		selected := slices.IndexFunc(selectors, func(s *config.NodeGroup) bool { return s.Adopt.Matches(name, tags) })
		if spec == nil && selected >= 0 {
			spec = selectors[selected]
		}
		set.add(cfg.Cluster.Name, New(asg, spec))
	}
	return set
}

func byName(a, b types.AutoScalingGroup) int {
	return strings.Compare(aws.ToString(a.AutoScalingGroupName), aws.ToString(b.AutoScalingGroupName))
}

// objection says why drover must leave a matched group alone, or "".
func objection(cluster string, g *Group) string {
	owner := g.Tags[names.TagCluster]
	switch {
	case owner != "" && owner != cluster:
		return "it belongs to drover's stack for cluster " + owner
	case g.Tags["eks:nodegroup-name"] != "":
		return "it is an EKS managed node group, which EKS drains and updates itself"
	case g.ASG.Operator != nil:
		return "another AWS service operates it"
	case !g.Spec.Adopted() && (owner == "" || g.Tags[names.TagAdopted] != ""):
		return "it exists and drover did not create it: adopt it, or rename the NodeGroup"
	}
	if _, ours := g.Tags[names.ClusterTag(cluster)]; !ours {
		for _, key := range slices.Sorted(maps.Keys(g.Tags)) {
			if other, ok := strings.CutPrefix(key, names.ClusterTag("")); ok {
				return "it is tagged for cluster " + other
			}
		}
	}
	return ""
}
