package builtin

import (
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

var (
	notInLabels   = regexp.MustCompile(`[^-A-Za-z0-9_.]`)
	kernelVersion = regexp.MustCompile(`^(\d+)(?:\.(\d+)(?:\.(\d+))?)?`)
	// Each finds os-release's VERSION_ID in its PRETTY_NAME, which is all that a
	// Node reports.
	systems = map[string]*regexp.Regexp{
		"amzn":         regexp.MustCompile(`^Amazon Linux (\d+)`),
		"bottlerocket": regexp.MustCompile(`^Bottlerocket OS (\d+\.\d+\.\d+)`),
		"ubuntu":       regexp.MustCompile(`^Ubuntu (\d+\.\d+)`),
	}
)

func (d *discovery) fromNode(node *corev1.Node) {
	info := node.Status.NodeInfo
	d.attributes("system.name", elements{"nodename": node.Name})
	if parts := kernelVersion.FindStringSubmatch(info.KernelVersion); parts != nil && info.OperatingSystem != "windows" {
		full := strings.Trim(notInLabels.ReplaceAllString(info.KernelVersion, "_"), "-_.")
		d.labelled("kernel.version", "kernel", "version.", elements{"full": full, "major": parts[1], "minor": parts[2], "revision": parts[3]})
	}
	for id, pattern := range systems {
		if found := pattern.FindStringSubmatch(info.OSImage); found != nil {
			parts := append(strings.Split(found[1], "."), "")
			d.labelled("system.osrelease", "system", "os_release.", elements{"ID": id, "VERSION_ID": found[1], "VERSION_ID.major": parts[0], "VERSION_ID.minor": parts[1]})
		}
	}
	d.attributes("memory.hugepages", hugePages(node.Status.Capacity))
	if info.Swap != nil && info.Swap.Capacity != nil && *info.Swap.Capacity >= 0 {
		d.attributes("memory.swap", elements{"enabled": strconv.FormatBool(*info.Swap.Capacity > 0)})
	}
}

// labelled adds a feature, and a label for each of its elements.
func (d *discovery) labelled(feature, source, prefix string, e elements) {
	for name, value := range e {
		d.label(source, prefix+name, value)
	}
	d.attributes(feature, e)
}

// hugePages gives the number of pages of each size.
func hugePages(capacity corev1.ResourceList) elements {
	e := elements{}
	pages := int64(0)
	for name, total := range capacity {
		text, huge := strings.CutPrefix(string(name), corev1.ResourceHugePagesPrefix)
		if !huge {
			continue
		}
		if size, err := resource.ParseQuantity(text); err == nil && size.Sign() > 0 {
			pages += total.Value() / size.Value()
			e[string(name)] = strconv.FormatInt(total.Value()/size.Value(), 10)
			e["enabled"] = strconv.FormatBool(pages > 0)
		}
	}
	return e
}
