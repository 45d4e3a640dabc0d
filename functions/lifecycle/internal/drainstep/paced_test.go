package drainstep_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/lifecycle/internal/drainstep"
	"github.com/nodedrover/drover/functions/lifecycle/internal/evict"
	lt "github.com/nodedrover/drover/functions/lifecycle/internal/lifecycletest"
	"github.com/nodedrover/drover/shared/kube/drain"
)

func paced(s *drain.Status) { s.Paced = true }

func impatient(s *drain.Status) { s.GiveUpAfter = 2 * time.Minute }

// round reads the pods, and answers the evictions, if the Job sends any.
func (d *driver) round(outcome evict.Outcome, running pods) *driver {
	d.readPods(running...).see(drainstep.SharedReads{})
	if _, evicts := d.effect.(drainstep.EvictPods); evicts {
		d.see(drainstep.PodsEvicted{Outcome: outcome})
	}
	return d
}

func TestAPacedDrainWaitsForPermitsInSilence(t *testing.T) {
	node := nodeWith(draining(voluntary(time.Hour), paced, impatient))
	for _, at := range []time.Duration{30 * time.Minute, 5 * time.Hour} {
		d := jobIn(drainstep.Evicting, node, at)
		d.see(drainstep.RoundStarted{}).expect(t, "Evicting: ReadPods from the cache")
		d.round(evict.Outcome{}, pods{lt.Pod("web"), lt.Pod("batch", lt.Job)}).expect(t, "Evicting")
		if pause := d.job.NextLook.Sub(d.now); pause != 3*time.Second {
			t.Errorf("after %s the next look comes in %s, want 3s", at, pause)
		}
	}
}

func TestTheWaitForAPermitDoesNotCountAsARefusal(t *testing.T) {
	status := draining(voluntary(time.Hour), paced, impatient)
	d := jobIn(drainstep.Evicting, nodeWith(status), 30*time.Minute).round(evict.Outcome{}, pods{lt.Pod("web")})
	d.job.Node = nodeWith(status, lt.Permitting(lt.At(time.Hour), "web"))
	d.now = d.job.NextLook
	d.round(evict.Outcome{Refusal: drain.Blocker{Cause: drain.Budget, Pod: "shop/web"}}, pods{lt.Pod("web")}).expect(t, "Evicting")
}

func TestADrainNamesThePodThatItSpared(t *testing.T) {
	exiting := lt.Pod("old", lt.ExitsBy(lt.Start))
	batch := lt.Pod("batch", lt.Job)
	tolerant := lt.Pod("batch", lt.Job)
	tolerant.CreationTimestamp.Time = lt.At(time.Second)
	tolerant.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	tests := []struct {
		name   string
		status drain.Status
		pods   pods
		at     time.Duration
		want   string
	}{
		{"a Job, and not a pod that is exiting", draining(voluntary(time.Hour)), pods{exiting, batch}, 2 * time.Hour,
			"Finishing: ExplainBlocker (unfinished shop/batch)"},
		{"a Job that came in spite of the cordon", draining(voluntary(time.Hour)), pods{tolerant}, 2 * time.Hour,
			"Finishing: ExplainBlocker (unfinished shop/batch)"},
		{"a Job that the scaler does not wait for", draining(voluntary(time.Hour), impatient), pods{batch}, 2 * time.Minute,
			"Finishing: ExplainBlocker (unfinished shop/batch)"},
		{"a bare pod", draining(voluntary(time.Hour)), pods{lt.Pod("bare", lt.Bare)}, time.Minute,
			"RecordingBlocker: ExplainBlocker (held shop/bare)"},
		{"a pod that does not exit while another has no permit", draining(voluntary(time.Hour), paced), pods{exiting, lt.Pod("web")}, 2 * time.Hour,
			"Finishing: ExplainBlocker (stuck-exiting shop/old)"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			jobIn(drainstep.Evicting, nodeWith(test.status), test.at).round(evict.Outcome{}, test.pods).expect(t, test.want)
		})
	}
}

func TestADrainGoesOnWhenItsDeadlineHasMovedMeanwhile(t *testing.T) {
	d := jobIn(drainstep.Evicting, nodeWith(draining(voluntary(time.Hour), paced)), 2*time.Hour)
	d.round(evict.Outcome{}, pods{lt.Pod("batch", lt.Job)}).see(drainstep.BlockerExplained{})
	node := nodeWith(draining(voluntary(3*time.Hour), paced))
	d.effect.(drainstep.WriteStatus).Apply(node, d.now)
	d.see(drainstep.StatusWritten{Node: node}).expect(t, "Evicting")
	if d.job.Outcome != nil {
		t.Errorf("the drain ended as %s", d.job.Outcome)
	}
}

func TestADrainEvictsNoPodWithAClaimBeforeItHasReadTheVolumes(t *testing.T) {
	for want, volumes := range map[string]drainstep.Volumes{
		"Yielding":                 {Err: errDown},
		"Evicting: EvictPods []":   {ByClaim: lt.LocalVolume("data", "i-1")},
		"Evicting: EvictPods [db]": {},
	} {
		d := jobIn(drainstep.Evicting, nodeWith(draining(voluntary(time.Hour))), 0).readPods(lt.Pod("db", lt.Claim("data")))
		if !d.job.NeedsVolumes(d.now) {
			t.Fatal("the job does not ask for the volumes")
		}
		d.see(drainstep.SharedReads{Volumes: volumes}).expect(t, want)
	}
}
