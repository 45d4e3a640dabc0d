package ami

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/family"
)

// The trees in which AWS publishes each family's image ids.
const (
	eksTree          = "/aws/service/eks/optimized-ami/"
	bottlerocketTree = "/aws/service/bottlerocket/"
	windowsTree      = "/aws/service/ami-windows-latest/"
)

// AliasTree returns the prefix of every parameter that an alias may read,
// whatever the cluster's version.
func AliasTree(alias config.Alias) string {
	switch alias.Family {
	case family.AL2, family.AL2023:
		return eksTree
	case family.Bottlerocket:
		return bottlerocketTree
	default:
		return windowsTree
	}
}

// aliasParameters returns the public parameters that an alias stands for.
func aliasParameters(alias config.Alias, kubernetes string) ([]Parameter, error) {
	v, err := minorVersion(kubernetes)
	if err != nil {
		return nil, err
	}
	k := v.String()
	switch {
	case alias.Family == family.AL2 && v.AtLeast(version.MajorMinor(1, 33)):
		return nil, fmt.Errorf("%s has no images for Kubernetes %s: AWS stopped at 1.32, so move to al2023 or bottlerocket", alias, k)
	case alias.Family == family.Windows2025 && v.LessThan(version.MajorMinor(1, 35)):
		return nil, fmt.Errorf("%s has no images for Kubernetes %s: they start at 1.35", alias, k)
	case alias.Family == family.AL2:
		return al2(k, alias.Version), nil
	case alias.Family == family.AL2023:
		return al2023(k, alias.Version), nil
	case alias.Family == family.Bottlerocket:
		return bottlerocket(k, alias.Version), nil
	}
	year := strings.TrimPrefix(string(alias.Family), "Windows")
	return []Parameter{public(windowsTree+"Windows_Server-"+year+"-English-Core-EKS_Optimized-"+k, k, AMD64, Standard)}, nil
}

func public(path, kubelet, architecture string, variants ...Variant) Parameter {
	return Parameter{Name: path + "/image_id", Architecture: architecture, Variants: variants, Kubelet: kubelet}
}

// eksRelease is the last segment of an Amazon Linux path.
func eksRelease(image, k, release string) string {
	if release == config.Latest {
		return "recommended"
	}
	return image + "-" + k + "-" + release
}

func al2023(k, release string) []Parameter {
	path := func(machine string, variant Variant) string {
		image := fmt.Sprintf("amazon-eks-node-al2023-%s-%s", machine, variant)
		return fmt.Sprintf("%s%s/amazon-linux-2023/%s/%s/%s", eksTree, k, machine, variant, eksRelease(image, k, release))
	}
	return []Parameter{
		public(path("x86_64", Standard), k, AMD64, Standard),
		public(path("x86_64", NVIDIA), k, AMD64, NVIDIA),
		public(path("x86_64", Neuron), k, AMD64, Neuron),
		public(path("arm64", Standard), k, ARM64, Standard),
		public(path("arm64", NVIDIA), k, ARM64, NVIDIA),
	}
}

func al2(k, release string) []Parameter {
	path := func(flavour string) string {
		return eksTree + k + "/amazon-linux-2" + flavour + "/" + eksRelease("amazon-eks"+flavour+"-node", k, release)
	}
	return []Parameter{
		public(path(""), k, AMD64, Standard),
		public(path("-arm64"), k, ARM64, Standard),
		public(path("-gpu"), k, AMD64, NVIDIA, Neuron),
	}
}

func bottlerocket(k, release string) []Parameter {
	path := func(flavour, machine string) string {
		return bottlerocketTree + "aws-k8s-" + k + flavour + "/" + machine + "/" + strings.TrimPrefix(release, "v")
	}
	return []Parameter{
		public(path("", "x86_64"), k, AMD64, Standard, Neuron),
		public(path("", "arm64"), k, ARM64, Standard),
		public(path("-nvidia", "x86_64"), k, AMD64, NVIDIA),
		public(path("-nvidia", "arm64"), k, ARM64, NVIDIA),
	}
}
