package plan_test

import (
	"strings"
	"testing"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/nodedrover/drover/functions/scaler/internal/plan"
	"github.com/nodedrover/drover/shared/kube/nodemodel"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

const (
	due     = 10 * time.Minute
	removed = "remove i-00"
	daemon  = "metadata: {ownerReferences: [{kind: DaemonSet, controller: true}]}"
)

// carrying adds a node that is due, with one pod, and a busy one with room for it.
func carrying(cpu, text string, more ...func(*cluster)) func(*cluster) {
	return func(c *cluster) {
		c.addPods(1, c.addNode(due), cpu, text)
		other := c.addNode(0)
		other.Status.Allocatable["cpu"] = resource.MustParse("4")
		c.addPods(1, other, "2100m", "")
		for _, change := range more {
			change(c)
		}
	}
}

func annotated(key, value string) string {
	return "metadata: {annotations: {cluster-autoscaler.kubernetes.io/" + key + ": '" + value + "'}"
}

func option(name, value string) func(*cluster) {
	return func(c *cluster) { c.g().Tags[nodemodel.TagPrefix+"autoscaling-options/"+name] = value }
}

func TestWhenANodeIsUnneeded(t *testing.T) {
	gpus := func(c *cluster) {
		for _, n := range c.Nodes {
			n.Status.Allocatable["nvidia.com/gpu"] = resource.MustParse("2")
		}
		c.Nodes[1].Annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"] = "true"
	}
	const oneGPU = "spec: {containers: [{resources: {requests: {nvidia.com/gpu: 1}}}]}"
	cases{
		"at half":                  {carrying("1", ""), removed},
		"over half":                {carrying("1001m", ""), ""},
		"over half of its memory":  {carrying("1m", "spec: {containers: [{resources: {requests: {memory: 5Gi}}}]}"), ""},
		"DaemonSets count":         {carrying("1100m", daemon), ""},
		"unless they are ignored":  {carrying("1100m", daemon, option("ignoredaemonsetsutilization", "true")), removed},
		"the group's threshold":    {carrying("1", "", option("scaledownutilizationthreshold", "0.4")), ""},
		"a bad threshold":          {carrying("1", "", option("scaledownutilizationthreshold", "NaN")), removed},
		"a GPU node, by its GPUs":  {carrying("1500m", oneGPU, gpus), removed},
		"the threshold for GPUs":   {carrying("1m", oneGPU, gpus, option("scaledowngpuutilizationthreshold", "0.4")), ""},
		"its pod fits nowhere":     {carrying("1", "spec: {nodeSelector: {kubernetes.io/hostname: '00'}}"), ""},
		"an expendable pod":        {carrying("2", "spec: {priority: -11, volumes: [{name: cache, emptyDir: {}}]}"), removed},
		"a pending pod goes there": {func(c *cluster) { c.addNode(due); c.addPods(1, nil, "1", "") }, ""},
		"it is exempt": {func(c *cluster) {
			c.addNode(due).Annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"] = "true"
		}, ""},
		"it has scale-in protection": {func(c *cluster) { c.addNode(due); c.g().Members[0].Protected = true }, ""},
		"it has a local volume": {func(c *cluster) {
			c.addNode(due)
			merge(&c.Volumes, "default/data: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: ['00']}]}]}")
		}, ""},
		"the group's minimum":   {func(c *cluster) { c.addNode(due); c.addNode(due); c.g().Min = 1 }, removed},
		"the cluster's minimum": {func(c *cluster) { c.addNode(due); c.addNode(due); merge(&c.Cluster.Limits, "memory: {min: 1Gi}") }, removed},
		"a rollout is under way": {func(c *cluster) {
			c.addNode(due)
			c.g().Record = groupstate.State{Run: &groupstate.Run{Step: groupstate.Replace, Batches: 1}, Disruptions: []groupstate.Disruption{{Instance: "i-other"}}}
		}, ""},
	}.run(t)
}

func TestWhenAnUnneededNodeGoes(t *testing.T) {
	after := func(unneeded time.Duration, ready bool, more ...func(*cluster)) func(*cluster) {
		return func(c *cluster) {
			if n := c.addNode(unneeded); !ready {
				n.Status.Conditions = nil
			}
			for _, change := range more {
				change(c)
			}
		}
	}
	many := func(c *cluster) {
		for range 12 {
			c.addNode(due)
		}
	}
	cases{
		"not before ten minutes":     {after(due-time.Second, true), ""},
		"the group's own time":       {after(time.Minute, true, option("scaledownunneededtime", "1m")), removed},
		"unready, not before twenty": {after(19*time.Minute, false), ""},
		"unready, at twenty":         {after(20*time.Minute, false), removed},
		"unready, at the group's":    {after(time.Minute, false, option("scaledownunreadytime", "1m")), removed},
		"not soon after growth":      {after(due, true, func(c *cluster) { c.addGroup("other", 2).State.Grew = now.Add(-9 * time.Minute) }), ""},
		"not soon after a failure":   {after(due, true, func(c *cluster) { c.g().State.Removing = []string{"i-00"} }), ""},
		"three minutes after one":    {after(due, true, func(c *cluster) { c.g().State.RemovalFailed = now.Add(-3 * time.Minute) }), removed},
		"at once after a removal":    {after(due, true, func(c *cluster) { c.g().State.Removing = []string{"i-gone"} }), removed},
		"ten at once":                {many, "remove i-00 i-01 i-02 i-03 i-04 i-05 i-06 i-07 i-08 i-09"},
		"within maxDisrupted":        {func(c *cluster) { many(c); c.Shrink.DrainsAllowed = 2 }, "remove i-00 i-01"},
		"one that needs a drain":     {carrying("100m", "", func(c *cluster) { c.addPods(1, c.addNode(due), "200m", ""); c.addNode(due) }), removed + ", remove i-03"},
	}.run(t)
}

func TestWhichPodsKeepANode(t *testing.T) {
	const (
		bare, orphan = "ownerReferences: []", "ownerReferences: [{kind: Job, uid: gone, controller: true}]"
		forAnHour    = "metadata: {annotations: {karpenter.sh/do-not-disrupt: 1h}}\n"
		local        = "\nspec: {volumes: [{name: cache, emptyDir: {}}, {name: ram, emptyDir: {medium: Memory}}]}"
	)
	budget := func(allowed string) func(*cluster) {
		return func(c *cluster) {
			c.Shrink.Budgets = []*policyv1.PodDisruptionBudget{{}}
			merge(c.Shrink.Budgets[0], "{metadata: {namespace: "+c.Pods[0].Namespace+"}, spec: {selector: {}}, status: {disruptionsAllowed: "+allowed+"}}")
		}
	}
	cases{
		"a mirror pod":            {carrying("1", "metadata: {annotations: {kubernetes.io/config.mirror: x}, "+bare+"}"), removed},
		"one marked as a daemon":  {carrying("1", annotated("daemonset-pod", "true")+", "+bare+"}"), removed},
		"a finished pod":          {carrying("1", "metadata: {"+bare+"}\nstatus: {phase: Succeeded}"), removed},
		"one overdue":             {carrying("1", "metadata: {deletionTimestamp: '2026-06-01T11:59:29Z', "+bare+"}"), removed},
		"one not yet overdue":     {carrying("1", "metadata: {deletionTimestamp: '2026-06-01T11:59:31Z', "+bare+"}"), ""},
		"not safe to evict":       {carrying("1", annotated("safe-to-evict", "false")+"}"), ""},
		"safe on completion":      {carrying("1", annotated("safe-to-evict", "on-completion")+"}"), ""},
		"do not disrupt":          {carrying("1", "metadata: {annotations: {karpenter.sh/do-not-disrupt: 'true'}}"), ""},
		"protected for a while":   {carrying("1", forAnHour+"status: {startTime: '2026-06-01T11:01:00Z'}"), ""},
		"protected no longer":     {carrying("1", forAnHour+"status: {startTime: '2026-06-01T11:00:00Z'}"), removed},
		"a Job's":                 {carrying("1", "spec: {restartPolicy: Never}"), ""},
		"an expendable bare pod":  {carrying("1", "metadata: {"+bare+"}\nspec: {priority: -11}"), ""},
		"safe to evict":           {carrying("1", annotated("safe-to-evict", "true")+", "+bare+"}"+local, budget("0")), removed},
		"safe, but an orphan":     {carrying("1", annotated("safe-to-evict", "true")+", "+orphan+"}"), ""},
		"no controller":           {carrying("1", "metadata: {"+bare+"}"), ""},
		"a spent budget":          {carrying("1", "", budget("0")), ""},
		"a budget with room":      {carrying("1", "", budget("1")), removed},
		"a young system pod":      {carrying("1", "metadata: {namespace: kube-system}"), ""},
		"an old one":              {carrying("1", "metadata: {namespace: kube-system, creationTimestamp: '2026-06-01T11:00:00Z'}"), removed},
		"one with a budget":       {carrying("1", "metadata: {namespace: kube-system}", budget("1")), removed},
		"local data":              {carrying("1", local), ""},
		"a host path":             {carrying("1", "spec: {volumes: [{name: logs, hostPath: {path: /}}]}"), ""},
		"local data that is safe": {carrying("1", annotated("safe-to-evict-local-volumes", "logs,cache")+"}"+local), removed},
	}.run(t)
}

func TestANodeIsMarkedWhileItIsUnneededAndItsReasonIsKept(t *testing.T) {
	c := newCluster()
	c.addNode(0)
	c.addPods(1, c.addNode(time.Minute), "1", "metadata: {ownerReferences: []}")
	c.addPods(1, c.addNode(0), "2", "")
	p := plan.Decide(c.Snapshot)
	if len(p.Marks) != 2 || !p.Marks[0].Since.IsZero() || p.Marks[1].Since != now || p.Marks[1].Node.Name != "00" {
		t.Errorf("got the marks %+v", p.Marks)
	}
	if s := p.States["g"]; s.Busy != 1 || s.Kept[0].Reason != "pod default/p1 on node 01 has no controller that would replace it" || !strings.Contains(s.Kept[1].Reason, "goes at 2026-06-01T12:10:00Z") {
		t.Errorf("got %+v", s)
	}
}

func TestVolumesAreReadOnlyWhenANodeWouldGo(t *testing.T) {
	c := newCluster()
	c.addPods(1, c.addNode(0), "2", "")
	if plan.Decide(c.Snapshot).NeedsVolumes {
		t.Error("a busy cluster asks for the volumes")
	}
	c.addNode(0)
	if !plan.Decide(c.Snapshot).NeedsVolumes {
		t.Error("a node is marked unneeded without the volumes")
	}
}
