//go:build e2e

package servers_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodedrover/drover/infra/e2e/internal/bed"
	"github.com/nodedrover/drover/shared/aws/instance"
)

func TestAnUrgentImageIsTakenKeptAndThenRecalled(t *testing.T) {
	t.Parallel()
	b := bed.New(t)
	b.StartKube()
	m := b.StartMoto()
	m.Table()
	cfg := m.Deploy(cluster(""), class(""), group("web", "size: {min: 1, max: 1}\nimages: {minimumAge: 72h}\nrollout: {bake: 1s}"))
	first := bed.Get(m.Boot(cfg))(b)[0].Image
	awaitImage := func(image string) {
		t.Helper()
		b.Await(4*time.Minute, func() string {
			running := bed.Get(m.Boot(cfg))(b)
			if slices.ContainsFunc(running, func(i instance.Instance) bool { return i.Image != image }) || len(running) != 1 {
				return fmt.Sprintf("%d instances run, not all of %s", len(running), image)
			}
			if status := b.Drover("status"); !strings.Contains(status, ": current") {
				return status
			}
			return ""
		})
	}

	fix := m.Publish()
	if answer := b.Drover("roll", "web", "--image", fix); !strings.Contains(answer, "accepted") {
		t.Fatalf("roll answers %q", answer)
	}
	awaitImage(fix)
	if canaries := len(b.Calls("CreateFleet")); canaries != 1 {
		t.Errorf("got %d canaries, want 1", canaries)
	}

	m.Publish()
	bed.Get(b.Lambda.Tick("catalog"))(b)
	bed.Get(b.Lambda.Tick("templates"))(b)
	if got := images(b); !slices.Equal(got, []string{first, fix}) {
		t.Errorf("after a younger release the versions have the images %q, want %s and %s", got, first, fix)
	}

	// Every image is too young here, so a person has to take the one that AWS went back to.
	m.Recommend(first)
	if answer := b.Drover("roll", "web", "--image", first); !strings.Contains(answer, "a downgrade") {
		t.Errorf("roll answers %q, want it to name a downgrade", answer)
	}
	awaitImage(first)
	if history := b.Drover("history"); !strings.Contains(history, fix+" has ended: it is recalled") {
		t.Errorf("the history does not say that %s was recalled:\n%s", fix, history)
	}
}
