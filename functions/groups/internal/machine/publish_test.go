package machine

import (
	"testing"

	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

func TestAParameterHoldsTheBestImageThatIsNotQuarantined(t *testing.T) {
	const proven, live, good = "ami-3", "ami-2", "ami-1"
	for name, c := range map[string]struct {
		published   groupstate.Image
		quarantined []string
		want        groupstate.Image
	}{
		"nothing is quarantined":  {groupstate.Image{ID: proven}, nil, groupstate.Image{ID: proven}},
		"only the live image is":  {groupstate.Image{ID: proven}, []string{live}, groupstate.Image{ID: proven}},
		"the proven image is":     {groupstate.Image{ID: proven}, []string{proven}, groupstate.Image{ID: live, Withdrawn: proven}},
		"the live image is too":   {groupstate.Image{ID: proven}, []string{proven, live}, groupstate.Image{ID: good, Withdrawn: proven}},
		"all three are":           {groupstate.Image{ID: live, Withdrawn: proven}, []string{proven, live, good}, groupstate.Image{Withdrawn: proven}},
		"a stand-in is lifted":    {groupstate.Image{Withdrawn: proven}, []string{proven, good}, groupstate.Image{ID: live, Withdrawn: proven}},
		"the proven one is freed": {groupstate.Image{ID: good, Withdrawn: proven}, nil, groupstate.Image{ID: proven}},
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
