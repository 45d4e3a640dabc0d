package manifest

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	kubeletv1 "k8s.io/kubelet/config/v1beta1"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/yamldoc"
)

var (
	ownKubeletType  = reflect.TypeFor[config.Kubelet]()
	fullKubeletType = reflect.TypeFor[kubeletv1.KubeletConfiguration]()

	reservable = []string{"cpu", "memory", "ephemeral-storage", "pid"}
	signals    = []string{
		"memory.available", "pid.available",
		"nodefs.available", "nodefs.inodesFree", "imagefs.available", "imagefs.inodesFree",
	}
)

// passedKubeletFields are the fields of kubelet's own configuration that
// drover does not model, and hands on.
func passedKubeletFields() []yamldoc.Field {
	return slices.DeleteFunc(slices.Clone(yamldoc.Fields(fullKubeletType)), func(f yamldoc.Field) bool {
		_, own := yamldoc.Lookup(ownKubeletType, f.Name)
		return own || slices.Contains([]string{"apiVersion", "kind", "registerWithTaints"}, f.Name)
	})
}

var kubeletForm = yamldoc.FormOf(func(v *yamldoc.Value, kubelet *config.Kubelet) {
	own := yamldoc.Names(ownKubeletType)
	passed := passedKubeletFields()
	refuseExpression(v.Field("maxPods"))
	v.Only(func(key string) bool { return slices.Contains(own, key) }).Decode(kubelet)
	valid := slices.Clone(own)
	for _, field := range passed {
		valid = append(valid, field.Name)
	}
	for key, entry := range v.Entries() {
		switch i := slices.Index(valid, key); {
		case key == "registerWithTaints":
			entry.Rejectf("set taints on the NodeGroup instead")
		case i < 0:
			entry.Unknown(valid)
		case i >= len(own) && entry.Present():
			if kubelet.Extra == nil {
				kubelet.Extra = map[string]json.RawMessage{}
			}
			kubelet.Extra[key] = entry.JSON(passed[i-len(own)].Type)
		}
	}
})

var expression = regexp.MustCompile(`[()*/?<>]|\s[-+]\s|^[a-z]+(_[a-z]+)+$|^vcpus$`)

func refuseExpression(v *yamldoc.Value) {
	if expression.MatchString(v.Text()) {
		v.Rejectf("CEL expressions are not supported (Karpenter takes them only behind a feature gate): give a fixed value")
	}
}

// checkKubelet checks each setting's form. Whether kubelet takes them all
// together is for checkBuilds to say.
func checkKubelet(v *yamldoc.Value) {
	for _, address := range v.Field("clusterDNS").Items() {
		checkAddress(address)
	}
	for _, field := range []string{"kubeReserved", "systemReserved"} {
		onlyFields(v.Field(field), reservable...)
		for _, amount := range v.Field(field).Entries() {
			refuseExpression(amount)
			if !validAmount(amount.Text()) {
				amount.Want("a quantity that is not negative, such as 500m or 1Gi")
			}
		}
	}
	checkEviction(v)
}

func validAmount(text string) bool {
	q, err := yamldoc.ParseQuantity(text)
	return err == nil && q.Sign() >= 0
}

var percentShape = regexp.MustCompile(`^\d+(\.\d+)?%$`)

func percentage(text string) (float64, bool) {
	n, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	return n, err == nil && percentShape.MatchString(text) && n <= 100
}

func checkEviction(v *yamldoc.Value) {
	hard := v.Field("evictionHard")
	soft := v.Field("evictionSoft")
	grace := v.Field("evictionSoftGracePeriod")
	for _, thresholds := range []*yamldoc.Value{hard, soft} {
		onlyFields(thresholds, signals...)
		for _, threshold := range thresholds.Entries() {
			if _, ok := percentage(threshold.Text()); !ok && !validAmount(threshold.Text()) {
				threshold.Want("a quantity, or a percentage from 0% to 100%")
			}
		}
	}
	onlyFields(grace, signals...)
	for _, signal := range signals {
		threshold := soft.Field(signal)
		period := grace.Field(signal)
		if !threshold.Sound() || !period.Sound() {
			continue
		}
		switch {
		case threshold.Present() && !period.Present():
			threshold.Errorf("needs a matching entry in evictionSoftGracePeriod")
		case period.Present() && !threshold.Present():
			period.Errorf("needs a matching entry in evictionSoft")
		case strings.HasPrefix(period.Text(), "-"):
			period.Errorf("must not be negative")
		}
	}
}

// checkKubeletSupport refuses what the family's user data cannot carry.
func checkKubeletSupport(v *yamldoc.Value, kubelet config.Kubelet, traits family.Traits) {
	refuse := func(v *yamldoc.Value, supported bool, what string) {
		if v.Present() && !supported {
			v.Errorf("%s nodes do not take %s", traits.Name, what)
		}
	}
	can := traits.Kubelet
	for key, entry := range v.Entries() {
		refuse(entry, can.AnyField || kubelet.Extra[key] == nil, "this field from the class; set it in userData")
	}
	refuse(v.Field("clusterDNS").Index(1), can.AnyField, "a second DNS address")
	refuse(v.Field("podsPerCore"), can.PodsPerCore, "podsPerCore")
	for _, field := range []string{"kubeReserved", "systemReserved"} {
		refuse(v.Field(field).Field("pid"), can.ReservedPIDs, "a reserved pid count")
	}
	for _, field := range []string{"evictionHard", "evictionSoft"} {
		for _, threshold := range v.Field(field).Entries() {
			percent, ok := percentage(threshold.Text())
			refuse(threshold, can.FullThreshold || !ok || percent < 100, "a threshold of 100%")
		}
	}
}
