//go:build e2e

// Package servers_test runs the real binaries against moto and Kubernetes.
package servers_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/nodedrover/drover/infra/e2e/internal/bed"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
)

var (
	cluster = manifesttest.Cluster
	class   = manifesttest.Class
	group   = manifesttest.Group
)

// images returns those of every launch template version but the canaries', oldest first.
func images(b *bed.Bed) (ids []string) {
	client := ec2.NewFromConfig(b.AWS)
	for _, template := range bed.Get(client.DescribeLaunchTemplates(b.T.Context(), &ec2.DescribeLaunchTemplatesInput{}))(b).LaunchTemplates {
		if strings.HasSuffix(*template.LaunchTemplateName, "canary") {
			continue
		}
		in := &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: template.LaunchTemplateId}
		for _, v := range bed.Get(client.DescribeLaunchTemplateVersions(b.T.Context(), in))(b).LaunchTemplateVersions {
			ids = append(ids, *v.LaunchTemplateData.ImageId)
		}
	}
	return ids
}

func writes(calls []bed.Call) (actions []string) {
	for _, c := range calls {
		if !slices.ContainsFunc([]string{"Describe", "Get", "GET", "List", "Query", "Receive"}, func(verb string) bool { return strings.HasPrefix(c.Action, verb) }) {
			actions = append(actions, c.Action)
		}
	}
	return actions
}

func TestAScheduledRefreshMakesOneVersionAndThenWritesNothing(t *testing.T) {
	b := bed.New(t)
	m := b.StartMoto()
	b.Load(cluster(""), class(""), group("web", ""))
	b.Lambda.Only("catalog", "templates")
	first := m.Publish()

	var plan struct {
		Groups []struct {
			Templates []struct{ Data struct{ ImageID string } }
		}
	}
	before := len(b.Calls())
	b.Must(json.Unmarshal([]byte(b.Drover("plan", "-o", "json")), &plan))
	if got, wrote := plan.Groups[0].Templates[0].Data.ImageID, writes(b.Calls()[before:]); got != first || len(wrote) > 0 {
		t.Errorf("before any deploy, plan has image %s and made the writes %q; want %s and none", got, wrote, first)
	}

	m.Table()
	refresh := func(want ...string) {
		bed.Get(b.Lambda.Tick("catalog"))(b)
		b.Await(time.Minute, func() string {
			if got := images(b); !slices.Equal(got, want) || !strings.Contains(b.Drover("history"), "templates") {
				return "the versions have the images " + strings.Join(got, ", ")
			}
			return ""
		})
		bed.Get(b.Lambda.Tick("templates"))(b)
	}
	refresh(first)
	refresh(first, m.Publish())

	before = len(b.Calls())
	bed.Get(b.Lambda.Tick("catalog"))(b)
	bed.Get(b.Lambda.Tick("templates"))(b)
	if calls := b.Calls()[before:]; len(calls) == 0 || len(writes(calls)) > 0 {
		t.Errorf("with nothing changed, %d calls held the writes %q", len(calls), writes(calls))
	}
}
