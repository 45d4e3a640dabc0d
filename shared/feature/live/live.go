// Package live joins the manifests' feature objects with those in the cluster,
// where Node Feature Discovery's CRDs are installed, and writes results back.
package live

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/feature/nfd"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/platform/clock"
)

// Inputs are all the rules and NodeFeatures that count.
type Inputs struct {
	Rules []nfd.RuleSet
	// Features are by node name.
	Features map[string][]nfd.NodeFeature
	Groups   []Group
}

// A Group is a NodeFeatureGroup.
type Group struct {
	nfd.Group
	// InCluster is set when there is an object whose status can list Nodes.
	InCluster bool
	Nodes     []string
}

// Offline returns the manifests' own inputs.
func Offline(cfg *config.Config) Inputs {
	return join(cfg, nil, nil, nil, func(string) bool { return true })
}

type object[Spec any] struct {
	Metadata struct {
		Name, Namespace string
		Labels          map[string]string
	}
	Spec   Spec
	Status groupStatus
}

type groupStatus struct {
	Nodes []member `json:"nodes"`
}

type member struct {
	Name string `json:"name"`
}

// Read returns all of the inputs or none. With a node's name, it reads only that
// node's NodeFeatures, and no groups.
func Read(ctx context.Context, client *kube.Client, cfg *config.Config, node string) (Inputs, error) {
	settings := cfg.Cluster.Features
	var (
		rules    []object[nfd.RuleSet]
		features []object[nfd.NodeFeature]
		groups   []object[nfd.Group]
		admitted = func(string) bool { return true }
	)
	selector := nfd.NodeNameLabel
	if node != "" && len(node) <= 63 { // No label can name a node with a longer name.
		selector += "=" + node
	}
	reads := []func() error{
		func() error { return list(ctx, client, "", "nodefeaturerules", "", &rules) },
		func() error { return list(ctx, client, "", "nodefeatures", selector, &features) },
	}
	if settings.FeatureGates.NodeFeatureGroupAPI && node == "" {
		reads = append(reads, func() error { return list(ctx, client, settings.Namespace, "nodefeaturegroups", "", &groups) })
	}
	if s := settings.Restrictions.NodeFeatureNamespaceSelector; s != nil {
		reads = append(reads, func() (err error) { admitted, err = namespaces(ctx, client, s); return err })
	}
	if err := clock.Together(client.Clock, reads...); err != nil {
		return Inputs{}, err
	}
	return join(cfg, rules, features, groups, admitted), nil
}

func api(client *kube.Client) rest.Interface {
	version, _ := schema.ParseGroupVersion(nfd.APIVersion) // It is a constant.
	return client.REST(version)
}

// list finds nothing where the CRD is not installed.
func list[Spec any](ctx context.Context, client *kube.Client, namespace, resource, selector string, into *[]object[Spec]) error {
	err := kube.VisitJSON(ctx, func() *rest.Request {
		return api(client).Get().NamespaceIfScoped(namespace, namespace != "").Resource(resource).SetHeader("Accept", "application/json").Param("labelSelector", selector)
	}, func(o *object[Spec]) { *into = append(*into, *o) })
	if err != nil && (!apierrors.IsNotFound(err) || len(*into) > 0) {
		return fmt.Errorf("list %s: %w", resource, err)
	}
	return nil
}

func namespaces(ctx context.Context, client *kube.Client, s *nfd.LabelSelector) (func(string) bool, error) {
	given := metav1.LabelSelector{MatchLabels: s.MatchLabels}
	for _, r := range s.MatchExpressions {
		given.MatchExpressions = append(given.MatchExpressions, metav1.LabelSelectorRequirement{Key: r.Key, Operator: metav1.LabelSelectorOperator(r.Operator), Values: r.Values})
	}
	selector, err := metav1.LabelSelectorAsSelector(&given)
	if err != nil {
		return nil, fmt.Errorf("nodeFeatureNamespaceSelector: %w", err)
	}
	admitted := map[string]bool{}
	err = kube.Visit(ctx, client.Core.Namespaces().List, metav1.ListOptions{LabelSelector: selector.String()}, func(ns *corev1.Namespace) error {
		admitted[ns.Name] = true
		return nil
	})
	return func(name string) bool { return admitted[name] }, err
}

// join lets a manifest beat the live object of the same name.
func join(cfg *config.Config, rules []object[nfd.RuleSet], features []object[nfd.NodeFeature], groups []object[nfd.Group], admitted func(string) bool) Inputs {
	own := cfg.Cluster.Features.Namespace
	in := Inputs{Rules: slices.Clone(cfg.FeatureRules), Features: map[string][]nfd.NodeFeature{}}
	for _, o := range rules {
		o.Spec.Name = o.Metadata.Name
		if !slices.ContainsFunc(cfg.FeatureRules, func(r nfd.RuleSet) bool { return r.Name == o.Spec.Name }) {
			in.Rules = append(in.Rules, o.Spec)
		}
	}
	all := slices.Clone(cfg.NodeFeatures)
	seen := map[[2]string]bool{}
	for _, o := range features {
		o.Spec.Name = o.Metadata.Name
		o.Spec.Namespace = o.Metadata.Namespace
		o.Spec.Node = o.Metadata.Labels[nfd.NodeNameLabel]
		all = append(all, o.Spec)
	}
	for _, f := range all {
		f.Namespace = cmp.Or(f.Namespace, own)
		if id := [2]string{f.Namespace, f.Name}; !seen[id] && f.Node != "" && admitted(f.Namespace) {
			seen[id] = true
			in.Features[f.Node] = append(in.Features[f.Node], f)
		}
	}
	if cfg.Cluster.Features.FeatureGates.NodeFeatureGroupAPI {
		in.Groups = joinGroups(cfg, groups)
	}
	return in
}

func joinGroups(cfg *config.Config, objects []object[nfd.Group]) (groups []Group) {
	for _, g := range cfg.FeatureGroups {
		if g.Namespace == "" || g.Namespace == cfg.Cluster.Features.Namespace {
			groups = append(groups, Group{Group: g})
		}
	}
	for _, o := range objects {
		i := slices.IndexFunc(groups, func(g Group) bool { return g.Name == o.Metadata.Name })
		o.Spec.Name = o.Metadata.Name
		if i < 0 {
			i = len(groups)
			groups = append(groups, Group{Group: o.Spec})
		}
		groups[i].InCluster = true
		groups[i].Namespace = o.Metadata.Namespace
		for _, m := range o.Status.Nodes {
			groups[i].Nodes = append(groups[i].Nodes, m.Name)
		}
	}
	return groups
}
