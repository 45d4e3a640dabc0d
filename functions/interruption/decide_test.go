package interruption

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/functions/internal/inbox"
	"github.com/nodedrover/drover/shared/aws/instance"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/records/intent"
)

func TestWhichNoticesAreStillCurrent(t *testing.T) {
	for _, c := range []struct {
		name      string
		notice    notice
		described instance.Instance
		rebalance config.Rebalance
		want      bool
	}{
		{name: "an instance that is off", notice: notice{kind: ended}, described: instance.Instance{State: "stopped"}, want: true},
		{name: "one that runs again", notice: notice{kind: ended}, described: instance.Instance{State: "running"}},
		{name: "one that EC2 did not describe", notice: notice{kind: ended}},
		{name: "a risk that the group acts on", notice: notice{kind: atRisk}, rebalance: config.RebalanceReplace, want: true},
		{name: "a risk that it ignores", notice: notice{kind: atRisk}, rebalance: config.RebalanceIgnore},
		{name: "a warning in time", notice: notice{kind: warned, deadline: noon.Add(time.Minute)}, want: true},
		{name: "one just past its deadline", notice: notice{kind: warned, deadline: noon.Add(-119 * time.Second)}, want: true},
		{name: "one two minutes past", notice: notice{kind: warned, deadline: noon.Add(-2 * time.Minute)}},
		{name: "maintenance that is overdue", notice: notice{kind: scheduled, deadline: noon.Add(-time.Hour)}, want: true},
	} {
		spec := &config.NodeGroup{Drain: config.Drain{Rebalance: c.rebalance}}
		it := item{notice: c.notice, owner: owner{spec: spec, described: c.described}}
		if got := it.current(noon); got != c.want {
			t.Errorf("%s: got %t, want %t", c.name, got, c.want)
		}
	}
}

func TestWhenADrainIsRequestedAndWhenQueued(t *testing.T) {
	node := func(status string) *corev1.Node {
		n := &corev1.Node{}
		n.Annotations = map[string]string{drain.Annotation: `{"format":1,` + status + `}`}
		return n
	}
	voluntary := node(`"phase":"draining"`)
	forced := node(`"phase":"draining","forced":true`)
	drained := node(`"phase":"drained"`)
	for _, c := range []struct {
		name           string
		kind           kind
		node           *corev1.Node
		request, queue bool
	}{
		{name: "a warning", kind: warned, node: &corev1.Node{}, request: true},
		{name: "a warning with no Node", kind: warned, queue: true},
		{name: "a warning during a voluntary drain", kind: warned, node: voluntary, request: true},
		{name: "a warning after one", kind: warned, node: drained, request: true},
		{name: "a repeated warning", kind: warned, node: forced, request: true, queue: true},
		{name: "an end", kind: ended, node: &corev1.Node{}, request: true},
		{name: "an end with no Node", kind: ended},
		{name: "an end during a voluntary drain", kind: ended, node: voluntary, request: true},
		{name: "an end after one", kind: ended, node: drained},
		{name: "an end during a forced drain", kind: ended, node: forced},
	} {
		request, queue := item{notice: notice{kind: c.kind}}.cordonStep(c.node)
		if request != c.request || queue != c.queue {
			t.Errorf("%s: got request=%t queue=%t, want request=%t queue=%t", c.name, request, queue, c.request, c.queue)
		}
	}
}

func TestNoticesThatAreAlikeShareAnIntent(t *testing.T) {
	deadline := noon.Add(time.Hour)
	about := func(id, group string, k kind, reason string) item {
		return item{
			notice:  notice{kind: k, instance: id, reason: reason, at: noon, deadline: deadline},
			owner:   owner{group: group},
			message: &inbox.Message{Body: []byte(id)},
		}
	}
	got, messages := replacements([]item{
		about("i-1", "web", warned, "spot"),
		about("i-2", "web", ended, "off"),
		about("i-3", "web", warned, "spot"),
		about("i-4", "batch", warned, "spot"),
		about("i-5", "web", scheduled, "retirement"),
	})
	want := []intent.Intent{
		{Kind: intent.Replace, Group: "web", Actor: "interruption", Reason: "spot", At: noon, Instances: []string{"i-1", "i-3"}},
		{Kind: intent.Replace, Group: "batch", Actor: "interruption", Reason: "spot", At: noon, Instances: []string{"i-4"}},
		{Kind: intent.Evacuate, Group: "web", Actor: "interruption", Reason: "retirement", At: noon, By: deadline, Instances: []string{"i-5"}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	var answered []string
	for _, m := range messages {
		answered = append(answered, string(m.Body))
	}
	if want := []string{"i-1", "i-3", "i-4", "i-5"}; !slices.Equal(answered, want) {
		t.Errorf("got the messages of %v, want those of %v", answered, want)
	}
}
