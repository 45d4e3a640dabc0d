package userdata

import (
	"strconv"
	"strings"

	"github.com/nodedrover/drover/shared/template/userdata/internal/tomldoc"
)

// bottlerocketFields gives the field of kubelet's configuration to which
// Bottlerocket copies a key of settings.kubernetes. It has the keys that kubelet
// has a rule for.
var bottlerocketFields = map[string]string{
	"allowed-unsafe-sysctls":                  "allowedUnsafeSysctls",
	"container-log-max-files":                 "containerLogMaxFiles",
	"container-log-max-size":                  "containerLogMaxSize",
	"cpu-manager-policy":                      "cpuManagerPolicy",
	"event-burst":                             "eventBurst",
	"event-qps":                               "eventRecordQPS",
	"eviction-hard":                           "evictionHard",
	"eviction-soft":                           "evictionSoft",
	"eviction-soft-grace-period":              "evictionSoftGracePeriod",
	"image-gc-high-threshold-percent":         "imageGCHighThresholdPercent",
	"image-gc-low-threshold-percent":          "imageGCLowThresholdPercent",
	"kube-api-burst":                          "kubeAPIBurst",
	"kube-api-qps":                            "kubeAPIQPS",
	"kube-reserved":                           "kubeReserved",
	"registry-burst":                          "registryBurst",
	"registry-qps":                            "registryPullQPS",
	"reserved-cpus":                           "reservedSystemCPUs",
	"shutdown-grace-period":                   "shutdownGracePeriod",
	"shutdown-grace-period-for-critical-pods": "shutdownGracePeriodCriticalPods",
	"system-reserved":                         "systemReserved",
	"topology-manager-policy":                 "topologyManagerPolicy",
	"topology-manager-scope":                  "topologyManagerScope",
}

// kubeletFields returns the part of kubelet's configuration that Bottlerocket
// makes of settings, and the key behind each of its fields.
func kubeletFields(kubernetes tomldoc.Table) (fields map[string]any, keys map[string]string) {
	fields = map[string]any{}
	keys = map[string]string{}
	for key, value := range kubernetes {
		field, known := bottlerocketFields[key]
		if !known {
			continue
		}
		// Bottlerocket takes a percentage as a number or as text.
		if text, ok := value.(string); ok && strings.HasSuffix(key, "-percent") {
			if number, err := strconv.Atoi(text); err == nil {
				value = number
			}
		}
		fields[field] = value
		keys[field] = "settings.kubernetes." + key
	}
	return fields, keys
}
