package rollout_test

import (
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/functions/groups/internal/planner/draft"
	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/functions/groups/internal/planner/rollout"
	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/template/built"
)

// condemned returns the entries that a decision adds to the quarantine, by id.
func condemned(d *draft.Draft) map[string]quarantine.Entry {
	entries := map[string]quarantine.Entry{}
	for _, condemnation := range d.State.Outbox.Condemned {
		entries[condemnation.Entry.ID] = condemnation.Entry
	}
	return entries
}

func TestAFailureNamesTheGroupsThatRunTheImageWell(t *testing.T) {
	at := func(step groupstate.Step) func(*facts.Peer) {
		return func(p *facts.Peer) { p.State.Run = &groupstate.Run{Step: step} }
	}
	for name, c := range map[string]struct {
		given func(*facts.Peer)
		want  bool
	}{
		"one that has a node of it in service":    {func(*facts.Peer) {}, true},
		"though it proves a newer change":         {at(groupstate.Prove), true},
		"not one that is still replacing nodes":   {at(groupstate.Replace), false},
		"nor one that is about to go back":        {at(groupstate.Restore), false},
		"nor one whose rollout was aborted":       {func(p *facts.Peer) { p.State.Unconfirmed = true }, false},
		"nor one whose node is still launching":   {func(p *facts.Peer) { p.Group.Members[0].State = types.LifecycleStatePending }, false},
		"nor one whose node has another image":    {func(p *facts.Peer) { p.Group.Members[0].Template = one.Ref() }, false},
		"nor the group itself, as it last looked": {func(p *facts.Peer) { p.Group.Name = plannertest.Name }, false},
	} {
		api := plannertest.New(t, "")
		api.Publish(two)
		api.PointAt(two.Ref())
		api.Group.Name = "prod-api"
		api.Group.Members = []asg.Member{{ID: "i-api", State: types.LifecycleStateInService, Template: two.Ref()}}
		w := plannertest.New(t, "")
		canaryFails(w)
		w.Others = []facts.Peer{{Group: api.Group, Build: api.Build}}
		c.given(&w.Others[0])
		d, _ := reconciled(w)
		entry, listed := condemned(d)[two.ImageID]
		if !listed || (len(entry.WellIn) > 0) != c.want {
			t.Errorf("%s: got %+v, want an entry that names the group: %t", name, entry, c.want)
		}
	}
}

func TestAGroupThatFailsAloneAgainDoesNotHoldTheImageBack(t *testing.T) {
	for name, c := range map[string]struct {
		given     func(*quarantine.Entry)
		wantImage bool
	}{
		"only its template is listed":                    {func(*quarantine.Entry) {}, false},
		"the image is too if none ran the last one well": {func(e *quarantine.Entry) { e.WellIn = nil }, true},
		"or the last failure was another group's":        {func(e *quarantine.Entry) { e.Group = "prod-api" }, true},
		"or was of a template":                           {func(e *quarantine.Entry) { e.Kind = quarantine.Template }, true},
		"or the group has taken a change since":          {func(e *quarantine.Entry) { e.At = e.At.Add(-2 * time.Hour) }, true},
	} {
		w := plannertest.New(t, "")
		canaryFails(w)
		w.Stored.LiveSince = w.Ago(time.Hour)
		earlier := failedInAPI(w, "ami-9")
		earlier.Group = plannertest.Name
		earlier.WellIn = []string{"prod-batch"}
		c.given(earlier)
		d, _ := reconciled(w)
		got := condemned(d)
		_, template := got[two.Hash]
		_, image := got[two.ImageID]
		if !template || image != c.wantImage {
			t.Errorf("%s: got %v, want the template, and the image: %t", name, got, c.wantImage)
		}
	}
}

func TestOnlyAFailureOfWhatTheChangeBringsHoldsAGroupStill(t *testing.T) {
	sameImage := two
	sameImage.ImageID = one.ImageID
	for name, c := range map[string]struct {
		target built.Template
		failed string
	}{
		"an image that it does not launch": {two, "ami-9"},
		"an image that it had before":      {sameImage, one.ImageID},
	} {
		w := plannertest.New(t, "")
		run := w.Promote(c.target)
		failedInAPI(w, c.failed)
		if r := rollout.NotInDoubt(draft.New(w.Informed()), run.Target); r.Stops() {
			t.Errorf("%s: got %v, want no hold", name, r.Conditions)
		}
	}
}

func TestAGroupThatHoldsStillNotifiesOnce(t *testing.T) {
	w := plannertest.New(t, "")
	run := w.Promote(two)
	failedInAPI(w, two.ImageID)
	for i, want := range []int{1, 0} {
		d := draft.New(w.Informed())
		w.Stored.Next = rollout.NotInDoubt(d, run.Target).Message(result.Waiting)
		if got := d.State.Outbox.Notes; len(got) != want {
			t.Errorf("decision %d: got %v, want %d notes", i+1, got, want)
		}
	}
}

func TestAVoucherThatIsStillOwedIsNotRepeated(t *testing.T) {
	w := plannertest.New(t, "")
	failedInAPI(w, one.ImageID)
	w.Stored.Outbox.Vouchers = []groupstate.Voucher{{Kind: quarantine.Image, ID: one.ImageID}}
	d := draft.New(w.Informed())
	rollout.CheckRunningImages(d, "")
	if got := d.State.Outbox.Vouchers; len(got) != 1 {
		t.Errorf("got %v, want one", got)
	}
}

func TestAnAlarmThatKeepsItsDataIsRememberedOnce(t *testing.T) {
	w := plannertest.New(t, withAlarm)
	baking(w)
	onTrial(w).Reporting = []string{"errors"}
	d, r := reconciled(w)
	if got := d.State.Trial.Reporting; !slices.Equal(got, []string{"errors"}) || r.IsBlocked() {
		t.Errorf("got %v and %v, want the alarm once and no blocker", got, r.Conditions)
	}
}

func TestALateAlarmIsNotBlamedOnAFirstNodeThatIsParked(t *testing.T) {
	w := plannertest.New(t, withAlarm)
	baking(w).BatchEnded = w.Ago(time.Hour)
	leaving(groupstate.Stuck)(w)
	w.Alarms["errors"] = "ALARM"
	d, r := reconciled(w)
	if d.State.Run.IsRollback() || !r.Has(result.AlarmFiring) {
		t.Errorf("got the run %+v and %v, want it blocked by the alarm", d.State.Run, r.Conditions)
	}
}
