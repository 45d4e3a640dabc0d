package command_test

import (
	"testing"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
)

// protect starts a pod that holds a node.
func (a account) protect(name, node string) {
	a.Kube.Deploy(sandboxtest.Workload{
		Name: name, Replicas: 1, NodeSelector: map[string]string{"kubernetes.io/hostname": node},
		Annotations: map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"},
	})
	a.Run(time.Minute)
}

func TestScalePassesOverHeldNodesAndRefusesWhenTooFewAreFree(t *testing.T) {
	a := running(t, "", "")
	g := a.Group("web")
	members := g.Members()
	a.protect("ledger", members[0].NodeName())
	members[1].Protected = true
	since := a.Now()
	a.drover("scale web 1", 1, "only 1 of the 2", "pod default/ledger-", members[1].ID+" is protected from scale-in")
	a.Run(5 * time.Minute)
	same(t, a.Calls(since).Changes().Count(), map[string]int{})
	a.drover("scale web 2", 0, "accepted")
	a.Run(30 * time.Minute)
	same(t, []bool{members[0].Alive(), members[1].Alive(), members[2].Alive()}, []bool{true, true, false})
}

func TestReplaceKeepsTheGroupsSize(t *testing.T) {
	a := running(t, "", "")
	g := a.Group("web")
	members := g.Members()
	a.drover("replace", 2)
	a.drover("replace i-0123456789abcdef0 "+members[2].ID, 1, "in no group")
	a.drover("replace -o json "+members[0].NodeName()+" "+members[0].ID+" "+members[1].ID, 0, `"result": "accepted"`)
	a.Run(40 * time.Minute)
	same(t, []bool{members[0].Alive(), members[1].Alive(), members[2].Alive()}, []bool{false, false, true})
	same(t, []int{g.Desired(), g.Ready(), len(a.Journal.Deaths)}, []int{3, 3, 2})
}

func TestOnlyForceTakesAHeldNode(t *testing.T) {
	for _, command := range []string{"remove", "replace"} {
		t.Run(command, func(t *testing.T) {
			a := running(t, "", "")
			m := a.Group("web").Members()[0]
			a.protect("ledger", m.NodeName())
			a.drover(command+" "+m.NodeName(), 1, "refused", "pod default/ledger-", "--force")
			a.Run(10 * time.Minute)
			same(t, m.Alive(), true)
			a.drover(command+" --force "+m.NodeName(), 0, "accepted")
			a.Run(time.Hour)
			same(t, m.Alive(), false)
		})
	}
}
