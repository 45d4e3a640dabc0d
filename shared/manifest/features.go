package manifest

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/nodedrover/drover/shared/feature/nfd"
	"github.com/nodedrover/drover/shared/yamldoc"
)

func (r *reader) readRuleSet(o object) {
	set := nfd.RuleSet{Name: o.name}
	o.Field("spec").Decode(&set)
	for i, v := range o.Field("spec").Field("rules").Items() {
		checkRule(v, set.Rules[i])
		warnUnsupplied(v, set.Rules[i], r.config.Cluster.Features)
	}
	r.config.FeatureRules = append(r.config.FeatureRules, set)
}

func (r *reader) readNodeFeature(o object) {
	feature := nfd.NodeFeature{Name: o.name, Namespace: o.namespace}
	o.Field("spec").Decode(&feature)
	node := o.metadata("labels").Field(nfd.NodeNameLabel)
	node.Decode(&feature.Node)
	if feature.Node == "" {
		node.Warnf("without this label the object describes no node, and is ignored")
	}
	r.config.NodeFeatures = append(r.config.NodeFeatures, feature)
}

func (r *reader) readFeatureGroup(o object) {
	group := nfd.Group{Name: o.name, Namespace: o.namespace}
	o.Field("spec").Decode(&group)
	for i, v := range o.Field("spec").Field("featureGroupRules").Items() {
		checkRule(v, group.Rules[i].Rule())
		warnUnsupplied(v, group.Rules[i].Rule(), r.config.Cluster.Features)
	}
	r.config.FeatureGroups = append(r.config.FeatureGroups, group)
}

// masterOnly are the keys of nfd-master.conf that tune NFD's own process.
var masterOnly = []string{"klog", "leaderElection", "nfdApiParallelism", "informerPageSize"}

var settingsForm = yamldoc.FormOf(func(v *yamldoc.Value, settings *nfd.Settings) {
	for _, key := range masterOnly {
		if v.Field(key).Present() {
			v.Field(key).Warnf("ignored: it tunes nfd-master's own process")
		}
	}
	v.Only(func(key string) bool { return !slices.Contains(masterOnly, key) }).Decode(settings)
})

func (r *reader) readSettings(v *yamldoc.Value, settings *nfd.Settings) {
	if namespace := v.Field("namespace"); namespace.Present() && len(content.IsDNS1123Label(settings.Namespace)) > 0 {
		namespace.Want("a namespace's name")
	}
	if _, err := regexp.Compile(settings.LabelWhiteList); err != nil {
		v.Field("labelWhiteList").Errorf("%v", err)
	}
	selector := v.Field("restrictions").Field("nodeFeatureNamespaceSelector")
	checkLabels(selector.Field("matchLabels"))
	for _, requirement := range selector.Field("matchExpressions").Items() {
		checkKey(requirement.Field("key"), requirement.Field("key").Text())
		operator := requirement.Field("operator").Text()
		values := requirement.Field("values")
		if requirement.Sound() && values.Filled() != (operator == "In" || operator == "NotIn") {
			values.Errorf("In and NotIn need values; Exists and DoesNotExist take none")
		}
	}
	for _, path := range v.Field("ruleFiles").Items() {
		if path.Sound() {
			settings.CustomRules = append(settings.CustomRules, r.readRuleFile(path, *settings)...)
		}
	}
}

// readRuleFile reads a bare list of rules, relative to the Cluster's file.
func (r *reader) readRuleFile(v *yamldoc.Value, settings nfd.Settings) []nfd.Rule {
	path := v.Text()
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(v.File()), path)
	}
	if r.ruleFiles[identity(path)] {
		v.Errorf("this file is listed twice")
		return nil
	}
	r.ruleFiles[identity(path)] = true
	data, err := r.open(path)
	if err != nil {
		v.Errorf("cannot read %s: %v", yamldoc.Quote(path), cause(err))
		return nil
	}
	if !r.spend(path, len(data)) {
		return nil
	}
	var all []nfd.Rule
	documents, _ := r.report.Read(path, data)
	for _, document := range documents {
		var rules []nfd.Rule
		document.Decode(&rules, shortExpressionsForm, shortExpressionForm)
		for i, rule := range document.Items() {
			for _, output := range filled(rule, "annotations", "taints", "extendedResources") {
				rule.Field(output).Errorf("a rule file yields labels only: use a NodeFeatureRule")
			}
			checkRule(rule, rules[i])
			warnUnsupplied(rule, rules[i], settings)
		}
		all = append(all, rules...)
	}
	return all
}

// In a rule file a value or a list of values stands for In, and a list of name
// and name=value for a whole set of expressions.
var (
	shortExpressionForm = yamldoc.FormOf(func(v *yamldoc.Value, e *nfd.Expression) {
		switch {
		case v.IsScalar():
			*e = nfd.Expression{Op: "In", Value: []string{v.Text()}}
		case v.IsList():
			e.Op = "In"
			v.Decode(&e.Value)
		default:
			v.Decode(e, yamldoc.FormOf(func(v *yamldoc.Value, values *[]string) {
				if v.IsScalar() {
					*values = []string{v.Text()}
				} else {
					v.Decode(values)
				}
			}))
		}
	})
	shortExpressionsForm = yamldoc.FormOf(func(v *yamldoc.Value, set *map[string]nfd.Expression) {
		if !v.IsList() && !v.IsMapping() {
			v.Want("a mapping or a list")
		}
		*set = map[string]nfd.Expression{}
		for name, entry := range v.Entries() {
			e := nfd.Expression{Op: "Exists"}
			if entry.Present() {
				entry.Decode(&e, shortExpressionForm)
			}
			(*set)[name] = e
		}
		for _, item := range v.Items() {
			if name, value, valued := strings.Cut(item.Text(), "="); name == "" {
				item.Want("name or name=value")
			} else if valued {
				(*set)[name] = nfd.Expression{Op: "In", Value: []string{value}}
			} else {
				(*set)[name] = nfd.Expression{Op: "Exists"}
			}
		}
	})
)
