package command_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
)

func TestPlanHidesTheUsersOwnUserData(t *testing.T) {
	t.Parallel()
	const nodeConfig = `apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  containerd:\n    config: SECRET\n`
	for name, c := range map[string]struct {
		class string
		// own is what changes in drover's own lines, where there are any.
		own string
	}{
		"AL2023":       {`userData: "#!/bin/sh\nexport TOKEN=SECRET"`, "maxPods: "},
		"a NodeConfig": {`userData: "` + nodeConfig + `"`, "maxPods: "},
		"AL2":          {"amiSelectorTerms: [{alias: al2@latest}]\n" + `userData: "#!/bin/sh\nexport TOKEN=SECRET"`, "--max-pods="},
		"Bottlerocket": {"amiSelectorTerms: [{alias: bottlerocket@latest}]\n" + `userData: "[settings.kubernetes]\nbootstrap-token = 'SECRET'"`, "max-pods = "},
		"Windows":      {"amiSelectorTerms: [{alias: windows2022@latest}]\n" + `userData: "$token = 'SECRET'"`, "--max-pods="},
		"Custom":       {"amiFamily: Custom\n" + `userData: "` + nodeConfig + `  cluster: {name: prod}\n"`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			with := func(secret, pods string) string {
				return prodWith(strings.ReplaceAll(c.class, "SECRET", secret)+"\nkubelet: {maxPods: "+pods+"}", "size: {min: 0, max: 1, desired: 0}")
			}
			w := sandboxtest.Deployed(t, with("old-password", "20"))
			changed := with("new-password", "21")
			for _, format := range []string{"text", "json"} {
				r := withManifests(w, changed, "plan", "-o", format).Want(t, 0, "hidden")
				if strings.Contains(r.Out+r.Err, "-password") {
					t.Errorf("the %s plan shows a password:\n%s", format, r.Out)
				}
				if c.own != "" {
					r.Want(t, 0, c.own+"20", c.own+"21")
				}
			}
			withManifests(w, changed, "plan", "--show-user-data").Want(t, 0, "old-password", "new-password")

			var got planJSON
			withManifests(w, changed, "plan", "-o", "json").JSON(t, &got)
			text, _ := base64.StdEncoding.DecodeString(got.Groups[0].Templates[0].Data.UserData)
			same(t, strings.Contains(string(text), "new-password"), true)
		})
	}
}

func TestPlanHidesAllOfAnAdoptedGroupsUserData(t *testing.T) {
	t.Parallel()
	manifests := manifesttest.Cluster("") + "---\n" + manifesttest.Adopted("web", "adopt: {name: workers}\namiSelectorTerms: [{alias: al2023@latest}]")
	w := sandboxtest.New(t, manifests)
	w.Images.Publish(0, false)
	r := withManifests(w, manifests, "plan").Want(t, 0, "+ImageId")
	if strings.Contains(r.Out, "NodeConfig") {
		t.Errorf("the plan shows the owner's user data:\n%s", r.Out)
	}
}
