package census_test

import (
	"testing"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/census"
	"github.com/nodedrover/drover/shared/kube/drain"
)

func TestWhoTakesThePlaceThatADrainsPodNeeds(t *testing.T) {
	for _, test := range []struct {
		name  string
		given func(*cluster)
		want  string
	}{
		{"a pod of a node that stays takes none", func(*cluster) {}, ""},
		{"a pending pod is served first", func(c *cluster) { c.pod("api-0", "", 3) }, "web-0"},
		{"a pending Job is served first too", func(c *cluster) { c.pod("report", "", 3, job) }, "web-0"},
		{"a pending pod that is being deleted takes none", func(c *cluster) { c.pod("api-0", "", 3, exiting) }, ""},
		{"a pending pod that is expendable takes none", func(c *cluster) { c.pod("spare-0", "", 3, expendable) }, ""},
		{"a nominated pod counts once", func(c *cluster) { c.pod("api-0", "", 2, "status: {nominatedNodeName: free}") }, ""},
		{"an earlier drain is served first", func(c *cluster) { c.drain("other", time.Hour) }, "web-0"},
		{"a later drain goes without", func(c *cluster) { c.drain("other", time.Second) }, "db-0"},
		{"a person's cordon moves no pod", func(c *cluster) { c.node("other").Spec.Unschedulable = true }, ""},
		{"a drain that gave up moves no pod", func(c *cluster) { drain.Status{Phase: drain.TimedOut}.Write(c.node("other")) }, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := newCluster(t, "draining", "free", "other")
			c.pod("web-0", "draining", 2)
			c.pod("db-0", "other", 4)
			c.drain("draining", time.Minute)
			test.given(c)
			if got := nameOf(c.census().Planned(c.site()).Homeless(c.pods)); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestAClaimedDrainTakesRoomInThePlanAlone(t *testing.T) {
	for name, plannedBefore := range map[string]bool{"the claim comes first": false, "the plan comes first": true} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, "a", "b", "free")
			c.pod("web-0", "a", 3)
			c.pod("db-0", "b", 3)
			all := c.census()
			if plannedBefore {
				all.Planned(c.site())
			}
			all.Accept(census.Claims{Drains: []string{"a"}})
			all.Planned(c.site())
			play(t, []step{
				{"a later decision finds the free node taken", all.Planned(c.site()).Vacate("b", uncordoned), "db-0"},
				{"no pod has moved yet", all.Actual(c.site()).Vacate("b", uncordoned), ""},
			})
		})
	}
}
