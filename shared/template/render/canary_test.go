package render_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/nodedrover/drover/shared/aws/selectors"
	"github.com/nodedrover/drover/shared/template/render"
	"github.com/nodedrover/drover/shared/template/userdata"
)

func userDataOf(t *testing.T, data render.Data) string {
	t.Helper()
	text, err := base64.StdEncoding.DecodeString(*data.UserData)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestOnlyACanaryRegistersWithItsTaint(t *testing.T) {
	for family, want := range map[string]bool{"AL2023": true, "AL2": true, "Bottlerocket": true, "Windows2022": true, "Custom": false} {
		class := "amiSelectorTerms: [{id: ami-0123456789abcdef0}]\nuserData: '# mine'\namiFamily: " + family
		if family == "AL2023" || family == "AL2" {
			class = strings.Replace(class, "# mine", "#!/bin/sh", 1)
		}
		template := mustRender(t, input(t, class, "")).Templates[0]
		canary := render.CanaryOf(template, nil)
		if got := strings.Contains(userDataOf(t, canary.Data), "drover/canary"); got != want {
			t.Errorf("%s: the canary is tainted: got %t, want %t", family, got, want)
		}
		if strings.Contains(userDataOf(t, template.Data), "drover/canary") {
			t.Errorf("%s: the group's own nodes are tainted", family)
		}
	}
}

func TestUserDataWithNoRoomForTheTaintStillRenders(t *testing.T) {
	in := input(t, "", "")
	in.Class.UserData = "#!/bin/sh\n#"
	size := len(userDataOf(t, mustRender(t, in).Templates[0].Data))
	in.Class.UserData += strings.Repeat("x", userdata.MaxBytes-size)

	set := mustRender(t, in)
	warned(t, set.Warnings, "canaries register without their taint")
	equal(t, render.CanaryOf(set.Templates[0], nil).Data.UserData, set.Templates[0].Data.UserData)
}

func TestACanaryLeavesRoomForDroversTags(t *testing.T) {
	template := mustRender(t, input(t, "", "")).Templates[0]
	// The template brings Name, the cluster's tag, drover/group and drover/nodeclass, which makes 46.
	groupTags := map[string]string{"aws:cloudformation:stack-name": "nodes"}
	for n := range 42 {
		groupTags[fmt.Sprintf("a%02d", n)] = "x"
	}
	equal(t, render.CanaryOf(template, groupTags).DroppedTags, nil)

	groupTags["k8s.io/cluster-autoscaler/enabled"] = "true"
	groupTags["team"] = "web"
	equal(t, render.CanaryOf(template, groupTags).DroppedTags, []string{"team", "k8s.io/cluster-autoscaler/enabled"})
}

func TestOnlyAReservedTemplateHasACanaryOutsideItsReservation(t *testing.T) {
	if render.CanaryOf(mustRender(t, input(t, "", "")).Templates[0], nil).Unreserved != nil {
		t.Error("an on-demand template has one")
	}
	block := reserved(t, selectors.Reservation{ID: "cr-1", InstanceType: "m5.large", Zone: "a", Block: true})
	canary := render.CanaryOf(mustRender(t, block).Templates[0], nil)
	equal(t, *canary.Data.CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId, "cr-1")
	outside := canary.Unreserved.Data
	if outside.CapacityReservationSpecification.CapacityReservationTarget != nil || outside.InstanceMarketOptions != nil {
		t.Errorf("got %s, want no reservation and no market", render.JSON(outside))
	}
}
