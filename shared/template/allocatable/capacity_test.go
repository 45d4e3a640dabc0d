package allocatable_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/nodedrover/drover/shared/aws/instancetype"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
	"github.com/nodedrover/drover/shared/template/allocatable"
)

func machine(vcpus int32, mib int64, interfaces, addresses int32) instancetype.Type {
	return instancetype.Type{
		Name: "test.large", Architecture: instancetype.AMD64, VCPUs: vcpus, MemoryMiB: mib,
		Network: instancetype.Network{Cards: []instancetype.Card{{Interfaces: interfaces}}, IPv4PerInterface: addresses},
	}
}

var m5xlarge = machine(4, 16384, 4, 15)

// model reads a class of the family with more fields, and the Cluster's spec.
func model(t *testing.T, family, fields, settings string) allocatable.Model {
	t.Helper()
	cfg := manifesttest.Parse(t, manifesttest.Cluster(settings), manifesttest.Class("amiSelectorTerms: [{id: ami-1}]\namiFamily: "+family+"\n"+fields))
	return allocatable.New(cfg.Cluster, &cfg.NodeClasses[0], nil)
}

func want(t *testing.T, list corev1.ResourceList, name corev1.ResourceName, amount string) {
	t.Helper()
	if got := list[name]; got.Cmp(resource.MustParse(amount)) != 0 {
		t.Errorf("got %s of %s, want %s", &got, name, amount)
	}
}

func TestPodCounts(t *testing.T) {
	const efaOnly = "networkInterfaces: [{networkCardIndex: 0, deviceIndex: 0, interfaceType: interface}," +
		" {networkCardIndex: 0, deviceIndex: 1, interfaceType: efa-only}, {networkCardIndex: 1, deviceIndex: 0, interfaceType: efa-only}]"
	for name, c := range map[string]struct {
		family, fields, settings string
		written, reported        int32
	}{
		"follow the interfaces":                 {"AL2023", "", "", 58, 58},
		"are the class's own":                   {"AL2023", "kubelet: {maxPods: 10}", "", 10, 10},
		"are 110 on Windows":                    {"Windows2022", "", "", 110, 110},
		"leave out reserved interfaces":         {"AL2023", "", "reservedENIs: 1", 44, 44},
		"are 0 with no interface left":          {"AL2023", "", "reservedENIs: 4", 0, 0},
		"leave out EFA on the first card alone": {"AL2023", efaOnly, "", 44, 44},
		"do not rise with prefixes":             {"AL2023", "ipPrefixCount: 4", "", 58, 58},
		"are capped for each core":              {"AL2023", "kubelet: {podsPerCore: 2}", "", 8, 8},
		"ignore a cap of 0":                     {"AL2023", "kubelet: {podsPerCore: 0}", "", 58, 58},
		"are written unchanged under a cap":     {"AL2023", "kubelet: {maxPods: 100, podsPerCore: 2}", "", 100, 8},
	} {
		t.Run(name, func(t *testing.T) {
			m := model(t, c.family, c.fields, c.settings)
			if got := m.MaxPods(m5xlarge); got != c.written {
				t.Errorf("got maxPods %d, want %d", got, c.written)
			}
			want(t, m.Node(m5xlarge).Allocatable, "pods", fmt.Sprint(c.reported))
		})
	}
}

func TestMaxPodsAgreesWithTheEKSImageForEveryType(t *testing.T) {
	root := os.Getenv("DROVER_CORPUS")
	if root == "" {
		t.Skip("DROVER_CORPUS is not set")
	}
	lines := func(name string) []string {
		data, err := os.ReadFile(filepath.Join(root, "eks-ami", name))
		if err != nil {
			t.Fatal(err)
		}
		return strings.Split(strings.TrimSpace(string(data)), "\n")
	}
	published := map[string]string{}
	for _, line := range lines("eni-max-pods.txt") {
		name, pods, _ := strings.Cut(line, " ")
		published[name] = pods
	}
	m, compared := model(t, "AL2023", "", ""), 0
	for _, line := range lines("instance-info.jsonl") {
		var info struct {
			InstanceType                              string
			DefaultMaxENIs, IPv4AddressesPerInterface int32
		}
		if err := json.Unmarshal([]byte(line), &info); err != nil {
			t.Fatal(err)
		}
		if pods, ok := published[info.InstanceType]; ok {
			compared++
			if got := m.MaxPods(machine(2, 0, info.DefaultMaxENIs, info.IPv4AddressesPerInterface)); fmt.Sprint(got) != pods {
				t.Errorf("%s: got %d pods, want %s", info.InstanceType, got, pods)
			}
		}
	}
	if compared < 1191 {
		t.Errorf("compared %d types, want at least 1191", compared)
	}
}

