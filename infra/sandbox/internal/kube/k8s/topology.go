package k8s

import (
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"
)

// A pair is a label with its value. On a Node, it names a topology domain.
type pair struct{ key, value string }

// A podIndex finds pods by a label. The zero pair stands for any.
type podIndex map[pair]map[*pod]bool

func (index podIndex) set(at pair, p *pod, present bool) {
	if !present {
		delete(index[at], p)
		return
	}
	if index[at] == nil {
		index[at] = map[*pod]bool{}
	}
	index[at][p] = true
}

// anchorOf returns a label that every pod that matches must have, or else the zero pair.
func anchorOf(selector *metav1.LabelSelector) pair {
	if selector == nil || len(selector.MatchLabels) == 0 {
		return pair{}
	}
	first := inOrder(selector.MatchLabels)[0]
	return pair{first, selector.MatchLabels[first]}
}

// pairsOf returns every anchor that a pod with these labels may answer to.
func pairsOf(podLabels map[string]string) []pair {
	pairs := []pair{{}}
	for k, v := range podLabels {
		pairs = append(pairs, pair{k, v})
	}
	return pairs
}

// trackTopology indexes the pods that occupy a node, and has pending pods tried
// again when one of those comes, starts to terminate or goes.
func (c *Cluster) trackTopology(p *pod, before, after *corev1.Pod) {
	was := occupies(before)
	is := occupies(after)
	if !was && !is {
		return
	}
	if was && is && before.DeletionTimestamp == after.DeletionTimestamp && maps.Equal(before.Labels, after.Labels) {
		return
	}
	if was {
		c.index(p, before, false)
	}
	if is {
		c.index(p, after, true)
		c.scheduler.lowest = min(c.scheduler.lowest, p.priority())
	}
	c.retryPending()
}

func (c *Cluster) index(p *pod, o *corev1.Pod, present bool) {
	for _, at := range pairsOf(o.Labels) {
		c.scheduler.placed.set(at, p, present)
	}
	for _, t := range p.avoids {
		c.scheduler.avoiders.set(t.anchor, p, present)
	}
}

// A term is a required term of pod affinity or anti-affinity, ready for use.
type term struct {
	topology          string
	anchor            pair
	selector          labels.Selector
	namespaces        []string
	namespaceSelector labels.Selector
}

