package command_test

import (
	"fmt"
	"testing"

	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
)

func TestCheckReadsMoreSubnetsThanOneFilterTakes(t *testing.T) {
	manifests := prodWith("subnetSelectorTerms: [{tags: {use: nodes}}]", "")
	w := sandboxtest.New(t, manifests)
	for n := range 200 {
		w.EC2.AddSubnet(fmt.Sprintf("subnet-z%03d", n), "us-east-1a", map[string]string{"use": "nodes"})
	}
	w.EC2.Subnet("subnet-z199").AvailableIpAddressCount = new(int32(7))
	withManifests(w, manifests, "check").Want(t, 0, "subnet subnet-z199 has 7 free addresses")
}
