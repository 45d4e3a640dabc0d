package rollout_test

import (
	"testing"
	"time"

	"github.com/nodedrover/drover/functions/groups/internal/planner/plannertest"
	"github.com/nodedrover/drover/functions/groups/internal/planner/result"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/records/intent"
	"github.com/nodedrover/drover/shared/template/built"
)

// requested has a request for an image that was stored that long ago, and returns its id.
func requested(w *world, image string, since time.Duration) string {
	id := w.Ask(intent.Intent{Kind: intent.Roll, Image: image, At: w.Ago(since)})
	w.Stored.ImageRequests = append(w.Stored.ImageRequests, groupstate.ImageRequest{ID: id, Image: image, Asked: w.Ago(since)})
	w.Stored.RefreshAsked = w.Now
	return id
}

// granted has a request that the catalog has obeyed, and the template that was built for it.
func granted(w *world, template built.Template) *built.ImageVerdict {
	id := requested(w, template.ImageID, time.Minute)
	w.Publish(template)
	w.Build.DowngradesFrom = []string{"ami-1"}
	w.Build.Verdicts = []built.ImageVerdict{{Request: id, Chosen: template.ImageID, Newest: w.Ago(time.Hour)}}
	return &w.Build.Verdicts[0]
}

func TestRollingAnImage(t *testing.T) {
	const rolls = "accept; " + startsNext
	stoppedBy := func(kind intent.Kind) func(*world) {
		return func(w *world) {
			requested(w, "ami-2", time.Minute)
			w.Ask(intent.Intent{Kind: kind})
		}
	}
	cases := []plannertest.Case{
		{Name: "the request goes to the catalog at once", Want: "Refresh", Given: func(w *world) {
			w.Stored.RefreshAsked = w.Now
			w.Ask(intent.Intent{Kind: intent.Roll, Image: "ami-2"})
		}},
		{Name: "and again every few seconds", Want: "Rebuild; Refresh", Given: func(w *world) {
			requested(w, "ami-2", time.Minute)
			w.Stored.RefreshAsked = w.Ago(15 * time.Second)
		}},
		{Name: "for ten minutes", Want: "refuse", Given: func(w *world) { requested(w, "ami-2", 10*time.Minute) }},
		{Name: "it is accepted once its template is built", Want: rolls, Given: func(w *world) { granted(w, two) }},
		{Name: "by this configuration", Code: result.BuildPending, Given: func(w *world) {
			granted(w, two)
			w.Digest = "config-2"
		}},
		{Name: "a downgrade is called one", Want: rolls, Given: func(w *world) { granted(w, older) }},
		{Name: "but not another template's", Want: rolls + "; LaunchCanary", Given: func(w *world) {
			granted(w, two)
			w.Build.Templates = append(w.Build.Templates, older)
		}},
		{Name: "it replaces an earlier request for its image, and keeps what that passed over", Want: rolls, Given: func(w *world) {
			w.Stored.ImageRequests = []groupstate.ImageRequest{{ID: "a", Image: "ami-2", Newest: w.Now}, {ID: "b", Image: "ami-1"}}
			granted(w, two)
		}},
		{Name: "but not one that somebody is waiting on", Want: rolls, Given: func(w *world) {
			granted(w, two)
			requested(w, "ami-2", time.Second)
		}},
		{Name: "the catalog refuses it", Want: "refuse", Given: func(w *world) {
			*granted(w, one) = built.ImageVerdict{Request: w.Intents[0].ID(), Refusal: "denied by images.deny"}
		}},
		{Name: "a later request overtakes it", Want: "refuse", Given: func(w *world) {
			granted(w, two).Chosen = "ami-1"
			w.Publish(one)
			w.Stored.ImageRequests = append(w.Stored.ImageRequests, groupstate.ImageRequest{ID: "later", Image: "ami-1"})
		}},
		{Name: "the build fails", Want: "refuse", Given: func(w *world) {
			granted(w, two)
			w.Build.Error = "no subnet matches"
		}},
		{Name: "the group needs another image too", Want: "refuse", Given: func(w *world) {
			granted(w, two)
			w.Build.AwaitsImage = true
			w.Build.Awaited = []string{"ami-3"}
		}},
		{Name: "which somebody has asked for as well", Given: func(w *world) {
			granted(w, two)
			w.Build.AwaitsImage = true
			requested(w, "ami-3", time.Second)
		}},
		{Name: "no instance type takes it", Want: "refuse", Given: func(w *world) {
			granted(w, two)
			w.Publish(one)
		}},
		{Name: "it was quarantined meanwhile", Want: "refuse", Given: func(w *world) {
			granted(w, two)
			w.QuarantineImage("ami-2")
		}},
		{Name: "a later pause stands", Want: "refuse; accept", Given: stoppedBy(intent.Pause)},
		{Name: "and a later abort", Want: "refuse; accept", Given: stoppedBy(intent.Abort)},
		{Name: "and a later rollback", Want: "refuse; refuse", Given: stoppedBy(intent.Rollback)},
		{Name: "a resume changes nothing", Want: "accept", Given: stoppedBy(intent.Resume)},
		{Name: "an earlier pause is lifted", Want: "accept; " + rolls, Given: func(w *world) {
			w.Ask(intent.Intent{Kind: intent.Pause, At: w.Ago(time.Hour)})
			granted(w, two)
		}},
		{Name: "a refusal with no verdict holds no rollout", Want: "refuse", Code: result.ModeIsReport, Given: func(w *world) {
			requested(w, "ami-2", 10*time.Minute)
			w.Publish(two)
		}},
	}
	for i := range cases {
		cases[i].Manifest = reportOnly
	}
	plannertest.Run(t, append(cases, []plannertest.Case{
		{Name: "a downgrade from an owner's template", Adopted: true, Manifest: selects, Want: rolls, Given: func(w *world) { granted(w, plannertest.Copy(-1)) }},
		{Name: "not in a group with no selector", Adopted: true, Want: "refuse", Given: func(w *world) { w.Ask(intent.Intent{Kind: intent.Roll, Image: "ami-2"}) }},
	}...))
}

