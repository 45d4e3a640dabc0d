package drain_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/google/go-cmp/cmp"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/platform/clock"
	"github.com/nodedrover/drover/shared/platform/function"
)

type stoppedClock struct{ clock.Real }

func (stoppedClock) Now() time.Time { return now }

// A cluster stands in for an API server with one Node, and for the lifecycle queue.
// The interfaces that it and its clients embed are nil, so any other call panics.
type cluster struct {
	typedcore.CoreV1Interface
	node *corev1.Node
	// patchErr answers the next patch only.
	patchErr, eventErr, queueErr error

	events   []string
	messages []drain.Work
	log      bytes.Buffer
}

type nodeClient struct {
	typedcore.NodeInterface
	cluster *cluster
}

type eventClient struct {
	typedcore.EventInterface
	cluster *cluster
}

func (c *cluster) Nodes() typedcore.NodeInterface         { return nodeClient{cluster: c} }
func (c *cluster) Events(string) typedcore.EventInterface { return eventClient{cluster: c} }

func (n nodeClient) Get(context.Context, string, metav1.GetOptions) (*corev1.Node, error) {
	return n.cluster.node.DeepCopy(), nil
}

func (n nodeClient) Patch(_ context.Context, _ string, _ types.PatchType, patch []byte, _ metav1.PatchOptions, _ ...string) (*corev1.Node, error) {
	if err := n.cluster.patchErr; err != nil {
		n.cluster.patchErr = nil
		return nil, err
	}
	before, err := json.Marshal(n.cluster.node)
	if err != nil {
		return nil, err
	}
	after, err := jsonpatch.MergePatch(before, patch)
	if err != nil {
		return nil, err
	}
	n.cluster.node = &corev1.Node{}
	err = json.Unmarshal(after, n.cluster.node)
	return n.cluster.node.DeepCopy(), err
}

func (e eventClient) Create(_ context.Context, event *corev1.Event, _ metav1.CreateOptions) (*corev1.Event, error) {
	e.cluster.events = append(e.cluster.events, event.Reason)
	return event, e.cluster.eventErr
}

func (c *cluster) sendMessage(request *http.Request) (*http.Response, error) {
	var input struct{ MessageBody string }
	if err := json.NewDecoder(request.Body).Decode(&input); err != nil {
		return nil, err
	}
	var work drain.Work
	if err := json.Unmarshal([]byte(input.MessageBody), &work); err != nil {
		return nil, err
	}
	c.messages = append(c.messages, work)
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("{}"))}, c.queueErr
}

func (c *cluster) env() function.Env {
	return function.Env{
		AWS: aws.Config{
			Region:           "us-east-1",
			BaseEndpoint:     new("http://127.0.0.1:9"),
			HTTPClient:       smithyhttp.ClientDoFunc(c.sendMessage),
			RetryMaxAttempts: 1,
		},
		Clock:     stoppedClock{},
		Log:       slog.New(slog.NewTextHandler(&c.log, nil)),
		QueueURLs: map[string]string{events.LifecycleQueue: "http://127.0.0.1:9/lifecycle"},
	}
}

func (c *cluster) requester() *drain.Requester {
	return drain.NewRequester(c.env(), &kube.Client{Core: c, Clock: stoppedClock{}})
}

func nodeInDrain(order drain.Order, generation int64) *corev1.Node {
	node := newNode()
	drain.Status{Phase: drain.Draining, Order: order, Since: earlier, Generation: generation}.Write(node)
	return node
}

