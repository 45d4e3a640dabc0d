package userdata_test

import (
	"strings"
	"testing"

	"github.com/nodedrover/drover/shared/family"
)

const (
	script     = `text/x-shellscript; charset="us-ascii"`
	nodeConfig = "application/node.eks.aws"
	bareConfig = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\n"
)

func document(boundary string, parts ...string) string {
	delimiter := "\n--" + boundary
	return "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"" + boundary + "\"\n" +
		delimiter + "\n" + strings.Join(parts, delimiter+"\n") + delimiter + "--\n"
}

func TestTheUsersPartsComeFirstAndInOrder(t *testing.T) {
	own := document("==B==", "Content-Type: text/cloud-config\n\nruncmd: []", "Content-Type: "+script+"\n\n#!/bin/sh\ntrue\n")
	forms := map[string]string{
		"as it is":            own,
		"after white space":   "\n  \n" + own,
		"after a BOM":         "\uFEFF" + own,
		"with CRLF":           strings.ReplaceAll(own, "\n", "\r\n"),
		"Content-Type first":  strings.TrimPrefix(own, "MIME-Version: 1.0\n"),
		"never closed":        strings.TrimSuffix(own, "--\n") + "\n",
		"no final line break": strings.TrimSuffix(own, "\n"),
	}
	for form, text := range forms {
		t.Run(form, func(t *testing.T) {
			for name, ours := range map[family.Name]string{family.AL2: script, family.AL2023: nodeConfig} {
				out := render(t, input(name, text)).Text
				if !strings.HasPrefix(out, "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"//\"\n\n") || strings.Contains(out, "\r") {
					t.Errorf("got %q", out)
				}
				got := parts(t, out)
				equal(t, got, []part{{"text/cloud-config", "runcmd: []"}, {script, "#!/bin/sh\ntrue\n"}, {ours, got[2].Content}})
			}
		})
	}
}

func TestABrokenMIMEDocumentIsRefusedWithoutQuotingIt(t *testing.T) {
	for own, cause := range map[string]string{
		"Content-Type: text/plain\n\nhunter2":                           "must be multipart",
		"MIME-Version: 1.0\n\nhunter2":                                  "Content-Type is missing",
		"Content-Type: multipart/mixed\n\nhunter2":                      "needs a boundary",
		"Content-Type: multipart/mixed; boundary=a\n\n--b\n\nhunter2\n": "matches its boundary",
		document("b", "\nx") + "--b\n\nhunter2\n--b--\n":                "follows the closing delimiter",
		document("b", "#!/bin/sh\necho hunter2"):                        "part 1",
	} {
		refuses(t, input(family.AL2023, own), cause)
	}
}

func TestBareUserDataIsLabelledByWhatItIs(t *testing.T) {
	for own, want := range map[string]string{
		bareConfig:                   nodeConfig,
		"# mine\n---\n" + bareConfig: nodeConfig,
		`{"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig"}`: nodeConfig,
		"#cloud-config\nruncmd: [a]\n":                                  `text/cloud-config; charset="us-ascii"`,
		`echo "a: b"`:                                                   script,
		"#!/bin/bash\nkind: NodeConfig\n":                               script,
	} {
		equal(t, parts(t, render(t, input(family.AL2023, own)).Text)[0], part{want, own})
	}
}

func TestHeadersAndEncodedBodiesAreKept(t *testing.T) {
	const encoded = "Content-Disposition: attachment; filename=\"a.sh\"\nContent-Transfer-Encoding: base64\nContent-Type: text/x-shellscript\n\nYQ0K\r\nYg0K"
	const binary = "Content-Type: application/octet-stream\n\na\r\nb"
	out := render(t, input(family.AL2023, document("b", encoded, binary, "Content-Type: text/plain\n\na\r\nb\rc"))).Text
	holds(t, out, encoded, binary, "\n\na\nb\rc")
}

func TestTheBoundaryMovesAsideForABodyThatHoldsIt(t *testing.T) {
	const own = "#!/bin/sh\ncat <<E\n--//\n--//--\nE\n"
	out := render(t, input(family.AL2, own)).Text
	lacks(t, out, `boundary="//"`)
	equal(t, parts(t, out)[0], part{script, own})
	equal(t, render(t, input(family.AL2, own)).Text, out)
}

func TestABareScriptThatIsNotASCIIGoesAsBase64(t *testing.T) {
	const own = "#!/bin/sh\necho café\n"
	out := render(t, input(family.AL2, own)).Text
	lacks(t, out, "é")
	equal(t, parts(t, out)[0], part{`text/x-shellscript; charset="utf-8"`, own})
}
