package kubelet

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// settings holds every flag of kubelet, and every field that has a flag or a
// rule. Beside the field's name and the flag's, the tags give:
//
//	min, max, enum  the values that kubelet takes
//	since, until    the minor versions that have the flag
//	os              the only system that has the flag
//
// Package k8s.io/kubelet has the whole type, but it would link Prometheus and
// OpenTelemetry into the functions.
type settings struct {
	serving
	resources
	pods
	operation
	flagsOnly
	cadvisorFlags
}

type serving struct {
	EnableServer       bool     `json:"enableServer" flag:"enable-server"`
	Address            string   `json:"address" flag:"address"`
	Port               int32    `json:"port" flag:"port" min:"1" max:"65535"`
	ReadOnlyPort       int32    `json:"readOnlyPort" flag:"read-only-port" min:"0" max:"65535"`
	HealthzBindAddress string   `json:"healthzBindAddress" flag:"healthz-bind-address"`
	HealthzPort        int32    `json:"healthzPort" flag:"healthz-port" min:"0" max:"65535"`
	TLSCertFile        string   `json:"tlsCertFile" flag:"tls-cert-file"`
	TLSPrivateKeyFile  string   `json:"tlsPrivateKeyFile" flag:"tls-private-key-file"`
	TLSCipherSuites    []string `json:"tlsCipherSuites" flag:"tls-cipher-suites"`
	TLSMinVersion      string   `json:"tlsMinVersion" flag:"tls-min-version" enum:",VersionTLS10,VersionTLS11,VersionTLS12,VersionTLS13"`
	RotateCertificates bool     `json:"rotateCertificates" flag:"rotate-certificates"`
	ServerTLSBootstrap bool     `json:"serverTLSBootstrap" flag:"rotate-server-certificates"`
	Authentication     struct {
		Anonymous struct {
			Enabled bool `json:"enabled" flag:"anonymous-auth"`
		} `json:"anonymous"`
		Webhook struct {
			Enabled  bool            `json:"enabled" flag:"authentication-token-webhook"`
			CacheTTL metav1.Duration `json:"cacheTTL" flag:"authentication-token-webhook-cache-ttl"`
		} `json:"webhook"`
		X509 struct {
			ClientCAFile string `json:"clientCAFile" flag:"client-ca-file"`
		} `json:"x509"`
	} `json:"authentication"`
	Authorization struct {
		Mode    string `json:"mode" flag:"authorization-mode" enum:"AlwaysAllow,Webhook"`
		Webhook struct {
			CacheAuthorizedTTL   metav1.Duration `json:"cacheAuthorizedTTL" flag:"authorization-webhook-cache-authorized-ttl"`
			CacheUnauthorizedTTL metav1.Duration `json:"cacheUnauthorizedTTL" flag:"authorization-webhook-cache-unauthorized-ttl"`
		} `json:"webhook"`
	} `json:"authorization"`
	EnableDebuggingHandlers        bool            `json:"enableDebuggingHandlers" flag:"enable-debugging-handlers"`
	EnableContentionProfiling      bool            `json:"enableContentionProfiling" flag:"contention-profiling"`
	EnableSystemLogHandler         bool            `json:"enableSystemLogHandler"`
	EnableSystemLogQuery           bool            `json:"enableSystemLogQuery"`
	StreamingConnectionIdleTimeout metav1.Duration `json:"streamingConnectionIdleTimeout" flag:"streaming-connection-idle-timeout"`
	ShowHiddenMetricsForVersion    string          `json:"showHiddenMetricsForVersion"`
}

