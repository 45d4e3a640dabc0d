package lifecycle

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/functions/internal/inbox"
)

func eventOf(detail events.Detail, body string) string {
	return fmt.Sprintf(`{"source":"aws","detail-type":%q,"detail":%s}`, detail.DetailType(), body)
}

func describe(w work) string {
	return fmt.Sprintf("%d tasks, %d hook events, look %d, sweep %t", len(w.tasks), len(w.hookEvents), w.look.Number, w.sweep)
}

func TestAddReadsEachKindOfMessage(t *testing.T) {
	const action = `{"AutoScalingGroupName":"web","EC2InstanceId":"i-1"}`
	tests := []struct {
		name   string
		bodies []string
		want   string
	}{
		{"tasks", []string{`{"tasks":[{"instance":"i-1"}]}`, `{"tasks":[{"instance":"i-2"}]}`}, "2 tasks, 0 hook events, look 0, sweep false"},
		{"the latest look counts", []string{`{"gate":8}`, `{"gate":7}`}, "0 tasks, 0 hook events, look 8, sweep false"},
		{"the schedule", []string{eventOf(events.Scheduled{}, "{}")}, "0 tasks, 0 hook events, look 0, sweep true"},
		{"both hooks", []string{eventOf(events.LaunchAction{}, action), eventOf(events.TerminateAction{}, action)}, "0 tasks, 2 hook events, look 0, sweep false"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var w work
			for _, body := range test.bodies {
				if err := w.add(&inbox.Message{Body: []byte(body)}); err != nil {
					t.Fatal(err)
				}
			}
			if got := describe(w); got != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
		})
	}
}

func TestAddRefusesWhatItCannotRead(t *testing.T) {
	tests := []struct{ name, body, want string }{
		{"not JSON", "hello", "not an EventBridge event"},
		{"a damaged task", `{"tasks":[{"instance":1}]}`, "not an EventBridge event"},
		{"another function's event", eventOf(events.NodeJoined{}, "{}"), "is expected here"},
		{"a damaged detail", eventOf(events.TerminateAction{}, "[]"), "read the detail"},
		{"no group", eventOf(events.TerminateAction{}, `{"EC2InstanceId":"i-1"}`), "names no group or no instance"},
		{"no instance", eventOf(events.TerminateAction{}, `{"AutoScalingGroupName":"web"}`), "names no group or no instance"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var w work
			err := w.add(&inbox.Message{Body: []byte(test.body)})
			if err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want an error with %q", err, test.want)
			}
			if got := describe(w); got != describe(work{}) {
				t.Errorf("got %s, want no work", got)
			}
		})
	}
}
