package yamldoc_test

import (
	"fmt"
	"testing"

	"github.com/nodedrover/drover/shared/yamldoc"
)

func TestOnlyALikelyTypoGetsASuggestion(t *testing.T) {
	valid := []string{"minimumAge", "min", "key", "encrypted", "udpTimeout", "pause", "instanceTypes", "subnetSelectorTerms", "evictionHard", "web"}
	for name, meant := range map[string]string{
		"minimumage": "minimumAge", "MINIMUMAGE": "minimumAge", "minimum_age": "minimumAge", "minumumAge": "minimumAge", "minimmuAge": "minimumAge",
		"kye": "key", "instanceType": "instanceTypes", "instnceType": "instanceTypes", "subnetSelector": "subnetSelectorTerms", "wbe": "web",
		"maximumAge": "", "max": "", "unencrypted": "", "tcpTimeout": "", "unpause": "", "evictionSoft": "", "sub": "", "db": "", "colour": "", "": "",
	} {
		want := ""
		if meant != "" {
			want = fmt.Sprintf("; did you mean %q?", meant)
		}
		if got := yamldoc.Suggest(name, valid); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
