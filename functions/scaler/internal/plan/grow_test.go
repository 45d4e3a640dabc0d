package plan_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/scaler/internal/plan"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/records/autoscale"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

func apart(key string) string {
	return "spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: " + key + ", labelSelector: {matchLabels: {app: a}}}]}}}"
}

func spread(key, more string) string {
	return "spec: {topologySpreadConstraints: [{maxSkew: 1, whenUnsatisfiable: DoNotSchedule, topologyKey: " + key + ", labelSelector: {matchLabels: {app: a}}" + more + "}]}"
}

func pending(n int, cpu, text string) func(*cluster) {
	return func(c *cluster) { c.addPods(n, nil, cpu, text) }
}

func TestGrowing(t *testing.T) {
	const container = "{resources: {requests: {cpu: 1500m}}"
	taint := func(c *cluster) { c.g().Models[0].Spec.Taints = []corev1.Taint{{Key: "team", Effect: "NoSchedule"}} }
	cases{
		"pods are packed":          {pending(5, "1", ""), "g+3"},
		"small pods fill the gaps": {func(c *cluster) { c.addPods(4, nil, "500m", ""); c.addPods(4, nil, "1500m", "") }, "g+4"},
		"a pod that never fits":    {pending(1, "3", ""), ""},
		"an init container":        {pending(2, "100m", "spec: {initContainers: ["+container+"}]}"), "g+2"},
		"a sidecar":                {pending(1, "1", "spec: {initContainers: ["+container+", restartPolicy: Always}]}"), ""},
		"overhead":                 {pending(2, "1", "spec: {overhead: {cpu: 100m}}"), "g+2"},
		"a selector":               {pending(1, "1", "spec: {nodeSelector: {team: a}}"), ""},
		"node affinity": {pending(1, "1", "spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "+
			"{nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: NotIn, values: [a]}]}]}}}}"), ""},
		"a taint": {func(c *cluster) { taint(c); c.addPods(1, nil, "1", "") }, ""},
		"a toleration": {func(c *cluster) {
			taint(c)
			c.addPods(1, nil, "1", "spec: {tolerations: [{key: team, operator: Exists}]}")
		}, "g+1"},
		"a host port":            {pending(3, "1m", "spec: {containers: [{ports: [{hostPort: 80}]}]}"), "g+3"},
		"anti-affinity by host":  {pending(3, "1m", apart(corev1.LabelHostname)), "g+3"},
		"a low priority":         {pending(1, "1", "spec: {priority: -11}"), ""},
		"the lowest that counts": {pending(1, "1", "spec: {priority: -10}"), "g+1"},
		"a delay":                {pending(1, "1", "metadata: {annotations: {cluster-autoscaler.kubernetes.io/pod-scale-up-delay: 2m}}"), ""},
		"a delay that is over":   {pending(1, "1", "metadata: {annotations: {cluster-autoscaler.kubernetes.io/pod-scale-up-delay: 30s}}"), "g+1"},
		"not tried yet":          {pending(1, "1", "status: {conditions: []}"), ""},
		"nodes on their way":     {func(c *cluster) { c.g().Desired = 2; c.addPods(5, nil, "1", "") }, "g+1"},
		"the maximum":            {func(c *cluster) { c.g().Max = 2; c.addPods(9, nil, "1", "") }, "g+2"},
		"the cluster's limit": {func(c *cluster) {
			merge(&c.Cluster.Limits, "cpu: {max: 7}")
			c.addPods(3, c.addNode(0), "2", "")
			c.addPods(9, nil, "1", "")
		}, "g+2"},
		"the least waste":         {func(c *cluster) { c.addGroup("wide", 16); c.addGroup("snug", 3); c.addPods(2, nil, "1500m", "") }, "snug+1"},
		"the next takes the rest": {func(c *cluster) { c.g().Max = 1; c.addGroup("wide", 16); c.addPods(3, nil, "1", "") }, "g+1, wide+1"},
		"another pod's anti-affinity": {func(c *cluster) {
			c.addPods(1, c.addNode(0), "1m", "metadata: {labels: {app: b}}\n"+apart(corev1.LabelTopologyZone))
			c.addPods(1, nil, "2", "")
		}, ""},
		"DaemonSets that suit the node": {func(c *cluster) {
			for _, text := range []string{"containers: [{resources: {limits: {cpu: 500m}}}]", "nodeSelector: {gpu: x}\ncontainers: [" + container + "}]"} {
				c.DaemonSets = append(c.DaemonSets, &appsv1.DaemonSet{})
				merge(&c.DaemonSets[len(c.DaemonSets)-1].Spec.Template.Spec, text)
			}
			c.addPods(2, nil, "1", "")
		}, "g+2"},
		"a node with a startup taint is on its way": {func(c *cluster) {
			n := c.addNode(0)
			n.CreationTimestamp.Time, n.Spec.Taints = now, []corev1.Taint{{Key: "startup-taint.cluster-autoscaler.kubernetes.io/cni", Effect: "NoSchedule"}}
			c.addPods(1, nil, "1", "")
		}, ""},
	}.run(t)
}

