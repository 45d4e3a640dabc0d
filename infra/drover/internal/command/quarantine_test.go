package command_test

import (
	"context"
	"testing"

	"github.com/nodedrover/drover/shared/image/quarantine"
)

func TestTheQuarantineSaysWhomAnEntryBinds(t *testing.T) {
	const image = "ami-0123456789abcdef0"
	a := running(t, "", "")
	fail := func(group string) {
		entry := quarantine.Entry{Kind: quarantine.Image, ID: image, Reason: "pods crash", By: "groups", At: a.Now(), Group: group}
		_, err := quarantine.Add(context.Background(), a.State(), entry)
		same(t, err, nil)
	}
	vouch := func(group string) {
		_, err := quarantine.Vouch(context.Background(), a.State(), quarantine.Image, image, group)
		same(t, err, nil)
	}
	fail("prod-api")
	vouch("prod-api")
	a.drover("quarantine list", 0, "BINDS", "prod-api, and groups that do not have it yet")
	vouch("prod-batch")
	a.drover("quarantine show "+image, 0, "It binds only prod-api.", "It has run well in prod-batch.")
	fail("prod-batch")
	a.drover("quarantine list", 0, "prod-api, prod-batch, and groups that do not have it yet")
	a.drover("quarantine add --reason CVE-1 "+image, 0)
	fail("prod-web")
	a.drover("quarantine show "+image, 0, "CVE-1", "It binds every group.")
	a.drover("quarantine remove "+image, 0)
	vouch("prod-batch")
	a.drover("quarantine list", 0, "Nothing is quarantined.")
}
