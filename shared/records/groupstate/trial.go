package groupstate

import "time"

// A Trial is the time from a promotion until real nodes have shown that the change works.
// It can outlast its rollout, as when the group is empty or the mode replaces no node.
type Trial struct {
	Since time.Time `json:"since"`
}