func TestRequestEach(t *testing.T) {
	order := voluntary("groups", time.Hour)
	current := now.UnixMilli()
	conflict := apierrors.NewConflict(corev1.Resource("nodes"), "node-1", nil)
	tests := []struct {
		name string
		// given is the caller's copy of the Node. stored is the server's, where that differs.
		given, stored *corev1.Node
		patchErr      error
		// wantGeneration is that of the task that is queued, or zero for none.
		wantGeneration int64
		wantErr        bool
	}{
		{name: "a new drain is queued", given: newNode(), wantGeneration: current},
		{name: "a repeat queues nothing", given: nodeInDrain(order, current)},
		{name: "a change outbids the chain under way", given: nodeInDrain(voluntary("groups", 2*time.Hour), current+5), wantGeneration: current + 6},
		{name: "a patch whose answer was lost is queued", given: newNode(), stored: nodeInDrain(order, current), patchErr: conflict, wantGeneration: current},
		{name: "a drain that somebody began earlier is not queued again", given: newNode(), stored: nodeInDrain(order, current-1), patchErr: conflict},
		{name: "a Node that is gone is no error", given: newNode(), patchErr: apierrors.NewNotFound(corev1.Resource("nodes"), "node-1")},
		{name: "a failed patch queues nothing", given: newNode(), patchErr: errors.New("reset"), wantErr: true},
		{name: "a Node without an instance is refused", given: &corev1.Node{}, wantErr: true},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			c := &cluster{node: test.given.DeepCopy(), patchErr: test.patchErr}
			if test.stored != nil {
				c.node = test.stored
			}
			changed, err := c.requester().RequestEach(t.Context(), drain.Request{Node: test.given, Order: order})
			if (err != nil) != test.wantErr {
				t.Errorf("got the error %v, want one: %t", err, test.wantErr)
			}
			var wantMessages []drain.Work
			var wantEvents []string
			if test.wantGeneration != 0 {
				wantMessages = []drain.Work{{Tasks: []drain.Task{{Instance: "i-1", Node: "node-1", Generation: test.wantGeneration}}}}
				wantEvents = []string{"DrainStarted"}
			}
			if diff := cmp.Diff(wantMessages, c.messages); diff != "" {
				t.Errorf("(-want +got)\n%s", diff)
			}
			if !slices.Equal(c.events, wantEvents) || len(changed) != len(wantEvents) {
				t.Errorf("got the Events %v for %d changed Nodes, want %v", c.events, len(changed), wantEvents)
			}
		})
	}
}

func TestAnEventThatFailsIsOnlyLogged(t *testing.T) {
	c := &cluster{node: newNode(), eventErr: errors.New("reset")}
	if err := c.requester().Request(t.Context(), voluntary("groups", time.Hour), newNode()); err != nil {
		t.Errorf("got %v, want no error", err)
	}
	const want = "cannot record an event"
	if got := c.log.String(); !strings.Contains(got, want) {
		t.Errorf("got the log %q, want %q in it", got, want)
	}
}

func TestCancel(t *testing.T) {
	unreadable := newNode()
	unreadable.Annotations = map[string]string{drain.Annotation: `{"format":2}`}
	tests := []struct {
		name, owner   string
		node          *corev1.Node
		wantCancelled bool
	}{
		{"the owner's drain", "groups", nodeInDrain(voluntary("groups", time.Hour), 1), true},
		{"another owner's drain", "groups", nodeInDrain(voluntary("scaler", time.Hour), 1), false},
		{"a forced drain", "groups", nodeInDrain(forced("groups", time.Hour), 1), false},
		{"an annotation that cannot be read", "", unreadable, false},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			c := &cluster{node: test.node.DeepCopy()}
			if err := c.requester().Cancel(t.Context(), test.owner, test.node); err != nil {
				t.Fatal(err)
			}
			if got := drain.StatusOf(c.node).Phase == drain.None; got != test.wantCancelled {
				t.Errorf("got cancelled %t, want %t", got, test.wantCancelled)
			}
			if got := slices.Contains(c.events, "DrainCancelled"); got != test.wantCancelled {
				t.Errorf("got an Event %t, want %t", got, test.wantCancelled)
			}
		})
	}
}

func TestSendPutsAtMost25TasksInAMessage(t *testing.T) {
	c := &cluster{}
	if err := drain.NewQueue(c.env()).Send(t.Context(), 0, make([]drain.Task, 51)...); err != nil {
		t.Fatal(err)
	}
	var got []int
	for _, work := range c.messages {
		got = append(got, len(work.Tasks))
	}
	if want := []int{25, 25, 1}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSendReturnsTheQueuesFailure(t *testing.T) {
	c := &cluster{queueErr: errors.New("reset")}
	if err := drain.NewQueue(c.env()).Send(t.Context(), 0, drain.Task{}); !errors.Is(err, c.queueErr) {
		t.Errorf("got %v, want %v", err, c.queueErr)
	}
}
