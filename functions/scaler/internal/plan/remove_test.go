package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/nodedrover/drover/functions/scaler/internal/plan"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// fate says what becomes of node 00: it goes, as empty or not, or stays for a reason.
func fate(p plan.Plan) string {
	for _, i := range p.Intents {
		if len(i.Instances) > 0 && i.Instances[0] == "i-00" {
			return fmt.Sprintf("scaleDown=%t empty=%t", i.ScaleDown, i.Empty)
		}
	}
	for _, kept := range p.States["g"].Kept {
		if kept.Node == "00" {
			return kept.Reason
		}
	}
	return notConsidered
}

const (
	goesEmpty     = "scaleDown=true empty=true"
	goesDrained   = "scaleDown=true empty=false"
	waitsItsTurn  = "it is unneeded, and waits for other nodes to go"
	notConsidered = "neither removed nor explained"
)

func TestOnlyANodeThatIsInServiceAndStayingIsACandidate(t *testing.T) {
	asked := func(ids ...string) func(*cluster) {
		return func(c *cluster) {
			c.g().Asked = true
			c.g().State.Removing = ids
		}
	}
	cases{
		"in service":                 {dueNodes(1), goesEmpty},
		"launching":                  {with(dueNodes(2), memberState(0, "Pending:Wait")), notConsidered},
		"in Standby":                 {with(dueNodes(2), memberState(0, "Standby")), notConsidered},
		"already being disrupted":    {with(dueNodes(2), disruptions(groupstate.Disruption{Instance: "i-00"})), notConsidered},
		"another is being disrupted": {with(dueNodes(2), disruptions(groupstate.Disruption{Instance: "i-01"})), goesEmpty},
		"its removal is unanswered":  {with(dueNodes(2), asked("i-00")), notConsidered},
		"another's removal is":       {with(dueNodes(2), asked("i-01")), waitsItsTurn},
		"some other request is":      {with(dueNodes(1), asked()), waitsItsTurn},
		"its group is not scaled":    {with(dueNodes(1), held), "the group is not being scaled"},
		"it is being drained": {
			with(dueNodes(1), func(c *cluster) { c.Nodes[0].Annotations[drain.Annotation] = `{"format":1,"phase":"draining"}` }),
			"it is being drained",
		},
		"it is annotated": {
			with(dueNodes(1), editNode(0, "metadata: {annotations: {karpenter.sh/do-not-disrupt: 'true'}}")),
			"node 00 is annotated karpenter.sh/do-not-disrupt",
		},
		"it is busy":                {carrying("1500m", ""), notConsidered},
		"it is busy, but not Ready": {carrying("1500m", "", editNode(0, notReady), option("scaledownunreadytime", "10m")), goesDrained},
	}.compare(t, fate)
}

func TestARolloutKeepsNodesOnlyWhileItHasABatchOut(t *testing.T) {
	const kept = "a rollout is replacing the group's nodes"
	run := func(r groupstate.Run) func(*cluster) {
		return with(dueNodes(2), func(c *cluster) { c.g().Record.Run = &r })
	}
	replacing := run(groupstate.Run{Step: groupstate.Replace, Batches: 1})
	other := disruptions(groupstate.Disruption{Instance: "i-other"})
	cases{
		"a batch is out":                 {with(replacing, other), kept},
		"a batch is coming back":         {with(dueNodes(1), func(c *cluster) { c.g().Record.Unwind = &groupstate.Unwind{} }), kept},
		"between batches":                {replacing, goesEmpty},
		"before the first batch":         {with(run(groupstate.Run{Step: groupstate.Replace}), other), goesEmpty},
		"in another step":                {with(run(groupstate.Run{Batches: 1}), other), goesEmpty},
		"the disruption is the scaler's": {with(replacing, other, func(c *cluster) { c.g().State.Removing = []string{"i-other"} }), goesEmpty},
	}.compare(t, fate)
}

func TestOnlyOneNodeIsDrainedAtATime(t *testing.T) {
	elsewhere := func(d groupstate.Disruption) func(*cluster) {
		return otherGroup(func(g *plan.Group) { g.Record.Disruptions = []groupstate.Disruption{d} })
	}
	draining := elsewhere(groupstate.Disruption{ScaleDown: true})
	unanswered := func(ids ...string) func(*cluster) {
		return otherGroup(func(g *plan.Group) {
			g.Asked = true
			g.State.Removing = ids
		})
	}
	emptyOneGoing := otherGroup(func(g *plan.Group) {
		g.Record.Disruptions = []groupstate.Disruption{{Instance: "i-other", ScaleDown: true, Empty: true}}
		g.State.Removing = []string{"i-other"}
	})
	cases{
		"behind another drain":            {carrying("1", "", draining), waitsItsTurn},
		"behind an unanswered removal":    {carrying("1", "", unanswered("i-other")), waitsItsTurn},
		"not behind an unanswered resize": {carrying("1", "", unanswered()), goesDrained},
		"not behind an empty node":        {carrying("1", "", emptyOneGoing), goesDrained},
		"not behind a rollout's drain":    {carrying("1", "", elsewhere(groupstate.Disruption{})), goesDrained},
		"an empty node does not wait":     {with(dueNodes(1), draining), goesEmpty},
		"ten minutes after growth":        {with(dueNodes(1), func(c *cluster) { c.g().State.Grew = now.Add(-10 * time.Minute) }), goesEmpty},
	}.compare(t, fate)
}

