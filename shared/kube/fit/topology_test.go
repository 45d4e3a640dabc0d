package fit_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/kube/fit"
)

// podTerm is a required term about the pods with app=a.
func podTerm(kind, key, more string) string {
	return "spec: {affinity: {" + kind + ": {requiredDuringSchedulingIgnoredDuringExecution: " +
		"[{topologyKey: " + key + ", labelSelector: {matchLabels: {app: a}}, " + more + "}]}}}"
}

// spreadBy is a hard constraint on the pods with app=a, with a skew of 1.
func spreadBy(key, more string) string {
	return "spec: {topologySpreadConstraints: [{topologyKey: " + key +
		", maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: a}}, " + more + "}]}"
}

// A topologyCase tries a pod on host 0. Hosts 0 and 1 are in zone a, and host 2 in zone b.
type topologyCase struct {
	name string
	// placed has the YAML of one pod for some of the hosts.
	placed map[int]string
	// nodes has more YAML for some of the hosts' Nodes.
	nodes map[int]string
	pod   []string
	want  string
}

func (c topologyCase) run(t *testing.T) {
	all := []*corev1.Pod{newPod(t, c.placed[0]), newPod(t, c.placed[1]), newPod(t, c.placed[2]), newPod(t, c.pod...)}
	cluster, pods := fit.New(all, nil)
	var hosts []*fit.Host
	for i, zone := range []string{"a", "a", "b"} {
		hosts = append(hosts, cluster.Add(newNode(t, inZone(zone), c.nodes[i])))
		if _, occupied := c.placed[i]; occupied {
			cluster.Place(pods[i], hosts[i])
		}
	}
	wantVerdict(t, cluster, pods[3], hosts[0], c.want)
}

type on = map[int]string

func TestPodAntiAffinity(t *testing.T) {
	const (
		own    = "its pod anti-affinity rules the place out"
		others = "another pod's anti-affinity rules the place out"
	)
	apart := func(key, more string) []string { return []string{podTerm("podAntiAffinity", key, more)} }
	for _, c := range []topologyCase{
		{name: "a match in the zone", placed: on{1: ""}, pod: apart("zone", ""), want: own},
		{name: "a match in another zone", placed: on{2: ""}, pod: apart("zone", "")},
		{name: "a terminating match", placed: on{1: terminating}, pod: apart("zone", ""), want: own},
		{name: "no match", placed: on{1: otherApp}, pod: apart("zone", "")},
		{name: "a match on the host", placed: on{0: ""}, pod: apart(corev1.LabelHostname, ""), want: own},
		{name: "another host with the same hostname label", placed: on{1: ""}, pod: apart(corev1.LabelHostname, "")},
		{name: "a key that the nodes lack", placed: on{0: ""}, pod: apart("rack", "")},
		{name: "another namespace", placed: on{1: elsewhere}, pod: apart("zone", "")},
		{name: "a listed namespace", placed: on{1: elsewhere}, pod: apart("zone", "namespaces: [third, other]"), want: own},
		{name: "an unlisted namespace", placed: on{1: ""}, pod: apart("zone", "namespaces: [third, other]")},
		{name: "a namespace selector", placed: on{1: elsewhere}, pod: apart("zone", "namespaceSelector: {}"), want: own},
		{name: "a neighbour's term", placed: on{1: apart("zone", "")[0]}, want: others},
		{name: "the term of a pod in another zone", placed: on{2: apart("zone", "")[0]}},
		{name: "a neighbour's term about other pods", placed: on{1: apart("zone", "")[0]}, pod: []string{otherApp}},
	} {
		t.Run(c.name, c.run)
	}
}

func TestPodAffinity(t *testing.T) {
	const unmet = "its pod affinity is not met"
	near := podTerm("podAffinity", "zone", "")
	for _, c := range []topologyCase{
		{name: "a match in the zone", placed: on{1: ""}, pod: []string{near}},
		{name: "a match in another zone", placed: on{2: ""}, pod: []string{near}, want: unmet},
		{name: "the first of its kind", pod: []string{near}},
		{name: "no match for a pod of another kind", pod: []string{near, otherApp}, want: unmet},
		{name: "a key that the node lacks", pod: []string{podTerm("podAffinity", "rack", "")}, want: unmet},
	} {
		t.Run(c.name, c.run)
	}
}

