package fleettest_test

import "testing"

func TestAGroupLaunchesWithEFAsWhetherOrNotItsFirstCardTakesOne(t *testing.T) {
	for _, name := range []string{"c5n.18xlarge", "p4d.24xlarge", "p6-b300.48xlarge"} {
		t.Run(name, func(t *testing.T) {
			w := start(t, web("efa: true", "instanceTypes: ["+name+"]"))
			w.want(w.web().Ready() == 3, "got %d nodes, want 3", w.web().Ready())
		})
	}
}