func TestMemoryLosesTheOverheadAndGravitonsShare(t *testing.T) {
	want(t, model(t, "AL2023", "", "").Node(m5xlarge).Capacity, "memory", "15155Mi")
	graviton := m5xlarge
	graviton.Architecture = instancetype.ARM64
	want(t, model(t, "AL2023", "", "").Node(graviton).Capacity, "memory", "15096Mi")
	want(t, model(t, "AL2023", "", "memoryOverheadPercent: 0").Node(graviton).Capacity, "memory", "16320Mi")
}

func TestReservedCPUFallsWithEachCore(t *testing.T) {
	for vcpus, cpu := range map[int32]string{1: "60m", 2: "70m", 4: "80m", 96: "310m"} {
		reserved := model(t, "AL2023", "", "").Node(machine(vcpus, 1024, 1, 2)).KubeReserved
		want(t, reserved, "cpu", cpu)
		want(t, reserved, "ephemeral-storage", "1Gi")
	}
}

func TestMemoryOverheadFollowsThePodCountOnlyOnBottlerocketAndWindows(t *testing.T) {
	for _, c := range []struct{ family, fields, settings, overhead string }{
		{"AL2", "", "", "993Mi"}, {"Bottlerocket", "", "", "993Mi"}, {"Windows2022", "", "", "1565Mi"},
		{"Bottlerocket", "kubelet: {maxPods: 110}", "", "1565Mi"}, {"AL2", "kubelet: {maxPods: 110}", "", "993Mi"},
		{"AL2023", "", "reservedENIs: 1", "993Mi"}, {"Custom", "kubelet: {maxPods: 110}", "", "993Mi"},
	} {
		n := model(t, c.family, c.fields, c.settings).Node(m5xlarge)
		want(t, allocatable.Subtract(n.Capacity, n.Allocatable), "memory", c.overhead)
	}
}

func TestReservationsOverrideKeyByKeyExceptOnAL2(t *testing.T) {
	const fields = "kubelet: {kubeReserved: {cpu: 500m}, systemReserved: {cpu: 1}, evictionHard: {nodefs.available: 1Gi}}"
	n := model(t, "AL2023", fields, "").Node(m5xlarge)
	want(t, n.Allocatable, "cpu", "2500m")
	want(t, n.Allocatable, "memory", "14162Mi")
	if len(n.Warnings) > 0 {
		t.Errorf("got warnings %q", n.Warnings)
	}
	n = model(t, "AL2", fields, "").Node(m5xlarge)
	want(t, n.Allocatable, "memory", "15155Mi")
	if all := strings.Join(n.Warnings, "\n"); !strings.Contains(all, "lacks memory,") || !strings.Contains(all, "lacks memory.available") {
		t.Errorf("got warnings %q, want both defaults named", n.Warnings)
	}
}

func TestOnlyHardEvictionThresholdsCount(t *testing.T) {
	for kubelet, amounts := range map[string][2]string{
		"": {"100Mi", "2Gi"},
		"evictionHard: {memory.available: 500Mi, nodefs.available: 15%}":                           {"500Mi", "3Gi"},
		"evictionHard: {memory.available: 0.01%}":                                                  {"1589117", "2Gi"},
		"evictionHard: {memory.available: 100%, nodefs.available: 100%}":                           {"0", "0"},
		"evictionSoft: {memory.available: 5Gi}, evictionSoftGracePeriod: {memory.available: 1m0s}": {"100Mi", "2Gi"},
	} {
		eviction := model(t, "AL2023", "kubelet: {"+kubelet+"}", "").Node(m5xlarge).Eviction
		want(t, eviction, "memory", amounts[0])
		want(t, eviction, "ephemeral-storage", amounts[1])
	}
}

