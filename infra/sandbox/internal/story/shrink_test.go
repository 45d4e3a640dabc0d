package story

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const tangled = `seed: 3
faults: true
volumes: true
maxDisrupted: 50%
groups:
    - {name: a, nodes: 6, min: 6, max: 9, batch: 2, spot: true, instanceTypes: [m5.large], autoscale: true}
    - {name: b, nodes: 4, min: 1, max: 5, batch: 100%, mode: prove, adopted: true, loadBalanced: true, replaceAtRisk: true}
steps:
    - {do: release}
    - {when: canary, after: 5s, do: pause, group: a}
    - {when: standby, after: 20s, do: grow, group: b, by: 3}
    - {when: draining, after: 45s, do: abort, group: b}
    - {after: 5s, do: kubelet-stalls, group: a, node: 4, inStandby: true, for: 8m}
`

func parse(t *testing.T, text string) Plan {
	t.Helper()
	p, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestShrinkKeepsOnlyWhatTheFailureNeeds(t *testing.T) {
	for _, c := range []struct {
		name  string
		fails func(Plan) bool
		want  string
	}{
		{
			"two steps, one of them at its moment",
			func(p Plan) bool {
				return p.Has("grow") && slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Do == "abort" && s.When == AtDraining })
			},
			`{seed: 3, maxDisrupted: 1, groups: [{name: a, nodes: 3, max: 9, batch: 1}], steps: [{do: grow, by: 1}, {when: draining, do: abort}]}`,
		},
		{
			"the second group, and faults",
			func(p Plan) bool {
				return p.Faults && p.Has("kubelet-stalls") && slices.ContainsFunc(p.Groups, func(g Group) bool { return g.Adopted })
			},
			`{seed: 3, faults: true, maxDisrupted: 1, groups: [{name: b, nodes: 3, max: 5, batch: 1, adopted: true}], steps: [{do: kubelet-stalls, for: 1m}]}`,
		},
		{
			"a step that can go only once a setting has",
			func(p Plan) bool { return p.Has("pause") && (p.Has("abort") || !p.Volumes) },
			`{seed: 3, maxDisrupted: 1, groups: [{name: a, nodes: 3, max: 9, batch: 1}], steps: [{do: pause}]}`,
		},
		{
			"everything",
			func(p Plan) bool { return p.String() == parse(t, tangled).String() },
			tangled,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			given := parse(t, tangled)
			got := Shrink(given, c.fails)
			if diff := cmp.Diff(parse(t, c.want).String(), got.String()); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(parse(t, tangled), given); diff != "" {
				t.Errorf("the plan that was passed in has changed:\n%s", diff)
			}
		})
	}
}

func TestShrinkTriesOnlyValidPlansAndEachOnce(t *testing.T) {
	for _, p := range drawnSample()[:20] {
		seed := p.Seed
		needed := p.Steps[len(p.Steps)/2].Do
		tried := map[string]bool{}
		Shrink(p, func(candidate Plan) bool {
			if err := candidate.validate(); err != nil {
				t.Fatalf("seed %d: %v\n%s", seed, err, candidate)
			}
			if tried[candidate.String()] {
				t.Fatalf("seed %d: this plan was tried twice:\n%s", seed, candidate)
			}
			tried[candidate.String()] = true
			return candidate.Has(needed)
		})
	}
}

func TestShrinkDropsAnAppWithItsSteps(t *testing.T) {
	const head = `{seed: 3, maxDisrupted: 1, groups: [{name: a, nodes: 3, max: 9, batch: 1}], `
	p := parse(t, head+`apps: [{name: api, pods: 8}, {name: bus, pods: 8, leaderOnly: true, budget: 1}], steps: [{do: scale-app, app: api}]}`)
	got := Shrink(p, func(p Plan) bool { return slices.ContainsFunc(p.Apps, func(a App) bool { return a.LeaderOnly }) })
	if want := parse(t, head+`apps: [{name: bus, pods: 2, leaderOnly: true}]}`); got.String() != want.String() {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
