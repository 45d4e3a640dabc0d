package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/manifest"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
)

// A verdict is a spec, and part of its error or "" when it is valid.
type verdict struct{ spec, err string }

func judge(t *testing.T, wrap func(spec string) string, verdicts []verdict) {
	t.Helper()
	for _, v := range verdicts {
		_, _, err := manifest.Parse("test.yaml", []byte(wrap(v.spec)))
		if (err == nil) != (v.err == "") || err != nil && !strings.Contains(err.Error(), v.err) {
			t.Errorf("%.200s\n got error %v\nwant %q", v.spec, err, v.err)
		}
	}
}

// field wraps a spec as one field of a class; format holds a %s for it.
func field(format string) func(string) string {
	return func(spec string) string { return manifesttest.Class(strings.Replace(format, "%s", spec, 1)) }
}

// repeat joins n copies of format, each with its index for any %d.
func repeat(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(format, "%d", fmt.Sprint(i))
	}
	return strings.Join(items, ", ")
}

func TestAClassRefusesUnknownFieldsAndIgnoresStatus(t *testing.T) {
	judge(t, manifesttest.Class, []verdict{{"amiFamly: AL2023", `test.yaml:5: EC2NodeClass default: spec.amiFamly: unknown field; did you mean "amiFamily"?`}})
	manifesttest.Parse(t, manifesttest.Class("")+"status: {amis: [{anything: 1}]}")
}

func TestImageTerms(t *testing.T) {
	judge(t, field("amiFamily: Custom\namiSelectorTerms: [%s]"), []verdict{
		{"{id: ami-0a}, {name: a*, owner: self}, {tags: {a: b}, name: c}, {ssmParameter: /a}", ""}, {repeat(30, "{name: n%d}"), ""},
		{"", "must not be empty"}, {repeat(31, "{name: n%d}"), "at most 30"}, {"{}", "needs one of"}, {"{owner: self}", "needs one of"},
		{"{id: ami-A}", "an id such as"}, {"{id: ami-1, name: a}", "cannot be combined"}, {"{id: ami-1, owner: self}", "cannot be combined"},
		{"{id: ami-1, tags: {a: b}}", "cannot be combined"}, {"{alias: al2@latest, name: a}", "cannot be combined"},
		{"{ssmParameter: '/images/*'}", "without wildcards"}, {"{ssmParameter: 'arn:aws:ssm:us-east-1:123456789012:parameter/a:2'}", ""},
		{"{alias: al2@latest}, {id: ami-1}", "the only term"},
		{"{alias: al2@v20240625}", ""}, {"{alias: bottlerocket@1.20.0}", ""}, {"{alias: windows2025@latest}", ""},
		{"{alias: al2023@" + strings.Repeat("1", 23) + "}", ""}, {"{alias: al2023@" + strings.Repeat("1", 24) + "}", "at most 30"},
		{"{alias: al2023}", "family@version"}, {"{alias: al2023@a@b}", "family@version"}, {"{alias: ubuntu@latest}", "must be one of"},
		{"{alias: windows2022@v1}", "cannot be pinned"},
		{"{tags: {" + repeat(20, "k%d: v") + "}}", ""}, {"{tags: {" + repeat(21, "k%d: v") + "}}", "at most 20"},
		{`{tags: {"": a}}`, "must not be empty"}, {`{tags: {a: ""}}`, "must not be empty"},
	})
}

func TestTheFamilyFollowsTheAliasUnlessItIsCustom(t *testing.T) {
	judge(t, manifesttest.Class, []verdict{
		{"amiFamily: AL2023", ""}, {"amiFamily: Custom", ""}, {"amiFamily: AL2", "must be AL2023 or Custom"},
		{"amiFamily: Ubuntu", "is not one of"}, {"amiSelectorTerms: [{id: ami-1}]", "required when"},
	})
	if got := manifesttest.Parse(t, manifesttest.Class("amiSelectorTerms: [{alias: windows2019@latest}]")).NodeClasses[0].AMIFamily; got != family.Windows2019 {
		t.Errorf("got family %s", got)
	}
}

func TestSubnetSecurityGroupAndReservationTerms(t *testing.T) {
	judge(t, field("subnetSelectorTerms: [%s]"), []verdict{
		{"{id: subnet-1}, {tags: {a: '*'}}", ""}, {"", "must not be empty"}, {repeat(31, "{id: subnet-%d}"), "at most 30"},
		{"{}", "needs one of"}, {"{id: subnet-1, tags: {a: b}}", "cannot be combined"}, {"{id: sg-1}", "an id such as"},
	})
	judge(t, field("securityGroupSelectorTerms: [%s]"), []verdict{
		{"{id: sg-1}, {name: a}, {tags: {a: b}}", ""}, {"", "must not be empty"}, {repeat(31, "{id: sg-%d}"), "at most 30"},
		{"{name: a, tags: {a: b}}", "cannot be combined"}, {"{id: sg-1, name: a}", "cannot be combined"},
	})
	judge(t, field("capacityReservationSelectorTerms: [%s]"), []verdict{
		{"", ""}, {"{id: cr-1}, {tags: {a: b}, ownerID: 012345678901}, {instanceMatchCriteria: open}", ""}, {repeat(31, "{id: cr-%d}"), "at most 30"},
		{"{id: cr-1, ownerID: '012345678901'}", "cannot be combined"}, {"{ownerID: '012345678901'}", "needs one of"},
		{"{tags: {a: b}, ownerID: 123}", "12 digits"}, {"{instanceMatchCriteria: any}", "is not one of"}, {"{id: x-1}", "an id such as"},
	})
}

