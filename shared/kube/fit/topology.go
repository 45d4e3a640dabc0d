package fit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// A domain is one value of a topology key. Hosts that share a model Node have one
// hostname label, so there it is the host that counts.
type domain struct {
	value string
	host  int
}

// A counter counts, by domain, the pods that a selector matches.
type counter struct {
	key      string
	selector labels.Selector
	// namespaces is empty for all of them.
	namespaces []string
	pods       map[domain]int
	total      int
	// repelling counts the pods that have this counter's term as their anti-affinity.
	repelling map[domain]int

	// The rest is for a spread, which counts only on the hosts that eligible accepts.
	eligible func(*corev1.Node) bool
	hosts    map[domain]int
	// levels says how many domains have each number of pods.
	levels []int
}

type spread struct {
	*counter
	maxSkew, minDomains int
}

func (c *counter) domainOf(h *Host) (domain, bool) {
	if c.eligible != nil && !c.eligible(h.Node) {
		return domain{}, false
	}
	value, ok := h.Node.Labels[c.key]
	if c.key == corev1.LabelHostname {
		return domain{host: h.id}, ok
	}
	return domain{value: value}, ok
}

func (c *counter) matches(pod *corev1.Pod) bool {
	return (len(c.namespaces) == 0 || slices.Contains(c.namespaces, pod.Namespace)) && c.selector.Matches(labels.Set(pod.Labels))
}

func (c *counter) level(pods, change int) {
	for len(c.levels) <= pods {
		c.levels = append(c.levels, 0)
	}
	c.levels[pods] += change
}

// addHost keeps the list of domains. A host comes and goes without pods.
func (c *counter) addHost(h *Host, sign int) {
	d, ok := c.domainOf(h)
	if !ok {
		return
	}
	bump(c.hosts, d, sign)
	if c.hosts[d] == 0 {
		c.level(0, -1)
	} else if c.hosts[d] == 1 && sign > 0 {
		c.level(0, 1)
	}
}

func bump(counts map[domain]int, d domain, sign int) {
	counts[d] += sign
	if counts[d] == 0 {
		delete(counts, d)
	}
}

// count adds a pod on a host to the counters that concern it, or with a negative sign takes it off.
func (p *Pod) count(h *Host, sign int) {
	for _, c := range p.Shape.counted {
		d, ok := c.domainOf(h)
		if !ok {
			continue
		}
		if isSpread := c.eligible != nil; isSpread {
			// The scheduler leaves terminating pods out of a spread, but not out of affinity.
			if p.DeletionTimestamp != nil {
				continue
			}
			c.level(c.pods[d], -1)
			c.level(c.pods[d]+sign, 1)
		}
		bump(c.pods, d, sign)
		c.total += sign
	}
	for _, c := range p.Shape.antiAffinity {
		if d, ok := c.domainOf(h); ok {
			bump(c.repelling, d, sign)
		}
	}
}

func (s *Shape) topology(h *Host) string {
	for _, c := range s.antiAffinity {
		if d, ok := c.domainOf(h); ok && c.pods[d] > 0 {
			return "its pod anti-affinity rules the place out"
		}
	}
	for _, c := range s.counted {
		if d, ok := c.domainOf(h); ok && c.repelling[d] > 0 {
			return "another pod's anti-affinity rules the place out"
		}
	}
	for _, c := range s.affinity {
		if !s.meetsAffinity(c, h) {
			return "its pod affinity is not met"
		}
	}
	for _, rule := range s.spreads {
		if !rule.allows(h, slices.Contains(s.counted, rule.counter)) {
			return "its topology spread would be too uneven"
		}
	}
	return ""
}

func (s *Shape) meetsAffinity(c *counter, h *Host) bool {
	d, ok := c.domainOf(h)
	if !ok {
		return false
	}
	// The first pod of a set that seeks its own kind may go anywhere.
	isFirst := c.total == 0 && slices.Contains(s.counted, c)
	return c.pods[d] > 0 || isFirst
}

// allows reports whether a pod on the host would keep the skew. selfMatches says
// whether the spread's selector matches that pod.
func (s spread) allows(h *Host, selfMatches bool) bool {
	d, ok := s.domainOf(h)
	if !ok {
		return false
	}
	after := s.pods[d]
	if selfMatches {
		after++
	}
	// The skew is kept if no domain has fewer pods than this.
	floor := after - s.maxSkew
	// While there are too few domains, the scheduler takes the emptiest to have no pod.
	if floor > 0 && len(s.hosts) < s.minDomains {
		return false
	}
	for pods := min(floor, len(s.levels)) - 1; pods >= 0; pods-- {
		if s.levels[pods] > 0 {
			return false
		}
	}
	return true
}

