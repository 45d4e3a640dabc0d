package userdata_test

import (
	"encoding/base64"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/template/userdata"
)

// configured has one family of each format that drover writes.
var configured = []family.Name{family.AL2, family.AL2023, family.Bottlerocket, family.Windows2022}

const ownLabels = "drover/capacity-type=on-demand,drover/group=web,drover/nodeclass=default"

func input(name family.Name, own string) userdata.Input {
	return userdata.Input{
		Cluster: userdata.Cluster{Name: "prod", Endpoint: "https://prod.example", CA: "Y2EK", ServiceCIDR: "10.100.0.0/16"},
		Class:   &config.NodeClass{Name: "default", AMIFamily: name, UserData: own},
		Group:   &config.NodeGroup{Name: "web", NodeClass: "default"},
		MaxPods: 58,
	}
}

// A failer is a *testing.T or a *rapid.T.
type failer interface {
	Helper()
	Fatalf(string, ...any)
}

func render(t failer, in userdata.Input) userdata.Result {
	t.Helper()
	result, err := userdata.Render(in)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return result
}

func equal[T any](t failer, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

func holds(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func lacks(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, each := range unwanted {
		if strings.Contains(text, each) {
			t.Errorf("%q is in:\n%s", each, text)
		}
	}
}

func warns(t *testing.T, in userdata.Input, wants ...string) {
	t.Helper()
	holds(t, strings.Join(render(t, in).Warnings, "\n"), wants...)
}

func refuses(t *testing.T, in userdata.Input, cause string) {
	t.Helper()
	_, err := userdata.Render(in)
	if err == nil {
		t.Fatalf("got no error, want %q", cause)
	}
	holds(t, err.Error(), "EC2NodeClass default", cause)
	lacks(t, err.Error(), "hunter2")
}

type part struct{ Type, Content string }

// parts reads a document back with the standard library alone.
func parts(t failer, text string) []part {
	t.Helper()
	message, err := mail.ReadMessage(strings.NewReader(text))
	if err != nil {
		t.Fatalf("%v", err)
	}
	_, parameters, _ := mime.ParseMediaType(message.Header.Get("Content-Type"))
	var all []part
	for reader := multipart.NewReader(message.Body, parameters["boundary"]); ; {
		p, err := reader.NextRawPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF means that the document was cut short.
			return all
		} else if err != nil {
			t.Fatalf("%v in:\n%s", err, text)
		}
		content, err := io.ReadAll(p)
		if err != nil {
			t.Fatalf("%v in:\n%s", err, text)
		}
		if decoded, err := base64.StdEncoding.DecodeString(string(content)); err == nil && p.Header.Get("Content-Transfer-Encoding") == "base64" {
			content = decoded
		}
		all = append(all, part{p.Header.Get("Content-Type"), string(content)})
	}
}

func TestUserDataMayBeExactly16384BytesAndNoMore(t *testing.T) {
	exact := strings.Repeat("x", 16384)
	decoded, _ := base64.StdEncoding.DecodeString(render(t, input(family.Custom, exact)).Base64())
	equal(t, string(decoded), exact)
	refuses(t, input(family.Custom, exact+"x"), "16385 bytes")
	refuses(t, input(family.AL2023, "#!/bin/sh\n"+exact[:16000]), "EC2 allows 16384")
	refuses(t, input(family.Bottlerocket, strings.Repeat("[", 1<<20)), "EC2 allows 16384")
}

func TestDNSComesFromTheClassThenTheSettingThenTheServiceRange(t *testing.T) {
	for _, name := range configured {
		in := input(name, "")
		holds(t, render(t, in).Text, "10.100.0.10")
		in.Cluster.ServiceCIDR = "fd12:3456::/108"
		holds(t, render(t, in).Text, "fd12:3456::a")
		in.Cluster.DNSAddress = "fd12:3456::53"
		holds(t, render(t, in).Text, "fd12:3456::53")
		in.Class.Kubelet.ClusterDNS = []string{"169.254.20.10"}
		holds(t, render(t, in).Text, "169.254.20.10")
		lacks(t, render(t, in).Text, "::53")
	}
}

func TestKarpentersTaintAndLabelsAreNeverWritten(t *testing.T) {
	for _, name := range configured {
		in := input(name, "")
		lacks(t, strings.ToLower(render(t, in).Text), "karpenter", "taint")
		holds(t, render(t, in).Text, "drover/group", "drover/nodeclass", "drover/capacity-type")
		in.Group.Labels = map[string]string{"karpenter.sh/do-not-sync-taints": "true"}
		in.Group.StartupTaints = []config.Taint{{Key: "karpenter.sh/unregistered", Effect: "NoExecute"}}
		lacks(t, render(t, in).Text, "karpenter")
		warns(t, in, "only Karpenter would remove it")
	}
}

func TestOnlyLabelsThatKubeletMaySetAreWritten(t *testing.T) {
	for key, written := range map[string]bool{
		"team": true, "example.com/team": true, "notkubernetes.io/x": true, "node.kubernetes.io/pool": true,
		"a.kubelet.kubernetes.io/x": true, "topology.kubernetes.io/zone": true,
		"node-role.kubernetes.io/worker": false, "node-restriction.kubernetes.io/x": false,
		"a.node-restriction.kubernetes.io/x": false, "kubernetes.io/x": false, "k8s.io/x": false, "a.k8s.io/x": false,
	} {
		for _, name := range configured {
			in := input(name, "")
			in.Group.Labels = map[string]string{key: "v"}
			if got := strings.Contains(render(t, in).Text, key); got != written {
				t.Errorf("%s: %s written is %v, want %v", name, key, got, written)
			}
		}
	}
}

func TestLabelsAndTaintsAreCheckedBeforeTheyAreQuoted(t *testing.T) {
	in := input(family.AL2, "")
	in.Group.Labels = map[string]string{"a": "x,b=y"}
	refuses(t, in, "invalid value")
	in.Group.Labels, in.Group.Taints = nil, []config.Taint{{Key: "a'b", Effect: "NoSchedule"}}
	refuses(t, in, "invalid key")
}

func TestCustomUserDataPassesByteForByte(t *testing.T) {
	const own = "\uFEFF \r\nMIME-Version: broken\x00 karpenter.sh/unregistered"
	equal(t, render(t, input(family.Custom, own)).Text, own)
	warns(t, input(family.Custom, own), "labels and taints", "mentions karpenter.sh/unregistered")
}

func TestDecodeShowsEncodedPartsAndHidesControlCharacters(t *testing.T) {
	text, err := userdata.Decode(render(t, input(family.AL2023, "#!/bin/sh\necho café\n")).Base64())
	equal(t, err, nil)
	holds(t, text, "echo café", "kind: NodeConfig")
	text, _ = userdata.Decode(base64.StdEncoding.EncodeToString([]byte("\x1b[2J")))
	holds(t, text, "4 bytes that are not text")
}
