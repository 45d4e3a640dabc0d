package refreshtest_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
)

// An issue is one release of one family, as its publisher knows it.
type issue struct {
	image string
	at    time.Time
	// values holds what each of the family's parameters named.
	values map[string]string
}

// A subscriber is a group that follows a family, with the releases that have not been recalled.
type subscriber struct {
	group      string
	minimumAge time.Duration
	// parameters have a place for the version of Kubernetes. The group's image is in the first.
	parameters []string
	standing   []issue
}

// note records what the family's parameters name now.
func (s *subscriber) note(w world) {
	i := issue{values: map[string]string{}}
	for _, pattern := range s.parameters {
		name := fmt.Sprintf(pattern, *w.EKS.Cluster.Version)
		i.values[name], _ = w.SSM.Value(name)
		i.image = cmp.Or(i.image, i.values[name])
	}
	created, err := time.Parse(time.RFC3339, *w.EC2.Image(i.image).CreationDate)
	w.must(err)
	i.at = created
	s.standing = append(s.standing, i)
}

func (s *subscriber) recall(w world) {
	s.standing = s.standing[:len(s.standing)-1]
	for name, id := range s.standing[len(s.standing)-1].values {
		w.SSM.Set(name, id)
	}
}

// due returns the last standing release that is old enough.
func (s *subscriber) due(now time.Time) string {
	image := ""
	for _, i := range s.standing {
		if now.Sub(i.at) >= s.minimumAge {
			image = i.image
		}
	}
	return image
}

func TestTwoFamiliesAreFollowedThrough120Releases(t *testing.T) {
	t.Parallel()
	rocket := strings.Replace(class("amiSelectorTerms: [{alias: bottlerocket@latest}]"), "name: default", "name: rocket", 1)
	w := prepareWith(t, sandboxtest.Options{Version: "1.33"}, class(""), rocket,
		group("web", ""), group("batch", "nodeClass: rocket\nimages: {minimumAge: 5h}")).deploy()
	web := &subscriber{group: "web"}
	for _, variant := range []string{"x86_64/standard", "x86_64/nvidia", "x86_64/neuron", "arm64/standard", "arm64/nvidia"} {
		web.parameters = append(web.parameters, "/aws/service/eks/optimized-ami/%s/amazon-linux-2023/"+variant+"/recommended/image_id")
	}
	batch := &subscriber{group: "batch", minimumAge: 5 * time.Hour}
	for _, variant := range []string{"/x86_64", "/arm64", "-nvidia/x86_64", "-nvidia/arm64"} {
		batch.parameters = append(batch.parameters, "/aws/service/bottlerocket/aws-k8s-%s"+variant+"/latest/image_id")
	}
	note := func() {
		web.note(w)
		batch.note(w)
	}
	check := func(event string) {
		t.Helper()
		w.refresh()
		for _, s := range []*subscriber{web, batch} {
			if got, want := *w.version("prod-" + s.group).Data.ImageId, s.due(w.Now()); got != want {
				t.Fatalf("after %s, %s has image %s, want %s; its record is %+v", event, s.group, got, want, w.record(s.group))
			}
		}
	}
	note()
	for n := 1; n <= 120; n++ {
		w.Images.Publish(0, false)
		note()
		check(fmt.Sprint("release ", n))
		switch {
		case n%17 == 0:
			// Batch has come to take the release by the time of every other recall.
			w.Run(time.Duration(n%2) * 6 * time.Hour)
			web.recall(w)
			batch.recall(w)
			check(fmt.Sprint("the recall of release ", n))
		case n == 60:
			w.Images.AddVersion("1.34")
			w.EKS.Cluster.Version = new("1.34")
			note()
			check("the upgrade")
		}
		w.Run(2 * time.Hour)
	}
	equal(t, w.build("prod-batch").Templates[0].Kubelet, "1.34")
	equal(t, w.DeadLetters(), nil)

	since := w.Now()
	_, err := w.Tick("catalog")
	w.must(err)
	equal(t, len(w.Calls(since).Where(func(c *wire.Call) bool { return c.Action == "ec2:DescribeImages" })), 1)
}

func TestMoreImagesThanOneCallMayNameAreAllDescribed(t *testing.T) {
	t.Parallel()
	var manifests []string
	for c := range 7 {
		var terms []string
		for i := range 30 {
			terms = append(terms, fmt.Sprintf("{id: ami-%02d%02d}", c, i))
		}
		name := fmt.Sprint("c", c)
		selecting := class("amiFamily: AL2023\namiSelectorTerms: [" + strings.Join(terms, ", ") + "]")
		manifests = append(manifests, strings.Replace(selecting, "name: default", "name: "+name, 1), group(name, "nodeClass: "+name))
	}
	w := prepare(t, manifests...).deploy()
	equal(t, []string{w.image("c0"), w.image("c6")}, []string{"ami-0000", "ami-0600"})
}

func TestAFallbackIsFoundHoweverFarBackItLies(t *testing.T) {
	t.Parallel()
	w := prepare(t, class(""), group("web", "")).deploy()
	first := w.recommended()
	var later []string
	for range 30 {
		later = append(later, w.release())
	}
	for _, id := range later {
		w.EC2.DeregisterImage(id)
	}
	w.refresh()
	equal(t, w.image("web"), first)
}
