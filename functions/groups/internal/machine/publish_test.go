package machine

import (
	"testing"

	"github.com/nodedrover/drover/shared/quarantine"
	"github.com/nodedrover/drover/shared/rollout"
)

func TestAParameterHoldsTheBestImageThatIsNotQuarantined(t *testing.T) {
	const proven, live, good = "ami-3", "ami-2", "ami-1"
	for name, c := range map[string]struct {
		published   rollout.Image
		quarantined []string
		want        rollout.Image
	}{
		"nothing is quarantined":  {rollout.Image{ID: proven}, nil, rollout.Image{ID: proven}},
		"only the live image is":  {rollout.Image{ID: proven}, []string{live}, rollout.Image{ID: proven}},
		"the proven image is":     {rollout.Image{ID: proven}, []string{proven}, rollout.Image{ID: live, Withdrawn: proven}},
		"the live image is too":   {rollout.Image{ID: proven}, []string{proven, live}, rollout.Image{ID: good, Withdrawn: proven}},
		"all three are":           {rollout.Image{ID: live, Withdrawn: proven}, []string{proven, live, good}, rollout.Image{Withdrawn: proven}},
		"a stand-in is lifted":    {rollout.Image{Withdrawn: proven}, []string{proven, good}, rollout.Image{ID: live, Withdrawn: proven}},
		"the proven one is freed": {rollout.Image{ID: good, Withdrawn: proven}, nil, rollout.Image{ID: proven}},
	} {
		var set quarantine.Set
		for _, id := range c.quarantined {
			set = append(set, quarantine.Entry{Kind: quarantine.Image, ID: id})
		}
		if got := publishable(c.published, []string{"resolve:ssm:/golden", live, good}, set); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