type resources struct {
	SystemReserved         map[string]string `json:"systemReserved" flag:"system-reserved"`
	KubeReserved           map[string]string `json:"kubeReserved" flag:"kube-reserved"`
	QOSReserved            map[string]string `json:"qosReserved" flag:"qos-reserved"`
	ReservedSystemCPUs     string            `json:"reservedSystemCPUs" flag:"reserved-cpus"`
	ReservedMemory         reservedMemory    `json:"reservedMemory" flag:"reserved-memory"`
	EnforceNodeAllocatable []string          `json:"enforceNodeAllocatable" flag:"enforce-node-allocatable"`

	CgroupDriver         string `json:"cgroupDriver" flag:"cgroup-driver" enum:"cgroupfs,systemd"`
	CgroupRoot           string `json:"cgroupRoot" flag:"cgroup-root"`
	CgroupsPerQOS        bool   `json:"cgroupsPerQOS" flag:"cgroups-per-qos"`
	KubeletCgroups       string `json:"kubeletCgroups" flag:"kubelet-cgroups"`
	SystemCgroups        string `json:"systemCgroups" flag:"system-cgroups"`
	SystemReservedCgroup string `json:"systemReservedCgroup" flag:"system-reserved-cgroup"`
	KubeReservedCgroup   string `json:"kubeReservedCgroup" flag:"kube-reserved-cgroup"`
	FailCgroupV1         bool   `json:"failCgroupV1" flag:"fail-cgroupv1" since:"31"`

	CPUCFSQuota               bool            `json:"cpuCFSQuota" flag:"cpu-cfs-quota"`
	CPUCFSQuotaPeriod         metav1.Duration `json:"cpuCFSQuotaPeriod" flag:"cpu-cfs-quota-period" min:"1ms" max:"1s"`
	CPUManagerPolicy          string          `json:"cpuManagerPolicy" flag:"cpu-manager-policy" enum:"none,static"`
	CPUManagerPolicyOptions   singleOptions   `json:"cpuManagerPolicyOptions" flag:"cpu-manager-policy-options"`
	CPUManagerReconcilePeriod metav1.Duration `json:"cpuManagerReconcilePeriod" flag:"cpu-manager-reconcile-period"`
	TopologyManagerPolicy     string          `json:"topologyManagerPolicy" flag:"topology-manager-policy" enum:"none,best-effort,restricted,single-numa-node"`
	TopologyManagerScope      string          `json:"topologyManagerScope" flag:"topology-manager-scope" enum:"container,pod"`

	TopologyManagerPolicyOptions map[string]string `json:"topologyManagerPolicyOptions" flag:"topology-manager-policy-options"`

	MemoryManagerPolicy     string   `json:"memoryManagerPolicy" flag:"memory-manager-policy" enum:"None,Static"`
	MemoryReservationPolicy string   `json:"memoryReservationPolicy" enum:",None,TieredReservation"`
	MemoryThrottlingFactor  *float64 `json:"memoryThrottlingFactor"`
	FailSwapOn              bool     `json:"failSwapOn" flag:"fail-swap-on"`
	MemorySwap              struct {
		SwapBehavior string `json:"swapBehavior"`
	} `json:"memorySwap"`

	EvictionHard                     thresholds        `json:"evictionHard" flag:"eviction-hard"`
	EvictionSoft                     thresholds        `json:"evictionSoft" flag:"eviction-soft"`
	EvictionSoftGracePeriod          map[string]string `json:"evictionSoftGracePeriod" flag:"eviction-soft-grace-period"`
	EvictionMinimumReclaim           map[string]string `json:"evictionMinimumReclaim" flag:"eviction-minimum-reclaim"`
	EvictionMaxPodGracePeriod        int32             `json:"evictionMaxPodGracePeriod" flag:"eviction-max-pod-grace-period"`
	EvictionPressureTransitionPeriod metav1.Duration   `json:"evictionPressureTransitionPeriod" flag:"eviction-pressure-transition-period"`
	KernelMemcgNotification          bool              `json:"kernelMemcgNotification" flag:"kernel-memcg-notification"`
	LocalStorageCapacityIsolation    bool              `json:"localStorageCapacityIsolation" flag:"local-storage-capacity-isolation"`
}

