package scenario

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/autoscaling"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/feature/nfd"
)

const (
	rehearsalRule  = "sandbox-rehearsal"
	rehearsalLabel = nfd.Prefix + "rehearsal"
)

func features() Scenario {
	return Scenario{
		Name:    "features",
		Summary: "A node joins; rules are edited and removed",
		Adapt: func(c *config.Config) []string {
			f := &c.Cluster.Features
			// The manifests' own settings must not keep the rehearsal's label off the nodes.
			f.NoPublish = false
			f.Restrictions.DisableLabels = false
			f.LabelWhiteList = ""
			f.FeatureSources = []string{"all"}
			f.FeatureGates.DisableAutoPrefix = false
			setRule(c, "@ec2.instance.type")
			return append(stopAutoscaling(c), "for this rehearsal, a rule labels each node "+rehearsalLabel+"=<its instance type>")
		},
		Prepare: addWorkloads,
		Play: func(s *Stage) error {
			g := s.Managed()[0]
			s.Tell("%s grows by a node", g.Name)
			g.SetDesired(g.Desired() + 1)
			if err := s.Await(10*time.Minute, s.whyNotSteady); err != nil {
				return err
			}
			if missing := s.whyNotLabelled(func(m *autoscaling.Member) string { return m.Type }); missing != "" && !s.Disturbed {
				return fmt.Errorf("as the new node enters service, %s", missing)
			}
			s.Tell("it had its labels before it entered service")
			nodes := s.members(s.Managed()...)
			for _, value := range []string{"edited", ""} {
				if err := s.redeployRule(value); err != nil {
					return err
				}
			}
			if !slices.Equal(nodes, s.members(s.Managed()...)) {
				return fmt.Errorf("the groups no longer have the same %s", count(len(nodes), "node"))
			}
			s.Tell("the label is gone from every node, and no node was replaced")
			return nil
		},
	}
}

// setRule sets the value of the rehearsal's label, or with none removes its rule.
func setRule(c *config.Config, value string) {
	c.FeatureRules = slices.DeleteFunc(slices.Clone(c.FeatureRules), func(r nfd.RuleSet) bool { return r.Name == rehearsalRule })
	if value != "" {
		c.FeatureRules = append(c.FeatureRules, nfd.RuleSet{Name: rehearsalRule, Rules: []nfd.Rule{{
			Name: "type", Labels: map[string]string{rehearsalLabel: value}, MatchFeatures: []nfd.Term{{Feature: "ec2.instance"}},
		}}})
	}
}

func (s *Stage) redeployRule(value string) error {
	if value == "" {
		s.Tell("the rule is removed, and deployed")
	} else {
		s.Tell("the rule's value is changed to %q, and deployed", value)
	}
	c := *s.Config
	setRule(&c, value)
	if err := s.retry(func() error { return s.Redeploy(&c) }); err != nil {
		return fmt.Errorf("deploy: %w", err)
	}
	return s.Await(3*time.Minute, func() string { return s.whyNotLabelled(func(*autoscaling.Member) string { return value }) })
}

func (s *Stage) whyNotLabelled(want func(*autoscaling.Member) string) string {
	for _, m := range s.members(s.Managed()...) {
		if node := m.Kubelet.Node(); node != nil && node.Labels[rehearsalLabel] != want(m) {
			return fmt.Sprintf("%s has %s=%q, not %q", node.Name, rehearsalLabel, node.Labels[rehearsalLabel], want(m))
		}
	}
	return ""
}
