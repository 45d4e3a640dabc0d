package drainer

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/functions/lifecycle/internal/drainstep"
	"github.com/nodedrover/drover/functions/lifecycle/internal/evict"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
)

// Move carries out the moves side by side. None is tried again, since its sender asks
// for as long as it wants the pods gone.
func (d *Drainer) Move(ctx context.Context, moves []drain.Move) error {
	if len(moves) == 0 {
		return nil
	}
	ctx, cancel := d.env.Clock.WithTimeout(ctx, callLimit)
	defer cancel()
	return d.env.Clock.Each(len(moves), kube.Parallel, func(i int) error { return d.move(ctx, moves[i]) })
}

func (d *Drainer) move(ctx context.Context, move drain.Move) error {
	if move.Node == "" || !d.env.Clock.Now().Before(move.Until) {
		return nil
	}
	pods, err := d.kube.PodsOn(ctx, move.Node)
	if err != nil {
		return err
	}
	moved, err := evict.Move(ctx, d.kube, move, pods)
	return errors.Join(err, d.reportMove(ctx, move, moved, pods))
}

func (d *Drainer) reportMove(ctx context.Context, move drain.Move, moved evict.Moved, pods []*corev1.Pod) error {
	var lines []kube.Event
	if len(moved.Evicted) > 0 {
		lines = append(lines, kube.Event{Reason: "PodsMoved", Message: "evicted " + strings.Join(moved.Evicted, ", ")})
	}
	if len(moved.Deleted) > 0 {
		message := "deleted past a budget, in a crash loop: " + strings.Join(moved.Deleted, ", ")
		lines = append(lines, kube.Event{Warning: true, Reason: "PodsDeleted", Message: message})
	}
	if moved.Refusal.Cause != "" {
		message := evict.Explain(ctx, d.kube, moved.Refusal, pods).String()
		lines = append(lines, kube.Event{Warning: true, Reason: "MoveBlocked", Message: message})
	}
	if len(lines) == 0 {
		return nil
	}
	// An Event needs the Node's UID, but the log does not.
	node, err := d.kube.Core.Nodes().Get(ctx, move.Node, metav1.GetOptions{})
	for _, line := range lines {
		line.Message += " (" + move.Reason + ")"
		d.log(drainstep.Report{Warning: line.Warning, Message: move.Node + ": " + line.Message, Group: move.Group})
		if err == nil {
			d.recordEvent(ctx, node, line)
		}
	}
	if err != nil {
		return fmt.Errorf("read node %s: %w", move.Node, err)
	}
	return nil
}