type pods struct {
	MaxPods              int32    `json:"maxPods" flag:"max-pods" min:"0"`
	PodsPerCore          int32    `json:"podsPerCore" flag:"pods-per-core" min:"0"`
	PodPidsLimit         int64    `json:"podPidsLimit" flag:"pod-max-pids"`
	PodCIDR              string   `json:"podCIDR" flag:"pod-cidr"`
	ClusterDNS           []string `json:"clusterDNS" flag:"cluster-dns"`
	ClusterDomain        string   `json:"clusterDomain" flag:"cluster-domain"`
	ResolverConfig       string   `json:"resolvConf" flag:"resolv-conf"`
	HairpinMode          string   `json:"hairpinMode" flag:"hairpin-mode" enum:"none,hairpin-veth,promiscuous-bridge"`
	AllowedUnsafeSysctls []string `json:"allowedUnsafeSysctls" flag:"allowed-unsafe-sysctls"`
	SeccompDefault       bool     `json:"seccompDefault" flag:"seccomp-default"`
	UserNamespaces       struct {
		IDsPerPod *int64 `json:"idsPerPod" min:"65536" max:"4294967295"`
	} `json:"userNamespaces"`
	CrashLoopBackOff struct {
		MaxContainerRestartPeriod *metav1.Duration `json:"maxContainerRestartPeriod" min:"1s" max:"5m"`
	} `json:"crashLoopBackOff"`

	StaticPodPath      string              `json:"staticPodPath" flag:"pod-manifest-path"`
	StaticPodURL       string              `json:"staticPodURL" flag:"manifest-url"`
	StaticPodURLHeader map[string][]string `json:"staticPodURLHeader" flag:"manifest-url-header"`
	DefaultPodSysctls  map[string]string   `json:"defaultPodSysctls"`

	ImageGCHighThresholdPercent int32           `json:"imageGCHighThresholdPercent" flag:"image-gc-high-threshold" min:"0" max:"100"`
	ImageGCLowThresholdPercent  int32           `json:"imageGCLowThresholdPercent" flag:"image-gc-low-threshold" min:"0" max:"100"`
	ImageMinimumGCAge           metav1.Duration `json:"imageMinimumGCAge" flag:"minimum-image-ttl-duration"`
	ImageMaximumGCAge           metav1.Duration `json:"imageMaximumGCAge" min:"0s"`
	SerializeImagePulls         bool            `json:"serializeImagePulls" flag:"serialize-image-pulls"`
	MaxParallelImagePulls       *int32          `json:"maxParallelImagePulls" min:"1"`
	RegistryPullQPS             int32           `json:"registryPullQPS" flag:"registry-qps" min:"0"`
	RegistryBurst               int32           `json:"registryBurst" flag:"registry-burst" min:"0"`

	VerificationPolicy    string   `json:"imagePullCredentialsVerificationPolicy" enum:",NeverVerify,NeverVerifyPreloadedImages,NeverVerifyAllowlistedImages,AlwaysVerify"`
	VerificationAllowlist []string `json:"preloadedImagesVerificationAllowlist"`

	PodLogsDir                  string          `json:"podLogsDir"`
	ContainerLogMaxSize         string          `json:"containerLogMaxSize" flag:"container-log-max-size"`
	ContainerLogMaxFiles        int32           `json:"containerLogMaxFiles" flag:"container-log-max-files" min:"2"`
	ContainerLogMaxWorkers      int32           `json:"containerLogMaxWorkers" min:"1"`
	ContainerLogMonitorInterval metav1.Duration `json:"containerLogMonitorInterval" min:"3s"`

	ShutdownGracePeriod             metav1.Duration `json:"shutdownGracePeriod"`
	ShutdownGracePeriodCriticalPods metav1.Duration `json:"shutdownGracePeriodCriticalPods"`

	ShutdownGracePeriodByPodPriority []struct{} `json:"shutdownGracePeriodByPodPriority"`
}

