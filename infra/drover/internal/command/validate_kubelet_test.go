package command_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nodedrover/drover/infra/drover/internal/command/commandtest"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
)

// A kubeletCase is what a class and its group say to kubelet.
type kubeletCase struct {
	alias, kubelet, flags, userData string
	want                            string
}

func (c kubeletCase) validate(t *testing.T) commandtest.Result {
	t.Helper()
	class := fmt.Sprintf("amiSelectorTerms: [{alias: %s@latest}]\nkubelet: {%s}\nuserData: %q", c.alias, c.kubelet, c.userData)
	return validate(t, class, "kubeletFlags: ["+c.flags+"]")
}

func validate(t *testing.T, class, group string) commandtest.Result {
	t.Helper()
	return commandtest.Offline(t, manifesttest.Class(class)+"---\n"+manifesttest.Group("web", group), "validate", "-f", "-")
}

func ownNodeConfig(kubelet string) string {
	return "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {kubelet: {" + kubelet + "}}"
}

func TestValidateRefusesWhatWouldStopEveryKubelet(t *testing.T) {
	const belowDefault = "imageGCLowThresholdPercent (80, the node's default)"
	const high = "imageGCHighThresholdPercent: 75"
	for name, c := range map[string]kubeletCase{
		"high threshold alone on AL2023":       {alias: "al2023", kubelet: high, want: belowDefault},
		"high threshold alone on AL2":          {alias: "al2", kubelet: high, want: belowDefault},
		"high threshold alone on Bottlerocket": {alias: "bottlerocket", kubelet: high, want: belowDefault},
		"high threshold alone on Windows":      {alias: "windows2022", kubelet: high, want: belowDefault},
		"the place of a class's setting":       {alias: "al2023", kubelet: high, want: ":6: EC2NodeClass default: spec.kubelet.imageGCHighThresholdPercent: "},
		"low threshold alone":                  {alias: "al2023", kubelet: "imageGCLowThresholdPercent: 90", want: "(85, the node's default)"},
		"high threshold as a flag":             {alias: "al2", flags: "--v=2, --image-gc-high-threshold=75", want: "NodeGroup web: spec.kubeletFlags[1]: "},
		"high threshold in a NodeConfig":       {alias: "al2023", userData: ownNodeConfig("config: {" + high + "}"), want: belowDefault},
		"high threshold in TOML":               {alias: "bottlerocket", userData: "settings.kubernetes.image-gc-high-threshold-percent = 75", want: belowDefault},
		"critical pods above the total":        {alias: "al2023", kubelet: "shutdownGracePeriod: 1m, shutdownGracePeriodCriticalPods: 2m", want: "must not be above shutdownGracePeriod (1m0s)"},
		"critical pods above any default":      {alias: "al2023", kubelet: "shutdownGracePeriodCriticalPods: 5m", want: "the node's default"},
		"serial and parallel pulls":            {alias: "al2023", kubelet: "serializeImagePulls: true, maxParallelImagePulls: 3", want: "maxParallelImagePulls (3)"},
		"serial pulls by flag":                 {alias: "al2023", kubelet: "maxParallelImagePulls: 3", flags: "--serialize-image-pulls", want: "--serialize-image-pulls"},
		"misspelt policy":                      {alias: "al2023", kubelet: "topologyManagerPolicy: best-efort", want: "best-effort"},
		"misspelt CPU policy":                  {alias: "al2023", kubelet: "cpuManagerPolicy: Static", want: "none, static"},
		"removed flag":                         {alias: "al2", flags: "--container-runtime=remote", want: "no flag --container-runtime"},
		"removed flag in a NodeConfig":         {alias: "al2023", userData: ownNodeConfig("flags: [--network-plugin=cni]"), want: "no flag --network-plugin"},
		"flag of the wrong type":               {alias: "al2", flags: "--max-pods=many", want: "--max-pods"},
		"flag of another system":               {alias: "al2", flags: "--windows-service", want: "no flag --windows-service"},
		"label that kubelet may not set":       {alias: "al2", flags: "--node-labels=node-role.kubernetes.io/a=b", want: "the group's labels"},
		"misspelt gate":                        {alias: "al2023", kubelet: "featureGates: {NodeSwapp: true}", want: "NodeSwapp"},
		"reserved CPUs beside the cgroups":     {alias: "al2023", kubelet: "reservedSystemCPUs: 0-1", want: `("/system", the node's default)`},
		"eviction threshold of zero":           {alias: "al2", kubelet: "evictionHard: {memory.available: 0}", want: "0%"},
		"wrong type in a NodeConfig":           {alias: "al2023", userData: ownNodeConfig("config: {failSwapOn: 'no'}"), want: "failSwapOn"},
		"wrong type that no rule reads":        {alias: "al2023", userData: ownNodeConfig("config: {clusterDomain: [a]}"), want: "clusterDomain"},
	} {
		t.Run(name, func(t *testing.T) { c.validate(t).Want(t, 1, c.want) })
	}
}

