package story

import (
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const sampleSize = 300

// drawnSample returns plans of both kinds.
func drawnSample() []Plan {
	var plans []Plan
	for seed := range uint64(sampleSize) {
		plans = append(plans, Draw(seed), DrawSound(seed))
	}
	return plans
}

func TestASeedAlwaysDrawsTheSamePlanAndNoOtherSeedDoes(t *testing.T) {
	seedOf := map[string]uint64{}
	again := drawnSample()
	for i, p := range drawnSample() {
		seed := p.Seed
		if diff := cmp.Diff(p, again[i]); diff != "" {
			t.Fatalf("seed %d drew two plans:\n%s", seed, diff)
		}
		p.Seed = 0
		if other, seen := seedOf[p.String()]; seen {
			t.Fatalf("seeds %d and %d drew the same plan", other, seed)
		}
		seedOf[p.String()] = seed
	}
}

func TestADrawnPlanIsReadBackFromItsFile(t *testing.T) {
	for _, want := range drawnSample() {
		got, err := Parse([]byte(want.String()))
		if err != nil {
			t.Fatalf("seed %d: %v\n%s", want.Seed, err, want)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("seed %d (-drawn +read):\n%s", want.Seed, diff)
		}
	}
}

func TestEveryActionMomentAndSettingIsDrawn(t *testing.T) {
	plans := drawnSample()
	var apps []App
	var groups []Group
	var steps []Step
	for _, p := range plans {
		apps = append(apps, p.Apps...)
		groups = append(groups, p.Groups...)
		steps = append(steps, p.Steps...)
	}
	for _, a := range actions {
		drawn := slices.ContainsFunc(steps, func(s Step) bool { return s.Do == a.name })
		if !drawn && a.name != "nothing" {
			t.Errorf("no step does %s", a.name)
		}
	}
	for _, moment := range moments {
		if !slices.ContainsFunc(steps, func(s Step) bool { return s.When == moment }) {
			t.Errorf("no step waits for %s", moment)
		}
	}
	// A group always begins in the mode replace, so that its first change rolls.
	got := slices.Concat(neverSet(plans), neverSet(groups), neverSet(apps), neverSet(steps))
	if want := []string{"Group.Mode"}; !slices.Equal(got, want) {
		t.Errorf("the fields that are never drawn are %v, want %v", got, want)
	}
}

// neverSet names the fields that are zero in all of the structs.
func neverSet[T any](values []T) []string {
	var names []string
	for field := range reflect.TypeFor[T]().Fields() {
		isSet := func(v T) bool { return !reflect.ValueOf(v).FieldByIndex(field.Index).IsZero() }
		if !slices.ContainsFunc(values, isSet) {
			names = append(names, reflect.TypeFor[T]().Name()+"."+field.Name)
		}
	}
	return names
}
