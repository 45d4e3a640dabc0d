package nfd

import (
	"strings"
	"time"
)

// Settings are a Cluster's features: the keys of nfd-master.conf, and those
// that NFD takes from flags or from its worker.
type Settings struct {
	// Namespace is the one whose NodeFeatures count as first-party.
	Namespace      string        `json:"namespace" default:"node-feature-discovery"`
	NoPublish      bool          `json:"noPublish,omitzero"`
	EnableTaints   bool          `json:"enableTaints,omitzero"`
	ExtraLabelNs   []string      `json:"extraLabelNs,omitzero"`
	DenyLabelNs    []string      `json:"denyLabelNs,omitzero"`
	LabelWhiteList string        `json:"labelWhiteList,omitzero"`
	ResyncPeriod   time.Duration `json:"resyncPeriod" default:"1h" min:"0s"`
	Restrictions   Restrictions  `json:"restrictions"`
	FeatureGates   Gates         `json:"featureGates,omitzero"`
	// FeatureSources and LabelSources choose among the built-in sources: "all"
	// is every one but fake, and a leading "-" takes one away.
	FeatureSources []string `json:"featureSources" default:"[all]"`
	LabelSources   []string `json:"labelSources" default:"[all]"`
	// RuleFiles are paths as the manifest gives them; CustomRules are their
	// rules, in order, with every short form spelled out.
	RuleFiles   []string `json:"ruleFiles,omitzero"`
	CustomRules []Rule   `json:"customRules,omitzero" manifest:"-"`
}

// Discovers reports whether the built-in source of a feature is on.
func (s Settings) Discovers(feature string) bool {
	source, _, _ := strings.Cut(feature, ".")
	return enabled(s.FeatureSources, source)
}

// Labels reports whether a built-in source gives nodes its labels.
func (s Settings) Labels(source string) bool { return enabled(s.LabelSources, source) }

// enabled reads a list of sources in order: all, a name, or a name to take away.
func enabled(sources []string, source string) (on bool) {
	for _, s := range sources {
		if s == source || (s == "all" && source != "fake") {
			on = true
		} else if s == "-"+source {
			on = false
		}
	}
	return on
}

// Gates are NFD's feature gates.
type Gates struct {
	DisableAutoPrefix   bool `json:"DisableAutoPrefix,omitzero"`
	NodeFeatureGroupAPI bool `json:"NodeFeatureGroupAPI,omitzero"`
}

// Restrictions limit what rules and NodeFeatures may do to a node.
type Restrictions struct {
	// NodeFeatureNamespaceSelector admits every namespace when it is nil.
	NodeFeatureNamespaceSelector *LabelSelector `json:"nodeFeatureNamespaceSelector,omitzero"`
	DisableLabels                bool           `json:"disableLabels,omitzero"`
	DisableAnnotations           bool           `json:"disableAnnotations,omitzero"`
	DisableExtendedResources     bool           `json:"disableExtendedResources,omitzero"`
	DenyNodeFeatureLabels        bool           `json:"denyNodeFeatureLabels,omitzero"`
	AllowOverwrite               bool           `json:"allowOverwrite" default:"true"`
}

// A LabelSelector is a Kubernetes label selector.
type LabelSelector struct {
	MatchLabels      map[string]string  `json:"matchLabels,omitzero"`
	MatchExpressions []LabelRequirement `json:"matchExpressions,omitzero"`
}

// A LabelRequirement is one expression of a LabelSelector.
type LabelRequirement struct {
	Key      string   `json:"key" required:"true"`
	Operator string   `json:"operator" required:"true" enum:"In,NotIn,Exists,DoesNotExist"`
	Values   []string `json:"values,omitzero"`
}
