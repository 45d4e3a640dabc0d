package stack

import (
	"debug/elf"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodedrover/drover/shared/manifest/manifesttest"
	"github.com/nodedrover/drover/shared/platform/permission"
)

// The groups role has the longest policy when it names as many adopted groups as
// it ever does, each with a parameter of its own.
func TestTheRolesHaveRoomForTwentyAdoptedGroups(t *testing.T) {
	documents := []string{manifesttest.Cluster("network: {subnetIDs: [subnet-0123456789abcdef0], securityGroupIDs: [sg-0123456789abcdef0]}")}
	for i := range 20 {
		spec := fmt.Sprintf("adopt: {name: workers-%052d}\namiSelectorTerms: [{ssmParameter: /images/golden/team-%d}]", i, i)
		documents = append(documents, manifesttest.Adopted(fmt.Sprint("team-", i), spec))
	}
	_, root := emptyStack(t)
	props := Props{Config: manifesttest.Parse(t, documents...), Binaries: standIns(t, elf.EM_AARCH64)}
	if _, err := New(root, "Drover", props); err != nil {
		t.Error(err)
	}
}

func TestOnlyStatementsWithTheSameResourcesAndConditionsAreMerged(t *testing.T) {
	statement := func(resource, tag string, actions ...string) permission.Statement {
		return permission.Statement{Actions: actions, Resources: []string{resource}, Conditions: []permission.Condition{permission.Equals("tag", tag)}}
	}
	got := merged([]permission.Statement{
		statement("a", "x", "read"), statement("b", "x", "stop"), statement("a", "y", "start"), statement("a", "x", "write", "read"),
	})
	want := []permission.Statement{statement("a", "x", "read", "write"), statement("b", "x", "stop"), statement("a", "y", "start")}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}