type operation struct {
	APIVersion string `json:"apiVersion" enum:",kubelet.config.k8s.io/v1beta1"`
	Kind       string `json:"kind" enum:",KubeletConfiguration"`

	FeatureGates       map[string]bool `json:"featureGates" flag:"feature-gates"`
	RegisterNode       bool            `json:"registerNode" flag:"register-node"`
	RegisterWithTaints taints          `json:"registerWithTaints" flag:"register-with-taints"`
	ProviderID         string          `json:"providerID" flag:"provider-id"`
	RunOnce            bool            `json:"runOnce" flag:"runonce"`

	ContainerRuntimeEndpoint string `json:"containerRuntimeEndpoint" flag:"container-runtime-endpoint"`
	ImageServiceEndpoint     string `json:"imageServiceEndpoint" flag:"image-service-endpoint"`
	VolumePluginDir          string `json:"volumePluginDir" flag:"volume-plugin-dir"`
	ContentType              string `json:"contentType" flag:"kube-api-content-type"`
	ChangeDetectionStrategy  string `json:"configMapAndSecretChangeDetectionStrategy" enum:"Get,Cache,Watch"`

	SyncFrequency             metav1.Duration `json:"syncFrequency" flag:"sync-frequency" min:"1ns"`
	FileCheckFrequency        metav1.Duration `json:"fileCheckFrequency" flag:"file-check-frequency"`
	HTTPCheckFrequency        metav1.Duration `json:"httpCheckFrequency" flag:"http-check-frequency"`
	NodeStatusUpdateFrequency metav1.Duration `json:"nodeStatusUpdateFrequency" flag:"node-status-update-frequency"`
	VolumeStatsAggPeriod      metav1.Duration `json:"volumeStatsAggPeriod" flag:"volume-stats-agg-period"`
	RuntimeRequestTimeout     metav1.Duration `json:"runtimeRequestTimeout" flag:"runtime-request-timeout"`

	NodeLeaseDurationSeconds int32 `json:"nodeLeaseDurationSeconds" min:"1"`
	NodeStatusMaxImages      int32 `json:"nodeStatusMaxImages" flag:"node-status-max-images" min:"-1"`
	EventRecordQPS           int32 `json:"eventRecordQPS" flag:"event-qps" min:"0"`
	EventBurst               int32 `json:"eventBurst" flag:"event-burst" min:"0"`
	KubeAPIQPS               int32 `json:"kubeAPIQPS" flag:"kube-api-qps" min:"0"`
	KubeAPIBurst             int32 `json:"kubeAPIBurst" flag:"kube-api-burst" min:"0"`
	MaxOpenFiles             int64 `json:"maxOpenFiles" flag:"max-open-files" min:"0"`
	OOMScoreAdj              int32 `json:"oomScoreAdj" flag:"oom-score-adj" min:"-1000" max:"1000"`
	IPTablesDropBit          int32 `json:"iptablesDropBit" flag:"iptables-drop-bit" until:"30" min:"0" max:"31"`
	IPTablesMasqueradeBit    int32 `json:"iptablesMasqueradeBit" flag:"iptables-masquerade-bit" until:"30" min:"0" max:"31"`

	MakeIPTablesUtilChains       bool `json:"makeIPTablesUtilChains" flag:"make-iptables-util-chains"`
	ProtectKernelDefaults        bool `json:"protectKernelDefaults" flag:"protect-kernel-defaults"`
	EnableControllerAttachDetach bool `json:"enableControllerAttachDetach" flag:"enable-controller-attach-detach"`

	Logging struct {
		Format         string      `json:"format" flag:"logging-format" enum:"text,json"`
		Verbosity      verbosity   `json:"verbosity" flag:"v" max:"2147483647"`
		VModule        vmodule     `json:"vmodule" flag:"vmodule"`
		FlushFrequency flushPeriod `json:"flushFrequency" flag:"log-flush-frequency" min:"1ns"`
		Options        struct {
			Text struct {
				SplitStream    bool                   `json:"splitStream" flag:"log-text-split-stream" since:"30"`
				InfoBufferSize resource.QuantityValue `json:"infoBufferSize" flag:"log-text-info-buffer-size" since:"30"`
			} `json:"text"`
			JSON struct {
				SplitStream    bool                   `json:"splitStream" flag:"log-json-split-stream"`
				InfoBufferSize resource.QuantityValue `json:"infoBufferSize" flag:"log-json-info-buffer-size"`
			} `json:"json"`
		} `json:"options"`
	} `json:"logging"`
	Tracing struct {
		Endpoint               string `json:"endpoint"`
		SamplingRatePerMillion int32  `json:"samplingRatePerMillion" min:"0" max:"1000000"`
	} `json:"tracing"`
}

