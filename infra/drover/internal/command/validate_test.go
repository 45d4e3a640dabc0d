package command_test

import (
	"testing"

	"github.com/nodedrover/drover/infra/drover/internal/command/commandtest"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
)

func TestUserDataThatNoNodeCouldUseFailsValidationButStopsNoDeploy(t *testing.T) {
	class := func(userData string) string {
		return manifesttest.Class("amiSelectorTerms: [{alias: bottlerocket@latest}]\nuserData: " + userData)
	}
	for userData, cause := range map[string]string{
		"'[settings'": "userData is not valid TOML",
		"settings.kubernetes.image-gc-high-threshold-percent = 75": "kubelet would not start: settings.kubernetes.image-gc-high-threshold-percent",
	} {
		commandtest.Offline(t, class(userData), "validate", "-f", "-").Want(t, 1, "EC2NodeClass default: spec.userData: "+cause)
		manifesttest.Parse(t, class(userData))
	}
	if r := commandtest.Offline(t, class("'[settings]'"), "validate", "-f", "-").Want(t, 0); r.Err != "" {
		t.Errorf("got the warnings %q, want none", r.Err)
	}
}
