package builtin_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/nodedrover/drover/shared/aws/instance"
	"github.com/nodedrover/drover/shared/aws/instancetype"
	"github.com/nodedrover/drover/shared/feature/builtin"
	"github.com/nodedrover/drover/shared/feature/nfd"
	"github.com/nodedrover/drover/shared/image/ami"
)

var all = nfd.Settings{Namespace: "own", FeatureSources: []string{"all"}, LabelSources: []string{"all"}}

func gpuNode() builtin.Facts {
	now, node := time.Date(2026, 6, 11, 0, 0, 0, 0, time.UTC), &corev1.Node{}
	node.Name, node.Status.NodeInfo = "a", corev1.NodeSystemInfo{KernelVersion: "6.8.0+aws", OSImage: "Ubuntu 22.04.4 LTS"}
	node.Status.Capacity = corev1.ResourceList{"hugepages-2Mi": resource.MustParse("8Mi"), "hugepages-1Gi": resource.MustParse("0")}
	return builtin.Facts{
		Node: node, Now: now, Image: ami.Image{Name: "gpu-image", Created: now.AddDate(0, 0, -10)},
		Instance: instance.Instance{ID: "i-1", Image: "ami-1", Lifecycle: "spot", ThreadsPerCore: 2},
		Type: instancetype.Type{
			Name: "g5.12xlarge", CPUManufacturer: "AMD", Hypervisor: "nitro", Storage: instancetype.Storage{EBSNVMe: true},
			GPUs: []instancetype.Device{{Manufacturer: instancetype.NVIDIA, Model: "A10G", Count: 4, MemoryMiB: 22888}},
		},
	}
}

func TestTheDefaultLabels(t *testing.T) {
	found, got := builtin.Discover(gpuNode(), all), map[string]string{}
	for key, value := range found.Labels {
		got[strings.TrimPrefix(key, nfd.Prefix)] = value
	}
	want := map[string]string{
		"kernel-version.full": "6.8.0_aws", "kernel-version.major": "6", "kernel-version.minor": "8", "kernel-version.revision": "0",
		"system-os_release.ID": "ubuntu", "system-os_release.VERSION_ID": "22.04", "system-os_release.VERSION_ID.major": "22", "system-os_release.VERSION_ID.minor": "04",
		"cpu-model.vendor_id": "AMD", "cpu-hardware_multithreading": "true", "storage-nonrotationaldisk": "true", "pci-0302_10de.present": "true",
	}
	if diff := cmp.Diff(want, got); diff != "" || found.Name != "a" || found.Namespace != "own" {
		t.Errorf("%s/%s (-want +got)\n%s", found.Namespace, found.Name, diff)
	}
}

func TestWhatEC2Adds(t *testing.T) {
	features := builtin.Discover(gpuNode(), all).Features
	for feature, want := range map[string]map[string]string{
		"ec2.gpu":          {"manufacturer": "NVIDIA", "model": "A10G", "count": "4", "memory_mib": "22888"},
		"ec2.image":        {"id": "ami-1", "name": "gpu-image"},
		"ec2.image_age":    {"days": "10"},
		"ec2.launch":       {"capacity_type": "spot", "enclaves": "false", "tpm": "false"},
		"memory.hugepages": {"enabled": "true", "hugepages-2Mi": "4", "hugepages-1Gi": "0"},
		"system.dmiid":     {"sys_vendor": "Amazon EC2", "product_name": "g5.12xlarge"},
	} {
		if diff := cmp.Diff(want, features.Attributes[feature].Elements); diff != "" {
			t.Errorf("%s (-want +got)\n%s", feature, diff)
		}
	}
	if got := len(features.Instances["pci.device"].Elements); got != 4 {
		t.Errorf("got %d PCI devices, want the 4 GPUs", got)
	}
}

func TestWhatCannotBeKnownIsLeftOut(t *testing.T) {
	facts := builtin.Facts{Node: &corev1.Node{}, Instance: instance.Instance{ID: "i-1"}, Type: instancetype.Type{Name: "m7g.large", CPUManufacturer: "AWS"}}
	facts.Node.Status.NodeInfo.OSImage = "Some Linux"
	found := builtin.Discover(facts, all)
	for _, feature := range []string{"cpu.model", "cpu.topology", "kernel.version", "system.osrelease", "memory.swap", "memory.hugepages", "ec2.gpu", "ec2.image_age"} {
		if got, there := found.Features.Attributes[feature]; there {
			t.Errorf("got %s: %v", feature, got)
		}
	}
	if len(found.Labels) > 0 {
		t.Errorf("got the labels %v", found.Labels)
	}
}

func TestLabelAndFeatureSourcesAreChosenApart(t *testing.T) {
	found := builtin.Discover(gpuNode(), nfd.Settings{FeatureSources: []string{"all", "-ec2"}, LabelSources: []string{"pci"}})
	_, kernel := found.Features.Attributes["kernel.version"]
	if _, ec2 := found.Features.Attributes["ec2.gpu"]; ec2 || !kernel || len(found.Labels) != 1 || len(found.Features.Flags) > 0 {
		t.Errorf("got %+v", found)
	}
	if found := builtin.Discover(gpuNode(), nfd.Settings{}); found != nil {
		t.Errorf("with no source, got %+v", found)
	}
}