func TestValidateAcceptsSettingsThatWorkTogether(t *testing.T) {
	const high = "imageGCHighThresholdPercent: 75"
	const script = "#!/bin/bash\nF=/etc/kubernetes/kubelet/kubelet-config.json\necho \"$(jq .imageGCLowThresholdPercent=70 $F)\" >$F"
	for name, c := range map[string]kubeletCase{
		"low threshold in the class":        {alias: "al2023", kubelet: high + ", imageGCLowThresholdPercent: 70"},
		"low threshold as a flag":           {alias: "al2", kubelet: high, flags: "--image_gc_low_threshold=70"},
		"low threshold in a NodeConfig":     {alias: "al2023", kubelet: high, userData: ownNodeConfig("config: {imageGCLowThresholdPercent: 70}")},
		"low threshold in TOML":             {alias: "bottlerocket", kubelet: high, userData: "settings.kubernetes.image-gc-low-threshold-percent = '70'"},
		"low threshold from a script":       {alias: "al2", kubelet: high, userData: script},
		"parallel pulls alone":              {alias: "al2023", kubelet: "maxParallelImagePulls: 3"},
		"reserved CPUs without the cgroups": {alias: "al2023", kubelet: "reservedSystemCPUs: 0-1, systemReservedCgroup: '', kubeReservedCgroup: ''"},
		"reserved CPUs on AL2":              {alias: "al2", flags: "--reserved-cpus=0-1"},
		"reserved CPUs on Bottlerocket":     {alias: "bottlerocket", userData: "settings.kubernetes.reserved-cpus = '0-1'"},
		"zero that means the default":       {alias: "al2023", kubelet: "nodeLeaseDurationSeconds: 0, hairpinMode: ''"},
		"flags in two words":                {alias: "al2023", userData: ownNodeConfig("flags: [--v 4, -v5, --pod-max-pids, '100']")},
		"a flag of Windows":                 {alias: "windows2022", flags: "--windows-priorityclass=HIGH_PRIORITY_CLASS"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := c.validate(t).Want(t, 0); got.Err != "" {
				t.Errorf("got the warnings %q, want none", got.Err)
			}
		})
	}
}

func TestValidateNamesTheVersionsThatASettingWouldStop(t *testing.T) {
	for name, c := range map[string]kubeletCase{
		"flag that was removed lately": {alias: "al2023", flags: "--register-schedulable=false", want: "kubelet 1.34 and later would not start"},
		"default that nodeadm added":   {alias: "al2023", kubelet: "shutdownGracePeriod: 20s", want: "(30s, the node's default)"},
		"gate that is on by now":       {alias: "al2023", kubelet: "crashLoopBackOff: {maxContainerRestartPeriod: 30s}", want: "kubelet 1.32 to 1.34 would not start"},
	} {
		t.Run(name, func(t *testing.T) { c.validate(t).Want(t, 0, c.want) })
	}
}

