package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/nodedrover/drover/functions/scaler/internal/plan"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/kube/trim"
	"github.com/nodedrover/drover/shared/records/autoscale"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
)

var now = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

func merge(into any, text string) {
	if err := yaml.UnmarshalStrict([]byte(text), into); err != nil {
		panic(err)
	}
}

func node(name, zone string, cpus int) *corev1.Node {
	room := corev1.ResourceList{"cpu": *resource.NewQuantity(int64(cpus), ""), "memory": *resource.NewQuantity(int64(cpus)<<32, ""), "pods": resource.MustParse("110")}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, CreationTimestamp: metav1.NewTime(now.Add(-time.Hour)), Annotations: map[string]string{},
			Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelTopologyZone: zone},
		},
		Spec:   corev1.NodeSpec{ProviderID: "aws:///" + zone + "/i-" + name},
		Status: corev1.NodeStatus{Capacity: room, Allocatable: room.DeepCopy(), Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
}

// cluster is a snapshot under construction. Its first group is g, of 2-CPU nodes.
type cluster struct{ plan.Snapshot }

func newCluster(zones ...string) *cluster {
	c := &cluster{plan.Snapshot{Now: now, Shrink: &plan.Shrinking{DrainsAllowed: 100, Owners: map[k8stypes.UID]bool{"live": true}}}}
	c.addGroup("g", 2, zones...)
	return c
}

func (c *cluster) addGroup(name string, cpus int, zones ...string) *plan.Group {
	g := plan.Group{Group: &asg.Group{Name: name, Spec: &config.NodeGroup{}, Max: 10_000, Tags: map[string]string{}}}
	if len(zones) == 0 {
		zones = []string{"a"}
	}
	for _, zone := range zones {
		g.Models = append(g.Models, node("new-"+name, zone, cpus))
	}
	c.Groups = append(c.Groups, g)
	return &c.Groups[len(c.Groups)-1]
}

func (c *cluster) g() *plan.Group { return &c.Groups[0] }

// addNode adds a node to g that has been unneeded for a time, unless that is zero.
func (c *cluster) addNode(unneeded time.Duration) *corev1.Node {
	n, g := node(fmt.Sprintf("%02d", len(c.Nodes)), "a", 2), c.g()
	if unneeded > 0 {
		autoscale.MarkUnneeded(n, now.Add(-unneeded))
	}
	g.Members = append(g.Members, asg.Member{ID: "i-" + n.Name, Zone: "a", State: types.LifecycleStateInService, Weight: 1})
	g.Desired++
	c.Nodes = append(c.Nodes, n)
	return n
}

// addPods adds replicated pods, on a node or pending, with some YAML laid over them.
func (c *cluster) addPods(n int, on *corev1.Node, cpu, text string) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Labels: map[string]string{"app": "a"}, CreationTimestamp: metav1.NewTime(now.Add(-time.Minute)),
			OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", UID: "live", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse(cpu)}}}}},
	}
	if on != nil {
		pod.Spec.NodeName = on.Name
	} else {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable}}
	}
	merge(pod, text)
	for range n {
		c.Pods = append(c.Pods, pod.DeepCopy())
		c.Pods[len(c.Pods)-1].Name = fmt.Sprint("p", len(c.Pods))
	}
}

// with arranges a cluster in steps.
func with(steps ...func(*cluster)) func(*cluster) {
	return func(c *cluster) {
		for _, step := range steps {
			step(c)
		}
	}
}

// dueNodes adds empty nodes to g whose time has come.
func dueNodes(n int) func(*cluster) {
	return func(c *cluster) {
		for range n {
			c.addNode(due)
		}
	}
}

// editNode lays YAML over the node with that index.
func editNode(i int, text string) func(*cluster) {
	return func(c *cluster) { merge(c.Nodes[i], text) }
}

func age(i int, d time.Duration) func(*cluster) {
	return func(c *cluster) { c.Nodes[i].CreationTimestamp.Time = now.Add(-d) }
}

func memberState(i int, state types.LifecycleState) func(*cluster) {
	return func(c *cluster) { c.g().Members[i].State = state }
}

func limits(text string) func(*cluster) {
	return func(c *cluster) { merge(&c.Cluster.Limits, text) }
}

func disruptions(list ...groupstate.Disruption) func(*cluster) {
	return func(c *cluster) { c.g().Record.Disruptions = list }
}

// otherGroup adds an empty group that cannot grow.
func otherGroup(change func(*plan.Group)) func(*cluster) {
	return func(c *cluster) {
		g := c.addGroup("other", 2)
		g.Max = 0
		change(g)
	}
}

func held(c *cluster) { c.g().Tags["k8s.io/cluster-autoscaler/enabled"] = "" }

const (
	notReady = "status: {conditions: []}"
	cordoned = "spec: {unschedulable: true}"
)

// asks spells the intents as g+2, g-1 or "remove i-00".
func asks(p plan.Plan) string {
	var list []string
	for _, i := range p.Intents {
		if i.Kind == intent.Resize {
			list = append(list, fmt.Sprintf("%s%+d", i.Group, i.Desired-i.From))
		} else {
			list = append(list, "remove "+strings.Join(i.Instances, " "))
		}
	}
	slices.Sort(list)
	return strings.Join(list, ", ")
}

type cases map[string]struct {
	arrange func(*cluster)
	want    string
}

func (all cases) run(t *testing.T, zones ...string) { all.compare(t, asks, zones...) }

// compare checks what view makes of each plan.
func (all cases) compare(t *testing.T, view func(plan.Plan) string, zones ...string) {
	for name, c := range all {
		t.Run(name, func(t *testing.T) {
			s := newCluster(zones...)
			c.arrange(s)
			if p := plan.Decide(s.Snapshot); view(p) != c.want {
				t.Errorf("got %q, want %q; %+v", view(p), c.want, p.States)
			}
			trimmer := trim.New()
			for i, pod := range s.Pods {
				s.Pods[i] = trimmer.Trim(pod)
			}
			if p := plan.Decide(s.Snapshot); view(p) != c.want {
				t.Errorf("with trimmed pods, got %q, want %q; %+v", view(p), c.want, p.States)
			}
		})
	}
}
