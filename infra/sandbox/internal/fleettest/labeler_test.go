package fleettest_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
	sandbox "github.com/nodedrover/drover/infra/sandbox/internal/world"
	"github.com/nodedrover/drover/shared/feature/nfd"
	"github.com/nodedrover/drover/shared/kube/nodemodel"
)

func rules(list string) string {
	return "{apiVersion: " + nfd.APIVersion + ", kind: NodeFeatureRule, metadata: {name: rules}, spec: {rules: [" + list + "]}}"
}

// install puts an object in the cluster, with its CRD.
func (w world) install(resource, manifest string) {
	object := &unstructured.Unstructured{}
	w.must(yaml.Unmarshal([]byte(manifest), object))
	gvk := object.GroupVersionKind()
	kind := w.Kube.Kind(schema.GroupVersionResource{Group: gvk.Group, Version: gvk.Version, Resource: resource})
	if kind == nil {
		kind = k8s.CustomKind(gvk, resource, object.GetNamespace() != "", true)
		w.Kube.Serve(kind)
	}
	w.Kube.Put(kind, object)
}

func (w world) label(key string) string { return w.first().Kubelet.Node().Labels[nfd.Prefix+key] }

func nodeFeature(name, node string) string {
	return fmt.Sprintf(`{apiVersion: %s, kind: NodeFeature, metadata: {name: %s, namespace: default, labels: {%s: %q}}, spec: {features: {attributes: {vendor.card: {elements: {count: "2"}}}}}}`,
		nfd.APIVersion, name, nfd.NodeNameLabel, node)
}

func TestLiveObjectsCountAndOnlyTheGroupsNodesAreWritten(t *testing.T) {
	w := start(t, web())
	other := w.AddGroup(sandbox.OwnersGroup{Name: "other", Size: 1}).Members()[0]
	for i, node := range []string{w.first().NodeName(), other.NodeName(), "gone"} {
		w.install("nodefeatures", nodeFeature(fmt.Sprint("agent-", i), node))
	}
	w.install("nodefeaturerules", rules("{name: broken, matchFeatures: [{feature: a.b, matchName: {op: Near}}]}, "+
		"{name: cards, labels: {cards: '@vendor.card.count'}, extendedResources: {v.io/cards: '@vendor.card.count'}, matchFeatures: [{feature: vendor.card}]}"))
	w.Run(90 * time.Second)
	cards := w.first().Kubelet.Node().Status.Allocatable["v.io/cards"]
	w.want(w.label("cards") == "2" && cards.Value() == 2 && other.Kubelet.Node().Annotations == nil, "got %v", w.first().Kubelet.Node())
	w.quiet(10*time.Minute, func() {})
	w.want(w.Said("labeler", `rule "broken" of rules is void`) == 1, "the broken rule was not told of once")
}

func TestAFailedReadRemovesNoLabel(t *testing.T) {
	w := start(t, web())
	w.install("nodefeaturerules", rules("{name: all, labels: {k: v}}"))
	w.Run(90 * time.Second)
	for _, action := range []string{"k8s:list nodefeaturerules", "k8s:list nodefeatures", "k8s:list pods", "autoscaling:"} {
		stop := w.fail(action)
		w.Run(3 * time.Minute)
		stop()
		w.want(w.label("k") == "v" && w.label("kernel-version.major") == "6", "without %s, got %v", action, w.first().Kubelet.Node().Labels)
	}
}

func TestTheLabelerStandsAsideForAMasterAndWithNoPublish(t *testing.T) {
	for name, settings := range map[string]string{"master": "", "noPublish": "features: {noPublish: true}"} {
		t.Run(name, func(t *testing.T) {
			w := start(t, cluster(settings), web("labels: {node-role.kubernetes.io/web: x}"))
			if name == "master" {
				w.Kube.Deploy(k8s.Workload{Name: "nfd-master", Replicas: 1})
			}
			w.install("nodefeaturerules", rules("{name: all, labels: {k: v}}"))
			w.Kube.EditNode(w.first().NodeName(), func(n *corev1.Node) { delete(n.Labels, "node-role.kubernetes.io/web") })
			w.Run(5 * time.Minute)
			w.want(w.label("k") == "" && w.first().Kubelet.Node().Labels["node-role.kubernetes.io/web"] == "x", "got %v", w.first().Kubelet.Node().Labels)
			w.want((w.Said("labeler", "standing aside") == 1) == (name == "master"), "it did not say so once")
		})
	}
}

func TestAFeatureThatIsCertainScalesAGroupFromZero(t *testing.T) {
	const empty = "size: {min: 0, max: 3}"
	w := start(t, web(empty, autoscaled), group("wide", empty, autoscaled, "instanceTypes: [m5.xlarge]"), rules(
		"{name: wide, labels: {wide: 'true'}, matchFeatures: [{feature: ec2.instance, matchExpressions: {vcpus: {op: Gt, value: ['2']}}}]}, "+
			"{name: kernel, labels: {modern: 'true'}, matchFeatures: [{feature: kernel.version}]}"))
	tags := w.Group("wide").Tags()
	w.want(tags[nodemodel.TagPrefix+"label/"+nfd.Prefix+"wide"] == "true" && tags[nodemodel.TagPrefix+"label/"+nfd.Prefix+"modern"] == "", "got %v", tags)
	w.Kube.Deploy(k8s.Workload{Name: "needy", Replicas: 1, NodeSelector: map[string]string{nfd.Prefix + "wide": "true"}})
	w.awaitPods("needy")
	w.want(w.web().Desired() == 0 && w.Group("wide").Desired() == 1, "the wrong group grew")
}

func TestFeatureTagsStayWithinTheLimitOfFifty(t *testing.T) {
	labels := ""
	for i := range 60 {
		labels += fmt.Sprintf("k%d: v, ", i)
	}
	w := start(t, web("labels: {team: a}"), rules("{name: many, labels: {"+labels+"}}"))
	tags := w.web().Tags()
	w.want(len(tags) == 49 && tags[nodemodel.TagPrefix+"label/team"] == "a" && w.label("k59") == "v", "got %d tags", len(tags))
	w.must(w.Destroy())
}