func TestTopologySpread(t *testing.T) {
	const (
		uneven  = "its topology spread would be too uneven"
		onlyInA = "spec: {nodeSelector: {zone: a}}"
		soft    = "spec: {topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, labelSelector: {}}]}"
	)
	byZone := func(more string, texts ...string) []string { return append(texts, spreadBy("zone", more)) }
	revision := func(r string) string { return "metadata: {labels: {revision: " + r + "}}" }
	for _, c := range []topologyCase{
		{name: "the first pod", pod: byZone("")},
		{name: "the fuller zone", placed: on{1: ""}, pod: byZone(""), want: uneven},
		{name: "even zones", placed: on{1: "", 2: ""}, pod: byZone("")},
		{name: "two against one", placed: on{0: "", 1: "", 2: ""}, pod: byZone(""), want: uneven},
		{name: "a preference", placed: on{1: ""}, pod: []string{soft}},
		{name: "a pod that its selector does not match", placed: on{1: ""}, pod: byZone("", otherApp)},
		{name: "a terminating pod does not count", placed: on{1: terminating}, pod: byZone("")},
		{name: "nor one of another namespace", placed: on{1: elsewhere}, pod: byZone("")},
		{name: "by host", placed: on{0: "", 2: ""}, pod: []string{spreadBy(corev1.LabelHostname, "")}, want: uneven},
		{name: "a key that the node lacks", pod: []string{spreadBy("rack", "")}, want: uneven},
		{name: "enough domains", placed: on{1: "", 2: ""}, pod: byZone("minDomains: 2")},
		{name: "too few domains", placed: on{1: "", 2: ""}, pod: byZone("minDomains: 3"), want: uneven},
		{name: "too few domains, within the skew", pod: byZone("minDomains: 3")},
		{name: "the same revision", placed: on{1: revision("new")}, pod: byZone("matchLabelKeys: [revision]", revision("new")), want: uneven},
		{name: "another revision", placed: on{1: revision("old")}, pod: byZone("matchLabelKeys: [revision]", revision("new"))},
		{name: "a zone that the pod cannot use", placed: on{1: ""}, pod: byZone("", onlyInA)},
		{name: "node affinity honoured", placed: on{1: ""}, pod: byZone("nodeAffinityPolicy: Honor", onlyInA)},
		{name: "node affinity ignored", placed: on{1: ""}, pod: byZone("nodeAffinityPolicy: Ignore", onlyInA), want: uneven},
		{name: "a tainted zone", placed: on{1: ""}, nodes: on{2: tainted}, pod: byZone(""), want: uneven},
		{name: "taints ignored", placed: on{1: ""}, nodes: on{2: tainted}, pod: byZone("nodeTaintsPolicy: Ignore"), want: uneven},
		{name: "taints honoured", placed: on{1: ""}, nodes: on{2: tainted}, pod: byZone("nodeTaintsPolicy: Honor")},
	} {
		t.Run(c.name, c.run)
	}
}

func TestAZoneLeavesASpreadWithItsLastHost(t *testing.T) {
	const uneven = "its topology spread would be too uneven"
	pod := newPod(t, spreadBy("zone", ""))
	cluster, pods := fit.New([]*corev1.Pod{pod, pod}, nil)
	inA := cluster.Add(newNode(t, inZone("a")))
	cluster.Place(pods[0], inA)
	first := cluster.Add(newNode(t, inZone("b")))
	second := cluster.Add(newNode(t, inZone("b")))
	mark := cluster.Mark()

	cluster.Remove(first)
	wantVerdict(t, cluster, pods[1], inA, uneven)
	cluster.Remove(second)
	wantVerdict(t, cluster, pods[1], inA, "")
	cluster.Undo(mark)
	wantVerdict(t, cluster, pods[1], inA, uneven)
}
