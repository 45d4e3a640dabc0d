package promise

import (
	"cmp"
	"context"
	"fmt"

	"github.com/nodedrover/drover/infra/sandbox/internal/world"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/platform/names"
)

// watchDoubt checks that nothing sound was condemned or abandoned, whichever reads
// failed. The world knows which images are broken.
func watchDoubt(w *world.World) Check {
	sound := func(image string) bool { return w.EC2.Image(image) != nil && !w.EC2.Image(image).Broken }
	return func() (violations []string) {
		for _, h := range w.Journal.Hooks {
			if h.Name == names.LaunchHook && h.ByDrover() && h.Result == "ABANDON" && sound(w.Instances.Get(h.Instance).Image) {
				violations = append(violations, fmt.Sprintf("%s was abandoned, and there was nothing wrong with it", h.Instance))
			}
		}
		if !w.Deployed() {
			return violations
		}
		entries, err := quarantine.Read(context.Background(), w.State())
		if err != nil {
			violations = append(violations, err.Error())
		}
		for _, e := range entries {
			if image := cmp.Or(e.Image, e.ID); sound(image) {
				violations = append(violations, fmt.Sprintf("image %s is sound, and was condemned: %s", image, e.Reason))
			}
		}
		return violations
	}
}
