//go:build e2e

package speed_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/functions"
	"github.com/nodedrover/drover/infra/e2e/internal/bed"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
	"github.com/nodedrover/drover/shared/platform/clock"
)

// BenchmarkLargeCluster gives the real binaries the passes that read most: a new image
// is out, and an instance is launching. Each node has ten pods.
func BenchmarkLargeCluster(t *testing.B) {
	b := bed.New(t)
	b.StartKube()
	m := b.StartMoto()
	m.Table()
	manifests := []string{manifesttest.Cluster(""), manifesttest.Class(""), manifesttest.Group("web", "size: {min: 1, max: 10000}\nautoscale: {enabled: true}")}
	m.Deploy(manifests...)
	b.Lambda.Only("none")
	bed.Get(b.Lambda.Tick("lifecycle"))(b)
	described := b.LastAnswer("DescribeAutoScalingGroups")
	stubInstances(b)
	have := 0
	for _, nodes := range []int{500, 5000} {
		populate(b, have, nodes)
		have = nodes
		m.Publish()
		answer := enlarged(described, nodes)
		b.Stub("DescribeAutoScalingGroups", func(bed.Call) (int, string) { return http.StatusOK, answer })
		for _, spec := range functions.All() {
			if spec.Name == "provision" || spec.Name == "interruption" {
				continue // Neither reads the cluster's nodes.
			}
			b.Load(manifests...)
			pages := func() int { return b.Kube.Requests(bed.User, "/nodes?continue=") }
			before, longest := pages(), time.Duration(0)
			for range 3 {
				_, took, err := b.Lambda.Time(spec.Name, bed.Event("aws.events", events.Scheduled{}))
				b.Must(err)
				longest = max(longest, took)
			}
			if wantNoFailure(b, spec.Name); spec.Kubernetes && pages() == before {
				t.Errorf("%s did not page through the %d Nodes", spec.Name, nodes)
			}
			memory := b.Lambda.PeakMB(spec.Name)
			t.Run(fmt.Sprintf("%d-nodes/%s", nodes, spec.Name), func(t *testing.B) {
				t.ReportMetric(0, "ns/op")
				t.ReportMetric(longest.Seconds(), "s-longest")
				t.ReportMetric(memory, "MB")
			})
		}
	}
}

func largeID(n int) string { return fmt.Sprintf("i-%017d", n) }

// enlarged gives moto's group of one instance many, since moto would take too long
// to launch them. The last is in the launch hook, and has no Node yet.
func enlarged(described string, nodes int) string {
	member := regexp.MustCompile(`(?s)<Instances>(.*)</Instances>`).FindStringSubmatch(described)[1]
	id := regexp.MustCompile(`\bi-[0-9a-f]+`).FindString(member)
	var members strings.Builder
	for n := range nodes {
		members.WriteString(strings.ReplaceAll(member, id, largeID(n)))
	}
	members.WriteString(strings.NewReplacer(id, largeID(nodes), "InService", "Pending:Wait").Replace(member))
	return strings.NewReplacer(member, members.String(), "<DesiredCapacity>1<", fmt.Sprintf("<DesiredCapacity>%d<", nodes+1)).Replace(described)
}

// populate adds Nodes with ten pods each.
func populate(b *bed.Bed, from, to int) {
	const replicas = 5
	b.Must(clock.Real{}.Each(to-from, 16, func(i int) error {
		name := nodeOf(largeID(from + i))
		if _, err := b.Kube.Core.Nodes().Create(b.T.Context(), fullNode(name, largeID(from+i)), metav1.CreateOptions{}); err != nil {
			return err
		}
		for n := range 10 {
			if _, err := b.Kube.Core.Pods(metav1.NamespaceDefault).Create(b.T.Context(), fullPod(name, (from+i)/replicas*10+n), metav1.CreateOptions{}); err != nil {
				return err
			}
		}
		return nil
	}))
	b.Await(10*time.Minute, func() string {
		if len(bed.Get(b.Kube.Core.Pods("").List(b.T.Context(), metav1.ListOptions{FieldSelector: "status.phase=Pending", Limit: 1}))(b).Items) > 0 {
			return "some pods have not started"
		}
		return ""
	})
}

// fullNode has the labels and the list of images that make a real Node large.
func fullNode(name, id string) *corev1.Node {
	node := bed.Node(name, id, bed.Zones[0])
	for n := range 20 {
		node.Labels[fmt.Sprint("example.com/label-", n)] = "a-usual-value"
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{fmt.Sprintf("registry.example.com/team/image@sha256:%064d", n), "registry.example.com/team/image:v1.2.3"}})
	}
	return node
}

// fullPod has about what a Deployment's pod has. Its ReplicaSet is named, but not made.
func fullPod(node string, deployment int) *corev1.Pod {
	const hash = "5d9c7b6f48"
	name := fmt.Sprint("load-", deployment)
	pod := bed.Pod(name, node)
	pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: name + "-" + hash, UID: types.UID(name), Controller: new(true)}}
	main := &pod.Spec.Containers[0]
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")}
	main.Resources, main.Ports = corev1.ResourceRequirements{Requests: requests, Limits: requests}, []corev1.ContainerPort{{ContainerPort: 8080}}
	for n := range 5 {
		pod.Labels[fmt.Sprint("example.com/label-", n)], pod.Annotations[fmt.Sprint("example.com/note-", n)] = "a-usual-value", strings.Repeat("x", 60)
		main.Env = append(main.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", n), Value: strings.Repeat("x", 40)})
	}
	pod.Spec.Volumes = []corev1.Volume{{Name: "settings", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "settings"}}}}
	main.VolumeMounts = []corev1.VolumeMount{{Name: "settings", MountPath: "/etc/settings"}}
	return pod
}
