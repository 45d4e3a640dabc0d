package rollout

import (
	"testing"

	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

func TestAParameterHoldsTheBestImageThatIsNotQuarantined(t *testing.T) {
	const proven, live, good = "ami-3", "ami-2", "ami-1"
	for name, c := range map[string]struct {
		published   groupstate.PublishedImage
		quarantined []string
		want        groupstate.PublishedImage
	}{
		"nothing is quarantined":  {groupstate.PublishedImage{ID: proven}, nil, groupstate.PublishedImage{ID: proven}},
		"only the live image is":  {groupstate.PublishedImage{ID: proven}, []string{live}, groupstate.PublishedImage{ID: proven}},
		"the proven image is":     {groupstate.PublishedImage{ID: proven}, []string{proven}, groupstate.PublishedImage{ID: live, Withdrawn: proven}},
		"the live image is too":   {groupstate.PublishedImage{ID: proven}, []string{proven, live}, groupstate.PublishedImage{ID: good, Withdrawn: proven}},
		"a stand-in stays":        {groupstate.PublishedImage{ID: good, Withdrawn: proven}, []string{proven}, groupstate.PublishedImage{ID: good, Withdrawn: proven}},
		"all three are":           {groupstate.PublishedImage{ID: live, Withdrawn: proven}, []string{proven, live, good}, groupstate.PublishedImage{Withdrawn: proven}},
		"a stand-in is lifted":    {groupstate.PublishedImage{Withdrawn: proven}, []string{proven, good}, groupstate.PublishedImage{ID: live, Withdrawn: proven}},
		"the proven one is freed": {groupstate.PublishedImage{ID: good, Withdrawn: proven}, nil, groupstate.PublishedImage{ID: proven}},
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
