package drainer

import (
	"context"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
)

// attachments names one volume of each node that has any.
type attachments struct {
	byNode map[string]string
	err    error
}

func (d *Drainer) readAttachments(ctx context.Context) attachments {
	a := attachments{byNode: map[string]string{}}
	a.err = kube.Visit(ctx, d.kube.Storage.VolumeAttachments().List, metav1.ListOptions{}, func(v *storagev1.VolumeAttachment) error {
		if name := v.Spec.Source.PersistentVolumeName; name != nil {
			a.byNode[v.Spec.NodeName] = *name
		}
		return nil
	})
	return a
}

// awaitVolumes ends the drain of an empty node. A volume that goes down with its
// instance keeps its pod from starting elsewhere for six minutes. The wait has a
// bound, since a DaemonSet's volume never detaches.
func (d *Drainer) awaitVolumes(ctx context.Context, j *job, a attachments) error {
	s, now := drain.StatusOf(j.node), d.env.Clock.Now()
	volume, since := a.byNode[j.Node], s.Emptied
	if since.IsZero() {
		since = now
	}
	if volume == "" && a.byNode != nil && a.err == nil || !kube.Ready(j.node) || now.Sub(since) >= volumeWait || now.After(s.Deadline) {
		return d.end(ctx, j, drain.Drained, drain.Blocker{})
	}
	j.next = nextLook(now, max(now.Sub(since), time.Second), false, s.Deadline)
	if !s.Emptied.IsZero() {
		return a.err
	}
	return d.write(ctx, j, func(s *drain.Status) {
		if s.Emptied, s.Blocker = now.UTC(), (drain.Blocker{}); volume != "" {
			s.Blocker = drain.Blocker{Cause: drain.Volume, Detail: volume, Since: s.Emptied}
		}
	})
}
