package sandbox_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/eventbridge"
	"github.com/nodedrover/drover/infra/sandbox/internal/scenario"
	"github.com/nodedrover/drover/infra/sandbox/internal/world"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/manifest"
	"github.com/nodedrover/drover/shared/platform/function"
	"github.com/nodedrover/drover/shared/platform/permission"
	"github.com/nodedrover/drover/shared/platform/state"
)

// breaks fails the test unless the tampered refresh has a violation that holds the text.
func breaks(t *testing.T, text string, tamper func(*world.World)) {
	t.Helper()
	r, err := named(t, "refresh").Run(scenario.Options{Seed: 1, Tamper: tamper})
	if got := strings.Join(r.Violations, "\n"); err != nil || !strings.Contains(got, text) {
		t.Errorf("got the violations %q, %v; want one with %q", got, err, text)
	}
}

func spec(w *world.World, name string) *function.Spec {
	return &w.Functions[slices.IndexFunc(w.Functions, func(s function.Spec) bool { return s.Name == name })]
}

func TestRemovingAPermissionFailsTheScenario(t *testing.T) {
	for _, grant := range [][2]string{
		{"catalog", "ssm:GetParameters"}, {"catalog", "events:PutEvents"}, {"templates", "ec2:CreateLaunchTemplateVersion"},
	} {
		name, action := grant[0], grant[1]
		breaks(t, name+" is not allowed "+action, func(w *world.World) {
			all := spec(w, name).Permissions
			spec(w, name).Permissions = func(s permission.Scope) []permission.Statement {
				statements := all(s)
				for i := range statements {
					statements[i].Actions = slices.DeleteFunc(slices.Clone(statements[i].Actions), func(a string) bool { return a == action })
				}
				return statements
			}
		})
	}
}

func TestRemovingARouteFailsTheScenario(t *testing.T) {
	// The sweeps make up for a lost event, so a way in has to go with its sweep.
	for _, name := range []string{"Refresh", "Rebuild", "Groups"} {
		breaks(t, "the scenario", func(w *world.World) {
			w.Routes = func(s events.Settings) []events.Route {
				return slices.DeleteFunc(events.Routes(s), func(r events.Route) bool { return r.Name == name || r.Name == name+"Sweep" })
			}
		})
	}
}

func TestAWriteWithNothingChangedBreaksAPromise(t *testing.T) {
	breaks(t, "P7: with nothing changed, catalog called dynamodb:PutItem", func(w *world.World) {
		honest := spec(w, "catalog").New
		spec(w, "catalog").New = func(env function.Env) function.Handler {
			handle, table := honest(env), state.Open(dynamodb.NewFromConfig(env.AWS), env.Cluster(), env.Clock)
			return func(ctx context.Context, payload json.RawMessage) (json.RawMessage, error) {
				if err := table.Audit(ctx, state.Entry{Message: "still here"}); err != nil {
					return nil, err
				}
				return handle(ctx, payload)
			}
		}
	})
}

func TestAnIdleDayChangesNothing(t *testing.T) {
	t.Parallel()
	w := sandboxtest.Deployed(t)
	w.Rest(time.Hour)
	since := w.Now()
	w.Run(25 * time.Hour)
	if calls := w.Calls(since); len(calls) == 0 || len(calls.Changes()) > 0 {
		t.Errorf("of %d calls, got the changes %v; want none", len(calls), calls.Changes().Count())
	}
}

func TestTheFirstDeploySurvivesFaults(t *testing.T) {
	deploy := scenario.Scenario{Name: "deploy", Undeployed: true, Play: (*scenario.Stage).Install}
	for seed := range *seeds {
		withSeed(t, deploy, seed+1)
	}
}

func TestScenariosFitAnyManifests(t *testing.T) {
	paths, _ := filepath.Glob("testdata/manifests/*.yaml")
	for _, path := range append(paths, "../../drover.yaml") {
		c, _, err := manifest.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			eachScenario(t, func(t *testing.T, s scenario.Scenario) {
				t.Parallel()
				play(t, s, scenario.Options{Seed: 1, Config: c})
			})
		})
	}
}

func TestEverySampleEventIsRoutedAndUnderstood(t *testing.T) {
	paths, _ := filepath.Glob("../../events/samples/*.json")
	if len(paths) == 0 {
		t.Fatal("there are no samples")
	}
	class := strings.Replace(sandboxtest.Class, "[{alias: al2023@latest}]", "[{ssmParameter: /images/eks-node}]\n  amiFamily: AL2023", 1)
	w := sandboxtest.Deployed(t, sandboxtest.Cluster, class, sandboxtest.Group)
	routes := events.Routes(events.Settings{Cluster: "prod", Parameters: w.Config.Parameters(), Documents: true})
	for _, path := range paths {
		payload, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		sample, err := events.Parse(payload)
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range routes {
			if p := r.Pattern; p != nil && slices.Contains(p.DetailType, sample.DetailType) && !eventbridge.Matches(p, sample) {
				t.Errorf("%s does not match the route %s", path, r.Name)
			}
		}
		w.Bus.Put(sample)
	}
	w.Run(10 * time.Minute)
	if dead, failed := w.DeadLetters(), w.Said("", "failed: "); len(dead) > 0 || failed > 0 {
		t.Errorf("got %d failed invocations and the dead letters %q", failed, dead)
	}
}
