package disruption

import "testing"

func TestNoRowCombinesRulesThatDoNotGoTogether(t *testing.T) {
	for _, p := range policies {
		if p.givesUp && p.capacity != shrink {
			t.Errorf("%s: only a removal can give up, as a replacement would be left in Standby", p.reason)
		}
		if p.detect != nil && p.capacity != replaceFirst {
			t.Errorf("%s: a detector can only replace, as nothing checks its candidates against the minimum size", p.reason)
		}
		if p.forcedNearDeadline && !p.cannotWait {
			t.Errorf("%s: only an instance that will be lost anyway may be forced", p.reason)
		}
	}
}
