package drainstep

import (
	"time"

	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
)

// volumeWait bounds the wait for volumes, since a DaemonSet's volume never detaches.
const volumeWait = 2 * time.Minute

// Attachments is what a round has read about the cluster's volumes.
type Attachments struct {
	// ByNode names one volume of each node that has any. It is nil when the round read none,
	// and partial after an error.
	ByNode map[string]string
	Err    error
}

// detached reports whether the node is known to have no volume.
func (a Attachments) detached(node string) bool {
	return a.ByNode != nil && a.Err == nil && a.ByNode[node] == ""
}

// waitForVolumes enters WaitingForVolumes, or finishes the drain. A volume that goes down
// with its instance keeps its pod from starting elsewhere for six minutes.
func (j *Job) waitForVolumes(now time.Time) Effect {
	status := j.status()
	attachments := j.round.attachments
	var waited time.Duration
	if !status.Emptied.IsZero() {
		waited = now.Sub(status.Emptied)
	}
	outOfTime := waited >= volumeWait || now.After(status.Deadline)
	// A kubelet that is down unmounts nothing, so its volumes are not waited for.
	if attachments.detached(j.Task.Node) || outOfTime || !kube.Ready(j.Node) {
		j.State = Finishing
		return j.write(Finish{Phase: drain.Drained})
	}
	j.State = WaitingForVolumes
	waited = max(waited, time.Second)
	j.NextLook = nextLook(now, waited, waited, status.Deadline)
	if status.Emptied.IsZero() {
		return j.write(MarkEmptied{At: now.UTC(), Volume: attachments.ByNode[j.Task.Node]})
	}
	if attachments.Err != nil {
		return j.fail(attachments.Err)
	}
	return nil
}

// MarkEmptied starts the wait for volumes. Volume is empty when none could be named.
type MarkEmptied struct {
	At     time.Time
	Volume string
}

func (c MarkEmptied) apply(status *drain.Status, _ time.Time) {
	status.Emptied = c.At
	status.Blocker = drain.Blocker{}
	if c.Volume != "" {
		status.Blocker = drain.Blocker{Cause: drain.Volume, Detail: c.Volume, Since: c.At}
	}
}
