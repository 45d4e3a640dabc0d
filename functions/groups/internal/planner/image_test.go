package planner

import (
	"testing"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/template/built"
)

func TestADowngradeThatTheCatalogDidNotKnowOfIsStale(t *testing.T) {
	template := func(number int64, image, instanceType string) built.Template {
		created := time.Date(2026, 6, int(number), 0, 0, 0, 0, time.UTC)
		return built.Template{
			Version: built.Version{TemplateID: "lt-1", Number: number, ImageID: image, ImageCreated: created},
			Key:     instanceType, InstanceTypes: []string{instanceType},
		}
	}
	older, live, newer := template(1, "ami-1", "m5.large"), template(2, "ami-2", "m5.large"), template(3, "ami-3", "m5.large")
	// The first release stored no dates in a layout.
	undated := live
	undated.ImageCreated = time.Time{}
	obeyed := []built.ImageVerdict{{Request: "1", Chosen: "ami-3"}}
	for name, c := range map[string]struct {
		live, target built.Template
		build        built.Build
		orders       []groupstate.ImageRequest
		want         bool
	}{
		"a newer image":                {live: live, target: newer},
		"an older image":               {live: live, target: older, want: true},
		"an older image, knowingly":    {live: live, target: older, build: built.Build{DowngradesFrom: []string{"ami-2"}}},
		"leaving some other image":     {live: live, target: older, build: built.Build{DowngradesFrom: []string{"ami-9"}}, want: true},
		"an older one for other types": {live: live, target: template(1, "ami-1", "g5.xlarge")},
		"a layout without dates":       {live: undated, target: older, build: built.Build{Known: []built.Version{live.Version}}, want: true},
		"an order that stands":         {live: live, target: newer, build: built.Build{Verdicts: obeyed}, orders: []groupstate.ImageRequest{{ID: "1", Image: "ami-3"}}},
		"an order that was withdrawn":  {live: live, target: newer, build: built.Build{Verdicts: obeyed}, want: true},
	} {
		m := &machine{Snapshot: facts.Snapshot{Build: c.build}, st: &groupstate.State{ImageRequests: c.orders}}
		got := m.staleChoice(groupstate.LaunchSpec{Templates: []built.Template{c.target}}, groupstate.LaunchSpec{Templates: []built.Template{c.live}})
		if got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}
