package catalog

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// A fleet is one live group and its images' publisher, refresh after refresh.
type fleet struct {
	now   time.Time
	group config.NodeGroup
	// term follows the releases, by parameter or by name; pin is an id in its place.
	term config.AMITerm
	pin  string

	images map[string]ami.Image
	// standing are the releases that have not been recalled, oldest first.
	standing   []string
	quarantine quarantine.Set

	histories map[string]history
	last      Record
	lastTerm  string
	launched  string
}

func newFleet(term config.AMITerm) *fleet {
	f := &fleet{now: time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC), term: term, images: map[string]ami.Image{}}
	f.launched = f.release("1.34")
	return f
}

func (f *fleet) release(kubelet string) string {
	f.now = f.now.Add(time.Hour)
	id := fmt.Sprintf("ami-%04d", len(f.images))
	name := "amazon-eks-node-al2023-x86_64-standard-" + kubelet + "-v" + f.now.Format("20060102")
	f.images[id] = ami.Image{ID: id, Name: name, Architecture: ami.AMD64, Kubelet: kubelet, Created: f.now}
	f.standing = append(f.standing, id)
	return id
}

func (f *fleet) refresh(requests ...groupstate.ImageRequest) Record {
	q := question{group: &f.group, selector: config.AMISelector{f.term}}
	if f.pin != "" {
		q.selector = config.AMISelector{{ID: f.pin}}
	}
	if fingerprint(q.selector) == f.lastTerm {
		q.previous = f.last.Images
	}
	q.launched = []groupstate.LaunchedImage{{ID: f.launched}}
	q.requests = requests
	q.selection, _ = ami.Select(q.selector, "1.34")

	s := snapshot{now: f.now, kubernetes: "1.34", quarantine: f.quarantine, images: f.images, histories: f.histories}
	if len(q.selection.Parameters) > 0 {
		s.values = map[string]ami.Value{parameter: {ID: f.standing[len(f.standing)-1]}}
	}
	for _, search := range q.selection.Searches {
		var found []ami.Image
		for _, id := range f.standing {
			found = append(found, f.images[id])
		}
		s.searches = map[string]searchResult{search.String(): {matches: matches(search, found)}}
	}
	s.histories = s.advance([]question{q})
	f.histories = s.histories
	f.last = decide(q, s)
	f.lastTerm = fingerprint(q.selector)
	return f.last
}

// target returns the image that the group would move to, or stay on, after the last refresh.
func (f *fleet) target() string {
	if len(f.last.Images) == 0 || f.last.Images[0].TooYoung {
		return f.launched
	}
	return f.last.Images[0].ID
}

func (f *fleet) condemned(id string) bool {
	_, quarantined := f.quarantine.Image(id)
	return quarantined || slices.Contains(f.group.Images.Deny, id) || !slices.Contains(f.standing, id)
}

func TestOnlyARecallAQuarantineADenialOrAPinMovesAGroupBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFleet(rapid.SampledFrom([]config.AMITerm{{SSMParameter: parameter}, {Name: "amazon-eks-node-*"}}).Draw(t, "term"))
		// Trouble with a recent image is what tests the rules.
		some := func(t *rapid.T) string {
			return rapid.SampledFrom(f.standing[max(len(f.standing)-3, 0):]).Draw(t, "image")
		}
		refresh := func(t *rapid.T) {
			record := f.refresh()
			from, to := f.images[f.launched], f.images[f.target()]
			if to.Kubelet < from.Kubelet && to.ID != f.pin {
				t.Fatalf("the kubelet goes from %s to %s: %+v", from.Kubelet, to.Kubelet, record)
			}
			if to.Created.Before(from.Created) && to.ID != f.pin && !f.condemned(from.ID) {
				t.Fatalf("the group goes back from %s to %s: %+v", from.ID, to.ID, record)
			}
			if ami.Downgrade(from, to) != slices.Contains(record.DowngradesFrom, from.ID) && to.ID != from.ID {
				t.Fatalf("from %s to %s, the record leaves %v", from.ID, to.ID, record.DowngradesFrom)
			}
			// A rollout may be waiting, for a window or a person.
			if rapid.Bool().Draw(t, "promoted") {
				f.launched = to.ID
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"":        refresh,
			"wait":    func(t *rapid.T) { f.now = f.now.Add(time.Duration(rapid.IntRange(1, 72).Draw(t, "hours")) * time.Hour) },
			"release": func(t *rapid.T) { f.release(rapid.SampledFrom([]string{"1.34", "1.34", "1.31"}).Draw(t, "kubelet")) },
			"release many": func(t *rapid.T) {
				for range rapid.IntRange(1, 2*maxReleases).Draw(t, "releases") {
					f.release("1.34")
					f.refresh()
				}
			},
			"edit minimumAge": func(t *rapid.T) {
				f.group.Images.MinimumAge = time.Duration(rapid.IntRange(0, 7).Draw(t, "days")) * day
			},
			"reinstall": func(*rapid.T) {
				f.histories = nil
				f.lastTerm = ""
			},
			"recall": func(t *rapid.T) { f.standing = f.standing[:slices.Index(f.standing, some(t))+1] },
			"deny":   func(t *rapid.T) { f.group.Images.Deny = append(f.group.Images.Deny, some(t)) },
			"quarantine": func(t *rapid.T) {
				f.quarantine = append(f.quarantine, quarantine.Entry{Kind: quarantine.Image, ID: some(t)})
			},
			"pin":   func(t *rapid.T) { f.pin = some(t) },
			"unpin": func(*rapid.T) { f.pin = "" },
		})
	})
}

