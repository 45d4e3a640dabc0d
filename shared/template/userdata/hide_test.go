package userdata_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/template/userdata"
)

func TestEqualHiddenLinesGetEqualNumbers(t *testing.T) {
	var mask userdata.Mask
	got := mask.All("a\nb\n") + mask.All("a\nc\n")
	if want := "(hidden line 1)\n(hidden line 2)\n(hidden line 1)\n(hidden line 3)\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// The live version may have been rendered for the Custom family, and be all the user's.
func TestUserDataThatOnlyLooksLikeDroversIsHidden(t *testing.T) {
	const start = "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"//\"\n\n--//\nContent-Type: text/x-shellscript\n\n"
	const nodeConfig = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  cluster:\n    apiServerEndpoint: https://a\n"
	for _, text := range []string{
		start + "#!/bin/bash\nTOKEN=secret\n/etc/eks/bootstrap.sh 'prod'\n\n--//--\n",
		start + nodeConfig + "  containerd:\n    config: secret\n\n--//--\n",
		"<powershell>\n$token = 'secret'\n</powershell>\n",
		"[settings.container-registry]\ncluster-name = 'secret'\n",
		"#!/bin/sh\nmax-pods = secret\n",
	} {
		var mask userdata.Mask
		if got := mask.Own(text); strings.Contains(got, "secret") {
			t.Errorf("got %q", got)
		}
	}
}

func TestUserDataShowsTheFamilyThatItWasWrittenFor(t *testing.T) {
	for text, want := range map[string]family.Name{
		"#!/bin/bash\nset -e\n/etc/eks/bootstrap.sh prod":                            family.AL2,
		"apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig":                        family.AL2023,
		"[settings.kubernetes]\ncluster-name = 'prod'":                               family.Bottlerocket,
		"<powershell>\nStart-EKSBootstrap.ps1\n</powershell>":                        family.Windows2022,
		"#!/bin/bash\nif which nodeadm; then exit; fi\n/etc/eks/bootstrap.sh prod\n": "",
		"#!/bin/bash\n# It was /etc/eks/bootstrap.sh once.\n/opt/join":               "",
		"": "",
	} {
		if got := userdata.WrittenFor(base64.StdEncoding.EncodeToString([]byte(text))); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
