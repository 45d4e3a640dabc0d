// Package phrase spells the parts of the planner's messages that many of them share.
package phrase

import (
	"fmt"
	"strings"

	"github.com/nodedrover/drover/shared/image/quarantine"
)

// Count spells "1 node" or "3 nodes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Some lists the first few names, and counts the rest.
func Some(names []string) string {
	const shown = 3
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// Quarantined spells "image ami-1 is quarantined by ...".
func Quarantined(entry quarantine.Entry) string {
	return fmt.Sprintf("%s %s is %s", entry.Kind, entry.ID, entry)
}

// Because spells a reason that somebody gave, to follow a sentence. It may be empty.
func Because(reason string) string {
	if reason == "" {
		return ""
	}
	return " (" + reason + ")"
}
