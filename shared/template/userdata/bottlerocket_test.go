package userdata_test

import (
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/family"
)

func table(t failer, text string, path ...string) map[string]any {
	t.Helper()
	var parsed map[string]any
	if err := toml.Unmarshal([]byte(text), &parsed); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	for _, key := range path {
		parsed, _ = parsed[key].(map[string]any)
	}
	return parsed
}

func TestBottlerocketOverwritesWhatDroverOwnsAndKeepsTheRest(t *testing.T) {
	const kept = `
settings.network.hosts = [["10.0.0.1", ["a", "b"]]]
settings.motd = "a \"b\"\nc"
settings.later = {ratio = 1.0, day = 2026-01-02, none = []}
settings.kubernetes.reserved-cpus = "0-1"
settings.kubernetes.max-parallel-image-pulls = 3
`
	in := tuned(family.Bottlerocket, kept+`
settings.kubernetes.cluster-name = "other"
settings.kubernetes.cluster-dns-ip = ["1.1.1.1", "2.2.2.2"]
settings.kubernetes.max-pods = 9999999999
settings.kubernetes.image-gc-high-threshold-percent = 85
settings.kubernetes.node-labels = {mine = "yes", "drover/group" = "other"}
settings.kubernetes.node-taints = {mine = ["yes:NoSchedule"]}
settings.kubernetes.kube-reserved = {memory = "9Gi"}
`)
	equal(t, table(t, render(t, in).Text), table(t, kept+`
settings.kubernetes.api-server = "https://prod.example"
settings.kubernetes.cluster-certificate = "Y2EK"
settings.kubernetes.cluster-name = "prod"
settings.kubernetes.cluster-dns-ip = "10.100.0.10"
settings.kubernetes.max-pods = 110
settings.kubernetes.node-labels = {mine = "yes", "drover/group" = "web", "drover/nodeclass" = "default", "drover/capacity-type" = "on-demand"}
settings.kubernetes.node-taints = {a = ["b:NoExecute"], z = [":NoSchedule"]}
settings.kubernetes.system-reserved = {cpu = "1", memory = "1Gi"}
settings.kubernetes.kube-reserved = {cpu = "500m"}
settings.kubernetes.eviction-hard = {"memory.available" = "5%", "nodefs.available" = "15%"}
settings.kubernetes.eviction-soft = {"memory.available" = "1Gi", "nodefs.available" = "20%"}
settings.kubernetes.eviction-soft-grace-period = {"memory.available" = "1m0s", "nodefs.available" = "3m0s"}
settings.kubernetes.eviction-max-pod-grace-period = 0
settings.kubernetes.image-gc-high-threshold-percent = "50"
settings.kubernetes.image-gc-low-threshold-percent = "0"
settings.kubernetes.cpu-cfs-quota-enforced = false
`))
	warns(t, in, "node-taints in userData is dropped")
}

func TestBottlerocketKeepsASettingThatTheClassLeavesAlone(t *testing.T) {
	got := table(t, render(t, input(family.Bottlerocket, "\uFEFF[settings.kubernetes]\r\nimage-gc-low-threshold-percent = 80\r\n")).Text, "settings", "kubernetes")
	equal(t, got["image-gc-low-threshold-percent"], any(int64(80)))
}

func TestWhatBottlerocketWouldRefuseIsRefusedOrWarnedOf(t *testing.T) {
	refuses(t, input(family.Bottlerocket, "a = 1\nb = hunter2"), "not valid TOML: a syntax error at line 2")
	refuses(t, input(family.Bottlerocket, "hunter2 = 1\nhunter2 = 2"), "defined twice")
	refuses(t, input(family.Bottlerocket, "settings = 'hunter2'"), "settings must be a table")
	in := input(family.Bottlerocket, "")
	in.Class.Kubelet = config.Kubelet{KubeReserved: map[string]string{"pid": "100"}}
	refuses(t, in, "reserving pid")
	in.Class.Kubelet = config.Kubelet{EvictionHard: map[string]string{"memory.available": "100%"}}
	refuses(t, in, "100%")
	warns(t, input(family.Bottlerocket, "settings.bootstrap-commands.a.commands = [['sh']]"), "does not start with apiclient")
}

func TestBottlerocketBindsNamedDirectoriesBelowRelease146(t *testing.T) {
	const dirs = `, '--dirs', '/var/lib/containerd', '/var/lib/kubelet', '/var/log/pods'`
	const mine = "mine.commands = [['apiclient', 'set', 'motd=a']]\n"
	for _, c := range []struct{ alias, image, dirs string }{
		{alias: "latest"}, {alias: "v1.46.0"}, {alias: "1.50.1"}, {image: "bottlerocket-aws-k8s-1.31-x86_64-v1.46.0-abcdef"},
		{alias: "v1.45.9", dirs: dirs}, {alias: "v1.22.0", dirs: dirs}, {image: "bottlerocket-aws-k8s-1.31-x86_64-v1.9.0x", alias: "v1.30.0", dirs: dirs},
		{image: "bottlerocket-aws-k8s-1.50-x86_64-v1.45.0-abcdef", dirs: dirs}, {image: "mine", dirs: dirs},
	} {
		in := input(family.Bottlerocket, "[settings.bootstrap-commands]\n"+mine)
		in.Class.InstanceStorePolicy, in.ImageName = "RAID0", c.image
		if c.alias != "" {
			in.Class.AMISelectorTerms = config.AMISelector{{Alias: &config.Alias{Family: family.Bottlerocket, Version: c.alias}}}
		}
		equal(t, table(t, render(t, in).Text, "settings", "bootstrap-commands"), table(t, mine+`[000-mount-instance-storage]
mode = "always"
essential = true
commands = [['apiclient', 'ephemeral-storage', 'init'], ['apiclient', 'ephemeral-storage', 'bind'`+c.dirs+`]]`))
	}
	in := input(family.Bottlerocket, "")
	in.Class.InstanceStorePolicy, in.ImageName = "RAID0", "bottlerocket-aws-k8s-1.30-x86_64-v1.21.1-abcdef"
	refuses(t, in, "1.22.0 or later")
}
