package userdata

import (
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/nodedrover/drover/shared/template/userdata/internal/kubelet"
	"github.com/nodedrover/drover/shared/template/userdata/internal/mimedoc"
)

// al2023 adds a NodeConfig after the user's parts. nodeadm merges all of them
// in order: later values win, lists are replaced, and flags are appended.
type al2023 struct{}

func (f al2023) render(n *node) (string, error) {
	if _, err := n.Cluster.services(); err != nil {
		return "", err
	}
	parts, err := n.ownParts()
	if err != nil {
		return "", err
	}
	n.setup = &kubelet.Setup{Image: kubelet.AL2023, Scripts: scriptLines(parts)}
	for i, part := range parts {
		if err := f.review(n, part); err != nil {
			return "", fmt.Errorf("the NodeConfig in part %d of userData: %w", i+1, err)
		}
	}
	ours, err := f.nodeConfig(n)
	if err != nil {
		return "", err
	}
	return mimedoc.Write(append(parts, mimedoc.Raw(nodeConfigType, ours))), nil
}

// review decodes a NodeConfig of the user's, because one that nodeadm cannot
// decode makes it drop all the others, drover's included.
func (f al2023) review(n *node, part mimedoc.Part) error {
	if runsBootstrapScript(part) {
		n.warnf("userData runs %s, which on AL2023 only fails", bootstrapScript)
	}
	if strings.HasPrefix(part.MediaType(), "multipart/") && strings.Contains(part.Body, nodeConfigType) {
		n.warnf("userData has a NodeConfig inside a nested multipart, where nodeadm does not look")
	}
	if part.MediaType() != nodeConfigType {
		return nil
	}
	text, err := nodeConfigText(part)
	if err != nil {
		return err
	}
	theirs, err := decodeNodeConfig(text)
	if err != nil {
		return err
	}
	if hasSecondDocument(text) {
		n.warnf("a NodeConfig in userData is followed by another YAML document, which nodeadm ignores: give each its own MIME part")
	}
	f.reviewOverridden(n, theirs)
	n.addArguments(kubelet.UserData, theirs.Spec.Kubelet.Flags)
	return n.addDocument(kubelet.UserData, theirs.Spec.Kubelet.Config, nil)
}

// reviewOverridden warns of what drover's NodeConfig sets too, apart from
// kubelet's own fields and flags.
func (al2023) reviewOverridden(n *node, theirs nodeConfig) {
	spec := theirs.Spec
	for _, setting := range []struct {
		key        string
		overridden bool
	}{
		{"spec.cluster.name", spec.Cluster.Name != ""},
		{"spec.cluster.apiServerEndpoint", spec.Cluster.APIServerEndpoint != ""},
		{"spec.cluster.certificateAuthority", spec.Cluster.CertificateAuthority != ""},
		{"spec.cluster.cidr", spec.Cluster.CIDR != ""},
		{"spec.instance.localStorage.strategy", spec.Instance.LocalStorage.Strategy != "" && n.Class.RAID0()},
		{"spec.kubelet.maxPodsExpression", spec.Kubelet.MaxPodsExpression != ""},
	} {
		if setting.overridden {
			n.warnOverridden(setting.key)
		}
	}
}

func (f al2023) nodeConfig(n *node) (string, error) {
	flags, err := n.withGroupFlags(n.labelFlag())
	if err != nil {
		return "", err
	}
	ours := nodeConfig{APIVersion: nodeConfigVersion, Kind: nodeConfigKind}
	ours.Spec.Cluster = clusterDetails{
		Name:                 n.Cluster.Name,
		APIServerEndpoint:    n.Cluster.Endpoint,
		CertificateAuthority: n.Cluster.CA,
		CIDR:                 n.Cluster.ServiceCIDR,
	}
	ours.Spec.Kubelet = kubeletOptions{Config: f.kubeletConfig(n), Flags: flags}
	if err := n.addDocument(kubelet.Class, ours.Spec.Kubelet.Config, nil); err != nil {
		return "", err
	}
	if n.Class.RAID0() {
		ours.Spec.Instance.LocalStorage.Strategy = "RAID0"
	}
	text, err := yaml.Marshal(ours)
	if err != nil {
		return "", fmt.Errorf("write the NodeConfig: %w", err)
	}
	return string(text), nil
}

func (al2023) kubeletConfig(n *node) map[string]any {
	k := n.kubelet
	settings := map[string]any{}
	for key, value := range k.Extra {
		settings[key] = value
	}
	settings["clusterDNS"] = k.ClusterDNS
	if len(n.taints) > 0 {
		settings["registerWithTaints"] = n.taints
	}
	setValue(settings, "maxPods", k.MaxPods)
	setValue(settings, "podsPerCore", k.PodsPerCore)
	setMap(settings, "systemReserved", k.SystemReserved)
	setMap(settings, "kubeReserved", k.KubeReserved)
	setMap(settings, "evictionHard", k.EvictionHard)
	setMap(settings, "evictionSoft", k.EvictionSoft)
	setMap(settings, "evictionSoftGracePeriod", durations(k.EvictionSoftGracePeriod))
	setValue(settings, "evictionMaxPodGracePeriod", k.EvictionMaxPodGracePeriod)
	setValue(settings, "imageGCHighThresholdPercent", k.ImageGCHighThresholdPercent)
	setValue(settings, "imageGCLowThresholdPercent", k.ImageGCLowThresholdPercent)
	setValue(settings, "cpuCFSQuota", k.CPUCFSQuota)
	return settings
}
