package userdata_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/template/userdata"
)

// tuned sets every kubelet setting that all families take, some to zero.
func tuned(name family.Name, own string) userdata.Input {
	in := input(name, own)
	in.Class.Kubelet = config.Kubelet{
		MaxPods: new(int32(110)), CPUCFSQuota: new(false), EvictionMaxPodGracePeriod: new(int32(0)),
		SystemReserved: map[string]string{"memory": "1Gi", "cpu": "1"}, KubeReserved: map[string]string{"cpu": "500m"},
		EvictionHard:                map[string]string{"nodefs.available": "15%", "memory.available": "5%"},
		EvictionSoft:                map[string]string{"nodefs.available": "20%", "memory.available": "1Gi"},
		EvictionSoftGracePeriod:     map[string]time.Duration{"memory.available": time.Minute, "nodefs.available": 180 * time.Second},
		ImageGCHighThresholdPercent: new(int32(50)), ImageGCLowThresholdPercent: new(int32(0)),
	}
	in.Group.Taints = []config.Taint{{Key: "z", Effect: "NoSchedule"}}
	in.Group.StartupTaints = []config.Taint{{Key: "a", Value: "b", Effect: "NoExecute"}}
	return in
}

func tree(t failer, text string) map[string]any {
	t.Helper()
	var parsed map[string]any
	if err := yaml.Unmarshal([]byte(text), &parsed); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return parsed
}

func ours(t failer, in userdata.Input) string {
	t.Helper()
	all := parts(t, render(t, in).Text)
	return all[len(all)-1].Content
}

func TestKubeletFlagsComeInAFixedOrder(t *testing.T) {
	want := `'--node-labels="` + ownLabels + `" --register-with-taints="a=b:NoExecute,z:NoSchedule" --max-pods=110 --pods-per-core=2` +
		` --system-reserved="cpu=1,memory=1Gi" --kube-reserved="cpu=500m" --eviction-hard="memory.available<5%,nodefs.available<15%"` +
		` --eviction-soft="memory.available<1Gi,nodefs.available<20%" --eviction-soft-grace-period="memory.available=1m0s,nodefs.available=3m0s"` +
		` --eviction-max-pod-grace-period=0 --image-gc-high-threshold=50 --image-gc-low-threshold=0 --cpu-cfs-quota=false'`
	for _, name := range []family.Name{family.AL2, family.Windows2019} {
		in := tuned(name, "")
		in.Class.Kubelet.PodsPerCore = new(int32(2))
		holds(t, render(t, in).Text, want)
		holds(t, render(t, input(name, "")).Text, `'--node-labels="`+ownLabels+`" --max-pods=58'`)
	}
}

func TestAL2RunsTheBootstrapScriptWithEachValueAsItsOwnWord(t *testing.T) {
	in := input(family.AL2, "")
	plain := ours(t, in)
	holds(t, plain, "#!/bin/bash -xe\n", "/var/log/user-data.log", "/dev/console")
	arguments := `--node-labels="` + ownLabels + `" --max-pods=58`
	equal(t, call(plain, "/etc/eks/bootstrap.sh"), []string{
		"prod", "--apiserver-endpoint", "https://prod.example", "--b64-cluster-ca", "Y2EK",
		"--dns-cluster-ip", "10.100.0.10", "--use-max-pods", "false", "--kubelet-extra-args", arguments,
	})
	in.Cluster.ServiceCIDR, in.Class.InstanceStorePolicy = "fd00::/108", "RAID0"
	equal(t, call(ours(t, in), "/etc/eks/bootstrap.sh")[5:], []string{
		"--ip-family", "ipv6", "--dns-cluster-ip", "fd00::a", "--use-max-pods", "false", "--kubelet-extra-args", arguments, "--local-disks", "raid0",
	})
}

// call returns the words after a command, as a POSIX shell splits them.
func call(script, command string) []string {
	_, line, _ := strings.Cut(script, command)
	var words []string
	var word strings.Builder
	quoted, escaped := false, false
	for _, r := range line + "\n" {
		switch {
		case escaped && r == '\n':
			escaped = false
		case escaped, quoted && r != '\'':
			word.WriteRune(r)
			escaped = false
		case r == '\'':
			quoted = !quoted
		case r == '\\':
			escaped = true
		case r != ' ' && r != '\n':
			word.WriteRune(r)
		case word.Len() > 0:
			words = append(words, word.String())
			word.Reset()
		}
	}
	return words
}

