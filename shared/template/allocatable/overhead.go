package allocatable

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/nodedrover/drover/shared/aws/instancetype"
)

// reservable lists the resources that a reservation takes from pods.
func reservable() []corev1.ResourceName {
	return []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}
}

// reservations reads kubeReserved or systemReserved, whose quantities were
// checked with the manifests.
func reservations(settings map[string]string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for _, name := range reservable() {
		if quantity, err := resource.ParseQuantity(settings[string(name)]); err == nil {
			list[name] = quantity
		}
	}
	return list
}

// replaces reports whether the node drops its whole default map for settings.
func (m Model) replaces(settings map[string]string) bool {
	return m.traits.Kubelet.ReplacesDefaults && len(settings) > 0
}

func (m Model) kubeReserved(t instancetype.Type) corev1.ResourceList {
	own := reservations(m.class.Kubelet.KubeReserved)
	if m.replaces(m.class.Kubelet.KubeReserved) {
		return own
	}
	pods := podsByAddress(t, 0)
	if m.traits.ReserveByPodCount {
		pods = m.pods(t)
	}
	list := corev1.ResourceList{
		corev1.ResourceCPU:              reservedCPU(int64(t.VCPUs)),
		corev1.ResourceMemory:           bytes((11*int64(pods) + 255) * mebibyte),
		corev1.ResourceEphemeralStorage: bytes(gibibyte),
	}
	maps.Copy(list, own)
	return list
}

// reservedCPU is 6% of the first core, 1% of the second, 0.5% of the next two
// and 0.25% of the rest.
func reservedCPU(vcpus int64) resource.Quantity {
	between := func(from, to int64) int64 { return max(min(vcpus, to)-from, 0) }
	millis := 60*between(0, 1) + 10*between(1, 2) + 5*between(2, 4) + 25*between(4, vcpus)/10
	return *resource.NewMilliQuantity(millis, resource.DecimalSI)
}

// A signal is a hard eviction threshold that lowers what is allocatable.
type signal struct {
	name     string
	resource corev1.ResourceName
	standard string
}

func signals() []signal {
	return []signal{
		{"memory.available", corev1.ResourceMemory, "100Mi"},
		{"nodefs.available", corev1.ResourceEphemeralStorage, "10%"},
	}
}

func (m Model) eviction(capacity corev1.ResourceList) corev1.ResourceList {
	hard := m.class.Kubelet.EvictionHard
	list := corev1.ResourceList{}
	for _, s := range signals() {
		text, set := hard[s.name]
		if !set && !m.replaces(hard) {
			text = s.standard
		}
		if quantity, ok := threshold(text, capacity[s.resource]); ok {
			list[s.resource] = quantity
		}
	}
	return list
}

// threshold reads a quantity or a percentage. To kubelet, 100% means "off".
func threshold(text string, capacity resource.Quantity) (resource.Quantity, bool) {
	number, isPercent := strings.CutSuffix(text, "%")
	if !isPercent {
		quantity, err := resource.ParseQuantity(text)
		return quantity, err == nil
	}
	percent, err := strconv.ParseFloat(number, 64)
	if err != nil || percent == 100 {
		return resource.Quantity{}, false
	}
	return *resource.NewQuantity(percentOf(capacity.Value(), percent), capacity.Format), true
}

// replacedDefaults warns of each protection that the class switches off by
// naming only some keys of a map.
func (m Model) replacedDefaults() []string {
	var warnings []string
	warn := func(field string, settings map[string]string, key, effect string) {
		if _, set := settings[key]; m.replaces(settings) && !set {
			warnings = append(warnings, fmt.Sprintf("EC2NodeClass %s: on %s, kubelet.%s replaces all of the node's defaults, and it lacks %s, so %s",
				m.class.Name, m.traits.Name, field, key, effect))
		}
	}
	for _, name := range reservable() {
		warn("kubeReserved", m.class.Kubelet.KubeReserved, string(name), "none is reserved")
	}
	for _, s := range signals() {
		warn("evictionHard", m.class.Kubelet.EvictionHard, s.name, "that signal evicts no pod")
	}
	return warnings
}
