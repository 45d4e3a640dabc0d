//go:build e2e

package kubelet_test

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeletv1 "k8s.io/kubelet/config/v1beta1"

	"github.com/nodedrover/drover/shared/yamldoc"
)

// A setting is a flag, or one or more fields as the inside of a YAML flow mapping.
type setting string

func (s setting) isFlag() bool { return strings.HasPrefix(string(s), "-") }

// chosen has the settings that are not just a switch or a number, and those that
// depend on each other. Each path is under /dev/null, and each address is loopback.
// The flags that name a file, a folder or a server are left out.
var chosen = []setting{
	"imageGCHighThresholdPercent: 75", "imageGCHighThresholdPercent: 80", "imageGCHighThresholdPercent: 81",
	"imageGCLowThresholdPercent: 70", "imageGCLowThresholdPercent: 84", "imageGCLowThresholdPercent: 85",
	"--image-gc-high-threshold=75", "--image-gc-low-threshold=70", "--image-gc-low-threshold=90",
	"imageMaximumGCAge: 2m", "imageMaximumGCAge: 1h", "imageMinimumGCAge: 2h", "--minimum-image-ttl-duration=2h",
	"serializeImagePulls: true", "maxParallelImagePulls: 3", "--serialize-image-pulls", "serializeImagePulls: true, maxParallelImagePulls: 2",

	"shutdownGracePeriod: 20s", "shutdownGracePeriod: 5m", "shutdownGracePeriodCriticalPods: 3m", "shutdownGracePeriodCriticalPods: 500ms",
	"shutdownGracePeriodByPodPriority: [{priority: 0, shutdownGracePeriodSeconds: 30}]",
	"shutdownGracePeriod: 0s, shutdownGracePeriodCriticalPods: 0s",

	"kubeReserved: {cpu: 100m, pid: '100'}", "systemReserved: {memory: 1Gi}", "--kube-reserved=memory=1Gi", "--system-reserved=cpu",
	"evictionHard: {memory.available: 5%}", "--eviction-hard=memory.available<1Gi", "--eviction-hard=memory.available=1Gi",
	"evictionSoft: {nodefs.available: 15%}, evictionSoftGracePeriod: {nodefs.available: 1m}",
	"--eviction-soft=memory.available<0%", "--eviction-soft-grace-period=nodefs.available=1m",
	"evictionMinimumReclaim: {nodefs.available: 1Gi}", "--eviction-minimum-reclaim=nodefs.available=5%",
	"qosReserved: {memory: 50%}", "--qos-reserved=memory=50%",

	"reservedSystemCPUs: '0'", "--reserved-cpus=0-1", "--reserved-cpus=first", "systemReservedCgroup: '', kubeReservedCgroup: ''",
	"--system-reserved-cgroup=", "--kube-reserved-cgroup=", "cgroupsPerQOS: false", "--cgroups-per-qos=false",
	"enforceNodeAllocatable: []", "enforceNodeAllocatable: [pods, kube-reserved]", "enforceNodeAllocatable: [pods, pods]",
	"enforceNodeAllocatable: [none, pods]", "enforceNodeAllocatable: [pod]", "--enforce-node-allocatable=",
	"--enforce-node-allocatable=system-reserved-compressible", "--enforce-node-allocatable=kube-reserved,kube-reserved-compressible",
	"systemCgroups: /system.slice", "cgroupRoot: ''", "--cgroup-root=", "--system-cgroups=/a", "kubeletCgroups: /runtime",
	"--kubelet-cgroups=/runtime", "--runtime-cgroups=/runtime", "cgroupDriver: cgroupfs", "--cgroup-driver=systemd",

	"cpuManagerPolicy: static, cpuManagerPolicyOptions: {full-pcpus-only: 'true'}", "--cpu-manager-policy=static",
	"topologyManagerPolicy: best-effort", "topologyManagerPolicy: best-efort", "--topology-manager-policy=", "topologyManagerScope: pod",
	"--topology-manager-scope=node", "topologyManagerPolicyOptions: {prefer-closest-numa-nodes: 'true'}",
	"--topology-manager-policy-options=prefer-closest-numa-nodes=true", "memoryManagerPolicy: None", "--memory-manager-policy=None",
	"reservedMemory: [{numaNode: 0, limits: {memory: 1Gi}}]", "reservedMemory: [{numaNode: 0, limits: {cpu: '1'}}]",
	"--reserved-memory=0:memory=1Gi,hugepages-1Gi=2Gi", "--reserved-memory=0:memory=0", "--reserved-memory=memory=1Gi",
	"memorySwap: {swapBehavior: LimitedSwap}", "memorySwap: {swapBehavior: UnlimitedSwap}", "memoryReservationPolicy: None",
	"memoryThrottlingFactor: 0.8", "memoryThrottlingFactor: 1.5", "cpuCFSQuotaPeriod: 10ms", "--cpu-cfs-quota-period=2s",
	"userNamespaces: {idsPerPod: 131072}", "userNamespaces: {idsPerPod: 100000}",

	"featureGates: {CustomCPUCFSQuotaPeriod: true}", "featureGates: {GracefulNodeShutdown: false}", "featureGates: {NodeSwap: false}",
	"featureGates: {RotateKubeletServerCertificate: false}", "featureGates: {KubeletCrashLoopBackOffMax: true}", "featureGates: {NodeSwapp: true}",
	"featureGates: {KubeletEnsureSecretPulledImages: true}", "featureGates: {CPUManager: true}", "featureGates: {AllAlpha: true}",
	"--feature-gates=NodeLogQuery=true,LoggingAlphaOptions=true", "--feature-gates=AllBeta=false", "--feature-gates=NodeSwap=true",
	"--feature-gates=MemoryQoS=maybe", "--feature-gates=TTLAfterFinished=true", "--feature-gates=ImageMaximumGCAge=false",
	"crashLoopBackOff: {maxContainerRestartPeriod: 30s}", "crashLoopBackOff: {maxContainerRestartPeriod: 6m}",
	"imagePullCredentialsVerificationPolicy: AlwaysVerify",
	"imagePullCredentialsVerificationPolicy: NeverVerifyAllowlistedImages, preloadedImagesVerificationAllowlist: [a.example/*, a.example/b]",
	"featureGates: {KubeletEnsureSecretPulledImages: true}, imagePullCredentialsVerificationPolicy: NeverVerifyAllowlistedImages, " +
		"preloadedImagesVerificationAllowlist: ['a.example/b:1']",
	"enableSystemLogQuery: true", "enableSystemLogHandler: false",

	"logging: {format: json}", "logging: {format: xml}", "logging: {verbosity: 4, flushFrequency: 1s}", "--logging-format=json",
	"logging: {flushFrequency: -1s}", "logging: {options: {json: {splitStream: true}}}", "logging: {options: {json: {infoBufferSize: 1Mi}}}",
	"--log-text-info-buffer-size=1Mi", "--vmodule=kubelet=4", "--vmodule=kubelet",
	"-v=4", "--v=loud", "tracing: {endpoint: '127.0.0.1:9'}", "tracing: {endpoint: 'http://127.0.0.1:9'}", "tracing: {samplingRatePerMillion: 1000001}",
	"showHiddenMetricsForVersion: '1.33'", "showHiddenMetricsForVersion: '1.32'",
	"podLogsDir: /dev/null/pods", "podLogsDir: pods", "podLogsDir: /dev/null/pods/", "containerLogMaxSize: 50Mi", "--container-log-max-size=50Mi",

	"tlsCipherSuites: [TLS_AES_128_GCM_SHA256]", "--tls-cipher-suites=ECDHE-RSA-AES128-GCM-SHA256", "tlsMinVersion: VersionTLS13", "--tls-min-version=1.2",
	"tlsCurvePreferences: [29], defaultPodSysctls: {net.core.somaxconn: '1024'}", "tlsCertFile: /dev/null/crt, tlsPrivateKeyFile: /dev/null/key",
	"authentication: {anonymous: {enabled: true}}, authorization: {mode: AlwaysAllow}", "--authorization-mode=Webhook",
	"address: 127.0.0.1, healthzBindAddress: 127.0.0.1", "--address=127.0.0.1", "--healthz-bind-address=localhost", "port: 65536",
	"hairpinMode: none", "hairpinMode: veth", "--hairpin-mode=hairpin-veth", "clusterDNS: [127.0.0.1]", "--cluster-dns=127.0.0.1",
	"clusterDomain: a.example, podCIDR: 127.0.0.0/24, providerID: a, contentType: application/json, resolvConf: /dev/null/resolv.conf",
	"staticPodPath: /dev/null/pods, staticPodURL: 'http://127.0.0.1:9', staticPodURLHeader: {a: [b]}, volumePluginDir: /dev/null/plugins",
	"containerRuntimeEndpoint: '', imageServiceEndpoint: 'unix:///dev/null/images.sock', configMapAndSecretChangeDetectionStrategy: Cache",
	"allowedUnsafeSysctls: ['net.core.*']", "--allowed-unsafe-sysctls=kernel.msg*", `--cluster-domain="a b"`,

	"--node-labels=a=b,node.kubernetes.io/c=d", "--node-labels=node-role.kubernetes.io/worker=", "--node-labels=a", "--node-labels=a=b/c",
	"--register-with-taints=a=b:NoSchedule,c:NoExecute", "--register-with-taints=a=b", "--register-with-taints=a:Never",
	"registerWithTaints: [{key: a, effect: Never}]",
	"--container-runtime=remote", "--network-plugin=cni", "--register-schedulable=false", "--keep-terminated-pod-volumes", "--iptables-drop-bit=15",
	"--max-pods=many", "--max_pods=0x10", "-max-pods=10", "--sync-frequency=1d", "--fail-swap-on=no", "--windows-service",
}

