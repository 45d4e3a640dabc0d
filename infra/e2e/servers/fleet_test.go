//go:build e2e

package servers_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/infra/e2e/internal/bed"
	"github.com/nodedrover/drover/shared/aws/instance"
	"github.com/nodedrover/drover/shared/config"
)

// patience is the limit of a wait in which a few pods prove themselves, one after another.
const patience = 6 * time.Minute

// A fleet is the group web, of two nodes, on a control plane of its own.
type fleet struct {
	*bed.Moto
	config *config.Config
	// old names the nodes that it began with.
	old []string
	// journal begins with the rollout.
	journal *bed.Journal
}

func startFleet(t *testing.T) *fleet {
	b := bed.New(t)
	b.StartKube()
	f := &fleet{Moto: b.StartMoto()}
	f.Table()
	f.deploy("")
	for _, i := range f.boot() {
		f.old = append(f.old, i.PrivateDNS)
	}
	f.Lambda.Sweep()
	t.Cleanup(func() {
		if n := f.Kube.Requests(bed.User, `"authorization.k8s.io/decision":"forbid"`); n > 0 {
			t.Errorf("the ClusterRole refused %d requests", n)
		}
		if t.Failed() || testing.Verbose() {
			t.Logf("the status and the history:\n%s\n%s", f.Drover("status"), f.history())
		}
	})
	return f
}

// deploy takes more lines of the group's spec.
func (f *fleet) deploy(spec string) {
	f.config = f.Deploy(cluster(""), class(""), group("web", "size: {min: 2, max: 2}\nrollout: {bake: 1s}\n"+spec))
}

func (f *fleet) boot() []instance.Instance { return bed.Get(f.Boot(f.config))(f.Bed) }

// startRollout has drover find the image that was last published.
func (f *fleet) startRollout() {
	f.journal = f.Kube.Record()
	f.Drover("refresh")
}

// await is Await, while instances join the cluster and leave it.
func (f *fleet) await(missing func() string) {
	f.T.Helper()
	f.Await(patience, func() string {
		f.boot()
		return missing()
	})
}

// awaitNotification returns the message of the first that the topic got for a milestone.
func (f *fleet) awaitNotification(milestone string) (message string) {
	f.T.Helper()
	f.await(func() string {
		for _, call := range f.Calls("Publish") {
			if strings.Contains(call.Form.Get("Subject"), milestone) {
				message = call.Form.Get("Message")
				return ""
			}
		}
		return "no notification says " + milestone
	})
	return message
}

// awaitStatus waits until `drover status` has all of the texts.
func (f *fleet) awaitStatus(texts ...string) {
	f.T.Helper()
	f.Await(2*time.Minute, func() string {
		f.boot()
		if missing := lacking(f.Drover("status"), texts...); len(missing) > 0 {
			return fmt.Sprintf("the status lacks %q", missing)
		}
		return ""
	})
}

func lacking(text string, wanted ...string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(want string) bool { return strings.Contains(text, want) })
}

// awaitRest waits until the group is two instances of an image, and drover has nothing left to do.
func (f *fleet) awaitRest(image string) {
	f.T.Helper()
	f.Await(patience, func() string {
		var images []string
		for _, i := range f.boot() {
			images = append(images, i.Image)
		}
		if !slices.Equal(images, []string{image, image}) {
			return fmt.Sprintf("the instances have the images %q, want two of %s", images, image)
		}
		return ""
	})
	f.awaitStatus(": current", "2 in service; desired 2, from 2 to 2", "launches: "+image)
	if status := f.Drover("status"); strings.Contains(status, "error:") {
		f.T.Errorf("the status has an error:\n%s", status)
	}
}

// wantFewestServing checks the worst moment of an app. A pod that is ready between two crashes does not serve.
func (f *fleet) wantFewestServing(app string, want int) {
	f.T.Helper()
	fewest := math.MaxInt
	for m := range f.journal.Moments {
		fewest = min(fewest, len(slices.DeleteFunc(m.Serving(app), f.Kube.Crashes)))
	}
	if fewest != want {
		f.T.Errorf("at its worst %s had %d pods that served, want %d", app, fewest, want)
	}
}

// evictions counts those of a pod that the API server answered with a code. With no code it counts all.
func (f *fleet) evictions(pod, code string) int {
	return f.Kube.Requests(bed.User, "/pods/"+pod+"/eviction", `"code":`+code)
}

// unschedulable returns the scheduler's reason for leaving a pod pending, or "".
func unschedulable(pod *corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable {
			return c.Message
		}
	}
	return ""
}

func (f *fleet) history() string { return f.Drover("history", "--limit=1000") }
