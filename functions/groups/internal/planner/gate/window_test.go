package gate

import (
	"testing"
	"time"

	"github.com/nodedrover/drover/shared/manifest/manifesttest"
)

func TestWindowsAndBlackoutsFollowTheWallClock(t *testing.T) {
	const (
		berlin  = "timeZone: Europe/Berlin, "
		nightly = `windows: [{start: "01:00", duration: 4h}]`
		half    = `windows: [{start: "02:30", duration: 1h}]`
	)
	for _, c := range []struct{ name, rollout, now, want string }{
		{"no window", "", "2026-06-01T12:00:00Z", "2026-06-01T12:00:00Z"},
		{"winter", berlin + nightly, "2026-01-05T12:00:00Z", "2026-01-06T00:00:00Z"},
		{"summer", berlin + nightly, "2026-07-05T12:00:00Z", "2026-07-05T23:00:00Z"},
		{"the end is outside", nightly, "2026-01-05T05:00:00Z", "2026-01-06T01:00:00Z"},
		{"past midnight", `windows: [{days: [Fri], start: "22:00", duration: 6h}]`, "2026-01-10T03:00:00Z", "2026-01-10T03:00:00Z"},
		{"another day", `windows: [{days: [Fri], start: "22:00", duration: 6h}]`, "2026-01-10T04:00:00Z", "2026-01-16T22:00:00Z"},
		{"it lasts as long when the clocks go forward", berlin + nightly, "2026-03-29T03:30:00Z", "2026-03-29T03:30:00Z"},
		{"and when they go back", berlin + nightly, "2026-10-25T03:00:00Z", "2026-10-26T00:00:00Z"},
		{"a start that is skipped, east of UTC", berlin + half, "2026-03-28T12:00:00Z", "2026-03-29T01:30:00Z"},
		{"a start that is skipped, west of it", "timeZone: America/New_York, " + half, "2026-03-07T12:00:00Z", "2026-03-08T07:30:00Z"},
		{"a blackout includes its last day", berlin + "blackouts: [{from: 2026-12-20, through: 2027-01-03}]", "2026-12-19T23:00:00Z", "2027-01-03T23:00:00Z"},
		{"whose midnight is skipped", "timeZone: America/Santiago, blackouts: [{from: 2026-09-01, through: 2026-09-05}]", "2026-09-05T12:00:00Z", "2026-09-06T04:00:00Z"},
		{"a blackout that is still to come", "blackouts: [{from: 2026-12-20, through: 2027-01-03}]", "2026-12-19T23:00:00Z", "2026-12-19T23:00:00Z"},
		{"a window that opens this day next week", `windows: [{days: [Fri], start: "01:00", duration: 1h}]`, "2026-01-09T12:00:00Z", "2026-01-16T01:00:00Z"},
		{"a blackout beats a window", nightly + ", blackouts: [{from: 2026-01-06, through: 2026-01-07}]", "2026-01-05T12:00:00Z", "2026-01-08T01:00:00Z"},
	} {
		cfg := manifesttest.Parse(t, manifesttest.Class(""), manifesttest.Group("web", "rollout: {"+c.rollout+"}"))
		now, _ := time.Parse(time.RFC3339, c.now)
		if got, ok := nextOpen(cfg.NodeGroups[0].Rollout, now); !ok || got.UTC().Format(time.RFC3339) != c.want {
			t.Errorf("%s: got %s, %t; want %s", c.name, got.UTC(), ok, c.want)
		}
	}
}
