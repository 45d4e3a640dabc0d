package command_test

import (
	"context"
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/infra/drover/internal/command/commandtest"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
	"github.com/nodedrover/drover/shared/platform/function"
	"github.com/nodedrover/drover/shared/platform/names"
)

func prodWith(class, group string, more ...string) string {
	return strings.Join(append(more, manifesttest.Cluster(""), manifesttest.Class(class), manifesttest.Group("web", group)), "---\n")
}

// withManifests runs a command in the world, with the manifests on standard input.
func withManifests(w *sandboxtest.World, manifests string, args ...string) (r commandtest.Result) {
	w.Do(time.Hour, func(ctx context.Context, env function.Env) {
		r = commandtest.In(ctx, env, manifests, append(args, "-f", "-")...)
	})
	return r
}

// templatesOnly deploys the two functions that build templates.
func templatesOnly(t *testing.T, manifests string) *sandboxtest.World {
	t.Helper()
	w := sandboxtest.New(t, manifests)
	w.Only("catalog", "templates")
	if err := w.Deploy(); err != nil {
		t.Fatal(err)
	}
	w.Run(time.Minute)
	return w
}

type planJSON struct {
	Groups []struct {
		Name, Error string
		Warnings    []string
		Templates   []struct {
			InstanceTypes []string
			Data          struct{ ImageID, UserData string }
			Allocatable   map[string]map[string]string
			Change        string
		}
	}
}

func TestPlanWorksBeforeADeployAndOnlyReads(t *testing.T) {
	manifests := prodWith("", "instanceTypes: [m6i.large, m7g.large]")
	w := sandboxtest.New(t, manifests)
	r := withManifests(w, manifests, "plan", "-o", "json").Want(t, 0, `"error": ""`, `"warnings": []`, `"ImageId"`, `"instanceTypes"`)
	var got planJSON
	r.JSON(t, &got)
	first, second := got.Groups[0].Templates[0], got.Groups[0].Templates[1]
	if first.Data.ImageID != w.Images.Latest(family.AL2023, "x86_64").ID() || second.Data.ImageID != w.Images.Latest(family.AL2023, "arm64").ID() {
		t.Errorf("got images %s and %s", first.Data.ImageID, second.Data.ImageID)
	}
	if a := first.Allocatable["m6i.large"]; a["cpu"] != "1930m" || a["memory"] != "6903Mi" || a["pods"] != "29" || a["ephemeral-storage"] != "17Gi" {
		t.Errorf("got allocatable %v", a)
	}
	if text, _ := base64.StdEncoding.DecodeString(first.Data.UserData); !strings.Contains(string(text), "maxPods: 29") {
		t.Errorf("got user data %q", text)
	}
	for _, call := range w.Account.Calls {
		if call.Write && call.Caller.Name == "operator" {
			t.Errorf("plan called %s", call.Action)
		}
	}
	if strings.Contains(r.Out, "null") {
		t.Errorf("got a null in:\n%s", r.Out)
	}
}

func TestPlanGoesOnPastAGroupThatCannotBePlanned(t *testing.T) {
	old := strings.Replace(manifesttest.Class("amiSelectorTerms: [{alias: al2@latest}]"), "name: default", "name: old", 1)
	manifests := prodWith("", "instanceTypes: [m6i.large, z9.large]", old, manifesttest.Group("legacy", "nodeClass: old"),
		manifesttest.Adopted("absent", "adopt: {name: absent}"), manifesttest.Adopted("tagged", "adopt: {tags: {a: b}}"))
	w := sandboxtest.New(t, prodWith("", "instanceTypes: [m6i.large]"))
	var got planJSON
	withManifests(w, manifests, "plan", "-o", "json").Want(t, 1, "2 groups could not be planned").JSON(t, &got)
	if legacy, web := got.Groups[1], got.Groups[3]; !strings.Contains(legacy.Error, "1.32") || len(legacy.Templates) != 0 || len(web.Templates) != 1 {
		t.Errorf("got %+v", got)
	}
	withManifests(w, manifests, "plan").Want(t, 1, "no Auto Scaling group absent", "warning: tagged: no Auto Scaling group has the tags",
		"left out: z9.large: EC2 has no such instance type", "6903Mi", "why:   named by /aws/service/eks")
}

func TestPlanShowsTheDifferenceFromWhatTheGroupLaunches(t *testing.T) {
	w := templatesOnly(t, prodWith("", ""))
	_, err := autoscaling.NewFromConfig(w.Operator().AWS).CreateAutoScalingGroup(context.Background(), &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: new("prod-web"), MinSize: new(int32(0)), MaxSize: new(int32(1)), VPCZoneIdentifier: w.EC2.Subnets()[0].SubnetId,
		Tags: []types.Tag{{Key: new(names.TagCluster), Value: new("prod")}},
		MixedInstancesPolicy: &types.MixedInstancesPolicy{LaunchTemplate: &types.LaunchTemplate{
			LaunchTemplateSpecification: &types.LaunchTemplateSpecification{LaunchTemplateId: &w.EC2.Templates()[0].ID, Version: new("1")},
			Overrides:                   []types.LaunchTemplateOverrides{{InstanceType: new("m5.large")}},
		}},
	})
	if err != nil {
		t.Fatal(err)
	}
	w.Run(time.Minute)
	withManifests(w, prodWith("", ""), "plan").Want(t, 0, "no change from lt-")
	withManifests(w, prodWith("", "labels: {team: a}"), "plan").Want(t, 0, "replaces no node", `team=a"`)
	old := w.Images.Latest(family.AL2023, "x86_64").ID()
	w.Images.Publish(0, false)
	withManifests(w, prodWith("userData: \"#!/bin/sh\\necho café\"", ""), "plan", "--show-user-data").Want(t, 0,
		"out of date", "-ImageId: "+old, "+ImageId: "+w.Images.Latest(family.AL2023, "x86_64").ID(), "+  echo café")
	withManifests(w, prodWith("", "images: {minimumAge: 72h}"), "plan").Want(t, 0, "no change from", "younger than images.minimumAge")
	withManifests(w, prodWith("", "images: {minimumAge: 7200h}"), "plan").Want(t, 0, "no change from", "no known image meets")
}

func TestRefreshReachesTheDeployedFunctionsOrSaysThatThereAreNone(t *testing.T) {
	manifests := prodWith("", "")
	withManifests(sandboxtest.New(t, manifests), manifests, "refresh").Want(t, 1, "not deployed")
	w := templatesOnly(t, manifests)
	w.Images.Publish(0, false)
	withManifests(w, prodWith("", "efa: true"), "refresh").Want(t, 0, "differ from the deployed ones")
	w.Run(time.Minute)
	if got, want := *w.EC2.Templates()[0].Latest().Data.ImageId, w.Images.Latest(family.AL2023, "x86_64").ID(); got != want {
		t.Errorf("got image %s, want %s", got, want)
	}
}

func TestInvokeRunsAHandlerAndPrintsItsReply(t *testing.T) {
	manifests := prodWith("", "")
	w := templatesOnly(t, manifests)
	w.Images.Publish(0, false)
	var reply struct{ Changed []string }
	withManifests(w, manifests, "invoke", "catalog", "../../../../events/samples/scheduled-event.json", "-o", "json").Want(t, 0, "image changes from").JSON(t, &reply)
	if len(reply.Changed) != 1 || reply.Changed[0] != "web" {
		t.Errorf("got %+v, want web changed", reply)
	}
}
