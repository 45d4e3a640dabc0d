package admission_test

import (
	"testing"

	"github.com/nodedrover/drover/functions/lifecycle/internal/admission"
	"github.com/nodedrover/drover/shared/aws/instance"
)

func TestWhichInstancesWereLostBeforeTheyCouldJoin(t *testing.T) {
	for name, c := range map[string]struct {
		found []instance.Instance
		lost  bool
	}{
		"one that runs":             {[]instance.Instance{{State: "running"}}, false},
		"one that shut itself down": {[]instance.Instance{{State: "stopped", Reason: "Client.InstanceInitiatedShutdown: Instance initiated shutdown"}}, false},
		"a spot instance":           {[]instance.Instance{{State: "terminated", Reason: "Server.SpotInstanceTermination: Spot instance termination"}}, true},
		"one on failed hardware":    {[]instance.Instance{{State: "shutting-down", Reason: "Server.InternalError: Internal error on launch"}}, true},
		"one that somebody stopped": {[]instance.Instance{{State: "stopping", Reason: "Client.UserInitiatedShutdown: User initiated shutdown"}}, true},
		"one that is gone":          {nil, true},
	} {
		if got := admission.Loss(c.found); (got != "") != c.lost {
			t.Errorf("%s: got the loss %q, want lost=%t", name, got, c.lost)
		}
	}
}
