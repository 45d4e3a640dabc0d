package story

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const sample = `seed: 7
faults: true
maxDisrupted: 50%
groups:
    - {name: a, nodes: 3, min: 0, max: 5, batch: 2, spot: true}
    - {name: b, nodes: 1, min: 1, max: 1, batch: 100%, adopted: true}
steps:
    - {do: release}
    - {when: standby, after: 1m30s, do: kubelet-stalls, group: b, node: 2, for: 4m0s}
`

func TestAPlanIsReadAndWritten(t *testing.T) {
	want := Plan{
		Seed: 7, Faults: true, MaxDisrupted: percent(50),
		Groups: []Group{
			{Name: "a", Nodes: 3, Max: 5, Batch: nodes(2), Spot: true},
			{Name: "b", Nodes: 1, Min: 1, Max: 1, Batch: percent(100), Adopted: true},
		},
		Steps: []Step{
			{Do: "release"},
			{When: AtStandby, After: 90 * time.Second, Do: "kubelet-stalls", Group: "b", Node: 2, For: 4 * time.Minute},
		},
	}
	got, err := Parse([]byte(sample))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("read (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(sample, want.String()); diff != "" {
		t.Errorf("written (-want +got):\n%s", diff)
	}
}

func TestAMistakeInAPlanIsRefused(t *testing.T) {
	for _, c := range []struct{ name, old, mistake, want string }{
		{"an unknown field", "faults:", "fault:", "line 2: field fault not found"},
		{"an unknown field of a step", "node: 2", "nod: 2", "line 9: field nod not found"},
		{"an unknown action", "do: release", "do: publish", `step 1: there is no action "publish"`},
		{"an unknown moment", "when: standby", "when: soon", `step 2: when is "soon", which is not one of`},
		{"an unknown group", "group: b", "group: c", `step 2: there is no group "c"`},
		{"an unknown service", "do: release", "do: outage, for: 1m, service: s3", `service is "s3"`},
		{"a duration with no unit", "after: 1m30s", "after: 90", "line 9: cannot unmarshal"},
		{"a negative number", "node: 2", "node: -2", "step 2: no number or duration may be negative"},
		{"an argument of another action", "do: release", "do: release, by: 2", "step 1: release does not take by"},
		{"a missing argument", ", for: 4m0s", "", "step 2: kubelet-stalls needs for"},
		{"bounds that cross", "do: release", "do: change-bounds, min: 3, max: 2", "min 3 is above max 2"},
		{"a size outside its bounds", "nodes: 3", "nodes: 6", `group "a": nodes is 6`},
		{"a setting that adoption ignores", "adopted: true", "adopted: true, spot: true", `group "b": an adopted group takes neither`},
		{"two groups of one name", "name: b", "name: a", "the plan's manifests are not valid"},
		{"an unknown app", "do: release", "do: scale-app, app: api", `step 1: there is no app "api"`},
		{"no app where one is needed", "do: release", "do: cannot-restart, symptom: crash", "step 1: cannot-restart needs app"},
		{"an unknown symptom", "do: release", "do: bad-host, launch: 1, symptom: sulk", `symptom is "sulk"`},
		{"an app with the shop's name", "steps:", "apps: [{name: shop}]\nsteps:", `app "shop": it needs a name of its own`},
		{"no groups", sample, "seed: 1", "a plan needs a group"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := Parse([]byte(strings.Replace(sample, c.old, c.mistake, 1)))
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want an error with %q", err, c.want)
			}
		})
	}
}
