package userdata_test

import (
	"testing"

	"github.com/nodedrover/drover/shared/family"
)

func TestTheImagesKubeletVersionDecidesWhatIsRefused(t *testing.T) {
	in := input(family.AL2023, "")
	in.Group.KubeletFlags = []string{"--pod-infra-container-image=pause"}
	warns(t, in, "kubelet 1.35 and later would not start")
	in.Kubelet = "1.34"
	equal(t, render(t, in).Warnings, nil)
	in.Kubelet = "1.35"
	refuses(t, in, "kubelet 1.35 would not start: it has no flag --pod-infra-container-image after 1.34")
}

func TestALabelThatKubeletMayNotSetIsRefusedInUserData(t *testing.T) {
	const cause = "move it to the group's labels"
	refuses(t, input(family.AL2023, bareConfig+"spec: {kubelet: {flags: [--node-labels=node-role.kubernetes.io/a=hunter2]}}"), cause)
	refuses(t, input(family.Bottlerocket, "settings.kubernetes.node-labels.'node-role.kubernetes.io/a' = 'hunter2'"), cause)
}
