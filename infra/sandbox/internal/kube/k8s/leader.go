package k8s

import (
	"slices"
	"time"
)

// leaseTime is how long a standby waits for a leader's lease to run out.
const leaseTime = 15 * time.Second

// An election is among the pods of a workload of which only the leader is ready.
type election struct {
	// leader holds the lease, which outlives it for a while.
	leader *pod
	// lapsing is set while the lease of a leader that has stopped runs out.
	lapsing  bool
	standbys []*pod
}

// electionOf returns nil for a pod whose readiness does not depend on leading.
func (c *Cluster) electionOf(p *pod) *election {
	if p.object.Annotations[leaderOnlyAnnotation] == "" {
		return nil
	}
	k := key(p.object.Namespace, p.object.Labels[appLabel])
	if c.elections[k] == nil {
		c.elections[k] = &election{}
	}
	return c.elections[k]
}

func (c *Cluster) mayServe(p *pod) bool {
	e := c.electionOf(p)
	return e == nil || (e.leader == p && !e.lapsing)
}

// elect enters a pod that could serve in its election.
func (c *Cluster) elect(p *pod) {
	e := c.electionOf(p)
	if e == nil || !p.container.warm || !p.node.kubelet.working() {
		return
	}
	if e.leader == nil {
		e.leader = p
	} else if !c.mayServe(p) && !slices.Contains(e.standbys, p) {
		e.standbys = append(e.standbys, p)
	}
}

// resign takes a pod out of its election. If it led, a standby takes over later.
func (c *Cluster) resign(p *pod) {
	e := c.electionOf(p)
	if e == nil {
		return
	}
	e.standbys = slices.DeleteFunc(e.standbys, func(standby *pod) bool { return standby == p })
	if e.leader != p || e.lapsing {
		return
	}
	e.lapsing = true
	c.sim.After(leaseTime, func() {
		e.lapsing = false
		e.leader = nil
		if len(e.standbys) > 0 {
			at := c.jitter.IntN(len(e.standbys))
			e.leader = e.standbys[at]
			e.standbys = slices.Delete(e.standbys, at, at+1)
			c.post(e.leader)
		}
	})
}
