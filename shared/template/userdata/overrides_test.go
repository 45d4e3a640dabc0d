package userdata_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/template/userdata"
)

// overrides checks that there is one warning for each key, and no other.
func overrides(t *testing.T, in userdata.Input, keys ...string) {
	t.Helper()
	warnings := render(t, in).Warnings
	text := strings.Join(warnings, "\n")
	holds(t, text, keys...)
	lacks(t, text, "hunter2")
	if len(warnings) != len(keys) {
		t.Errorf("got %d warnings, want %d:\n%s", len(warnings), len(keys), text)
	}
}

func TestBottlerocketWarnsOfEverySettingThatDroverOverrides(t *testing.T) {
	keys := []string{
		"api-server", "cluster-certificate", "cluster-name", "cluster-dns-ip", "max-pods",
		"system-reserved", "kube-reserved", "eviction-hard", "eviction-soft", "eviction-soft-grace-period",
		"eviction-max-pod-grace-period", "image-gc-high-threshold-percent", "image-gc-low-threshold-percent",
		"cpu-cfs-quota-enforced", `node-labels."drover/group"`,
	}
	own := "settings.kubernetes.node-labels.mine = 'a'\nsettings.kubernetes.cluster-domain = 'a'\n"
	for i := range keys {
		keys[i] = "settings.kubernetes." + keys[i]
		own += keys[i] + " = 'hunter2'\n"
	}
	const command = "settings.bootstrap-commands.000-mount-instance-storage"
	in := tuned(family.Bottlerocket, own+command+".mode = 'hunter2'")
	in.Class.InstanceStorePolicy = "RAID0"
	overrides(t, in, append(keys, command)...)
}

func TestAL2023WarnsOfEverySettingThatDroverOverrides(t *testing.T) {
	in := tuned(family.AL2023, bareConfig+`
spec:
  cluster: {name: hunter2, apiServerEndpoint: hunter2, certificateAuthority: YQ==, cidr: hunter2}
  instance: {localStorage: {strategy: Mount}}
  kubelet:
    maxPodsExpression: hunter2
    flags: ["--node-labels=drover/group=hunter2,mine=a", --cluster-domain=hunter2, --event-qps=1]
    config:
      maxPods: 1
      clusterDNS: [hunter2]
      registerWithTaints: [{key: hunter2}]
      kubeReserved: {cpu: hunter2, memory: 1Gi}
      cpuCFSQuota: true
      logging: {verbosity: 1, format: text}
      podPidsLimit: 1
      registryBurst: 1`)
	in.Class.InstanceStorePolicy = "RAID0"
	in.Class.Kubelet.Extra = map[string]json.RawMessage{"logging": []byte(`{"verbosity": 4}`)}
	in.Group.KubeletFlags = []string{"--cluster-domain=a", "--pod-max-pids=100"}
	overrides(t, in,
		"spec.cluster.name", "spec.cluster.apiServerEndpoint", "spec.cluster.certificateAuthority", "spec.cluster.cidr",
		"spec.instance.localStorage.strategy", "spec.kubelet.maxPodsExpression", "label drover/group", "--cluster-domain",
		"config.maxPods", "config.clusterDNS", "config.registerWithTaints", "config.kubeReserved.cpu", "config.cpuCFSQuota",
		"config.logging.verbosity", "config.podPidsLimit")
}

func TestAFlagThatBeatsTheClassIsWarnedOf(t *testing.T) {
	in := tuned(family.AL2023, bareConfig+"spec: {kubelet: {flags: [--cluster-dns=10.0.0.1, --kube-reserved cpu=1, --v=2, '--register-with-taints=a:NoExecute']}}")
	overrides(t, in, "--register-with-taints, which overrides", "--cluster-dns, which overrides", "--kube-reserved, which overrides")
}

func TestAL2WarnsOfWhatAScriptSetsAndDroverOverrides(t *testing.T) {
	overrides(t, tuned(family.AL2, `#!/bin/bash
F=/etc/kubernetes/kubelet/kubelet-config.json
echo "$(jq '.maxPods=1 | .clusterDNS=["hunter2"] | .kubeReserved.cpu="1" | .podsPerCore=1' $F)" >$F
# .cpuCFSQuota stays.
export KUBELET_EXTRA_ARGS=hunter2
/etc/eks/bootstrap.sh hunter2 \
  --dns-cluster-ip hunter2 --aws-api-retry-attempts 5`),
		"sets maxPods", "sets clusterDNS", "sets kubeReserved", "sets KUBELET_EXTRA_ARGS", "sets --dns-cluster-ip", "runs it again")
	overrides(t, tuned(family.AL2, "#!/bin/bash\necho maxPods --dns-cluster-ip"))
}

func TestWindowsWarnsOfWhatAScriptSetsAndDroverOverrides(t *testing.T) {
	overrides(t, tuned(family.Windows2022, `$config = Get-Content C:\ProgramData\kubernetes\kubelet-config.json | ConvertFrom-Json
$config.maxPods = 1
& Start-EKSBootstrap.ps1 -eksclustername hunter2 -DNSClusterIP hunter2`),
		"sets maxPods", "sets -EKSClusterName", "sets -DNSClusterIP", "drover runs itself")
}
