package groups

import (
	"testing"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/records/deployment"
)

func TestOnlyTheConfigurationInForceIsFollowed(t *testing.T) {
	own := &config.Config{NodeGroups: []config.NodeGroup{{Name: "web"}}}
	for name, c := range map[string]struct {
		active deployment.Deployment
		acts   bool
		groups int
	}{
		"its own":             {deployment.Deployment{Digest: "own"}, true, 1},
		"another":             {deployment.Deployment{Digest: "other"}, false, 0},
		"none yet":            {deployment.Deployment{}, false, 0},
		"an uninstall":        {deployment.Deployment{Digest: "own", Uninstall: true}, true, 0},
		"another's uninstall": {deployment.Deployment{Digest: "other", Uninstall: true}, true, 0},
	} {
		got := configToFollow(c.active, own, "own")
		if (got != nil) != c.acts || (got != nil && len(got.NodeGroups) != c.groups) {
			t.Errorf("%s: got %+v, want it to act: %t, on %d groups", name, got, c.acts, c.groups)
		}
	}
}

func TestNextLook(t *testing.T) {
	soon := result.GoOn().LookAgain(5 * time.Second)
	for name, c := range map[string]struct {
		taken   step
		planned result.Result
		blocked bool
		want    time.Duration
	}{
		"after a write":            {advanced, soon, true, time.Second},
		"after a failure":          {failed, soon, false, afterFailedCall},
		"when the plan asks":       {waited, soon, false, 5 * time.Second},
		"blocked":                  {failed, soon, true, 0},
		"blocked and rate limited": {waited, soon.And(result.WaitQuietly(result.RateLimited)), true, 5 * time.Second},
	} {
		if got := nextLook(c.taken, c.planned, c.blocked); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestTerminationsComeInABurstAndThenFourASecond(t *testing.T) {
	start := time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
	var bucket terminationBucket
	bucket.take(start, 0)
	if bucket != (terminationBucket{}) || bucket.tokens(start) != 20 {
		t.Fatalf("got %v with %d tokens, want an untouched bucket of 20", bucket, bucket.tokens(start))
	}
	bucket.take(start, 15)
	bucket.take(start, 9)
	for after, want := range map[time.Duration]int{0: 0, 1249 * time.Millisecond: 0, 2 * time.Second: 4, time.Hour: 20} {
		if got := bucket.tokens(start.Add(after)); got != want {
			t.Errorf("after %s: got %d tokens, want %d", after, got, want)
		}
	}
}
