package yamldoc_test

import (
	"testing"
	"time"

	"github.com/nodedrover/drover/shared/yamldoc"
)

func TestADurationMayBeginWithDays(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"3d": 72 * time.Hour, "1d12h": 36 * time.Hour, "1.5d": 36 * time.Hour, "0d": 0, "1d1.5h30s": 25*time.Hour + 30*time.Minute + 30*time.Second,
		"-1d12h": -36 * time.Hour, "+1d": 24 * time.Hour, "106751d": 106751 * 24 * time.Hour,
		"0": 0, "1.5h": 90 * time.Minute, "30m1h": 90 * time.Minute, "5us": 5 * time.Microsecond, "-1s": -time.Second,
	} {
		if got, err := yamldoc.ParseDuration(text); err != nil || got != want {
			t.Errorf("%s: got %s and %v, want %s", text, got, err, want)
		}
	}
}

func TestWhatIsNoDurationIsRefused(t *testing.T) {
	for _, text := range []string{"", "d", ".d", "3", "3D", "3days", "3 d", "1d12", "1d0", "1d1d", "1h1d", "1d-1h", "1d+1h", "1w", "106752d", "106751d24h", "1e3d"} {
		if got, err := yamldoc.ParseDuration(text); err == nil {
			t.Errorf("%q: got %s, want an error", text, got)
		}
	}
}
