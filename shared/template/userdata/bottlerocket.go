package userdata

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/kballard/go-shellquote"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/template/userdata/internal/kubelet"
	"github.com/nodedrover/drover/shared/template/userdata/internal/tomldoc"
)

// bottlerocket writes drover's settings over the user's TOML. Every other
// setting keeps its value and type, since each release adds new ones.
type bottlerocket struct{}

func (f bottlerocket) render(n *node) (string, error) {
	document, err := tomldoc.Parse(n.own)
	if err != nil {
		return "", fmt.Errorf("userData is not valid TOML: %w", err)
	}
	labels, err := document.Table("settings", "kubernetes", "node-labels")
	if err != nil {
		return "", fmt.Errorf("userData: %w", err)
	}
	n.setup = &kubelet.Setup{Image: kubelet.Bottlerocket}
	f.mergeLabels(n, labels)
	kubernetes := document.Find("settings", "kubernetes")
	f.replaceTaints(n, kubernetes)
	if err := f.mergeSettings(n, kubernetes); err != nil {
		return "", err
	}
	f.reviewCommands(n, document.Find("settings", "bootstrap-commands"))
	if n.Class.RAID0() {
		if err := f.mountInstanceStore(n, document); err != nil {
			return "", err
		}
	}
	return document.Encode()
}

func (bottlerocket) mergeLabels(n *node, labels tomldoc.Table) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if _, ours := n.labels[key]; ours {
			n.warnOverridden("settings.kubernetes.node-labels." + strconv.Quote(key))
			continue
		}
		// Bottlerocket hands the labels to kubelet in this flag.
		n.addArguments(kubelet.UserData, []string{shellquote.Join(fmt.Sprintf("--node-labels=%s=%v", key, labels[key]))})
	}
	for key, value := range n.labels {
		labels[key] = value
	}
}

func (bottlerocket) replaceTaints(n *node, kubernetes tomldoc.Table) {
	const key = "node-taints"
	if len(kubernetes.Find(key)) > 0 {
		n.warnf("settings.kubernetes.%s in userData is dropped: list the taints in the group", key)
	}
	delete(kubernetes, key)
	taints := map[string][]string{}
	for _, taint := range n.taints {
		taints[taint.Key] = append(taints[taint.Key], taint.Value+":"+taint.Effect)
	}
	if len(taints) > 0 {
		kubernetes[key] = taints
	}
}

func (f bottlerocket) mergeSettings(n *node, kubernetes tomldoc.Table) error {
	ours := f.settings(n)
	for _, key := range slices.Sorted(maps.Keys(ours)) {
		if _, set := kubernetes[key]; set {
			n.warnOverridden("settings.kubernetes." + key)
			delete(kubernetes, key)
		}
	}
	theirFields, names := kubeletFields(kubernetes)
	ourFields, _ := kubeletFields(ours)
	maps.Copy(kubernetes, ours)
	return errors.Join(n.addDocument(kubelet.UserData, theirFields, names), n.addDocument(kubelet.Class, ourFields, nil))
}

// settings returns what drover writes in settings.kubernetes, labels and taints aside.
func (bottlerocket) settings(n *node) tomldoc.Table {
	k := n.kubelet
	kubernetes := tomldoc.Table{}
	kubernetes["api-server"] = n.Cluster.Endpoint
	kubernetes["cluster-certificate"] = n.Cluster.CA
	kubernetes["cluster-name"] = n.Cluster.Name
	kubernetes["cluster-dns-ip"] = k.ClusterDNS[0]
	setValue(kubernetes, "max-pods", k.MaxPods)
	setMap(kubernetes, "system-reserved", k.SystemReserved)
	setMap(kubernetes, "kube-reserved", k.KubeReserved)
	setMap(kubernetes, "eviction-hard", k.EvictionHard)
	setMap(kubernetes, "eviction-soft", k.EvictionSoft)
	setMap(kubernetes, "eviction-soft-grace-period", durations(k.EvictionSoftGracePeriod))
	setValue(kubernetes, "eviction-max-pod-grace-period", k.EvictionMaxPodGracePeriod)
	setValue(kubernetes, "image-gc-high-threshold-percent", asText(k.ImageGCHighThresholdPercent))
	setValue(kubernetes, "image-gc-low-threshold-percent", asText(k.ImageGCLowThresholdPercent))
	setValue(kubernetes, "cpu-cfs-quota-enforced", k.CPUCFSQuota)
	return kubernetes
}

func asText(number *int32) *string {
	if number == nil {
		return nil
	}
	return new(strconv.Itoa(int(*number)))
}

func (bottlerocket) reviewCommands(n *node, entries tomldoc.Table) {
	for name := range entries {
		commands, _ := entries.Find(name)["commands"].([]any)
		for _, command := range commands {
			if words, _ := command.([]any); len(words) == 0 || words[0] != "apiclient" {
				n.warnf("a bootstrap command in userData does not start with apiclient, so Bottlerocket will refuse all of the user data")
			}
		}
	}
}

func (f bottlerocket) mountInstanceStore(n *node, document tomldoc.Table) error {
	release, latest := f.release(n)
	if release != nil && release.LessThan(version.MajorMinor(1, 22)) {
		return fmt.Errorf("instanceStorePolicy RAID0 needs Bottlerocket 1.22.0 or later, and the image is %s", release)
	}
	bind := []string{"apiclient", "ephemeral-storage", "bind"}
	// Only from 1.46.0 does bind choose the directories by itself.
	if !latest && (release == nil || release.LessThan(version.MajorMinor(1, 46))) {
		bind = append(bind, "--dirs", "/var/lib/containerd", "/var/lib/kubelet", "/var/log/pods")
	}
	entries, err := document.Table("settings", "bootstrap-commands")
	if err != nil {
		return fmt.Errorf("userData: %w", err)
	}
	const name = "000-mount-instance-storage"
	if _, set := entries[name]; set {
		n.warnOverridden("settings.bootstrap-commands." + name)
	}
	entries[name] = tomldoc.Table{
		"mode":      "always",
		"essential": true,
		"commands":  [][]string{{"apiclient", "ephemeral-storage", "init"}, bind},
	}
	return nil
}

var releaseInName = regexp.MustCompile(`\bv\d+\.\d+\.\d+`)

// release returns nil when neither the alias nor the image's name tells it.
func (bottlerocket) release(n *node) (release *version.Version, latest bool) {
	text := releaseInName.FindString(n.ImageName)
	if alias := n.Class.Alias(); alias != nil {
		text = alias.Version
	}
	release, _ = version.ParseGeneric(text)
	return release, text == config.Latest
}
