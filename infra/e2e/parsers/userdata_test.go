//go:build e2e

// Package parsers_test reads drover's output back with parsers that others
// wrote. It needs bash and Python 3.11 or later.
package parsers_test

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/template/userdata"
)

// awkward holds every format's quotes, escapes and comment marks.
const awkward = `it's "a" $(b) \c #d: é`

func run(t *testing.T, stdin string, command ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s\ngiven:\n%s", command, err, &stderr, stdin)
	}
	return out
}

func python(t *testing.T, parser string, given, into any) {
	t.Helper()
	text, err := json.Marshal(given)
	if err == nil {
		err = json.Unmarshal(run(t, string(text), "python3", "testdata/read.py", parser), into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func render(t *testing.T, name family.Name, own string) string {
	t.Helper()
	result, err := userdata.Render(userdata.Input{
		Cluster: userdata.Cluster{Name: awkward, Endpoint: "https://prod.example", CA: "Y2EK", ServiceCIDR: "10.100.0.0/16"},
		Class: &config.NodeClass{
			Name: "default", AMIFamily: name, UserData: own, Kubelet: config.Kubelet{EvictionHard: map[string]string{"memory.available": "5%"}},
		},
		Group:   &config.NodeGroup{Name: "web", NodeClass: "default", Taints: []config.Taint{{Key: "example.com/a", Effect: "NoSchedule"}}},
		MaxPods: 58,
	})
	if err != nil {
		t.Fatal(err)
	}
	return result.Text
}

type part struct{ Type, Content string }

const script = "text/x-shellscript"

func TestPythonsEmailFindsTheUsersPartsAndThenDrovers(t *testing.T) {
	const multipart = "Content-Type: multipart/mixed; boundary=B\r\n\r\n" +
		"--B\r\nContent-Type: text/cloud-config\r\n\r\nruncmd: []\r\n" +
		"--B\r\nContent-Type: text/x-shellscript\r\nContent-Transfer-Encoding: base64\r\n\r\nIyEvYmluL3NoCg==\r\n" +
		"--B\r\nContent-Type: text/x-shellscript\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n#!/bin/sh\r\necho caf=C3=A9\r\n--B\r\n"
	cases := map[string][]part{
		"":                          {},
		"#cloud-config\nruncmd: []": {{"text/cloud-config", "#cloud-config\nruncmd: []"}},
		multipart:                   {{"text/cloud-config", "runcmd: []"}, {script, "#!/bin/sh\n"}, {script, "#!/bin/sh\r\necho café"}},
	}
	for _, own := range []string{"#!/bin/sh\ntrue\n", "#!/bin/sh\ncat <<E\n--//\n--//--\nE\n", "#!/bin/sh\n# " + awkward + "\n", "#!/bin/sh\necho 'a\r--//'"} {
		cases[own] = []part{{script, own}}
	}
	for name, ours := range map[family.Name]string{family.AL2: script, family.AL2023: "application/node.eks.aws"} {
		for own, want := range cases {
			var got []part
			python(t, "mime", render(t, name, own), &got)
			last := len(got) - 1
			if diff := cmp.Diff(want, got[:last]); diff != "" || got[last].Type != ours || !strings.Contains(got[last].Content, "https://prod.example") {
				t.Errorf("%s, given %q, ends with %+v (-want +got)\n%s", name, own, got[last], diff)
			}
		}
	}
}

func TestBashPassesEachValueToTheBootstrapScriptWhole(t *testing.T) {
	var parts []part
	python(t, "mime", render(t, family.AL2, ""), &parts)
	run(t, parts[0].Content, "bash", "-n")
	_, arguments, _ := strings.Cut(parts[0].Content, "/etc/eks/bootstrap.sh")
	want := []string{
		awkward, "--apiserver-endpoint", "https://prod.example", "--b64-cluster-ca", "Y2EK", "--dns-cluster-ip", "10.100.0.10", "--use-max-pods", "false",
		"--kubelet-extra-args", `--node-labels="drover/capacity-type=on-demand,drover/group=web,drover/nodeclass=default"` +
			` --register-with-taints="example.com/a:NoSchedule" --max-pods=58 --eviction-hard="memory.available<5%"`, "",
	}
	if diff := cmp.Diff(want, strings.Split(string(run(t, `printf '%s\n'`+arguments, "bash")), "\n")); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestPythonsTOMLFindsTheUsersSettingsAndDrovers(t *testing.T) {
	const own = `[settings]
motd = "a\u001b\t'b'\n\"c\" \\ é"
network.hosts = [["10.0.0.1", ["a", "b"]]]
container-registry.mirrors = [{registry = "*", endpoint = ["https://a.example"]}, {registry = "b", endpoint = []}]
kernel.sysctl."vm.max_map_count" = "262144"
mixed = [1, {a = {b = 1.5}}]
`
	var got, want struct{ Settings map[string]any }
	python(t, "toml", render(t, family.Bottlerocket, own), &got)
	python(t, "toml", own, &want)
	want.Settings["kubernetes"] = map[string]any{
		"api-server": "https://prod.example", "cluster-certificate": "Y2EK", "cluster-name": awkward, "cluster-dns-ip": "10.100.0.10", "max-pods": 58.0,
		"eviction-hard": map[string]any{"memory.available": "5%"}, "node-taints": map[string]any{"example.com/a": []any{":NoSchedule"}},
		"node-labels": map[string]any{"drover/capacity-type": "on-demand", "drover/group": "web", "drover/nodeclass": "default"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}