func TestAClassHasARoleOrAProfile(t *testing.T) {
	judge(t, manifesttest.Class, []verdict{
		{"role:\ninstanceProfile: nodes", ""}, {"instanceProfile: nodes", "cannot be combined"}, {"role:", "needs one of"}, {`role: ""`, "must not be empty"},
		{"role: team/nodes", ""}, {"role: '${ROLE}'", ""},
		// These would widen the functions' IAM policies, or never match.
		{"role: '*'", "an IAM name"}, {"role:\ninstanceProfile: 'node?'", "an IAM name"}, {"role: 'arn:aws:iam::123456789012:role/a'", "an IAM name"},
	})
}

func TestReservedTagsAreRefused(t *testing.T) {
	verdicts := []verdict{{"Name", ""}, {"karpenter.sh/discovery", ""}, {`""`, "must not be empty"}}
	for _, key := range []string{
		"kubernetes.io/cluster/a", "eks:eks-cluster-name", "karpenter.sh/nodepool", "karpenter.sh/nodeclaim", "karpenter.k8s.aws/ec2nodeclass", "drover/cluster", "aws:a",
	} {
		verdicts = append(verdicts, verdict{key, "reserved"})
	}
	judge(t, field("tags: {%s: a}"), verdicts)
}

func TestDisks(t *testing.T) {
	judge(t, field("blockDeviceMappings: [%s]"), []verdict{
		{repeat(50, "{deviceName: d%d, ebs: {volumeSize: 1Gi}}"), ""}, {repeat(51, "{deviceName: d%d, ebs: {volumeSize: 1Gi}}"), "at most 50"},
		{repeat(2, "{deviceName: d%d, rootVolume: true, ebs: {volumeSize: 1Gi}}"), "only one"},
		{"{deviceName: a}", "ebs: required"}, {"{ebs: {volumeSize: 1Gi}}", "deviceName: required"},
	})
	verdicts := []verdict{
		{"snapshotID: snap-1", ""}, {"volumeType: gp3", "needs one of"}, {"volumeSize: 1G, volumeType: gp4", "is not one of"},
		{"snapshotID: snap-1, volumeInitializationRate: 100", ""}, {"snapshotID: snap-1, volumeInitializationRate: 99", "at least 100"},
		{"snapshotID: snap-1, volumeInitializationRate: 301", "at most 300"}, {"volumeSize: 1G, volumeInitializationRate: 100", "needs a snapshotID"},
	}
	for _, size := range strings.Fields("1Gi 59000Gi 64000G 58Ti 64T") {
		verdicts = append(verdicts, verdict{"volumeSize: " + size, ""})
	}
	for _, size := range strings.Fields("0Gi 59001Gi 64001G 59Ti 65T 1.5Gi 20 500Mi") {
		verdicts = append(verdicts, verdict{"volumeSize: " + size, "a whole size"})
	}
	judge(t, field("blockDeviceMappings: [{deviceName: a, ebs: {%s}}]"), verdicts)
}

func TestMetadataOptionsAreDefaultedFieldByField(t *testing.T) {
	for spec, hops := range map[string]int32{"": 1, "metadataOptions: {}": 1, "metadataOptions: {httpPutResponseHopLimit: 64}": 64} {
		want := config.MetadataOptions{HTTPEndpoint: "enabled", HTTPProtocolIPv6: "disabled", HTTPPutResponseHopLimit: hops, HTTPTokens: "required"}
		if got := manifesttest.Parse(t, manifesttest.Class(spec)).NodeClasses[0].MetadataOptions; got != want {
			t.Errorf("%q: got %+v, want %+v", spec, got, want)
		}
	}
	judge(t, field("metadataOptions: {%s}"), []verdict{
		{"httpPutResponseHopLimit: 0", "at least 1"}, {"httpPutResponseHopLimit: 65", "at most 64"}, {"httpTokens: no", "is not one of"},
	})
}