type flagsOnly struct {
	NodeLabels           labels `json:"-" flag:"node-labels"`
	CloudProvider        string `json:"-" flag:"cloud-provider" enum:",external"`
	LockFile             string `json:"-" flag:"lock-file"`
	ExitOnLockContention bool   `json:"-" flag:"exit-on-lock-contention"`

	Config                   string `json:"-" flag:"config"`
	ConfigDir                string `json:"-" flag:"config-dir"`
	Kubeconfig               string `json:"-" flag:"kubeconfig"`
	BootstrapKubeconfig      string `json:"-" flag:"bootstrap-kubeconfig"`
	CertDir                  string `json:"-" flag:"cert-dir"`
	RootDir                  string `json:"-" flag:"root-dir"`
	HostnameOverride         string `json:"-" flag:"hostname-override"`
	NodeIP                   string `json:"-" flag:"node-ip"`
	RuntimeCgroups           string `json:"-" flag:"runtime-cgroups"`
	CredentialProviderConfig string `json:"-" flag:"image-credential-provider-config"`
	CredentialProviderBinDir string `json:"-" flag:"image-credential-provider-bin-dir"`
	MounterPath              string `json:"-" flag:"experimental-mounter-path"`

	MinimumContainerTTL           metav1.Duration `json:"-" flag:"minimum-container-ttl-duration"`
	MaxDeadContainers             int32           `json:"-" flag:"maximum-dead-containers"`
	MaxDeadContainersPerContainer int32           `json:"-" flag:"maximum-dead-containers-per-container"`
	AllocatableIgnoresEviction    bool            `json:"-" flag:"experimental-allocatable-ignore-eviction"`

	KeepTerminatedPodVolumes bool   `json:"-" flag:"keep-terminated-pod-volumes" until:"30"`
	CloudConfig              string `json:"-" flag:"cloud-config" until:"33"`
	RegisterSchedulable      bool   `json:"-" flag:"register-schedulable" until:"33"`
	PodInfraContainerImage   string `json:"-" flag:"pod-infra-container-image" until:"34"`

	WindowsService       bool   `json:"-" flag:"windows-service" os:"windows"`
	WindowsPriorityClass string `json:"-" flag:"windows-priorityclass" os:"windows"`
}

type cadvisorFlags struct {
	Housekeeping          metav1.Duration `json:"-" flag:"housekeeping-interval" os:"linux"`
	GlobalHousekeeping    metav1.Duration `json:"-" flag:"global-housekeeping-interval" os:"linux" until:"36"`
	MetricsCountLimit     int64           `json:"-" flag:"application-metrics-count-limit" os:"linux" until:"36"`
	BootIDFile            string          `json:"-" flag:"boot-id-file" os:"linux" until:"36"`
	MachineIDFile         string          `json:"-" flag:"machine-id-file" os:"linux" until:"36"`
	ContainerHints        string          `json:"-" flag:"container-hints" os:"linux" until:"36"`
	Containerd            string          `json:"-" flag:"containerd" os:"linux" until:"36"`
	ContainerdNamespace   string          `json:"-" flag:"containerd-namespace" os:"linux" until:"36"`
	EnableLoadReader      bool            `json:"-" flag:"enable-load-reader" os:"linux" until:"36"`
	LogUsage              bool            `json:"-" flag:"log-cadvisor-usage" os:"linux" until:"36"`
	EventAgeLimit         string          `json:"-" flag:"event-storage-age-limit" os:"linux" until:"36"`
	EventLimit            string          `json:"-" flag:"event-storage-event-limit" os:"linux" until:"36"`
	StorageBufferDuration metav1.Duration `json:"-" flag:"storage-driver-buffer-duration" os:"linux" until:"36"`
	StorageDB             string          `json:"-" flag:"storage-driver-db" os:"linux" until:"36"`
	StorageHost           string          `json:"-" flag:"storage-driver-host" os:"linux" until:"36"`
	StoragePassword       string          `json:"-" flag:"storage-driver-password" os:"linux" until:"36"`
	StorageSecure         bool            `json:"-" flag:"storage-driver-secure" os:"linux" until:"36"`
	StorageTable          string          `json:"-" flag:"storage-driver-table" os:"linux" until:"36"`
	StorageUser           string          `json:"-" flag:"storage-driver-user" os:"linux" until:"36"`
}