func TestEphemeralStorageIsTheDiskThatKubeletUses(t *testing.T) {
	const disks = "blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 30Gi}}, {deviceName: /dev/xvdb, ebs: {volumeSize: 40G}}," +
		" {deviceName: /dev/xvdc, ebs: {volumeSize: 60Gi}}]"
	local := m5xlarge
	local.Storage.InstanceStoreGB = 7600
	for _, c := range [][3]string{
		{"AL2023", "instanceStorePolicy: RAID0\n" + disks, "7600G"}, {"AL2023", disks, "30Gi"}, {"Bottlerocket", disks, "38Gi"},
		{"Custom", disks, "30Gi"}, {"AL2023", strings.Replace(disks, "xvdb,", "xvdb, rootVolume: true,", 1), "38Gi"},
		{"AL2", "", "20Gi"}, {"Bottlerocket", "", "20Gi"}, {"Custom", "", "20Gi"}, {"Windows2019", "", "50Gi"},
	} {
		want(t, model(t, c[0], c[1], "").Node(local).Capacity, "ephemeral-storage", c[2])
	}
	want(t, model(t, "AL2023", "instanceStorePolicy: RAID0", "").Node(m5xlarge).Capacity, "ephemeral-storage", "20Gi")
}

func pod(pairs ...string) *corev1.Pod {
	requests := corev1.ResourceList{}
	for i := 0; i < len(pairs); i += 2 {
		requests[corev1.ResourceName(pairs[i])] = resource.MustParse(pairs[i+1])
	}
	return &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}}}
}

func TestPodsFitWhenEveryResourceAndTheCountDo(t *testing.T) {
	storage := func(amount string) *corev1.Pod { return pod("ephemeral-storage", amount) }
	disk := func(size string) string {
		return "blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: " + size + "}}]"
	}
	local := m5xlarge
	local.Storage.InstanceStoreGB = 7600
	want(t, model(t, "AL2023", "", "").Node(local).Allocatable, "ephemeral-storage", "17Gi")
	for i, c := range []struct {
		fields string
		pods   []*corev1.Pod
		fits   bool
	}{
		{"", []*corev1.Pod{storage("1G")}, true}, {"", []*corev1.Pod{storage("17Gi")}, true},
		{"", []*corev1.Pod{storage("10Gi"), pod("cpu", "1", "memory", "1Gi", "ephemeral-storage", "1Gi")}, true},
		{"", []*corev1.Pod{storage("19Gi")}, false}, {"", []*corev1.Pod{storage("150Gi")}, false},
		{"", []*corev1.Pod{storage("10Gi"), storage("10Gi")}, false},
		{disk("40G"), []*corev1.Pod{storage("25Gi")}, true}, {disk("50G"), []*corev1.Pod{storage("25Gi")}, true},
		{"instanceStorePolicy: RAID0", []*corev1.Pod{storage("5000Gi")}, true},
		{"", []*corev1.Pod{pod("cpu", "3921m")}, false}, {"", []*corev1.Pod{pod("nvidia.com/gpu", "1")}, false},
		{"kubelet: {maxPods: 1}", []*corev1.Pod{pod(), pod()}, false},
	} {
		if got := allocatable.Fits(model(t, "AL2023", c.fields, "").Node(local).Allocatable, c.pods...); got != c.fits {
			t.Errorf("case %d: fits is %v, want %v", i, got, c.fits)
		}
	}
}

func TestDevicesBecomeExtendedResources(t *testing.T) {
	loaded := m5xlarge
	loaded.GPUs = []instancetype.Device{{Manufacturer: "NVIDIA", Count: 8}, {Manufacturer: "AMD", Count: 2}, {Manufacturer: "Habana", Count: 3}}
	loaded.Neuron, loaded.Network.EFAs = []instancetype.Device{{Count: 16, Cores: 2}}, 4
	got := allocatable.New(config.Cluster{}, &config.NodeClass{AMIFamily: "Windows2022"}, &config.NodeGroup{EFA: true}).Node(loaded).Allocatable
	for name, count := range map[corev1.ResourceName]string{
		"nvidia.com/gpu": "8", "amd.com/gpu": "2", "habana.ai/gaudi": "3", "aws.amazon.com/neuron": "16", "aws.amazon.com/neuroncore": "32",
		"vpc.amazonaws.com/efa": "4", "vpc.amazonaws.com/PrivateIPv4Address": "14",
	} {
		want(t, got, name, count)
	}
	if plain := model(t, "AL2023", "", "").Node(m5xlarge).Allocatable; len(plain) != 4 {
		t.Errorf("got %v for a type without devices", plain)
	}
}