func TestValidateRefusesWhatNoAccountCouldBuild(t *testing.T) {
	var tags, labels []string
	for i := range 45 {
		tags = append(tags, fmt.Sprintf("t%d: a", i))
	}
	for i := range 250 {
		labels = append(labels, fmt.Sprintf("label-%d: %s", i, strings.Repeat("a", 60)))
	}
	const twoInterfaces = "networkInterfaces: [{networkCardIndex: 0, deviceIndex: 0, interfaceType: interface}, {networkCardIndex: 0, deviceIndex: 1, interfaceType: interface}]"
	script := func(bytes int) string { return fmt.Sprintf("userData: %q", "#!/bin/sh\n#"+strings.Repeat("a", bytes)) }
	for name, c := range map[string]struct{ class, group, want string }{
		"flag with a space":         {group: `kubeletFlags: ["--x=a b"]`, want: "as one argument"},
		"flag with a quote":         {group: `kubeletFlags: ["--cluster-domain='a'"]`, want: "spec.kubeletFlags[0]"},
		"flag that ends the script": {class: "amiSelectorTerms: [{alias: windows2022@latest}]", group: `kubeletFlags: ["--cluster-domain=</powershell>"]`, want: "<powershell> tags"},
		"broken TOML":               {class: "amiSelectorTerms: [{alias: bottlerocket@latest}]\nuserData: '[settings'", want: "spec.userData: userData is not valid TOML"},
		"broken MIME":               {class: "userData: 'Content-Type: text/plain'", want: "not a valid MIME document"},
		"broken NodeConfig":         {class: "userData: 'kind: NodeConfig'", want: "needs apiVersion"},
		"batch script on Windows":   {class: "amiSelectorTerms: [{alias: windows2022@latest}]\nuserData: <script>dir</script>", want: "must be PowerShell"},
		"large user data":           {class: script(17000), want: "EC2 allows 16384"},
		"no room for a certificate": {class: script(15300), want: "EC2 allows 16384"},
		"labels that fill it":       {group: "labels: {" + strings.Join(labels, ", ") + "}", want: "EC2 allows 16384"},
		"RAID0 on an old release":   {class: "amiSelectorTerms: [{alias: bottlerocket@v1.20.0}]\ninstanceStorePolicy: RAID0", want: "1.22.0 or later"},
		"too many tags":             {class: "tags: {" + strings.Join(tags, ", ") + "}", want: "spec.tags"},
		"public address":            {class: "associatePublicIPAddress: true\n" + twoInterfaces, want: "spec.associatePublicIPAddress"},
		"no type that can run it":   {group: "instanceTypes: [a1.large]", want: "AL2023 does not run on the a1 series"},
	} {
		t.Run(name, func(t *testing.T) { validate(t, c.class, c.group).Want(t, 1, c.want) })
	}
	t.Run("just within each limit", func(t *testing.T) {
		class := script(14000) + "\nassociatePublicIPAddress: false\n" + twoInterfaces + "\ntags: {Name: a, " + strings.Join(tags[1:], ", ") + "}"
		validate(t, class, "instanceTypes: [a1.large, m5.large]").Want(t, 0, "a1 series")
	})
}

func TestValidateOnlyWarnsOfADefaultThatAScriptMayReplace(t *testing.T) {
	class := "amiSelectorTerms: [{alias: al2@latest}]\nkubelet: {imageGCHighThresholdPercent: 70}\n" +
		`userData: "#!/bin/sh\naws s3 cp s3://ours/kubelet.json /etc/kubernetes/kubelet/kubelet-config.json"`
	commandtest.Offline(t, prodWith(class, ""), "validate", "-f", "-").Want(t, 0, "imageGCLowThresholdPercent", "unless a script")
}

func TestValidateDoesNotTakePartOfALabelsValueForItsKey(t *testing.T) {
	class := "amiSelectorTerms: [{alias: bottlerocket@latest}]\n" + `userData: "[settings.kubernetes.node-labels]\nowners = 'a,private@example.com'"`
	r := commandtest.Offline(t, prodWith(class, ""), "validate", "-f", "-").Want(t, 1, "not a valid label")
	same(t, strings.Contains(r.Out+r.Err, "private"), false)
}