func TestAKubeletFlagThatWouldBreakTheServiceIsRefused(t *testing.T) {
	for _, flag := range []string{"--v='2'", "--a=b c", `--a=b\c`, `--a="b`} {
		in := input(family.AL2, "")
		in.Group.KubeletFlags = []string{flag}
		refuses(t, in, "as one argument")
	}
}

func TestAL2023GetsANodeConfigWithTheClusterAndKubelet(t *testing.T) {
	in := tuned(family.AL2023, "")
	in.Class.InstanceStorePolicy = "RAID0"
	in.Class.Kubelet.ClusterDNS = []string{"10.0.0.1", "10.0.0.2"}
	in.Class.Kubelet.Extra = map[string]json.RawMessage{"serializeImagePulls": []byte("false"), "podPidsLimit": []byte("4194304")}
	equal(t, tree(t, ours(t, in)), tree(t, bareConfig+`
spec:
  cluster: {name: prod, apiServerEndpoint: "https://prod.example", certificateAuthority: Y2EK, cidr: 10.100.0.0/16}
  instance: {localStorage: {strategy: RAID0}}
  kubelet:
    flags: ['--node-labels="`+ownLabels+`"']
    config:
      clusterDNS: [10.0.0.1, 10.0.0.2]
      maxPods: 110
      registerWithTaints: [{key: a, value: b, effect: NoExecute}, {key: z, effect: NoSchedule}]
      systemReserved: {cpu: "1", memory: 1Gi}
      kubeReserved: {cpu: 500m}
      evictionHard: {memory.available: 5%, nodefs.available: 15%}
      evictionSoft: {memory.available: 1Gi, nodefs.available: 20%}
      evictionSoftGracePeriod: {memory.available: 1m0s, nodefs.available: 3m0s}
      evictionMaxPodGracePeriod: 0
      imageGCHighThresholdPercent: 50
      imageGCLowThresholdPercent: 0
      cpuCFSQuota: false
      serializeImagePulls: false
      podPidsLimit: 4194304`))
	holds(t, ours(t, in), "podPidsLimit: 4194304")
}

func TestAL2023NeedsEveryDetailOfTheCluster(t *testing.T) {
	for cause, spoil := range map[string]func(*userdata.Cluster){
		"service CIDR is unknown":          func(c *userdata.Cluster) { c.ServiceCIDR, c.DNSAddress = "", "10.0.0.10" },
		"endpoint is unknown":              func(c *userdata.Cluster) { c.Endpoint = "" },
		"certificate authority is unknown": func(c *userdata.Cluster) { c.CA = "" },
		"not base64":                       func(c *userdata.Cluster) { c.CA = "-" },
	} {
		in := input(family.AL2023, "")
		spoil(&in.Cluster)
		refuses(t, in, cause)
	}
}

func TestWhatNodeadmsMergeOverridesIsWarnedOf(t *testing.T) {
	for own, warning := range map[string]string{
		bareConfig + "spec: {kubelet: {config: {maxPods: 42}}}":                     "drover's wins",
		bareConfig + "spec: {kubelet: {flags: [--max-pods=42]}}":                    "--max-pods, which overrides",
		bareConfig + "---\n" + bareConfig:                                           "another YAML document",
		"#!/bin/bash\n/etc/eks/bootstrap.sh prod":                                   "on AL2023 only fails",
		document("a", document("b", "Content-Type: "+nodeConfig+"\n\n"+bareConfig)): "nested multipart",
	} {
		warns(t, input(family.AL2023, own), warning)
	}
	equal(t, render(t, input(family.AL2023, bareConfig+"spec: {unknown: 1}")).Warnings, nil)
}

func TestANodeConfigThatNodeadmCannotDecodeIsRefused(t *testing.T) {
	for own, cause := range map[string]string{
		bareConfig + "spec: {cluster: {certificateAuthority: hunter2}}": "not base64",
		bareConfig + "spec: {kubelet: {flags: hunter2}}":                "spec.kubelet.flags",
		bareConfig + "spec: [hunter2":                                   "invalid YAML",
		"apiVersion: v1\nkind: NodeConfig":                              "needs apiVersion",
	} {
		refuses(t, input(family.AL2023, own), cause)
	}
}
