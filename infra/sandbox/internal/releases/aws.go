package releases

import (
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2"
	"github.com/nodedrover/drover/shared/family"
)

// The paths and names here are spelled out afresh from AWS's documentation, so
// that a mistake in the functions' spelling finds no parameter.

const (
	x86 = types.ArchitectureValuesX8664
	arm = types.ArchitectureValuesArm64
)

// published returns the series that AWS keeps for a version of Kubernetes.
func published(k string) []*series {
	all := []*series{
		al2023(k, x86, "standard"), al2023(k, x86, "nvidia"), al2023(k, x86, "neuron"), al2023(k, arm, "standard"), al2023(k, arm, "nvidia"),
		bottlerocket(k, x86, ""), bottlerocket(k, arm, ""), bottlerocket(k, x86, "-nvidia"), bottlerocket(k, arm, "-nvidia"),
		windows(k, family.Windows2019), windows(k, family.Windows2022),
	}
	if k <= lastAL2 {
		all = append(all, al2(k, x86, ""), al2(k, arm, "-arm64"), al2(k, x86, "-gpu"))
	}
	if k >= firstWindows2025 {
		all = append(all, windows(k, family.Windows2025))
	}
	return all
}

func amazon(name family.Name, architecture types.ArchitectureValues) *series {
	return &series{family: name, spec: ec2.ImageSpec{Owner: ec2.AmazonOwner, Architecture: architecture}}
}

func amazonLinux(s *series, tree, stem string) *series {
	s.name = func(r release) string { return stem + "-" + r.tag("v20060102") }
	s.parameters = func(r release) []string {
		return []string{tree + "/" + s.name(r) + "/image_id", tree + "/recommended/image_id"}
	}
	return s
}

func al2023(k string, architecture types.ArchitectureValues, variant string) *series {
	return amazonLinux(amazon(family.AL2023, architecture),
		fmt.Sprintf("/aws/service/eks/optimized-ami/%s/amazon-linux-2023/%s/%s", k, architecture, variant),
		fmt.Sprintf("amazon-eks-node-al2023-%s-%s-%s", architecture, variant, k))
}

func al2(k string, architecture types.ArchitectureValues, flavour string) *series {
	return amazonLinux(amazon(family.AL2, architecture),
		"/aws/service/eks/optimized-ami/"+k+"/amazon-linux-2"+flavour, "amazon-eks"+flavour+"-node-"+k)
}

func bottlerocket(k string, architecture types.ArchitectureValues, flavour string) *series {
	s, variant := amazon(family.Bottlerocket, architecture), "aws-k8s-"+k+flavour
	version := func(r release) string {
		if r.pinned != "" {
			return strings.TrimPrefix(r.pinned, "v")
		}
		return fmt.Sprintf("1.%d.0", 60+r.number)
	}
	s.name = func(r release) string {
		machine := strings.Replace(string(architecture), "arm64", "aarch64", 1)
		return fmt.Sprintf("bottlerocket-%s-%s-v%s-%08x", variant, machine, version(r), r.date.Unix())
	}
	s.parameters = func(r release) []string {
		tree := fmt.Sprintf("/aws/service/bottlerocket/%s/%s/", variant, architecture)
		return []string{tree + version(r) + "/image_id", tree + "latest/image_id"}
	}
	return s
}

func windows(k string, name family.Name) *series {
	s := amazon(name, x86)
	stem := "Windows_Server-" + strings.TrimPrefix(string(name), "Windows") + "-English-Core-EKS_Optimized-" + k
	s.spec.Windows = true
	s.name = func(r release) string { return stem + "-" + r.tag("2006.01.02") }
	s.parameters = func(release) []string { return []string{"/aws/service/ami-windows-latest/" + stem + "/image_id"} }
	return s
}