func TestGrowingOverZones(t *testing.T) {
	cases{
		"anti-affinity by zone": {pending(5, "1m", apart(corev1.LabelTopologyZone)), "g+3"},
		"a spread with domains": {pending(3, "1m", spread(corev1.LabelTopologyZone, ", minDomains: 3")), "g+3"},
		"a spread by host": {func(c *cluster) {
			c.addPods(1, c.addNode(0), "2", "metadata: {labels: {app: b}}")
			c.addPods(3, nil, "1m", spread(corev1.LabelHostname, ""))
		}, "g+3"},
		"a volume's zone": {func(c *cluster) {
			c.Volumes = map[string]*corev1.NodeSelector{"default/data": {}}
			merge(c.Volumes["default/data"], "nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [b]}]}]")
			c.addPods(1, nil, "1", "spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}")
		}, "g+2"},
	}.run(t, "a", "b", "c")
}

func TestAllScalingHaltsWhileMostNodesAreDown(t *testing.T) {
	down := func(unready, all int) func(*cluster) {
		return func(c *cluster) {
			for i := range all {
				if n := c.addNode(0); i < unready {
					n.Status.Conditions = nil
				}
			}
			c.addGroup("wide", 4)
			c.addPods(1, nil, "3", "")
		}
	}
	cases{"4 of 8": {down(4, 8), ""}, "4 of 9": {down(4, 9), "wide+1"}, "3 of 3": {down(3, 3), "wide+1"}}.run(t)
}

func TestBackoffDoublesToHalfAnHourAndIsForgottenAfterThree(t *testing.T) {
	for last, want := range map[autoscale.Backoff]time.Duration{
		{}: 5 * time.Minute,
		{Since: now.Add(-time.Hour), Length: 5 * time.Minute}:      10 * time.Minute,
		{Since: now.Add(-time.Hour), Length: 20 * time.Minute}:     30 * time.Minute,
		{Since: now.Add(-3 * time.Hour), Length: 30 * time.Minute}: 5 * time.Minute,
	} {
		c := newCluster()
		g := c.g()
		g.Desired, g.Failure, g.State = 2, asg.Failure{At: now}, autoscale.State{Awaiting: true, Grew: now.Add(-time.Minute), Backoff: last}
		c.addPods(1, nil, "1", "")
		if p := plan.Decide(c.Snapshot); asks(p) != "g-2" || p.States["g"].Backoff.Length != want || len(p.Unfit) != 1 {
			t.Errorf("after %+v, got %q and %+v", last, asks(p), p.States["g"])
		}
	}
}

// BenchmarkPlanning has 100 groups that any pod may use, and 200 workloads of
// different sizes, of which one in five has a topology constraint.
func BenchmarkPlanning(b *testing.B) {
	for _, pods := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint("pods=", pods), func(b *testing.B) {
			c := newCluster("a", "b", "c")
			for i := range 99 {
				c.addGroup(fmt.Sprint("g", i), 2<<(i%5), "a", "b", "c").Max = int32(pods / 200)
			}
			for i := range 200 {
				text := fmt.Sprintf("metadata: {namespace: n%d}\n", i) + map[int]string{0: apart(corev1.LabelHostname), 5: spread(corev1.LabelTopologyZone, "")}[i%10]
				c.addPods(pods/200, nil, fmt.Sprint(100+7*i, "m"), text)
			}
			b.ReportAllocs()
			for b.Loop() {
				if p := plan.Decide(c.Snapshot); len(p.Fitted) != pods {
					b.Fatalf("%d of %d pods got a place", len(p.Fitted), pods)
				}
			}
		})
	}
}

func TestGrowingDuringAnUnwind(t *testing.T) {
	// unwinding has three full nodes, of which two are surplus, and a pending pod.
	unwinding := func(ownersMax int32) func(*cluster) {
		return func(c *cluster) {
			for range 3 {
				c.addPods(1, c.addNode(0), "2", "")
			}
			c.addPods(1, nil, "1", "")
			c.g().Record.Unwind = &groupstate.Unwind{Surplus: 2, OwnerMax: ownersMax, RaisedMax: c.g().Max}
		}
	}
	for ownersMax, want := range map[int32][]int32{9: {4}, 3: {3}, 2: {2}, 1: nil} {
		c := newCluster("a")
		unwinding(ownersMax)(c)
		var got []int32
		for _, request := range plan.Decide(c.Snapshot).Intents {
			got = append(got, request.Desired)
		}
		if !slices.Equal(got, want) {
			t.Errorf("with an owner's maximum of %d: got requests for %v, want %v", ownersMax, got, want)
		}
	}
}