func TestOptionalClassFields(t *testing.T) {
	judge(t, manifesttest.Class, []verdict{
		{"detailedMonitoring: true\nassociatePublicIPAddress: false\nipPrefixCount: 0\ninstanceStorePolicy: RAID0\ncontext: a\n" +
			"cpuOptions: {nestedVirtualization: enabled}\nplacementGroupSelector: {id: pg-1}", ""},
		{"ipPrefixCount: -1", "at least 0"}, {"instanceStorePolicy: RAID1", "is not one of"}, {"cpuOptions: {nestedVirtualization: true}", "is not one of"},
		{"placementGroupSelector: {name: a, id: pg-1}", "cannot be combined"},
		{"amiSelectorTerms: [{alias: windows2022@latest}]\ninstanceStorePolicy: RAID0", "do not set up RAID0"},
	})
	judge(t, field("connectionTracking: {%s}"), []verdict{
		{"tcpEstablishedTimeout: 432000, udpStreamTimeout: 180, udpTimeout: 60", ""}, {"tcpEstablishedTimeout: 60, udpStreamTimeout: 60, udpTimeout: 30", ""},
		{"", "needs one of"}, {"tcpEstablishedTimeout: 59", "at least"}, {"tcpEstablishedTimeout: 432001", "at most"},
		{"udpStreamTimeout: 59", "at least"}, {"udpStreamTimeout: 181", "at most"}, {"udpTimeout: 29", "at least"}, {"udpTimeout: 61", "at most"},
	})
}

func TestNetworkInterfaces(t *testing.T) {
	nic := func(card, device, kind string) string {
		return "{networkCardIndex: " + card + ", deviceIndex: " + device + ", interfaceType: " + kind + "}, "
	}
	primary := nic("0", "0", "interface")
	judge(t, field("networkInterfaces: [%s]"), []verdict{
		{primary + nic("0", "1", "efa-only") + nic("1", "0", "efa-only"), ""},
		{repeat(150, "{networkCardIndex: %d, deviceIndex: 0, interfaceType: interface}"), ""},
		{repeat(151, "{networkCardIndex: %d, deviceIndex: 0, interfaceType: interface}"), "at most 150"},
		{nic("0", "0", "efa-only"), "needs a primary"}, {nic("0", "1", "interface"), "needs a primary"}, {primary + primary, "is already at"},
		{primary + nic("1", "0", "efa-only") + nic("1", "1", "efa-only"), "efa-only on card 1"},
		{primary + nic("-1", "0", "interface"), "at least 0"}, {primary + nic("1", "0", "efa"), "is not one of"},
	})
}

func TestKubeletSettings(t *testing.T) {
	judge(t, field("kubelet: {%s}"), []verdict{
		{"clusterDNS: [10.0.0.1, 'fd00::a'], maxPods: 0, cpuCFSQuota: false, kubeReserved: {cpu: 1, memory: 1Gi, ephemeral-storage: 1G, pid: 100}", ""},
		{"clusterDNS: [dns]", "an IP address"}, {"maxPods: -1", "at least 0"}, {"podsPerCore: -1", "at least 0"}, {"evictionMaxPodGracePeriod: -1", "at least 0"},
		{"imageGCHighThresholdPercent: 101", "at most 100"}, {"imageGCHighThresholdPercent: 50, imageGCLowThresholdPercent: 50", "must be above"},
		{"systemReserved: {gpu: 1}", "unknown field"}, {"kubeReserved: {cpu: -1}", "not negative"}, {"kubeReserved: {memory: 1GB}", "a quantity"},
		{"evictionHard: {memory.available: 100%, pid.available: 5, nodefs.inodesFree: 0.5%, imagefs.available: 1Gi}", ""},
		{"evictionHard: {memory: 1Gi}", "unknown field"}, {"evictionHard: {memory.available: 101%}", "0% to 100%"},
		{"evictionSoft: {memory.available: 5%}, evictionSoftGracePeriod: {memory.available: 1m}", ""},
		{"evictionSoft: {memory.available: 5%}", "matching entry"}, {"evictionSoftGracePeriod: {memory.available: 1m}", "matching entry"},
		{"evictionSoft: {memory.available: 5%}, evictionSoftGracePeriod: {memory.available: soon}", "a duration"},
		{"serializeImagePulls: false, shutdownGracePeriod: 30s, featureGates: {MemoryQoS: true}", ""},
		{"serialiseImagePulls: false", `did you mean "serializeImagePulls"`}, {"podPidsLimit: many", "a whole number"},
		{"registerWithTaints: []", "on the NodeGroup"},
		{"maxPods: 'min(110, vcpus * 8)'", "CEL"}, {"kubeReserved: {memory: '11 * max_pods + 255'}", "CEL"}, {"systemReserved: {cpu: vcpus}", "CEL"},
	})
}

func TestOnlyAL2023TakesEveryKubeletField(t *testing.T) {
	for _, alias := range []string{"al2", "bottlerocket", "windows2022"} {
		judge(t, field("amiSelectorTerms: [{alias: "+alias+"@latest}]\nkubelet: {%s}"), []verdict{
			{"serializeImagePulls: false", "do not take this field"}, {"clusterDNS: [10.0.0.1, 10.0.0.2]", "a second DNS address"}, {"clusterDNS: [10.0.0.1]", ""},
		})
	}
	judge(t, field("amiSelectorTerms: [{alias: bottlerocket@latest}]\nkubelet: {%s}"), []verdict{
		{"podsPerCore: 1", "podsPerCore"}, {"systemReserved: {pid: 1}", "pid"}, {"evictionHard: {memory.available: 100.0%}", "100%"},
	})
}
