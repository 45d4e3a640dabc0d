package world_test

import (
	"testing"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	"github.com/nodedrover/drover/infra/sandbox/internal/world"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/family"
)

func TestAnOwnersGroupOfEachFamilyHasReadyNodesAndGrows(t *testing.T) {
	for _, name := range []family.Name{family.AL2023, family.AL2, family.Bottlerocket, family.Windows2022} {
		w := sandboxtest.NewWith(t, sandboxtest.Options{Version: "1.32"})
		g := w.AddGroup(world.OwnersGroup{Name: "workers", Size: 3, Family: name})
		w.AddWorkloads()
		if pods := w.Kube.PodsOf("default", "shop"); g.Ready() != 3 || len(pods) != 6 || !k8s.PodReady(pods[0]) {
			t.Fatalf("%s: %d nodes are Ready, with %d pods", name, g.Ready(), len(pods))
		}
		g.SetDesired(5)
		if !w.RunUntil(2*time.Minute, g.Steady) {
			t.Errorf("%s: %d of 5 nodes are Ready", name, g.Ready())
		}
	}
}
