package kubelet

import (
	"encoding/json"
	"slices"
)

// An Image is a kind of node image, with its own defaults for kubelet.
type Image int

// The images.
const (
	AL2 Image = iota
	AL2023
	Bottlerocket
	Windows
)

// defaults returns those of the image's own settings that some rule weighs
// against another setting.
func (s Setup) defaults(flags []flag, minor int) []json.RawMessage {
	const (
		common   = `{"cgroupRoot": "/", "serializeImagePulls": false, "serverTLSBootstrap": true}`
		reserved = `{"kubeReserved": {"cpu": "60m"}}` // The least that any instance type gets.
		cgroups  = `{"systemReservedCgroup": "/system", "kubeReservedCgroup": "/runtime"}`
		shutdown = `{"shutdownGracePeriod": "2m30s", "shutdownGracePeriodCriticalPods": "30s"}`
		gates    = `{"featureGates": {"RotateKubeletServerCertificate": true}}`
	)
	documents := []json.RawMessage{[]byte(common), []byte(reserved), []byte(gates)}
	if s.Image == Windows {
		// Windows has no cgroups to enforce anything with.
		return append(documents, []byte(`{"enforceNodeAllocatable": []}`))
	}
	// bootstrap.sh and Bottlerocket leave the cgroups out when CPUs are reserved. nodeadm does not.
	if s.Image == AL2023 || !s.reservesCPUs(flags) {
		documents = append(documents, []byte(cgroups))
	}
	if s.Image == AL2023 && minor >= 34 {
		documents = append(documents, []byte(shutdown))
	}
	return documents
}

func (s Setup) reservesCPUs(flags []flag) bool {
	inDocument := func(d Document) bool {
		_, set := entries(d.JSON)["reservedSystemCPUs"]
		return set
	}
	inFlag := func(f flag) bool { return f.name == "reserved-cpus" }
	return slices.ContainsFunc(s.Documents, inDocument) || slices.ContainsFunc(flags, inFlag)
}

// entries returns nil for anything but a JSON object.
func entries(document json.RawMessage) map[string]json.RawMessage {
	var object map[string]json.RawMessage
	if err := json.Unmarshal(document, &object); err != nil {
		return nil
	}
	return object
}
