package manifest_test

import (
	"strings"
	"testing"

	"github.com/nodedrover/drover/shared/manifest"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
)

func TestDaysMeanTheSameAsTheirHours(t *testing.T) {
	digest := func(duration string) string {
		spell := strings.NewReplacer("X", duration).Replace
		return manifesttest.Parse(t,
			manifesttest.Cluster(spell("refreshEvery: X\nfeatures: {resyncPeriod: X}")),
			manifesttest.Class(spell("kubelet: {evictionSoft: {memory.available: 1Gi}, evictionSoftGracePeriod: {memory.available: X}}")),
			manifesttest.Group("web", spell("images: {minimumAge: X}\nrollout: {bake: X}")),
		).Digest()
	}
	if days, hours := digest("1d12h"), digest("36h"); days != hours {
		t.Errorf("got the digest %s for 1d12h and %s for 36h", days, hours)
	}
}

func TestKubeletGetsDaysAsHoursAndOtherDurationsAsWritten(t *testing.T) {
	class := manifesttest.Class("kubelet: {imageMaximumGCAge: 7d, imageMinimumGCAge: 90s, logging: {flushFrequency: 1d}}")
	extra := manifesttest.Parse(t, class).NodeClasses[0].Kubelet.Extra
	for field, want := range map[string]string{
		"imageMaximumGCAge": `"168h0m0s"`, "imageMinimumGCAge": `"90s"`, "logging": `{"flushFrequency":"24h0m0s"}`,
	} {
		if got := string(extra[field]); got != want {
			t.Errorf("%s: got %s, want %s", field, got, want)
		}
	}
}

func TestAFieldOfTheOppositeMeaningIsNotSuggested(t *testing.T) {
	_, _, err := manifest.Parse("f", []byte(manifesttest.Class("")+"\n---\n"+manifesttest.Group("web", "images: {maximumAge: 3d}")))
	if err == nil || !strings.HasSuffix(err.Error(), "maximumAge: unknown field") {
		t.Errorf("got %v, want an unknown field and no suggestion", err)
	}
}