func TestAnImageThatWasPinnedForAFixStaysWhenThePinIsTakenOut(t *testing.T) {
	f := newFleet(config.AMITerm{SSMParameter: parameter})
	f.group.Images.MinimumAge = 3 * day
	f.now = f.now.Add(9 * day)
	f.refresh()
	// The parameter's history never sees the fix.
	fix := f.release("1.34")
	f.launched = fix
	next := f.release("1.34")
	f.refresh()
	equal(t, f.target(), fix)
	f.now = f.now.Add(3 * day)
	f.refresh()
	equal(t, f.target(), next)
}

func TestALowerKubeletIsChosenOnlyWhereSomebodySaidSo(t *testing.T) {
	lower := func(pinned bool, controlPlane string) Reason {
		running := newCandidate(ami.Image{ID: "ami-1", Architecture: ami.AMD64, Kubelet: "1.34"}, true, "")
		c := newCandidate(ami.Image{ID: "ami-2", Architecture: ami.AMD64, Kubelet: "1.33"}, true, "")
		c.pinned = pinned
		return policy{kubernetes: controlPlane, launched: []candidate{running}}.judge(c)
	}
	equal(t, lower(false, "1.34"), LowerKubelet)
	equal(t, lower(true, "1.34"), "")
	equal(t, lower(false, "1.33"), "")
}

func TestAWildcardKeepsAGroupOnItsSeries(t *testing.T) {
	f := newFleet(config.AMITerm{Name: "bottlerocket-*"})
	name := func(id, flavour string) string {
		image := f.images[id]
		image.Name = "bottlerocket-aws-k8s-1.34" + flavour + "-x86_64-v1.50.0-0a1b2c3d"
		f.images[id] = image
		return id
	}
	name(f.launched, "-fips")
	fips := name(f.release("1.34"), "-fips")
	name(f.release("1.34"), "")
	record := f.refresh()
	equal(t, f.target(), fips)
	equal(t, record.Passed[0].Reason, Unsuitable)
}

func TestAnOrderStandsUntilAnImageThatWasNotPassedOverHasAged(t *testing.T) {
	f := newFleet(config.AMITerm{SSMParameter: parameter})
	f.group.Images.MinimumAge = day
	old := f.launched
	f.refresh()
	for range 2 * recentValues {
		f.launched = f.release("1.34")
		f.refresh()
	}
	order := groupstate.ImageRequest{ID: "1", Image: old, Newest: f.now}
	f.now = f.now.Add(2 * day)
	f.refresh(order)
	equal(t, f.target(), old)

	f.launched = old
	next := f.release("1.34")
	f.refresh(order)
	equal(t, f.target(), old)

	f.now = f.now.Add(day)
	record := f.refresh(order)
	equal(t, f.target(), next)
	equal(t, record.Verdicts[0].Refusal, "succeeded by "+next+", which is newer and old enough")
}

func TestTheLaterOfTwoOrdersStands(t *testing.T) {
	f := newFleet(config.AMITerm{Name: "amazon-eks-node-*"})
	f.group.Images.MinimumAge = day
	first, second := f.release("1.34"), f.release("1.34")
	record := f.refresh(groupstate.ImageRequest{ID: "1", Image: second}, groupstate.ImageRequest{ID: "2", Image: first}, groupstate.ImageRequest{ID: "3", Image: "ami-gone"})
	equal(t, f.target(), first)
	var chosen []string
	for _, verdict := range record.Verdicts {
		chosen = append(chosen, verdict.Chosen)
	}
	equal(t, chosen, []string{"", first, first})
}

func TestAnUnusableReleaseDoesNotSendAGroupBackPastAnImageThatTheHistoryMissed(t *testing.T) {
	f := newFleet(config.AMITerm{SSMParameter: parameter})
	f.refresh()
	fix := f.release("1.34")
	f.launched = fix
	f.group.Images.Deny = []string{f.release("1.34")}
	record := f.refresh()
	equal(t, f.target(), fix)
	equal(t, record.Error, "")
}
