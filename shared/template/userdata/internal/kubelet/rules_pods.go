package kubelet

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/node/util/sysctl"
)

func (c *checker) checkImageGC() {
	if c.ImageGCHighThresholdPercent <= c.ImageGCLowThresholdPercent {
		c.refusef("%s must be above %s: set both",
			c.valued("imageGCHighThresholdPercent", c.ImageGCHighThresholdPercent),
			c.valued("imageGCLowThresholdPercent", c.ImageGCLowThresholdPercent))
	}
	youngest := c.valued("imageMinimumGCAge", c.ImageMinimumGCAge)
	if c.ImageMinimumGCAge.Duration < 0 && c.minor >= 36 {
		c.refusef("%s must not be negative", youngest)
	}
	if c.ImageMaximumGCAge.Duration <= 0 {
		return
	}
	oldest := c.valued("imageMaximumGCAge", c.ImageMaximumGCAge)
	c.needGate(oldest, "ImageMaximumGCAge")
	if c.ImageMaximumGCAge.Duration <= c.ImageMinimumGCAge.Duration {
		c.refusef("%s must be above %s: set both", oldest, youngest)
	}
}

func (c *checker) checkImagePulls() {
	if most := c.MaxParallelImagePulls; c.SerializeImagePulls && most != nil && *most > 1 {
		c.refusef("%s does not work with %s: remove one", c.valued("maxParallelImagePulls", *most), c.valued("serializeImagePulls", true))
	}
}

// allowlisted matches a prefix that ends in /*, or an image's name with its
// registry and without a tag or a digest.
var allowlisted = regexp.MustCompile(`^(?:[^*\s][^*]*/\*|(?:localhost|[\w-]*[.:][\w.:-]*)(?:/[a-z0-9._-]+)+)$`)

func (c *checker) checkImageVerification() {
	const gate = "KubeletEnsureSecretPulledImages"
	policy := c.valued("imagePullCredentialsVerificationPolicy", c.VerificationPolicy)
	if c.VerificationPolicy != "" {
		c.needGate(policy, gate)
	}
	if len(c.VerificationAllowlist) == 0 {
		return
	}
	allowlist := c.named("preloadedImagesVerificationAllowlist")
	if c.VerificationPolicy != "NeverVerifyAllowlistedImages" {
		c.refusef("%s needs %s to be NeverVerifyAllowlistedImages", allowlist, policy)
	}
	for _, pattern := range c.VerificationAllowlist {
		if !allowlisted.MatchString(pattern) {
			c.refusef("each item of %s must be an image with its registry and no tag, or a prefix that ends in /*", allowlist)
		}
	}
}

func (c *checker) checkShutdown() {
	total := c.shutdownPeriod("shutdownGracePeriod", c.ShutdownGracePeriod)
	critical := c.shutdownPeriod("shutdownGracePeriodCriticalPods", c.ShutdownGracePeriodCriticalPods)
	if c.ShutdownGracePeriodCriticalPods.Duration > c.ShutdownGracePeriod.Duration {
		c.refusef("%s must not be above %s: set both", critical, total)
	}
	if len(c.ShutdownGracePeriodByPodPriority) == 0 {
		return
	}
	byPriority := c.named("shutdownGracePeriodByPodPriority")
	c.needGate(byPriority, "GracefulNodeShutdownBasedOnPodPriority")
	if c.ShutdownGracePeriod.Duration > 0 {
		c.refusef("%s does not work with %s: set that and shutdownGracePeriodCriticalPods to 0s", byPriority, total)
	}
}

// shutdownPeriod checks one of the two periods by itself.
func (c *checker) shutdownPeriod(path string, period metav1.Duration) setting {
	s := c.valued(path, period)
	if period.Duration != 0 && period.Duration < time.Second {
		c.refusef("%s must be 0s, or at least 1s", s)
	}
	if period.Duration > 0 {
		c.needGate(s, "GracefulNodeShutdown")
	}
	return s
}

func (c *checker) checkPodLogs() {
	if _, err := resource.ParseQuantity(c.ContainerLogMaxSize); err != nil {
		c.refusef("%s must be a quantity, such as 10Mi", c.valued("containerLogMaxSize", c.ContainerLogMaxSize))
	}
	dir := c.PodLogsDir
	ascii := !strings.ContainsFunc(dir, func(r rune) bool { return r > unicode.MaxASCII })
	if !path.IsAbs(dir) || path.Clean(dir) != dir || !ascii {
		c.refusef("%s must be an absolute path in ASCII, with no dots for folders and no slash at its end", c.valued("podLogsDir", dir))
	}
}

var sysctlPattern = regexp.MustCompile(`^(?:[a-z0-9](?:[-_a-z0-9]*[a-z0-9])?[./])*(?:[a-z0-9][-_a-z0-9]*)?[a-z0-9*]$`)

func (c *checker) checkPods() {
	if c.CrashLoopBackOff.MaxContainerRestartPeriod != nil {
		c.needGate(c.named("crashLoopBackOff.maxContainerRestartPeriod"), "KubeletCrashLoopBackOffMax")
	}
	if ids := c.UserNamespaces.IDsPerPod; ids != nil && *ids%65536 != 0 {
		c.refusef("%s must be a multiple of 65536", c.valued("userNamespaces.idsPerPod", *ids))
	}
	if len(c.DefaultPodSysctls) > 0 {
		c.needGate(c.named("defaultPodSysctls"), "DefaultPodSysctls")
	}
	c.checkSysctls("defaultPodSysctls", slices.Collect(maps.Keys(c.DefaultPodSysctls)))
	c.checkSysctls("allowedUnsafeSysctls", c.AllowedUnsafeSysctls)
}

func (c *checker) checkSysctls(path string, names []string) {
	for _, name := range names {
		namespace, _, _ := sysctl.GetNamespace(name)
		if !sysctlPattern.MatchString(name) || namespace == sysctl.UnknownNamespace {
			c.refusef("%s may name only sysctls that a pod has to itself, such as net.*, kernel.shm*, kernel.msg*, kernel.sem and fs.mqueue.*", c.named(path))
		}
	}
}
