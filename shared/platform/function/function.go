// Package function is the contract between a Lambda function and whatever
// hosts it: the Lambda runtime, the sandbox or the command line.
package function

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/platform/clock"
	"github.com/nodedrover/drover/shared/platform/permission"
)

// A Spec is all that the stack and the sandbox need to know of a function.
type Spec struct {
	// Name is also the function's folder and its name in the routing table.
	Name     string
	Summary  string
	Timeout  time.Duration
	MemoryMB int
	// Kubernetes is set for a function that calls the cluster. Only those get
	// an access entry and join the VPC.
	Kubernetes bool
	// Permissions lists what the handler's own calls need. The host adds what
	// Lambda needs on its behalf: logs, polling its queues, the dead letters.
	Permissions func(permission.Scope) []permission.Statement
	// New runs once per execution environment and makes no call.
	New func(Env) Handler
}

// A Handler serves one invocation. The context carries its deadline.
type Handler func(ctx context.Context, payload json.RawMessage) (json.RawMessage, error)

// Env is everything that a handler may touch.
type Env struct {
	Config *config.Config
	AWS    aws.Config
	Clock  clock.Clock
	// Log takes what changed or is blocked at Info and above; the sandbox
	// shows those lines as its timeline.
	Log *slog.Logger
	// Metrics, when set, takes the lines that package metric writes.
	Metrics io.Writer
	// Partition and Account locate the stack, with AWS.Region.
	Partition, Account string
	// QueueURLs is keyed by the queues' names in the routing table.
	QueueURLs map[string]string
	// KubeTransport, when set, carries the requests for the cluster in place
	// of a TLS connection to its EKS endpoint.
	KubeTransport http.RoundTripper
}

// Cluster returns the EKS cluster's name.
func (e Env) Cluster() string { return e.Config.Cluster.Name }

// The environment variables that the stack sets on every function.
const (
	EnvConfig    = "DROVER_CONFIG" // path of the encoded configuration
	EnvPartition = "DROVER_PARTITION"
	EnvAccount   = "DROVER_ACCOUNT"
	// EnvQueue plus a queue's name in upper case holds that queue's URL.
	EnvQueue = "DROVER_QUEUE_"
)
