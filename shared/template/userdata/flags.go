package userdata

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nodedrover/drover/shared/template/userdata/internal/kubelet"
)

// oneArgument matches a flag that reaches kubelet whole. Every family joins
// the flags with spaces into a service's definition, where double quotes
// group words, and a single quote or a backslash breaks the line.
var oneArgument = regexp.MustCompile(`^--?[a-zA-Z](?:[^ '"\\]|"[^'"\\]*")*$`)

// kubeletArguments spells every setting as a flag, for the families whose
// bootstrap script takes nothing else.
func (n *node) kubeletArguments() (string, error) {
	k := n.kubelet
	var taints []string
	for _, taint := range n.taints {
		taints = append(taints, taint.String())
	}
	flags, err := n.withGroupFlags(slices.Concat(
		n.labelFlag(),
		listFlag("register-with-taints", taints),
		scalarFlag("max-pods", k.MaxPods),
		scalarFlag("pods-per-core", k.PodsPerCore),
		listFlag("system-reserved", pairs(k.SystemReserved, "=")),
		listFlag("kube-reserved", pairs(k.KubeReserved, "=")),
		listFlag("eviction-hard", pairs(k.EvictionHard, "<")),
		listFlag("eviction-soft", pairs(k.EvictionSoft, "<")),
		listFlag("eviction-soft-grace-period", pairs(durations(k.EvictionSoftGracePeriod), "=")),
		scalarFlag("eviction-max-pod-grace-period", k.EvictionMaxPodGracePeriod),
		scalarFlag("image-gc-high-threshold", k.ImageGCHighThresholdPercent),
		scalarFlag("image-gc-low-threshold", k.ImageGCLowThresholdPercent),
		scalarFlag("cpu-cfs-quota", k.CPUCFSQuota),
	))
	if err != nil {
		return "", err
	}
	// The DNS address goes to the bootstrap script, which puts it in kubelet's file.
	if err := n.addDocument(kubelet.Class, map[string]any{"clusterDNS": k.ClusterDNS}, nil); err != nil {
		return "", err
	}
	return strings.Join(flags, " "), nil
}

func (n *node) labelFlag() []string { return listFlag("node-labels", pairs(n.labels, "=")) }

// withGroupFlags puts the group's flags last, where they win.
func (n *node) withGroupFlags(ours []string) ([]string, error) {
	flags := slices.Concat(ours, n.Group.KubeletFlags)
	for _, flag := range flags {
		if err := CheckFlag(flag); err != nil {
			return nil, err
		}
	}
	n.addArguments(kubelet.Class, ours)
	n.addArguments(kubelet.GroupFlags, n.Group.KubeletFlags)
	return flags, nil
}

// CheckFlag refuses a flag that would not reach kubelet whole.
func CheckFlag(flag string) error {
	if printable(flag) && oneArgument.MatchString(flag) {
		return nil
	}
	name, _, _ := strings.Cut(flag, "=")
	return fmt.Errorf("kubelet flag %q would not reach kubelet as one argument: write --name=value, "+
		"with spaces only inside double quotes, and no single quote or backslash", name)
}

func scalarFlag[T int32 | bool](name string, value *T) []string {
	if value == nil {
		return nil
	}
	return []string{fmt.Sprintf("--%s=%v", name, *value)}
}

func listFlag(name string, items []string) []string {
	if len(items) == 0 {
		return nil
	}
	return []string{"--" + name + `="` + strings.Join(items, ",") + `"`}
}

func pairs(settings map[string]string, separator string) []string {
	var items []string
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		items = append(items, key+separator+settings[key])
	}
	return items
}

func durations(periods map[string]time.Duration) map[string]string {
	texts := make(map[string]string, len(periods))
	for key, period := range periods {
		texts[key] = period.String()
	}
	return texts
}

// setValue and setMap write a setting into a document only if the class has it.
func setValue[T any](document map[string]any, key string, value *T) {
	if value != nil {
		document[key] = *value
	}
}

func setMap(document map[string]any, key string, values map[string]string) {
	if len(values) > 0 {
		document[key] = values
	}
}
