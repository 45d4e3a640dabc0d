package ami_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nodedrover/drover/shared/aws/instancetype"
	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/image/ami"
)

const (
	standardName = "amazon-eks-node-al2023-x86_64-standard-1.34-v20261101"
	nvidiaName   = "amazon-eks-node-al2023-x86_64-nvidia-1.34-v20261101"
	rocketName   = "bottlerocket-aws-k8s-1.34-x86_64-v1.50.0-0a1b2c3d"
)

func TestAPublishedNameTellsTheSeriesTheKubeletAndTheVariants(t *testing.T) {
	for name, want := range map[string]string{
		standardName: "AL2023, 1.34, [standard]",
		nvidiaName:   "AL2023, 1.34, [nvidia]",
		rocketName:   "Bottlerocket, 1.34, [standard neuron]",

		"amazon-eks-node-al2023-x86_64-nvidia-560-1.31-v20241016":        "AL2023, 1.31, [nvidia]",
		"amazon-eks-node-al2023-x86_64-neuron-1.33-v20261101":            "AL2023, 1.33, [neuron]",
		"amazon-eks-al2023-arm64-fips-node-1.34-v20261101":               "AL2023 with FIPS, 1.34, []",
		"amazon-eks-node-1.32-v20251101":                                 "AL2, 1.32, [standard]",
		"amazon-eks-arm64-node-1.32-v20251101":                           "AL2, 1.32, [standard]",
		"amazon-eks-gpu-node-1.32-v20251101":                             "AL2, 1.32, [nvidia neuron]",
		"amazon-eks-node-1.32-hardened-al2023":                           ", 1.32, []",
		"bottlerocket-aws-k8s-1.34-fips-aarch64-v1.50.0-0a1b2c3d":        "Bottlerocket with FIPS, 1.34, [standard neuron]",
		"bottlerocket-aws-k8s-1.35-nvidia-fips-x86_64-v1.58.0-0a1b2c3d":  "Bottlerocket with FIPS, 1.35, [nvidia]",
		"Windows_Server-2022-English-Core-EKS_Optimized-1.34-2026.11.01": "Windows2022, 1.34, []",
		"Windows_Server-2019-English-Full-EKS_Optimized-1.34-2026.11.01": "Windows2019 Full, 1.34, []",
		"ubuntu-eks-pro/k8s_1.33/images/hvm-ssd/ubuntu-jammy-22.04":      "Ubuntu Pro, 1.33, []",
		"golden-nvidia-fips-1.40-v20261101":                              ", , []",
	} {
		c := ami.ReadName(name)
		if got := fmt.Sprintf("%s, %s, %s", c.Series, c.Kubelet, c.Variants); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestASeriesBootsOnlyFromItsOwnKindOfUserData(t *testing.T) {
	for _, c := range []struct {
		system, writtenFor family.Name
		want               bool
	}{
		{family.AL2023, family.AL2023, true},
		{family.AL2023, family.AL2, false},
		{family.AL2, family.AL2023, false},
		{family.Bottlerocket, family.AL2023, false},
		{family.Bottlerocket, family.Custom, true},
		{family.Windows2022, family.Windows2019, true},
		{family.Windows2022, family.AL2, false},
		{ami.Ubuntu, family.AL2, true},
		{ami.Ubuntu, family.Bottlerocket, false},
		{"", family.AL2, true},
	} {
		if got := (ami.Series{System: c.system}).Boots(c.writtenFor); got != c.want {
			t.Errorf("%q with user data for %s: got %t", c.system, c.writtenFor, got)
		}
	}
}

func TestANameDecidesWhichTypesAnImageSuits(t *testing.T) {
	types := []instancetype.Type{
		{Architecture: ami.AMD64},
		{Architecture: ami.AMD64, GPUs: []instancetype.Device{{Manufacturer: instancetype.NVIDIA, Count: 1}}},
		{Architecture: ami.AMD64, Neuron: []instancetype.Device{{Count: 1}}},
	}
	names := map[string]string{"standard": standardName, "nvidia": nvidiaName, "rocket": rocketName, "own": "golden", "gpu": "amazon-eks-gpu-node-1.32-v20251101"}
	for _, c := range []struct {
		selected []string
		// want is for a plain type, one with a GPU, and one with Inferentia.
		want []string
	}{
		{[]string{"standard", "nvidia"}, []string{"standard", "nvidia", ""}},
		{[]string{"nvidia", "standard"}, []string{"standard", "nvidia", ""}},
		{[]string{"standard"}, []string{"standard", "", ""}},
		{[]string{"nvidia"}, []string{"nvidia", "nvidia", ""}},
		{[]string{"own", "nvidia"}, []string{"own", "nvidia", "own"}},
		{[]string{"rocket"}, []string{"rocket", "", "rocket"}},
		{[]string{"gpu", "standard"}, []string{"standard", "gpu", "gpu"}},
	} {
		var images []ami.Image
		for _, id := range c.selected {
			images = append(images, ami.Image{ID: id, Name: names[id], Architecture: ami.AMD64})
		}
		var got []string
		for _, each := range types {
			image, _ := ami.For(ami.Distinguish(images), each, ami.Image{})
			got = append(got, image.ID)
		}
		equal(t, got, c.want)
	}
}

// The platform names a group's launch templates and its parameters in SSM.
func TestAnImageThatIsAloneOnItsArchitectureKeepsItsPlatform(t *testing.T) {
	nvidia := ami.Image{ID: "a", Name: nvidiaName, Architecture: ami.AMD64}
	platforms := func(images ...ami.Image) (got []string) {
		for _, image := range ami.Distinguish(images) {
			got = append(got, image.Platform())
		}
		return got
	}
	equal(t, platforms(nvidia, ami.Image{ID: "b", Architecture: ami.ARM64}), []string{"amd64", "arm64"})
	equal(t, platforms(nvidia, ami.Image{ID: "b", Name: standardName, Architecture: ami.AMD64}), []string{"amd64 nvidia", "amd64"})
}

func TestADowngradeIsALowerKubeletOrAnEarlierBuild(t *testing.T) {
	now := time.Date(2026, 11, 1, 0, 0, 0, 0, time.UTC)
	from := ami.Image{Name: standardName, Kubelet: "1.34", Created: now}
	earlier, later := now.Add(-time.Hour), now.Add(time.Hour)
	for name, c := range map[string]struct {
		to   ami.Image
		want bool
	}{
		"an earlier build":                {ami.Image{Name: standardName, Kubelet: "1.34", Created: earlier}, true},
		"an earlier build of no name":     {ami.Image{Created: earlier}, true},
		"a later build":                   {ami.Image{Name: standardName, Kubelet: "1.34", Created: later}, false},
		"the same build":                  {from, false},
		"an undated one":                  {ami.Image{Kubelet: "1.34"}, false},
		"a later one, of a lower kubelet": {ami.Image{Kubelet: "1.9", Created: later}, true},
		"an earlier one, of a higher":     {ami.Image{Kubelet: "1.35", Created: earlier}, false},
		"another system's earlier build":  {ami.Image{Name: rocketName, Kubelet: "1.34", Created: earlier}, false},
		"another variant's earlier build": {ami.Image{Name: nvidiaName, Kubelet: "1.34", Created: earlier}, false},
	} {
		if got := ami.Downgrade(from, c.to); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}
