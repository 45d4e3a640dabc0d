package world

import (
	"time"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/dynamodb"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

// Changes returns the writes, leaving out drover's own leases and heartbeats. The
// messages that time the scaler's scans are such a beat.
func (l Log) Changes() Log {
	return l.Writes().Where(func(c *wire.Call) bool {
		scan := c.Action == "sqs:SendMessage" && c.Caller.Name == "scaler"
		return !scan && dynamodb.Partition(c) != "lease" && c.Action != "autoscaling:RecordLifecycleActionHeartbeat"
	})
}

// Round lets every schedule fire, and returns the changes that followed.
func (w *World) Round() Log {
	w.Bus.Hasten()
	return w.minute()
}

func (w *World) minute() Log {
	from := len(w.Account.Calls)
	w.Run(time.Minute + 5*time.Second)
	return Log(w.Account.Calls[from:]).Where(func(c *wire.Call) bool { return !c.Caller.Admin }).Changes()
}

// Rest runs until a round and the minutes after it bring no change, or until
// limit has passed, and reports whether the functions came to rest.
func (w *World) Rest(limit time.Duration) bool {
	needed := 2
	if len(w.Faults) > 0 {
		// A late event, a retry or the end of a dead invocation's lease may still come.
		needed = 8
	}
	for end, quiet := w.Now().Add(limit), 0; quiet < needed; quiet++ {
		if !w.Now().Before(end) {
			return false
		}
		if quiet == 0 {
			w.Bus.Hasten()
		}
		if len(w.minute()) > 0 {
			quiet = -1
		}
	}
	return true
}
