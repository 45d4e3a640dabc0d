package manifest

import (
	"strings"

	"github.com/nodedrover/drover/shared/feature"
	"github.com/nodedrover/drover/shared/feature/builtin"
	"github.com/nodedrover/drover/shared/feature/nfd"
	"github.com/nodedrover/drover/shared/yamldoc"
)

// warnUnsupplied warns of all that a rule asks about and no built-in source supplies.
// Such a rule is sound, and would never match without a word.
func warnUnsupplied(v *yamldoc.Value, rule nfd.Rule, settings nfd.Settings) {
	if !v.Sound() {
		return
	}
	warnTerms(v.Field("matchFeatures"), rule.MatchFeatures, settings)
	for i, alternative := range v.Field("matchAny").Items() {
		warnTerms(alternative.Field("matchFeatures"), rule.MatchAny[i].MatchFeatures, settings)
	}
	for _, output := range []string{"labels", "extendedResources"} {
		for _, value := range v.Field(output).Entries() {
			warnGaps(value, feature.ValueGaps(value.Text(), settings))
		}
	}
}

func warnTerms(list *yamldoc.Value, terms []nfd.Term, settings nfd.Settings) {
	for i, v := range list.Items() {
		// checkRule has its own words for the features that NFD's agent supplies.
		if !builtin.NeedsAgent(strings.ToLower(terms[i].Feature)) {
			warnGaps(v, feature.TermGaps(terms[i], settings))
		}
	}
}

func warnGaps(v *yamldoc.Value, gaps []feature.Gap) {
	for _, gap := range gaps {
		hint := ""
		if gap.Element != "" {
			hint = yamldoc.Suggest(gap.Element, feature.BuiltInElements(gap.Feature))
		} else if !gap.Off {
			hint = yamldoc.Suggest(gap.Feature, feature.BuiltInFeatures())
		}
		v.Warnf("%s%s", gap, hint)
	}
}