func requiredTerms(pod *corev1.Pod) (antiAffinity, affinity []corev1.PodAffinityTerm) {
	if a := pod.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		antiAffinity = a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	if a := pod.Spec.Affinity; a != nil && a.PodAffinity != nil {
		affinity = a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return antiAffinity, affinity
}

// selectedLabels returns the label keys that some pod's constraints ask about.
func selectedLabels(pods []*corev1.Pod) map[string]bool {
	keys := map[string]bool{}
	add := func(s *metav1.LabelSelector, more []string) {
		if s == nil {
			return
		}
		for key := range s.MatchLabels {
			keys[key] = true
		}
		for _, e := range s.MatchExpressions {
			keys[e.Key] = true
		}
		for _, key := range more {
			keys[key] = true
		}
	}
	for _, pod := range pods {
		for _, term := range slices.Concat(requiredTerms(pod)) {
			add(term.LabelSelector, nil) // Admission has merged matchLabelKeys into it.
		}
		for _, c := range pod.Spec.TopologySpreadConstraints {
			add(c.LabelSelector, c.MatchLabelKeys)
		}
	}
	return keys
}

func selectorOf(s *metav1.LabelSelector) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(s)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// addCounters gives every shape its constraints, and the counters that count it.
func (c *Cluster) addCounters() {
	byNamespace := map[string][]*counter{}
	shared := map[string]*counter{}
	register := func(n *counter) *counter {
		n.pods = map[domain]int{}
		n.repelling = map[domain]int{}
		if len(n.namespaces) == 1 {
			byNamespace[n.namespaces[0]] = append(byNamespace[n.namespaces[0]], n)
		} else {
			byNamespace[""] = append(byNamespace[""], n)
		}
		return n
	}
	counters := func(pod *corev1.Pod, terms []corev1.PodAffinityTerm) (list []*counter) {
		for _, term := range terms {
			n := &counter{key: term.TopologyKey, selector: selectorOf(term.LabelSelector), namespaces: term.Namespaces}
			if term.NamespaceSelector != nil {
				n.namespaces = nil // Namespaces' labels are not read, so it stands for all.
			} else if len(n.namespaces) == 0 {
				n.namespaces = []string{pod.Namespace}
			}
			id := fmt.Sprint(n.key, n.namespaces, term.LabelSelector)
			if shared[id] == nil {
				shared[id] = register(n)
			}
			list = append(list, shared[id])
		}
		return list
	}
	for _, s := range c.shapes {
		antiAffinity, affinity := requiredTerms(s.example)
		s.antiAffinity = counters(s.example, antiAffinity)
		s.affinity = counters(s.example, affinity)
		s.spreads = s.hardSpreads()
		for _, rule := range s.spreads {
			c.spreading = append(c.spreading, register(rule.counter))
		}
	}
	for _, s := range c.shapes {
		nearby := slices.Concat(byNamespace[""], byNamespace[s.example.Namespace])
		s.counted = slices.DeleteFunc(nearby, func(n *counter) bool { return !n.matches(s.example) })
	}
}

func (s *Shape) hardSpreads() (spreads []spread) {
	hard := slices.DeleteFunc(slices.Clone(s.example.Spec.TopologySpreadConstraints), func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable != corev1.DoNotSchedule
	})
	for _, constraint := range hard {
		selector := selectorOf(constraint.LabelSelector)
		for _, key := range constraint.MatchLabelKeys {
			if value, ok := s.example.Labels[key]; ok {
				if same, err := labels.NewRequirement(key, selection.Equals, []string{value}); err == nil {
					selector = selector.Add(*same)
				}
			}
		}
		rule := spread{maxSkew: int(constraint.MaxSkew), counter: &counter{
			key: constraint.TopologyKey, selector: selector, namespaces: []string{s.example.Namespace},
			hosts: map[domain]int{}, eligible: s.eligibility(constraint, hard),
		}}
		if constraint.MinDomains != nil {
			rule.minDomains = int(*constraint.MinDomains)
		}
		spreads = append(spreads, rule)
	}
	return spreads
}

// eligibility returns the test of whether a node takes part in a spread.
func (s *Shape) eligibility(c corev1.TopologySpreadConstraint, all []corev1.TopologySpreadConstraint) func(*corev1.Node) bool {
	ignoresAffinity := c.NodeAffinityPolicy != nil && *c.NodeAffinityPolicy == corev1.NodeInclusionPolicyIgnore
	honorsTaints := c.NodeTaintsPolicy != nil && *c.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor
	eligible := func(node *corev1.Node) bool {
		for _, constraint := range all {
			if _, labelled := node.Labels[constraint.TopologyKey]; !labelled {
				return false
			}
		}
		if _, tainted := s.rules.untoleratedTaint(node); tainted && honorsTaints {
			return false
		}
		return ignoresAffinity || s.rules.matchesAffinity(node)
	}
	known := map[*corev1.Node]bool{}
	return func(node *corev1.Node) bool {
		ok, seen := known[node]
		if !seen {
			ok = eligible(node)
			known[node] = ok
		}
		return ok
	}
}
