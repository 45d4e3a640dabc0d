package launchspec_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/launchspec"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/template/built"
)

type world = plannertest.World

var one, two, three = plannertest.Template(1), plannertest.Template(2), plannertest.Template(3)

func spec(templates ...built.Template) groupstate.LaunchSpec {
	return groupstate.LaunchSpec{Templates: templates}
}

func changed(t built.Template, change func(*built.Template)) built.Template {
	change(&t)
	return t
}

// owners is an adopted group's own template, as a spec holds it.
var owners = changed(plannertest.Copy(1), func(t *built.Template) { t.Version = t.Source.Version })

func TestANewCapacityTypeWaitsForItsTemplates(t *testing.T) {
	for name, c := range map[string]struct {
		given func(*world)
		want  config.CapacityType
	}{
		"they are built":   {func(*world) {}, config.Spot},
		"they are not":     {func(w *world) { w.Digest = "config-2" }, config.OnDemand},
		"the build failed": {func(w *world) { w.Build.Error = "no subnet matches" }, config.OnDemand},
		"it awaits images": {func(w *world) { w.Build.AwaitsImage = true }, config.OnDemand},
		"nothing is live": {func(w *world) {
			w.Build.AwaitsImage = true
			w.Stored.Live = spec()
		}, config.Spot},
		"it is adopted": {func(w *world) { w.Spec.Adopt = &config.Adopt{} }, ""},
	} {
		w := plannertest.New(t, "")
		w.Spec.CapacityType = config.Spot
		c.given(w)
		if got := launchspec.Target(draft.New(w.Snapshot())); got.CapacityType != c.want || len(got.Templates) != 1 {
			t.Errorf("%s: got %+v, want %q and the build's template", name, got, c.want)
		}
	}
}

func TestAVersionIsKnownFromTheRecordOrTheBuild(t *testing.T) {
	w := plannertest.New(t, "")
	w.Publish(two)
	w.Stored.Run = &groupstate.Run{Target: spec(three)}
	for number, want := range map[int]string{1: "hash-1", 2: "hash-2", 3: "hash-3", 4: ""} {
		got, known := launchspec.Version(draft.New(w.Snapshot()), plannertest.Template(number).Ref())
		if got.Hash != want || known != (want != "") {
			t.Errorf("version %d: got %q and %t, want %q", number, got.Hash, known, want)
		}
	}
}

