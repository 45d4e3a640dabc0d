package command_test

import (
	"fmt"
	"testing"

	"github.com/nodedrover/drover/infra/drover/internal/command/commandtest"
	"github.com/nodedrover/drover/shared/config"
)

func withKubeletArgs(args string) string { return inGroup(fmt.Sprintf("kubelet-extra-args: %q", args)) }

func TestImportReadsKubeletsFlagsHoweverTheyAreWrapped(t *testing.T) {
	const flags = "--node-labels=a=b --register-with-taints gpu:NoSchedule --v 4"
	for _, args := range []string{
		flags,
		"--kubelet-extra-args " + flags,
		"--kubelet-extra-args '" + flags + "'",
		`--kubelet-extra-args "` + flags + `"`,
		"--kubelet-extra-args='" + flags + "'",
		"--kubelet-extra-args=" + flags,
		"'" + flags + "'",
		`--kubelet-extra-args '--node-labels="a=b," --register-with-taints="gpu:NoSchedule" --v=4'`,
		"--node_labels=a=b --register_with_taints=gpu:NoSchedule --v=4",
		"--register-with-taints=old:NoExecute " + flags,
	} {
		t.Run(args, func(t *testing.T) {
			group := imported(t, withKubeletArgs(args)).NodeGroups[0]
			same(t, group.Labels, map[string]string{"a": "b", "NGType": "custom", "AMIType": "AL2_x86_64", "NGName": "prod-cpu"})
			same(t, group.Taints, []config.Taint{{Key: "gpu", Effect: "NoSchedule"}})
			same(t, group.KubeletFlags, []string{"--v=4"})
		})
	}
}

func TestImportKeepsEachFlagsValueWhole(t *testing.T) {
	args := `--oom-score-adj -500 --fail-swap-on --eviction-hard 'memory.available<5%, nodefs.available<5%' --register-with-taints= -v 2`
	group := imported(t, withKubeletArgs(args)).NodeGroups[0]
	same(t, group.KubeletFlags, []string{"--oom-score-adj=-500", "--fail-swap-on=true", `--eviction-hard="memory.available<5%, nodefs.available<5%"`, "-v=2"})
}

func TestImportTurnsTheBootstrapScriptsOptionsIntoSettings(t *testing.T) {
	args := "--use-max-pods false --dns-cluster-ip 10.0.0.53 --local-disks raid0 --container-runtime containerd --kubelet-extra-args '--max-pods=20'"
	cfg := imported(t, withKubeletArgs(args), "--use-max-pods is an option of bootstrap.sh", "--container-runtime is an option of bootstrap.sh")
	same(t, cfg.NodeGroups[0].KubeletFlags, []string{"--max-pods=20"})
	same(t, cfg.NodeClasses[0].Kubelet.ClusterDNS, []string{"10.0.0.53"})
	same(t, cfg.NodeClasses[0].InstanceStorePolicy, "RAID0")
}

func TestImportRefusesFlagsThatWouldStopKubelet(t *testing.T) {
	for args, cause := range map[string]string{
		"--network-plugin=cni":           "no flag --network-plugin",
		"node-labels=a=b":                `"node-labels=a=b" is not a flag`,
		"--image-gc-high-threshold 75":   "the node's default",
		"--kubelet-extra-args \"--v='\"": "kubelet-extra-args",
	} {
		commandtest.Offline(t, withKubeletArgs(args), "import", "-").Want(t, 1, cause)
	}
}
