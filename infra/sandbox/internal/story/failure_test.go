package story

import "testing"

func TestFailuresAreAlikeWhenOnlyTheirParticularsDiffer(t *testing.T) {
	f := Failure{PodsLost, "i-0abc of prod-a died in Standby with default/shop-xkqvb after 2 minutes"}
	for _, c := range []struct {
		name  string
		other Failure
		want  bool
	}{
		{"another instance, group, pod and number", Failure{PodsLost, "i-0def of own-b died in Standby with default/db-0 after 15 minutes"}, true},
		{"another word", Failure{PodsLost, "i-0abc of prod-a died in InService with default/shop-xkqvb after 2 minutes"}, false},
		{"another kind", Failure{NeverRests, f.Message}, false},
	} {
		if got := f.Like(c.other); got != c.want {
			t.Errorf("%s: got %t, want %t", c.name, got, c.want)
		}
	}
}