// selectorOf adds to a selector the pod's own values of some labels. A nil or
// malformed selector matches nothing.
func selectorOf(spec *metav1.LabelSelector, own map[string]string, same, different []string) labels.Selector {
	if spec == nil {
		return labels.Nothing()
	}
	spec = spec.DeepCopy()
	require := func(keys []string, operator metav1.LabelSelectorOperator) {
		for _, k := range keys {
			if value, ok := own[k]; ok {
				spec.MatchExpressions = append(spec.MatchExpressions, metav1.LabelSelectorRequirement{Key: k, Operator: operator, Values: []string{value}})
			}
		}
	}
	require(same, metav1.LabelSelectorOpIn)
	require(different, metav1.LabelSelectorOpNotIn)
	selector, err := metav1.LabelSelectorAsSelector(spec)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// termsOf returns the pod's required affinity and anti-affinity.
func termsOf(p *corev1.Pod) (seeks, avoids []term) {
	parse := func(specs []corev1.PodAffinityTerm) (terms []term) {
		for _, spec := range specs {
			t := term{
				topology: spec.TopologyKey, anchor: anchorOf(spec.LabelSelector),
				selector:   selectorOf(spec.LabelSelector, p.Labels, spec.MatchLabelKeys, spec.MismatchLabelKeys),
				namespaces: spec.Namespaces, namespaceSelector: selectorOf(spec.NamespaceSelector, nil, nil, nil),
			}
			if len(spec.Namespaces) == 0 && spec.NamespaceSelector == nil {
				t.namespaces = []string{p.Namespace}
			}
			terms = append(terms, t)
		}
		return terms
	}
	affinity := p.Spec.Affinity
	if affinity != nil && affinity.PodAffinity != nil {
		seeks = parse(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	if affinity != nil && affinity.PodAntiAffinity != nil {
		avoids = parse(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	return seeks, avoids
}

func (c *Cluster) matches(t term, p *corev1.Pod) bool {
	if !t.selector.Matches(labels.Set(p.Labels)) {
		return false
	}
	return slices.Contains(t.namespaces, p.Namespace) || t.namespaceSelector.Matches(labels.Set(c.Get(Namespaces, "", p.Namespace).GetLabels()))
}

// domains is a set of topology domains.
type domains map[string]map[string]bool

// add notes the domain of a node, if its Node exists and has the label.
func (d domains) add(n *node, topology string) {
	if n.object == nil {
		return
	}
	if value, ok := n.object.Labels[topology]; ok {
		if d[topology] == nil {
			d[topology] = map[string]bool{}
		}
		d[topology][value] = true
	}
}

func (d domains) has(n *corev1.Node, topology string) bool {
	value, ok := n.Labels[topology]
	return ok && d[topology][value]
}

// A nodeRule says whether a pod may go to a Node.
type nodeRule func(*corev1.Node) bool

// topologyRules returns the rules by which other pods decide where a pod may go.
func (c *Cluster) topologyRules(p *pod) []nodeRule {
	var rules []nodeRule
	if barred := c.barredDomains(p); len(barred) > 0 {
		rules = append(rules, func(n *corev1.Node) bool {
			for topology := range barred {
				if barred.has(n, topology) {
					return false
				}
			}
			return true
		})
	}
	if len(p.seeks) > 0 {
		rules = append(rules, c.affinityRule(p))
	}
	spreads := slices.DeleteFunc(slices.Clone(p.object.Spec.TopologySpreadConstraints), func(s corev1.TopologySpreadConstraint) bool {
		return s.WhenUnsatisfiable != corev1.DoNotSchedule
	})
	for _, spread := range spreads {
		rules = append(rules, c.spreadRule(p.object, spread, spreads))
	}
	return rules
}

// barredDomains returns those with a pod that p avoids, or that avoids p. A pod counts
// until it is gone.
func (c *Cluster) barredDomains(p *pod) domains {
	barred := domains{}
	for _, t := range p.avoids {
		for other := range c.scheduler.placed[t.anchor] {
			if c.matches(t, other.object) {
				barred.add(other.node, t.topology)
			}
		}
	}
	for _, at := range pairsOf(p.object.Labels) {
		for other := range c.scheduler.avoiders[at] {
			for _, t := range other.avoids {
				if c.matches(t, p.object) {
					barred.add(other.node, t.topology)
				}
			}
		}
	}
	return barred
}

// affinityRule asks for company that matches all of the pod's terms at once.
func (c *Cluster) affinityRule(p *pod) nodeRule {
	wanted := func(other *corev1.Pod) bool {
		return !slices.ContainsFunc(p.seeks, func(t term) bool { return !c.matches(t, other) })
	}
	company := domains{}
	for other := range c.scheduler.placed[p.seeks[0].anchor] {
		if wanted(other.object) {
			for _, t := range p.seeks {
				company.add(other.node, t.topology)
			}
		}
	}
	// The first of some pods that seek each other may go anywhere.
	first := len(company) == 0 && wanted(p.object)
	return func(n *corev1.Node) bool {
		for _, t := range p.seeks {
			if _, labelled := n.Labels[t.topology]; !labelled {
				return false
			}
			if !first && !company.has(n, t.topology) {
				return false
			}
		}
		return true
	}
}

// spreadRule keeps the skew of one of the pod's hard spreads.
func (c *Cluster) spreadRule(p *corev1.Pod, spread corev1.TopologySpreadConstraint, all []corev1.TopologySpreadConstraint) nodeRule {
	selector := selectorOf(spread.LabelSelector, p.Labels, spread.MatchLabelKeys, nil)
	onNode := map[*node]int{}
	for other := range c.scheduler.placed[anchorOf(spread.LabelSelector)] {
		o := other.object
		if o.Namespace == p.Namespace && o.DeletionTimestamp == nil && !selector.Empty() && selector.Matches(labels.Set(o.Labels)) {
			onNode[other.node]++
		}
	}
	counts := map[string]int{}
	eligible := spreadNodes(p, spread, all)
	s := &c.scheduler
	for _, n := range slices.Concat(s.open.nodes, s.shunned.nodes, s.closed.nodes) {
		if eligible(n.object) {
			counts[n.object.Labels[spread.TopologyKey]] += onNode[n]
		}
	}
	least := math.MaxInt32
	for _, count := range counts {
		least = min(least, count)
	}
	if len(counts) < int(ptr.Deref(spread.MinDomains, 1)) {
		least = 0
	}
	most := least + int(spread.MaxSkew)
	if selector.Matches(labels.Set(p.Labels)) {
		most--
	}
	return func(n *corev1.Node) bool {
		value, labelled := n.Labels[spread.TopologyKey]
		return labelled && counts[value] <= most
	}
}

// spreadNodes says which Nodes count for a spread. By default that includes those which
// are cordoned, tainted, not Ready or full.
func spreadNodes(p *corev1.Pod, spread corev1.TopologySpreadConstraint, all []corev1.TopologySpreadConstraint) nodeRule {
	affinity := nodeaffinity.GetRequiredNodeAffinity(p)
	byAffinity := ptr.Deref(spread.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyHonor
	byTaints := ptr.Deref(spread.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore) == corev1.NodeInclusionPolicyHonor
	return func(n *corev1.Node) bool {
		for i := range all {
			if _, labelled := n.Labels[all[i].TopologyKey]; !labelled {
				return false
			}
		}
		if matches, _ := affinity.Match(n); byAffinity && !matches {
			return false
		}
		return !byTaints || tolerates(p, n, hard)
	}
}