// These types differ from their plain forms only in how a flag spells them.
type (
	// thresholds are written signal<amount.
	thresholds map[string]string
	// singleOptions take one name=value in each use of the flag.
	singleOptions map[string]string
	// labels may leave out the = and the value.
	labels    map[string]string
	verbosity uint32
	taints    []corev1.Taint
	vmodule   []moduleLevel

	reservedMemory []numaReservation
)

// A flushPeriod is a duration that a document may also give in nanoseconds.
type flushPeriod time.Duration

func (p flushPeriod) String() string { return time.Duration(p).String() }

func (p *flushPeriod) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, (*int64)(p))
	}
	var period metav1.Duration
	err := json.Unmarshal(data, &period)
	*p = flushPeriod(period.Duration)
	return err
}

type moduleLevel struct {
	FilePattern string    `json:"filePattern"`
	Verbosity   verbosity `json:"verbosity"`
}

type numaReservation struct {
	NUMANode int32                        `json:"numaNode"`
	Limits   map[string]resource.Quantity `json:"limits"`
}

const defaultCFSQuotaPeriod = 100 * time.Millisecond

// newSettings holds kubelet's defaults for the fields that a document can set to zero.
func newSettings() *settings {
	s := &settings{}
	s.ImageGCHighThresholdPercent = 85
	s.ImageGCLowThresholdPercent = 80
	s.CgroupsPerQOS = true
	s.EnforceNodeAllocatable = []string{"pods"}
	s.CPUCFSQuotaPeriod.Duration = defaultCFSQuotaPeriod
	s.ContainerLogMaxFiles = 5
	s.ContainerLogMaxWorkers = 1
	s.ContainerLogMonitorInterval.Duration = 10 * time.Second
	s.EnableSystemLogHandler = true
	return s
}

// defaultZeroes fills in the fields for which kubelet reads a document's zero
// as unset. It applies the flags later, so a flag's zero stays.
func (s *settings) defaultZeroes() {
	s.Port = cmp.Or(s.Port, 10250)
	s.Authorization.Mode = cmp.Or(s.Authorization.Mode, "Webhook")
	s.CgroupDriver = cmp.Or(s.CgroupDriver, "cgroupfs")
	s.CPUManagerPolicy = cmp.Or(s.CPUManagerPolicy, "none")
	s.MemoryManagerPolicy = cmp.Or(s.MemoryManagerPolicy, "None")
	s.TopologyManagerPolicy = cmp.Or(s.TopologyManagerPolicy, "none")
	s.TopologyManagerScope = cmp.Or(s.TopologyManagerScope, "container")
	s.HairpinMode = cmp.Or(s.HairpinMode, "promiscuous-bridge")
	s.ImageMinimumGCAge.Duration = cmp.Or(s.ImageMinimumGCAge.Duration, 2*time.Minute)
	s.PodLogsDir = cmp.Or(s.PodLogsDir, "/var/log/pods")
	s.ContainerLogMaxSize = cmp.Or(s.ContainerLogMaxSize, "10Mi")
	s.ContainerRuntimeEndpoint = cmp.Or(s.ContainerRuntimeEndpoint, "unix:///run/containerd/containerd.sock")
	s.ChangeDetectionStrategy = cmp.Or(s.ChangeDetectionStrategy, "Watch")
	s.SyncFrequency.Duration = cmp.Or(s.SyncFrequency.Duration, time.Minute)
	s.NodeLeaseDurationSeconds = cmp.Or(s.NodeLeaseDurationSeconds, 40)
	s.Logging.Format = cmp.Or(s.Logging.Format, "text")
	s.Logging.FlushFrequency = cmp.Or(s.Logging.FlushFrequency, flushPeriod(5*time.Second))
}