func TestPointsAt(t *testing.T) {
	for name, c := range map[string]struct {
		refs []asg.Ref
		spec groupstate.LaunchSpec
		want bool
	}{
		"some of its templates":    {[]asg.Ref{two.Ref()}, spec(one, two), true},
		"another as well":          {[]asg.Ref{one.Ref(), three.Ref()}, spec(one, two), false},
		"a launch configuration":   {nil, spec(one), false},
		"an owner's, as they name": {[]asg.Ref{owners.Source.Ref}, spec(owners), true},
		"the source of a copy":     {[]asg.Ref{owners.Source.Ref}, spec(plannertest.Copy(1)), false},
	} {
		w := plannertest.New(t, "")
		w.Group.ASG.MixedInstancesPolicy = nil
		if c.refs != nil {
			w.PointAt(c.refs...)
		}
		if got := launchspec.PointsAt(w.Group, c.spec); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}

func TestDiffersFromLive(t *testing.T) {
	for name, c := range map[string]struct {
		live groupstate.LaunchSpec
		want bool
	}{"the same": {spec(one), false}, "another": {spec(two), true}, "drover has set none": {spec(), false}} {
		w := plannertest.New(t, "")
		w.Stored.Live = c.live
		if got := launchspec.DiffersFromLive(draft.New(w.Snapshot())); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}

func TestAReservationTiesATemplateToItsZone(t *testing.T) {
	build := built.Build{Subnets: []built.Subnet{{ID: "subnet-b", Zone: "b"}, {ID: "subnet-a", Zone: "a"}}}
	reserved := changed(one, func(t *built.Template) { t.Reservation = &built.Reservation{Zone: "b"} })
	for want, templates := range map[string][]built.Template{"[subnet-b]": {reserved}, "[subnet-a subnet-b]": {reserved, two}} {
		if got := fmt.Sprint(launchspec.Subnets(build, templates)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestLaunches(t *testing.T) {
	deleted := built.Template{}
	relabelled := changed(one, func(t *built.Template) { t.Hash = "other" })
	for name, c := range map[string]struct {
		version built.Version
		want    bool
	}{"the same node": {relabelled.Version, true}, "another": {two.Version, false}, "a deleted version": {deleted.Version, false}} {
		if got := launchspec.Launches(spec(one, deleted), c.version); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}

func TestDescribe(t *testing.T) {
	otherSettings := func(t *built.Template) {
		t.Hash = "other"
		t.SettingsHash = "other"
	}
	otherTypes := func(t *built.Template) { t.InstanceTypes = []string{"g5.xlarge"} }
	otherKey := func(t *built.Template) { t.Key = "gpu" }
	// The first release stored no dates in a spec.
	undated := changed(two, func(t *built.Template) { t.ImageCreated = time.Time{} })
	for _, c := range []struct {
		target, current groupstate.LaunchSpec
		want            string
	}{
		{spec(one, two, two, three), spec(one), "image ami-2, ami-3"},
		{spec(changed(one, otherSettings)), spec(one), "a change of settings"},
		{spec(two, changed(two, otherSettings)), spec(one), "image ami-2 with a change of settings"},
		{spec(one), spec(three), "a downgrade to image ami-1"},
		{spec(one), spec(undated), "a downgrade to image ami-1"},
		{spec(changed(one, otherTypes)), spec(three), "a downgrade to image ami-1"},
		{spec(changed(one, otherKey)), spec(three), "a downgrade to image ami-1"},
		{spec(one), spec(changed(three, func(t *built.Template) { t.Architecture = "" })), "a downgrade to image ami-1"},
		{spec(changed(changed(one, otherKey), otherTypes)), spec(three), "image ami-1"},
		{spec(changed(one, func(t *built.Template) { t.Architecture = "arm64" })), spec(three), "image ami-1"},
	} {
		if got := launchspec.Describe(built.Build{Known: []built.Version{two.Version}}, c.target, c.current); got != c.want {
			t.Errorf("from %v to %v: got %q, want %q", c.current.Images(), c.target.Images(), got, c.want)
		}
	}
}

func TestChangesListsEachContentOnce(t *testing.T) {
	if got := launchspec.Changes(spec(one, two, two), spec(one)); len(got) != 1 || got[0].Hash != two.Hash {
		t.Errorf("got %v, want version 2 alone", got)
	}
}

func TestAnImageThatWorksElsewhereIsNotWhatChanged(t *testing.T) {
	if launchspec.OnlyImageChanged(two, spec(one, changed(two, func(t *built.Template) { t.SettingsHash = "other" }))) {
		t.Error("got true, want false")
	}
}

func TestUseOf(t *testing.T) {
	otherCopy := changed(plannertest.Copy(4), func(t *built.Template) { t.TemplateID = "lt-2" })
	use := launchspec.UseOf(
		groupstate.State{LastGood: spec(owners), Live: spec(two), Pending: spec(plannertest.Copy(3))},
		groupstate.State{Live: spec(two), Run: &groupstate.Run{Target: spec(otherCopy)}},
	)
	const want = "{[lt-1:2 lt-1:3 lt-2:4] map[lt-1:lt-owner:$Latest lt-2:lt-owner:$Latest]}"
	if got := fmt.Sprint(use); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestARebuildIsAskedForAfterAShortWaitAndThenEveryFiveMinutes(t *testing.T) {
	const often = "[30s 5m30s 10m30s]"
	for name, c := range map[string]struct {
		needed        bool
		digest, error string
		want          string
	}{
		"needed":                  {needed: true, digest: "config-1", want: often},
		"not needed":              {digest: "config-1", want: "[]"},
		"the build failed":        {needed: true, digest: "config-1", error: "no subnet matches", want: "[]"},
		"an earlier build failed": {needed: true, digest: "config-0", error: "no subnet matches", want: often},
	} {
		w := plannertest.New(t, "")
		w.Build.Digest = c.digest
		w.Build.Error = c.error
		var asked []time.Duration
		for elapsed := time.Duration(0); elapsed < 11*time.Minute; elapsed += 10 * time.Second {
			w.Now = plannertest.Start.Add(elapsed)
			d := draft.New(w.Snapshot())
			launchspec.AskRebuild(d, c.needed)
			w.Stored = *d.State
			if len(d.Actions) > 0 {
				asked = append(asked, elapsed)
			}
		}
		if got := fmt.Sprint(asked); got != c.want {
			t.Errorf("%s: got requests after %s, want %s", name, got, c.want)
		}
	}
}
