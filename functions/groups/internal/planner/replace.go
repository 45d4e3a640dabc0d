package planner

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// largestBatch keeps a group's record far below DynamoDB's limit for an item.
const largestBatch = 500

// replace starts the next batch when it is due, and reports when none is left.
func (m *machine) replace() (done bool) {
	run := m.st.Run
	outdated, unknown := m.outdated(run.Target)
	run.Total = max(run.Total, len(outdated))
	m.askRebuild(unknown)
	if m.moving(groupstate.Outdated) || m.st.Unwind != nil {
		return false
	}
	if m.baking() && len(outdated) > 0 && !m.tried() {
		// The replacement has gone, or came from a warm pool of old instances.
		run.Batches, run.Bake = 0, groupstate.Stopwatch{}
	}
	if run.Batches > 0 && run.BatchEnded.IsZero() {
		run.BatchEnded = m.Now
	}
	if len(outdated) == 0 && !m.baking() {
		if unknown {
			m.next("waiting for the launch templates of some instances to be read")
		}
		return !unknown
	}
	nodes, ok := m.nodes()
	if !ok {
		return false
	}
	if m.baking() && !m.bake(nodes) {
		return false
	}
	if len(outdated) > 0 && m.mayStartBatch() {
		m.startBatch(outdated, nodes)
	}
	return len(outdated) == 0 && !unknown
}

// baking reports whether the first batch has yet to last the bake time. The
// canary saw no traffic, so this is the change's first real test.
func (m *machine) baking() bool {
	run := m.st.Run
	return run.RollbackCause == "" && run.Batches == 1 && run.Bake.Seen < m.Spec.Rollout.Bake
}

// bake counts the time for which the group is whole, and reports when it is enough.
func (m *machine) bake(nodes map[string]*corev1.Node) bool {
	run := m.st.Run
	if m.unwell(nodes) {
		run.Bake = run.Bake.Stop()
		m.awaitCapacity(&run.ShortSince)
		return false
	}
	run.ShortSince, run.Bake = time.Time{}, run.Bake.Observe(m.Now)
	if !m.baking() {
		return true
	}
	m.next("baking the first new node for %s", m.Spec.Rollout.Bake)
	m.again(m.Spec.Rollout.Bake - run.Bake.Seen)
	return false
}

// unwell reports whether a node of the new templates is in service and not Ready.
func (m *machine) unwell(nodes map[string]*corev1.Node) bool {
	return slices.ContainsFunc(m.Group.Members, func(member asg.Member) bool {
		version, _ := m.version(member.Template)
		return member.InService() && !m.serving(member, nodes[member.ID]) && runs(m.st.Run.Target, version)
	})
}

func (m *machine) mayStartBatch() bool {
	run := m.st.Run
	if run.Replaced > 2*run.Total+10 {
		m.block("%d nodes have been replaced, and their replacements are outdated too", run.Replaced)
		return false
	}
	urgent := run.RollbackCause != ""
	if !urgent && !m.order().IgnoreWindows && !m.windowOpen() {
		return false
	}
	return m.mayStart() && m.canLaunch() && m.noRefresh() && (urgent || m.alarmsQuiet())
}

func (m *machine) windowOpen() bool {
	opens, ever := nextOpen(m.Spec.Rollout, m.Now)
	switch {
	case !ever:
		m.block("no window opens within a year")
	case opens.After(m.Now):
		m.next("waiting for the window that opens at %s", opens.Format(time.RFC3339))
		m.again(opens.Sub(m.Now))
	}
	return ever && !opens.After(m.Now)
}

func (m *machine) startBatch(outdated []asg.Member, nodes map[string]*corev1.Node) {
	run := m.st.Run
	outdated = slices.DeleteFunc(outdated, func(member asg.Member) bool { return !member.InService() || m.moveOf(member.ID) != nil })
	size := min(m.Spec.Rollout.Batch.Resolve(m.inService()), largestBatch)
	if run.Batches == 0 && run.RollbackCause == "" {
		size = 1
	}
	batch, ok := m.unready(outdated, nodes, size)
	if !ok {
		m.awaitCapacity(&run.ShortSince)
		return
	}
	run.ShortSince = time.Time{}
	if len(batch) == 0 {
		batch = m.choose(outdated, nodes, min(size, m.spare()))
	}
	if len(batch) == 0 {
		m.next("waiting for the outdated instances to be in service")
		m.again(poll)
		return
	}
	run.Batches, run.Replaced, run.BatchEnded = run.Batches+1, run.Replaced+len(batch), time.Time{}
	for _, member := range batch {
		m.addMove(groupstate.Disruption{Instance: member.ID, Reason: groupstate.Outdated, Message: "its launch template is outdated"})
	}
	m.note("batch %d: replacing %s, of %d outdated", run.Batches, count(len(batch), "node"), m.st.Outdated)
}