func TestAnImageRequestEnds(t *testing.T) {
	// lapsed has an accepted request for ami-3 that the catalog no longer obeys.
	lapsed := func(change func(*world)) func(*world) {
		return func(w *world) {
			w.Stored.ImageRequests = []groupstate.ImageRequest{{ID: "a", Image: "ami-3"}}
			w.Build.Verdicts = []built.ImageVerdict{{Request: "a", Refusal: "older than ami-4"}}
			change(w)
		}
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "when the group has left its image", Given: lapsed(func(w *world) { w.Stored.LastGood = w.LaunchSpec(three) })},
		{Name: "even in mid-rollout", Given: lapsed(func(w *world) { baking(w) })},
		{Name: "not while a rollback could return to it", Given: lapsed(func(w *world) {
			baking(w)
			w.Stored.LastGood = w.LaunchSpec(three)
		})},
		{Name: "nor while the group shows it", Given: lapsed(func(w *world) {
			w.Build.Known = append(w.Build.Known, three.Version)
			w.PointAt(three.Ref())
		})},
		{Name: "or has just been pointed at it", Given: lapsed(func(w *world) {
			w.Stored.Live = w.LaunchSpec(three)
			w.Stored.LiveSince = w.Now
		})},
		{Name: "or is about to be", Want: "SetLaunchTemplates ami-3", Given: lapsed(func(w *world) { w.Stored.Pending = w.LaunchSpec(three) })},
		{Name: "an abort withdraws those that were not promoted, and the catalog chooses again", Want: "accept; Refresh", Given: func(w *world) {
			w.Stored.ImageRequests = []groupstate.ImageRequest{{ID: "a", Image: "ami-1"}, {ID: "b", Image: "ami-2"}}
			w.Build.Verdicts = []built.ImageVerdict{{Request: "b", Chosen: "ami-2"}}
			w.Publish(two)
			w.Ask(intent.Intent{Kind: intent.Abort})
		}},
	})
}

func TestAskingTheCatalogAgain(t *testing.T) {
	askedAgo := func(since time.Duration) func(*world) {
		return func(w *world) {
			w.Publish(older)
			w.Stored.RefreshAsked = w.Ago(since)
		}
	}
	plannertest.Run(t, []plannertest.Case{
		{Name: "every minute", Want: "Rebuild; Refresh", Given: askedAgo(time.Minute)},
		{Name: "and no sooner", Given: askedAgo(59 * time.Second)},
		{Name: "not after a build that failed", Given: func(w *world) {
			askedAgo(time.Minute)(w)
			w.Build.Error = "no subnet matches"
		}},
		{Name: "unless that obeys a request which was withdrawn", Want: "Refresh", Given: func(w *world) {
			w.Build.Error = "no subnet matches"
			w.Build.Verdicts = []built.ImageVerdict{{Request: "a", Chosen: "ami-2"}}
		}},
	})
}
