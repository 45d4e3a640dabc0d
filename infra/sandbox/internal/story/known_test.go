package story

import (
	"slices"
	"strings"
	"testing"
)

const sampleList = `faults:
  - name: max
    description: The maximum stays raised.
    plans: [raised]
    needs: [[abort, rollback], [release]]
    shows: {kind: wrong-bounds, message: 'above'}
    consequences:
      - {kind: wrong-desired, message: 'prod-a'}
`

var (
	telltale    = Failure{WrongBounds, "a maximum above its owner's"}
	consequence = Failure{"wrong-desired", "prod-a has 4"}
	unrelated   = Failure{NeverRests, "a maximum above its owner's"}
)

func parsedSampleList(t *testing.T) List {
	t.Helper()
	list, err := parseList([]byte(sampleList))
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestAKnownFaultExplainsOnlyItsOwnFailures(t *testing.T) {
	suitable := planOf("release", "rollback")
	otherMessage := Failure{WrongBounds, "a maximum below its owner's"}
	for _, c := range []struct {
		name                      string
		plan                      Plan
		failures, wantUnexplained []Failure
		wantShown                 bool
	}{
		{"no failure", suitable, nil, nil, false},
		{"its failure and a consequence", suitable, []Failure{consequence, telltale}, nil, true},
		{"a consequence alone", suitable, []Failure{consequence}, []Failure{consequence}, false},
		{"another kind beside it", suitable, []Failure{telltale, unrelated}, []Failure{unrelated}, true},
		{"another message", suitable, []Failure{otherMessage}, []Failure{otherMessage}, false},
		{"a plan that lacks a needed step", planOf("abort", "rollback"), []Failure{telltale}, []Failure{telltale}, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			shown, unexplained := parsedSampleList(t).Explain(c.plan, c.failures)
			if got := slices.Contains(shown, "max"); got != c.wantShown {
				t.Errorf("shown is %t, want %t", got, c.wantShown)
			}
			if !slices.Equal(unexplained, c.wantUnexplained) {
				t.Errorf("got %v unexplained, want %v", unexplained, c.wantUnexplained)
			}
		})
	}
}

func TestAKeptPlanMustShowJustTheFaultsThatListIt(t *testing.T) {
	for _, c := range []struct {
		name, plan string
		failures   []Failure
		want       string
	}{
		{"a listed plan fails as listed", "raised", []Failure{telltale}, ""},
		{"a listed plan passes", "raised", nil, "no longer shows the known fault max"},
		{"a listed plan fails differently", "raised", []Failure{unrelated}, "no longer shows the known fault max"},
		{"a listed plan fails in one more way", "raised", []Failure{telltale, unrelated}, "never-rests"},
		{"another plan passes", "other", nil, ""},
		{"another plan shows the fault", "other", []Failure{telltale}, "which does not list it"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := ""
			if err := parsedSampleList(t).CheckKept(c.plan, planOf("release", "abort"), c.failures); err != nil {
				got = err.Error()
			}
			if !strings.Contains(got, c.want) || (c.want == "" && got != "") {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAMistakeInTheListIsRefused(t *testing.T) {
	for _, c := range []struct{ name, old, mistake, want string }{
		{"an unknown field", "needs:", "need:", "field need not found"},
		{"an unknown action", "rollback", "undo", `there is no action "undo"`},
		{"no plan", "[raised]", "[]", "it needs a name, a description and a plan"},
		{"no pattern", ", message: 'above'", "", "each failure needs a kind, and a pattern"},
		{"a pattern for every message", "'prod-a'", "'.*'", "a pattern that not every message matches"},
		{"a broken pattern", "'above'", "'(above'", "missing closing )"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := parseList([]byte(strings.Replace(sampleList, c.old, c.mistake, 1)))
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want an error with %q", err, c.want)
			}
		})
	}
}
