package promise

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodedrover/drover/infra/sandbox/internal/world"
)

// watchQuiet checks that a world at rest stays so: every schedule fires twice
// more, and no function may write anything.
func watchQuiet(w *world.World) Judge {
	return func() []Violation {
		var found []Violation
		for _, c := range slices.Concat(w.Round(), w.Round()) {
			sentence := fmt.Sprintf("with nothing changed, %s called %s %s", c.Caller.Name, c.Action, strings.Join(c.Targets, " "))
			v := Violation{Rule: IdleWrite, Subject: c.Caller.Name, Message: strings.TrimSpace(sentence)}
			if !slices.Contains(found, v) {
				found = append(found, v)
			}
		}
		return found
	}
}
