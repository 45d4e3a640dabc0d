package userdata_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/template/userdata"
)

func golden(t *testing.T, name string) string {
	t.Helper()
	root := os.Getenv("DROVER_CORPUS")
	if root == "" {
		t.Skip("DROVER_CORPUS is not set")
	}
	if name == "" {
		return ""
	}
	data, err := os.ReadFile(filepath.Join(root, "karpenter/userdata", name+".golden"))
	if err != nil {
		t.Fatal(err)
	}
	// The inputs' own certificate authority is not base64, which a node refuses.
	return strings.NewReplacer("%%", "%", "certificateAuthority: cluster-ca", "certificateAuthority: Y2EK").Replace(string(data))
}

// inDroversWords swaps Karpenter's own labels for drover's, and drops its taint.
func inDroversWords(text string, capacity config.CapacityType) string {
	for _, swap := range [][2]string{
		{`karpenter.k8s.aws/ec2nodeclass=.*%s=%s`, fmt.Sprintf("drover/capacity-type=%s,drover/group=web,drover/nodeclass=default", capacity)},
		{` --register-with-taints="karpenter.sh/unregistered:NoExecute"`, ""},
		{`registerWithTaints:\s+- effect: NoExecute\s+key: karpenter.sh/unregistered`, ""},
		{`(metadata|containerd|instance:\s+localStorage): \{\}`, ""},
		{`'karpenter.k8s.aws/ec2nodeclass' = '%s'`, `'drover/nodeclass' = 'default'`},
		{`'karpenter.sh/capacity-type'`, `'drover/capacity-type'`},
		{`'%s' = '%s'`, `'drover/group' = 'web'`},
		{`'karpenter.sh/(do-not-sync-taints|unregistered)' = .*`, ""},
	} {
		text = regexp.MustCompile(swap[0]).ReplaceAllLiteralString(text, swap[1])
	}
	return text
}

func corpusInput(t *testing.T, name family.Name, file string) userdata.Input {
	in := input(name, strings.ReplaceAll(golden(t, file), "%s", "drover/group"))
	in.Cluster = userdata.Cluster{
		Name: "test-cluster", Endpoint: "https://test-cluster", CA: "Y2EtYnVuZGxlCg==", ServiceCIDR: "10.100.0.0/16", DNSAddress: "10.0.100.10",
	}
	in.MaxPods, in.Group.Labels = 110, map[string]string{"testing/cluster": "unspecified"}
	return in
}

func TestAmazonLinuxMatchesKarpentersOutput(t *testing.T) {
	meaning := func(text string) (all []any) {
		for _, p := range parts(t, text) {
			switch {
			case p.Type == nodeConfig:
				all = append(all, p.Type, tree(t, p.Content))
			case strings.Contains(p.Content, "bootstrap.sh"):
				head, _, _ := strings.Cut(p.Content, "/etc/eks")
				all = append(all, p.Type, strings.ReplaceAll(head, " | ", "|"), call(p.Content, "bootstrap.sh"))
			default:
				all = append(all, p.Type, strings.TrimRight(p.Content, "\n"))
			}
		}
		return all
	}
	for _, c := range []struct {
		family  family.Name
		in, out string
	}{
		{family.AL2, "", "al2_userdata_unmerged"},
		{family.AL2, "al2_userdata_input", "al2_userdata_merged"},
		{family.AL2, "al2_no_mime_userdata_input", "al2_userdata_merged"},
		{family.AL2, "al2_userdata_content_type_first_input", "al2_userdata_merged"},
		{family.AL2023, "", "al2023_userdata_unmerged"},
		{family.AL2023, "al2023_mime_userdata_input", "al2023_mime_userdata_merged"},
		{family.AL2023, "al2023_shell_userdata_input", "al2023_shell_userdata_merged"},
		{family.AL2023, "al2023_yaml_userdata_input", "al2023_yaml_userdata_merged"},
	} {
		want := inDroversWords(golden(t, c.out), config.OnDemand)
		equal(t, meaning(render(t, corpusInput(t, c.family, c.in)).Text), meaning(want))
	}
}

func TestBottlerocketMatchesKarpentersOutput(t *testing.T) {
	for file, out := range map[string]string{"": "br_userdata_unmerged", "br_userdata_input": "br_userdata_merged"} {
		in := corpusInput(t, family.Bottlerocket, file)
		in.Group.Taints = []config.Taint{{Key: "foo", Value: "bar", Effect: "NoExecute"}}
		in.Group.StartupTaints = []config.Taint{{Key: "baz", Value: "bin", Effect: "NoExecute"}}
		want := table(t, inDroversWords(golden(t, out), config.OnDemand))
		if file != "" {
			// Karpenter drops the keys that it does not know.
			own, kubernetes := table(t, in.Class.UserData, "settings", "kubernetes"), want["settings"].(map[string]any)["kubernetes"].(map[string]any)
			kubernetes["unknown-setting"], kubernetes["labels"] = own["unknown-setting"], own["labels"]
		}
		equal(t, table(t, render(t, in).Text), want)
	}
}

func TestWindowsMatchesKarpentersOutputButForTheServiceRange(t *testing.T) {
	for file, out := range map[string]string{"": "windows_userdata_unmerged", "windows_userdata_input": "windows_userdata_merged"} {
		in := corpusInput(t, family.Windows2022, file)
		in.Group.CapacityType = config.Spot
		want := inDroversWords(golden(t, out), config.Spot)
		// Karpenter puts the script's path in a variable first.
		want = regexp.MustCompile(`\[string\]\$\w+ = (".*")\s+& \$\w+`).ReplaceAllString(want, "& $1")
		want = strings.Replace(want, "</powershell>", "-ServiceCIDR '10.100.0.0/16' </powershell>", 1)
		equal(t, strings.Fields(render(t, in).Text), strings.Fields(want))
	}
}
