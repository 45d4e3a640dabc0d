package census_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/nodedrover/drover/functions/groups/internal/census"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/kube/workload"
	"github.com/nodedrover/drover/shared/platform/state"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

var now = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

// These are laid over a pod.
const (
	ready      = "status: {conditions: [{type: Ready, status: 'True'}]}"
	daemon     = "metadata: {ownerReferences: [{kind: DaemonSet, name: agent, controller: true}]}"
	job        = "spec: {restartPolicy: Never}"
	exiting    = "metadata: {deletionTimestamp: '2026-06-01T12:00:00Z'}"
	expendable = "spec: {priority: -11}"
)

type records = map[string]state.Record[groupstate.Workload]

// A cluster is what a census is taken of.
type cluster struct {
	t     *testing.T
	nodes map[string]*corev1.Node
	pods  []*corev1.Pod
}

// newCluster has nodes of 4 CPUs and 4 GiB, each of which is newer than the one before.
func newCluster(t *testing.T, nodes ...string) *cluster {
	c := &cluster{t: t, nodes: map[string]*corev1.Node{}}
	for i, name := range nodes {
		node := overlay(t, &corev1.Node{}, "status: {allocatable: {cpu: '4', memory: 4Gi, pods: '110'}}")
		node.Name = name
		node.Labels = map[string]string{corev1.LabelHostname: name}
		node.CreationTimestamp = metav1.NewTime(now.Add(time.Duration(i-len(nodes)) * time.Hour))
		c.nodes["i-"+name] = node
	}
	return c
}

func (c *cluster) node(name string) *corev1.Node { return c.nodes["i-"+name] }

// pod adds a pod of the StatefulSet whose name is the pod's up to its dash.
func (c *cluster) pod(name, node string, cpus int64, overlays ...string) *corev1.Pod {
	owner, _, _ := strings.Cut(name, "-")
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: "default", Name: name, Labels: map[string]string{"app": owner},
		OwnerReferences: []metav1.OwnerReference{{Kind: "StatefulSet", Name: owner, Controller: new(true)}},
	}}
	pod.Spec.NodeName = node
	requests := corev1.ResourceList{corev1.ResourceCPU: *resource.NewQuantity(cpus, resource.DecimalSI)}
	pod.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}
	c.pods = append(c.pods, overlay(c.t, pod, overlays...))
	return pod
}

func (c *cluster) census() *census.Census { return census.New(now, c.pods, nil, records{}) }

// overlay lays each text of YAML over the value.
func overlay[T any](t *testing.T, value *T, texts ...string) *T {
	t.Helper()
	for _, text := range texts {
		if err := yaml.UnmarshalStrict([]byte(text), value); err != nil {
			t.Fatal(err)
		}
	}
	return value
}

func namesOf[T metav1.Object](objects []T) string {
	var names []string
	for _, object := range objects {
		names = append(names, object.GetName())
	}
	return strings.Join(names, " ")
}