// late matches the settings that kubelet checks only after the point at which
// these tests stop it. It cannot confirm that drover is right to refuse one.
var late = regexp.MustCompile(`(?i)evict|(system|kube)-?reserved[:=]|qos-?reserved|(cpu|memory)-?manager-?policy|sync-?frequency|lock-contention`)

// plain returns a few values for every switch, number and duration: of each
// field that drover lets through, and of each flag that kubelet's help lists.
func plain(t *testing.T, k kubelet) []setting {
	t.Helper()
	values := map[string][]string{
		"bool": {"true", "false"}, "int": {"-2", "0", "90"}, "duration": {"-1s", "0s", "45s"},
	}
	kinds := map[reflect.Type]string{
		reflect.TypeFor[bool](): "bool", reflect.TypeFor[int32](): "int", reflect.TypeFor[int64](): "int", reflect.TypeFor[metav1.Duration](): "duration",
	}
	var settings []setting
	for _, field := range yamldoc.Fields(reflect.TypeFor[kubeletv1.KubeletConfiguration]()) {
		fieldType := field.Type
		if fieldType.Kind() == reflect.Pointer {
			fieldType = fieldType.Elem()
		}
		for _, value := range values[kinds[fieldType]] {
			settings = append(settings, setting(field.Name+": "+value))
		}
	}
	help := k.run(t, "--help")
	for _, match := range regexp.MustCompile(`(?m)^ +(--[a-z0-9-]+)(?: (int|duration)\d*)?  `).FindAllStringSubmatch(help, -1) {
		kind := match[2]
		if kind == "" {
			kind = "bool"
		}
		for _, value := range values[kind] {
			settings = append(settings, setting(match[1]+"="+value))
		}
	}
	for _, match := range regexp.MustCompile(`(?m)^ +(\w+)=true\|false`).FindAllStringSubmatch(help, -1) {
		if !strings.HasPrefix(match[1], "All") {
			settings = append(settings, setting("--feature-gates="+match[1]+"=true"), setting("--feature-gates="+match[1]+"=false"))
		}
	}
	// kubelet judges these by the cgroup version of the machine that runs the test.
	return slices.DeleteFunc(settings, func(s setting) bool {
		return s == "failCgroupV1: true" || s == "--fail-cgroupv1=true" || s == "singleProcessOOMKill: false"
	})
}
