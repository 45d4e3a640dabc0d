package plan

import (
	"strconv"
	"time"

	"github.com/nodedrover/drover/shared/kube/nodemodel"
)

// options are a group's settings for shrinking.
type options struct {
	threshold, gpuThreshold float64
	unneeded, unready       time.Duration
	ignoreDaemons           bool
}

// optionsOf reads Cluster Autoscaler's tags. A bad value keeps the default.
func optionsOf(tags map[string]string) options {
	o := options{threshold: 0.5, gpuThreshold: 0.5, unneeded: 10 * time.Minute, unready: 20 * time.Minute}
	tag := func(name string) string { return tags[nodemodel.TagPrefix+"autoscaling-options/"+name] }
	for name, share := range map[string]*float64{"scaledownutilizationthreshold": &o.threshold, "scaledowngpuutilizationthreshold": &o.gpuThreshold} {
		if value, err := strconv.ParseFloat(tag(name), 64); err == nil && value >= 0 && value <= 1 {
			*share = value
		}
	}
	for name, wait := range map[string]*time.Duration{"scaledownunneededtime": &o.unneeded, "scaledownunreadytime": &o.unready} {
		if value, err := time.ParseDuration(tag(name)); err == nil && value >= 0 {
			*wait = value
		}
	}
	o.ignoreDaemons, _ = strconv.ParseBool(tag("ignoredaemonsetsutilization"))
	return o
}