// unready returns the outdated instances that are not Ready, which go first: the
// group is not whole while they count as in service. It refuses when replacing
// them would not make it whole, or when so many are down that the cause is
// likely to be something else.
func (m *machine) unready(outdated []asg.Member, nodes map[string]*corev1.Node, size int) ([]asg.Member, bool) {
	short := m.shortfall(nodes)
	var batch []asg.Member
	for _, member := range outdated {
		if !m.serving(member, nodes[member.ID]) {
			batch, short = append(batch, member), short-member.Weight
		}
	}
	if m.st.Run.RollbackCause != "" {
		size = largestBatch
	}
	return batch, short <= 0 && len(batch) <= max(size, m.Spec.Rollout.Batch.Resolve(m.inService()))
}

// choose picks up to size Ready nodes that nothing protects, spread over the zones.
func (m *machine) choose(candidates []asg.Member, nodes map[string]*corev1.Node, size int) []asg.Member {
	var batch []asg.Member
	protected := ""
	for chunk := range slices.Chunk(acrossZones(candidates), max(size, 10)) {
		if len(batch) >= size {
			break
		}
		looked := make([]*corev1.Node, len(chunk))
		for i, member := range chunk {
			looked[i] = nodes[member.ID]
		}
		if !m.pods(looked...) {
			return nil
		}
		for i, member := range chunk {
			if by := m.protector(looked[i]); by != "" {
				protected = by
			} else if len(batch) < size {
				batch = append(batch, member)
			}
		}
	}
	if len(batch) == 0 && protected != "" {
		m.block("%s", protected)
	}
	return batch
}

// acrossZones orders instances so that a batch takes its share of each zone.
func acrossZones(members []asg.Member) []asg.Member {
	turn, seen := map[string]int{}, map[string]int{}
	for _, member := range members {
		turn[member.ID] = seen[member.Zone]
		seen[member.Zone]++
	}
	return slices.SortedStableFunc(slices.Values(members), func(a, b asg.Member) int { return turn[a.ID] - turn[b.ID] })
}

// spare is how many instances may enter Standby now. Standby takes them out of
// the group's load balancers at once, so there half of the group has to stay.
func (m *machine) spare() int {
	group := m.Group.ASG
	if len(group.TargetGroupARNs)+len(group.LoadBalancerNames)+len(group.TrafficSources) == 0 {
		return largestBatch
	}
	if m.inService() == 1 {
		m.block("the group's only instance would leave its load balancer before a replacement is ready; grow the group to two")
	}
	away := 0
	for _, move := range m.st.Disruptions {
		if move.Reason.Replaces() && move.Stage == groupstate.Waiting {
			away++
		}
	}
	return max(m.inService()/2-away, 0)
}

func (m *machine) inService() int {
	n := 0
	for _, member := range m.Group.Members {
		if member.InService() {
			n++
		}
	}
	return n
}

// awaitCapacity waits for the group to be whole, and is blocked once Auto
// Scaling has failed to launch or nodes have had their time to join.
func (m *machine) awaitCapacity(since *time.Time) {
	if since.IsZero() {
		*since = m.Now
	}
	m.next("waiting for the group to have its desired capacity Ready")
	limit := 15 * time.Minute
	if m.Spec != nil {
		limit = m.Spec.Rollout.JoinTimeout
	}
	if m.since(*since) >= patience && m.Group.Launched() < m.Group.Desired {
		if failure, _ := fact(m, m.LaunchFailure, facts.NeedLaunchFailure); failure.At.After(*since) {
			m.block("Auto Scaling cannot launch: %s", failure.Message)
			return
		}
	}
	if m.since(*since) > limit {
		m.block("the group has had less Ready capacity than it wants for more than %s", limit)
		return
	}
	m.again(poll)
}
