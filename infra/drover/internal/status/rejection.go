package status

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/nodedrover/drover/infra/drover/internal/host"
	"github.com/nodedrover/drover/shared/image/quarantine"
)

// A Rejection is a change that was quarantined. A group that has rolled back is current
// again, so nothing else in its status would say that something went wrong.
type Rejection struct {
	At time.Time `json:"at"`
	// Images is empty when only a template was quarantined.
	Images []string `json:"images"`
	// Cause is what happened in Group, where the change failed first.
	Cause string `json:"cause"`
	Group string `json:"group"`
}

// latestRejection returns a group's newest failure that is no older than since, or nil.
func latestRejection(set quarantine.Set, group string, since time.Time) *Rejection {
	var latest *Rejection
	for _, entry := range set {
		if !entry.FailedIn(group) || entry.At.Before(since) {
			continue
		}
		if latest == nil || entry.At.After(latest.At) {
			latest = &Rejection{At: entry.At, Images: []string{}, Cause: entry.Reason, Group: entry.Group}
		}
		// One failure quarantines its images and its templates at the same instant.
		if entry.Kind == quarantine.Image && entry.At.Equal(latest.At) {
			latest.Images = append(latest.Images, entry.ID)
		}
	}
	return latest
}

func (r *Rejection) describe(group string) string {
	what := cmp.Or(strings.Join(r.Images, ", "), "new templates")
	if r.Group != group {
		what += ", first in " + r.Group
	}
	return fmt.Sprintf("%s, at %s: %s", what, host.Time(r.At), r.Cause)
}