func TestPodsAreFoundByNodeWorkloadAndDaemonSet(t *testing.T) {
	const justCrashed = "status: {containerStatuses: [{lastState: {terminated: {startedAt: '2026-06-01T11:59:00Z', finishedAt: '2026-06-01T11:59:30Z'}}}]}"
	c := newCluster(t)
	c.pod("web-0", "a", 1, ready)
	c.pod("web-1", "", 1)
	c.pod("db-0", "b", 1, ready, justCrashed)
	c.pod("agent-a", "a", 1, daemon)
	c.pod("report", "b", 1, job)
	all := c.census()
	for _, test := range []struct {
		name string
		pods []*corev1.Pod
		want string
	}{
		{"a node has pods of every kind", all.On("a"), "web-0 agent-a"},
		{"a pending pod is on no node", all.On(""), "web-1"},
		{"a workload includes its pending pod", all.Of("default/StatefulSet/web"), "web-0 web-1"},
		{"pods without a workload do not form one", all.Of(""), ""},
		{"a DaemonSet has its own pods", all.OfDaemonSet("default/agent"), "agent-a"},
		{"its namesake in another namespace has none", all.OfDaemonSet("other/agent"), ""},
		{"pods without a DaemonSet do not form one", all.OfDaemonSet(""), ""},
		{"a workload's pod is unsteady if it is not ready or has just crashed", all.Unsteady(), "web-1 db-0"},
	} {
		if got := namesOf(test.pods); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
	if got := all.Size(); got != 5 {
		t.Errorf("got %d pods, want 5", got)
	}
}

func TestNodesAreFoundByName(t *testing.T) {
	c := newCluster(t, "a", "b")
	got := c.census().ByName(c.nodes)
	if len(got) != 2 || got["a"] != c.node("a") || got["b"] != c.node("b") {
		t.Errorf("got %v, want a and b", got)
	}
}

func TestABudgetCoversThePodsThatItSelectsInItsNamespace(t *testing.T) {
	var budgets []*policyv1.PodDisruptionBudget
	for _, text := range []string{
		"{metadata: {namespace: default, name: web}, spec: {selector: {matchLabels: {app: web}}}}",
		"{metadata: {namespace: default, name: db}, spec: {selector: {matchLabels: {app: db}}}}",
		"{metadata: {namespace: default, name: everything}, spec: {selector: {}}}",
		"{metadata: {namespace: default, name: nothing}}",
		"{metadata: {namespace: default, name: malformed}, spec: {selector: {matchExpressions: [{key: app, operator: Like}]}}}",
		"{metadata: {namespace: other, name: elsewhere}, spec: {selector: {}}}",
	} {
		budgets = append(budgets, overlay(t, &policyv1.PodDisruptionBudget{}, text))
	}
	c := newCluster(t)
	pod := c.pod("web-0", "a", 1)
	if got, want := namesOf(census.New(now, c.pods, budgets, nil).Budgets(pod)), "web everything"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheNextDecisionSeesTheRecordsOfAnAcceptedClaim(t *testing.T) {
	all := census.New(now, nil, nil, records{
		"web":  {ID: "web", Value: groupstate.Workload{ID: "web"}},
		"db":   {ID: "db", Value: groupstate.Workload{ID: "db", Back: true}},
		"gone": {ID: "gone", Value: groupstate.Workload{ID: "gone"}},
	})
	all.Accept(census.Claims{Records: map[workload.ID]groupstate.Workload{"api": {ID: "api", Group: "prod"}, "gone": {}}})
	if got := all.Record("api").Group; got != "prod" {
		t.Errorf("got the group %q, want prod", got)
	}
	moving := func(record groupstate.Workload) bool { return !record.Back }
	if got, want := all.Recorded(moving), []workload.ID{"api", "web"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAChangedRecordIsHandedOutOnceToBeStored(t *testing.T) {
	all := census.New(now, nil, nil, records{"db": {ID: "db", Value: groupstate.Workload{ID: "db"}}})
	all.Accept(census.Claims{Records: map[workload.ID]groupstate.Workload{"web": {ID: "web"}, "gone": {}}})
	var got []string
	for _, record := range all.Unstored() {
		got = append(got, record.ID+"="+record.Value.ID)
	}
	if want := []string{"gone=", "web=web"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	all.Stored(state.Record[groupstate.Workload]{ID: "web", Value: groupstate.Workload{ID: "web", Back: true}})
	if !all.Record("web").Back {
		t.Error("got the claimed record, want the stored one")
	}
	if again := all.Unstored(); len(again) != 0 {
		t.Errorf("got %v again, want none", again)
	}
}

func TestPermitsAreTheNodesUntilAClaimReplacesThem(t *testing.T) {
	c := newCluster(t, "a")
	drain.Permits{Left: []workload.ID{"web"}}.Write(c.node("a"))
	all := c.census()
	if got, want := all.Permits(c.node("a")).Left, []workload.ID{"web"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	all.Accept(census.Claims{Permits: map[string]drain.Permits{"a": {}}})
	if got := all.Permits(c.node("a")).Left; len(got) != 0 {
		t.Errorf("after the claim, got %v, want none", got)
	}
}

func TestEachNodeHasItsOwnDrain(t *testing.T) {
	c := newCluster(t, "a", "b")
	c.drain("a", time.Minute)
	all := c.census()
	for name, want := range map[string]drain.Phase{"a": drain.Draining, "b": drain.None} {
		if got := all.Drain(c.node(name)).Phase; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