func TestWhichPodsNeedAnotherPlace(t *testing.T) {
	const (
		doNotDisrupt = "annotations: {karpenter.sh/do-not-disrupt: 'true'}"
		terminating  = "deletionTimestamp: '2026-06-01T12:00:20Z'"
		nowhere      = "pod default/p1 fits on no other node"
		uncontrolled = "pod default/p1 has no controller that would replace it"
	)
	budgetElsewhere := func(c *cluster) {
		c.Shrink.Budgets = []*policyv1.PodDisruptionBudget{{}}
		merge(c.Shrink.Budgets[0], "{metadata: {namespace: other}, spec: {selector: {}}}")
	}
	cases{
		"a replica does":                       {carrying("1", ""), goesDrained},
		"a DaemonSet's does not":               {carrying("1", daemon), goesEmpty},
		"a terminating one does not":           {carrying("1", "metadata: {"+terminating+"}"), goesEmpty},
		"a cordoned node is no place":          {carrying("1", "", editNode(1, cordoned)), nowhere},
		"nor is one that is not Ready":         {carrying("1", "", editNode(1, notReady)), nowhere},
		"nor one that is being deleted":        {carrying("1", "", editNode(1, "metadata: {"+terminating+"}")), nowhere},
		"a node of no group is":                {carrying("1", "", func(c *cluster) { c.g().Members = c.g().Members[:1] }), goesDrained},
		"a budget for other pods":              {carrying("1", "", budgetElsewhere), goesDrained},
		"an unknown controller":                {carrying("1", "metadata: {ownerReferences: [{kind: Workflow, uid: live, controller: true}]}"), uncontrolled},
		"thirty seconds past its grace period": {carrying("1", "metadata: {deletionTimestamp: '2026-06-01T11:59:30Z', ownerReferences: []}"), uncontrolled},
		// In these two the scaler differs from a rollout.
		"do-not-disrupt holds while the pod terminates": {
			carrying("1", "metadata: {"+doNotDisrupt+", "+terminating+"}"), "pod default/p1 is annotated karpenter.sh/do-not-disrupt",
		},
		"do-not-disrupt on a DaemonSet's pod holds, as it does a rollout": {
			carrying("1", "metadata: {"+doNotDisrupt+", ownerReferences: [{kind: DaemonSet, controller: true}]}"),
			"pod default/p1 on node 00 is annotated karpenter.sh/do-not-disrupt",
		},
	}.compare(t, fate)
}

func TestNoPodIsMovedToANodeThatIsLeaving(t *testing.T) {
	const nowhere = "pod default/p1 fits on no other node"
	cases{
		"terminating":     {carrying("1", "", memberState(1, "Terminating:Wait")), nowhere},
		"in Standby":      {carrying("1", "", memberState(1, "Standby")), nowhere},
		"being disrupted": {carrying("1", "", disruptions(groupstate.Disruption{Instance: "i-01"})), nowhere},
	}.compare(t, fate)
}

func TestShrinkingKeepsTheClustersLimits(t *testing.T) {
	cases{
		"down to the minimum":         {with(dueNodes(2), limits("nodes: {min: 1}")), goesEmpty},
		"not below it":                {with(dueNodes(2), limits("nodes: {min: 2}")), "the cluster is at its limit for nodes"},
		"while above the maximum":     {with(dueNodes(3), limits("nodes: {max: 1}")), goesEmpty},
		"a node without the resource": {with(dueNodes(1), limits("gpu: {min: 1}")), goesEmpty},
	}.compare(t, fate)
}

func TestAnOptionOutOfRangeKeepsItsDefault(t *testing.T) {
	const threshold = "scaledownutilizationthreshold"
	fresh := func(c *cluster) { c.addNode(0) }
	cases{
		"a threshold of 0":            {carrying("1m", "", option(threshold, "0")), ""},
		"a threshold of 1":            {carrying("1500m", "", option(threshold, "1")), removed},
		"a threshold below 0":         {carrying("1", "", option(threshold, "-0.1")), removed},
		"a threshold above 1":         {carrying("1500m", "", option(threshold, "1.1")), ""},
		"a wait of 0":                 {with(fresh, option("scaledownunneededtime", "0s")), removed},
		"a wait below 0":              {with(fresh, option("scaledownunneededtime", "-1s")), ""},
		"only DaemonSets are ignored": {carrying("1100m", "", option("ignoredaemonsetsutilization", "true")), ""},
	}.run(t)
}

func TestANodeThatIsNeededAgainLosesItsMark(t *testing.T) {
	marks := func(p plan.Plan) string {
		var list []string
		for _, m := range p.Marks {
			list = append(list, fmt.Sprintf("%s marked=%t", m.Node.Name, !m.Since.IsZero()))
		}
		return strings.Join(list, ", ")
	}
	cases{
		"it is busy":           {carrying("1500m", ""), "00 marked=false"},
		"a pod keeps it":       {carrying("1", "metadata: {ownerReferences: []}"), "00 marked=false"},
		"it is still unneeded": {carrying("1", ""), ""},
	}.compare(t, marks)
}

func TestAScanTriesAndExplainsFiftyNodes(t *testing.T) {
	c := newCluster()
	for range 52 {
		c.addPods(1, c.addNode(0), "1m", "")
	}
	c.addPods(1, c.addNode(0), "1500m", "")
	c.addNode(0) // An empty node costs no trial.
	p := plan.Decide(c.Snapshot)
	if got := len(p.Marks); got != 51 {
		t.Errorf("got %d nodes marked, want the empty one and 50 with pods", got)
	}
	if got := len(p.States["g"].Kept); got != 50 {
		t.Errorf("got %d reasons, want 50", got)
	}
}
