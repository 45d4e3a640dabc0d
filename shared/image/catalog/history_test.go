package catalog

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/image/ami"
)

// TestMain fixes the seed, which -rapid.seed overrides.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

const (
	day       = 24 * time.Hour
	parameter = "/images/node"
)

func equal[T any](t rapid.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

// A follower is one group that follows one parameter, refresh after refresh.
type follower struct {
	now     time.Time
	images  map[string]ami.Image
	known   map[string]history
	group   config.NodeGroup
	last    Record
	created int
}

func follow(rules config.Images) *follower {
	return &follower{now: time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC), images: map[string]ami.Image{}, group: config.NodeGroup{Images: rules}}
}

func (f *follower) publish(age time.Duration) string {
	f.created++
	id := fmt.Sprintf("ami-%04d", f.created)
	f.images[id] = ami.Image{ID: id, Architecture: ami.AMD64, Created: f.now.Add(-age)}
	return id
}

// sees refreshes while the parameter holds id, and returns the choice, if any.
func (f *follower) sees(id string) string {
	q := question{group: &f.group, selector: config.AMISelector{{SSMParameter: parameter}}, previous: f.last.Images}
	q.selection, _ = ami.Select(q.selector, "1.34")
	s := snapshot{values: map[string]ami.Value{parameter: {ID: id}}, images: f.images, histories: f.known, kubernetes: "1.34", now: f.now}
	s.histories = s.advance([]question{q})
	f.known = s.histories
	f.last = decide(q, s)
	if len(f.last.Images) == 0 {
		return ""
	}
	return f.last.Images[0].ID
}

func TestGoingBackToAnImageNeverSeenRecallsTheNewerOnes(t *testing.T) {
	f := follow(config.Images{})
	older, newer := f.publish(9*day), f.publish(day)
	equal(t, []string{f.sees(newer), f.sees(older)}, []string{newer, older})
	delete(f.images, older)
	equal(t, f.sees(older), "")
}

func TestARecalledImageReturnsWhenItsParameterNamesItAgain(t *testing.T) {
	f := follow(config.Images{})
	a, b := f.publish(9*day), f.publish(day)
	equal(t, []string{f.sees(a), f.sees(b), f.sees(a), f.sees(b)}, []string{a, b, a, b})
	delete(f.images, b)
	equal(t, f.sees(b), a)
}

func TestAnImageIsOldEnoughAtExactlyItsMinimumAge(t *testing.T) {
	f := follow(config.Images{MinimumAge: 3 * day})
	old, next := f.publish(9*day), f.publish(3*day-time.Second)
	equal(t, []string{f.sees(old), f.sees(next)}, []string{old, old})
	f.now = f.now.Add(time.Second)
	equal(t, f.sees(next), next)
}

func TestWithOnlyYoungImagesTheOldestIsHeldUntilItAges(t *testing.T) {
	f := follow(config.Images{MinimumAge: 3 * day})
	first, second := f.publish(day), f.publish(0)
	equal(t, []string{f.sees(first), f.sees(second)}, []string{first, first})
	equal(t, f.last.Images[0].TooYoung, true)
}

func TestReleasesThatOverflowTheHistoryStillComeOfAge(t *testing.T) {
	const minimum = 7 * day
	f := follow(config.Images{MinimumAge: minimum})
	for hour := range 30 * 24 {
		age := f.now.Sub(f.images[f.sees(f.publish(0))].Created)
		if hour > 7*24 && (age < minimum || age > minimum+day) {
			t.Fatalf("after %d hourly releases the choice is %s old, want within a day past %s", hour, age, minimum)
		}
		if n := len(f.known[parameter].Releases); n > maxReleases {
			t.Fatalf("the history holds %d releases", n)
		}
		f.now = f.now.Add(time.Hour)
	}
}

func TestAHistoryOutlivesItsLastFollowerByThirtyDays(t *testing.T) {
	f := follow(config.Images{})
	f.sees(f.publish(0))
	left := func(after time.Duration) int {
		f.known = snapshot{histories: f.known, now: f.now.Add(after)}.advance(nil)
		return len(f.known)
	}
	equal(t, []int{left(0), left(30*day - time.Second), left(30 * day)}, []int{1, 1, 0})
}

func TestTheChoiceIsTheNewestReleaseThatNothingSpeaksAgainst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := follow(config.Images{MinimumAge: time.Duration(rapid.IntRange(0, 5).Draw(t, "days")) * day})
		// standing holds the releases that the parameter has not gone back past.
		standing := []string{f.publish(30 * day)}
		f.sees(standing[0])
		pick := func(t *rapid.T) int { return rapid.IntRange(0, len(standing)-1).Draw(t, "release") }
		t.Repeat(map[string]func(*rapid.T){
			"wait":    func(*rapid.T) { f.now = f.now.Add(day) },
			"go back": func(t *rapid.T) { standing = standing[:pick(t)+1] },
			"deny":    func(t *rapid.T) { f.group.Images.Deny = append(f.group.Images.Deny, standing[pick(t)]) },
			"release": func(t *rapid.T) {
				if f.created == maxReleases {
					t.Skip("the history is full")
				}
				f.now = f.now.Add(time.Hour)
				standing = append(standing, f.publish(0))
			},
			"": func(t *rapid.T) {
				allowed := slices.DeleteFunc(slices.Clone(standing), func(id string) bool { return slices.Contains(f.group.Images.Deny, id) })
				want := ""
				for _, id := range allowed {
					if want == "" || f.now.Sub(f.images[id].Created) >= f.group.Images.MinimumAge {
						want = id
					}
				}
				equal(t, f.sees(standing[len(standing)-1]), want)
				// A second look at the same world stores nothing new.
				known, last := f.known, f.last
				f.sees(standing[len(standing)-1])
				equal(t, f.known, known)
				equal(t, f.last, last)
			},
		})
	})
}
