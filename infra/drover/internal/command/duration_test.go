package command_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nodedrover/drover/infra/drover/internal/command/commandtest"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
)

func TestFlagsTakeDays(t *testing.T) {
	manifests := prodWith("", "")
	w := sandboxtest.Deployed(t, manifests)
	w.Run(10 * time.Minute)
	withManifests(w, manifests, "history", "--since", "90d").Want(t, 0, "TIME")
	withManifests(w, manifests, "history", "--since", "0.001d").Want(t, 0, "No entry matches")
	withManifests(w, manifests, "scale", "web", "4", "--timeout", "1d").Want(t, 0)
	commandtest.Offline(t, "", "history", "--since", "3days").Want(t, 2, "such as 3d")
}

func TestACommandIsSuggestedOnlyForALikelyTypo(t *testing.T) {
	commandtest.Offline(t, "", "stauts").Want(t, 2, `unknown command "stauts"`, `did you mean "status"?`)
	if r := commandtest.Offline(t, "", "unpause").Want(t, 2, "unknown command"); strings.Contains(r.Err, "mean") {
		t.Errorf("got a suggestion:\n%s", r.Err)
	}
}
