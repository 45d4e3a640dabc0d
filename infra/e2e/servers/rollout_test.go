//go:build e2e

package servers_test

import (
	"strings"
	"testing"

	"github.com/nodedrover/drover/infra/e2e/internal/bed"
)

func TestASmallGroupRollsWithinItsBudget(t *testing.T) {
	t.Parallel()
	f := startFleet(t)
	pod := bed.Pod("shop", "")
	pod.Annotations[bed.StartTime] = "1s"
	f.Kube.Deployment(pod, 4)
	f.Kube.Budget("shop", "shop", 1)

	image := f.Publish()
	f.startRollout()
	f.awaitNotification("Finished")
	f.awaitRest(image)
	f.wantFewestServing("shop", 3)
	if history := f.history(); !strings.Contains(history, "rollout finished: 2 nodes replaced") {
		t.Error("the history does not say that 2 nodes were replaced")
	}
	canaries := len(f.Calls("CreateFleet"))
	evicted := f.Kube.Requests(bed.User, "/eviction", `"code":201`)
	if canaries != 1 || evicted < 4 {
		t.Errorf("got %d canaries and %d evictions, want 1 and at least 4", canaries, evicted)
	}
}
