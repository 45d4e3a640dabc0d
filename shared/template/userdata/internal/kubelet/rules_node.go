package kubelet

import (
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	cliflag "k8s.io/component-base/cli/flag"
	kubeletapis "k8s.io/kubelet/pkg/apis"
)

// MaySetLabel reports whether a node can register with a label.
func MaySetLabel(key string) bool {
	domain, _, prefixed := strings.Cut(key, "/")
	reserved := strings.HasSuffix("."+domain, ".kubernetes.io") || strings.HasSuffix("."+domain, ".k8s.io")
	return !prefixed || !reserved || kubeletapis.IsKubeletLabel(key)
}

func validLabel(key, value string) bool {
	return len(content.IsLabelKey(key)) == 0 && len(content.IsLabelValue(value)) == 0
}

func (c *checker) checkLabels() {
	for _, key := range slices.Sorted(maps.Keys(c.NodeLabels)) {
		label := c.named("--node-labels." + key)
		if !validLabel(key, c.NodeLabels[key]) {
			c.refusef("%s is not a valid label", label)
		} else if !MaySetLabel(key) {
			c.refusef("%s is a label that a node may not give itself: move it to the group's labels", label)
		}
	}
}

func (c *checker) checkTaints() {
	effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	for i, taint := range c.RegisterWithTaints {
		if !validLabel(taint.Key, taint.Value) || !slices.Contains(effects, taint.Effect) || taint.TimeAdded != nil {
			c.refusef("each taint of %s needs a valid key and value, the effect NoSchedule, PreferNoSchedule or NoExecute, and no timeAdded", c.named("registerWithTaints"))
		}
		if slices.ContainsFunc(c.RegisterWithTaints[:i], func(earlier corev1.Taint) bool { return taint.MatchTaint(&earlier) }) {
			c.refusef("%s has two taints with one key and effect: remove one", c.named("registerWithTaints"))
		}
	}
}

func (c *checker) checkStart() {
	if c.RunOnce {
		c.refusef("%s makes it exit: remove it", c.valued("runOnce", true))
	}
	if c.ContainerRuntimeEndpoint == "" {
		c.refusef("%s must not be empty", c.named("containerRuntimeEndpoint"))
	}
	if c.ExitOnLockContention && c.LockFile == "" {
		c.refusef("%s needs %s", c.named("--exit-on-lock-contention"), c.named("--lock-file"))
	}
}

func (c *checker) checkServing() {
	if c.ServerTLSBootstrap {
		c.needGate(c.valued("serverTLSBootstrap", true), "RotateKubeletServerCertificate")
	}
	if _, err := cliflag.TLSCipherSuites(c.TLSCipherSuites); err != nil {
		c.refusef("%s names an unknown cipher suite: use Go's names, such as TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", c.named("tlsCipherSuites"))
	}
	if c.EnableSystemLogQuery {
		query := c.valued("enableSystemLogQuery", true)
		c.needGate(query, "NodeLogQuery")
		if !c.EnableSystemLogHandler {
			c.refusef("%s does not work with %s: turn the handler on", query, c.valued("enableSystemLogHandler", false))
		}
	}
	if shown := c.ShowHiddenMetricsForVersion; shown != "" && shown != fmt.Sprintf("1.%d", c.minor-1) {
		c.refusef("%s must be the minor version before kubelet's own", c.valued("showHiddenMetricsForVersion", shown))
	}
}

func (c *checker) checkLogging() {
	logging := c.Logging
	format := c.valued("logging.format", logging.Format)
	if logging.Format == "json" {
		c.needGate(format, "LoggingBetaOptions")
	}
	if logging.Format == "json" && len(logging.VModule) > 0 {
		c.refusef("%s does not work with %s: use the format text", c.named("logging.vmodule"), format)
	}
	for _, module := range logging.VModule {
		if module.FilePattern == "" || strings.ContainsAny(module.FilePattern, "=,") || module.Verbosity > math.MaxInt32 {
			c.refusef("each item of %s needs a filePattern without = or a comma, and a verbosity that fits 31 bits", c.named("logging.vmodule"))
		}
	}
	for _, option := range []struct {
		path string
		used bool
	}{
		{"text.splitStream", logging.Options.Text.SplitStream},
		{"text.infoBufferSize", !logging.Options.Text.InfoBufferSize.IsZero()},
		{"json.splitStream", logging.Options.JSON.SplitStream},
		{"json.infoBufferSize", !logging.Options.JSON.InfoBufferSize.IsZero()},
	} {
		if option.used {
			c.needGate(c.named("logging.options."+option.path), "LoggingAlphaOptions")
		}
	}
}

func (c *checker) checkTracing() {
	if tracing := c.named("tracing"); tracing.source != NodeDefault {
		c.needGate(tracing, "KubeletTracing")
	}
	endpoint := c.Tracing.Endpoint
	if !strings.Contains(endpoint, "//") {
		endpoint = "dns://" + endpoint
	}
	parsed, err := url.Parse(endpoint)
	if err != nil || !slices.Contains([]string{"dns", "unix", "unix-abstract"}, parsed.Scheme) {
		c.refusef("%s must be host:port, or have the scheme dns, unix or unix-abstract", c.valued("tracing.endpoint", c.Tracing.Endpoint))
	}
}
