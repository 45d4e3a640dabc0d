package facts

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func node(name string) *corev1.Node { return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}} }

func TestOnlyAReadThatWorkedMakesAFactKnown(t *testing.T) {
	timeout := errors.New("timeout")
	for name, c := range map[string]struct {
		read          bool
		err           error
		known, needed bool
	}{
		"it worked":       {read: true, known: true},
		"it failed":       {read: true, err: timeout},
		"it was not made": {needed: true},
	} {
		r := NewReader(&Snapshot{
			Common: &Common{Pods: map[string]Fact[[]*corev1.Pod]{"a": {Read: c.read, Err: c.err}, "b": {Read: true}}},
			Own:    Own{Refreshing: Fact[bool]{Read: c.read, Err: c.err}},
		})
		_, knowsRefreshing := r.Refreshing()
		_, knowsPods := r.PodsOfEach([]*corev1.Node{node("a"), node("b")})
		if _, knowsThree := r.PodsOfEach([]*corev1.Node{node("b"), node("b"), node("a")}); knowsThree != c.known {
			t.Errorf("%s: got known %t for three nodes", name, knowsThree)
		}
		if knowsRefreshing != c.known || knowsPods != c.known || r.Needs.None() == c.needed || !errors.Is(r.Err, c.err) {
			t.Errorf("%s: got known %t and %t, the needs %v and the error %v", name, knowsRefreshing, knowsPods, r.Needs, r.Err)
		}
	}
}

func TestEachMissingFactIsAskedForOnce(t *testing.T) {
	r := NewReader(&Snapshot{Common: &Common{}})
	for range 2 {
		r.Nodes()
		r.Hooks()
		r.PodsOfEach([]*corev1.Node{node("a"), node("b")})
		r.Replicas(Controller{Namespace: "default", Kind: "StatefulSet", Name: "db"})
	}
	if got, want := fmt.Sprint(r.Needs), "{[nodes hooks] [a b] [{default StatefulSet db}]}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestInstanceStates(t *testing.T) {
	for state, want := range map[string]struct{ dead, terminated bool }{
		"pending": {}, "running": {}, "stopped": {dead: true}, "shutting-down": {true, true}, "terminated": {true, true},
	} {
		instance := Instance{ID: "i-1", State: state}
		r := NewReader(&Snapshot{Own: Own{Disrupted: Known([]Instance{{ID: "i-2", State: "stopped"}, instance}, nil)}})
		if dead, _ := r.Dead("i-1"); dead != want.dead || instance.Terminated() != want.terminated {
			t.Errorf("%s: got dead %t and terminated %t, want %+v", state, dead, instance.Terminated(), want)
		}
	}
}
