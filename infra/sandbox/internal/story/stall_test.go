package story

import (
	"context"
	"slices"
	"testing"

	"github.com/nodedrover/drover/shared/records/groupstate"
)

func TestARolloutThatStopsMustNameATrueBlocker(t *testing.T) {
	// freeze stops drover in mid-rollout with a blocker of the test's choosing, until the obstacles go.
	freeze := func(blocker string) func(*run) {
		return func(r *run) {
			r.release(nil, Step{})
			r.await(AtStandby, r.groups[0])
			groups := r.Lambda.Function("groups")
			groups.Down = true
			r.Run(groups.Timeout)
			must(groupstate.States.Update(context.Background(), r.State(), r.groups[0].Name, func(s *groupstate.State) error {
				s.Blocker = blocker
				return nil
			}))
			r.endOutages = append(r.endOutages, func() { groups.Down = false })
		}
	}
	for _, c := range []struct {
		name, blocker string
		want          []Kind
	}{
		{"none", "", []Kind{SilentStall}},
		{"a workload that is well", "Deployment default/well is not back", []Kind{FalseBlocker}},
		{"a workload that is sick", "Deployment default/sick is not back", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			p := planOf()
			p.Sound = true
			p.Apps = []App{{Name: "well", Pods: 1}, {Name: "sick", Pods: 1, Sick: "hang"}}
			var got []Kind
			for _, f := range play(p, freeze(c.blocker)).Failures {
				if f.Kind == SilentStall || f.Kind == FalseBlocker {
					got = append(got, f.Kind)
				}
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}
