// Package wire puts an embedded account beneath the real SDK clients. A call
// keeps the SDK's validation, idempotency tokens, paginators and retries; in
// place of HTTP it meets latency, faults, throttling and IAM, and then the
// operation that a service registered.
package wire

import (
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/internal/sim"
	"github.com/nodedrover/drover/shared/platform/permission"
)

// Where the account is. The id is one that AWS's documentation uses.
const (
	Partition = "aws"
	Region    = "us-east-1"
	AccountID = "111122223333"
)

// ARN returns the ARN of a resource in the account and region.
func ARN(service, resource string) string {
	return "arn:" + Partition + ":" + service + ":" + Region + ":" + AccountID + ":" + resource
}

// IAMARN returns the ARN of an IAM resource in the account.
func IAMARN(resource string) string {
	return "arn:" + Partition + ":iam::" + AccountID + ":" + resource
}

// An Account holds the registered operations and the log of calls.
type Account struct {
	Sim *sim.Sim
	// Calls holds every attempt that reached a service, in order.
	Calls []*Call
	// Defects are what no run may do: a call that IAM refused to a function,
	// or one that the sandbox does not model.
	Defects []string
	// Decisions holds IAM's answers to the functions, in order, while
	// KeepDecisions is set. Another evaluator can then be asked the same.
	Decisions     []Decision
	KeepDecisions bool
	// MaxLag bounds Lag.
	MaxLag time.Duration
	// Quick answers in a tenth of the usual time, so that waiting alone keeps no caller under a rate limit.
	Quick bool
	// Unreachable lists actions that get no answer, as in a VPC without their endpoint.
	Unreachable []string
	// Remember keeps the answers that a stale read can be given again.
	Remember bool
	// Emit puts one of AWS's own events on the default bus; detail is
	// marshalled as JSON. The bus sets it.
	Emit func(source, detailType string, resources []string, detail any)
	// Say adds a line to the timeline. The world sets it.
	Say func(who, message string)
	// Web, when set, answers plain HTTP requests, such as to a presigned URL.
	Web func(*Caller, *http.Request) (*http.Response, error)

	operations    map[reflect.Type]*Operation
	before, after []Hook
	jitter        *sim.Rand
}

// New returns an account without services.
func New(s *sim.Sim) *Account {
	return &Account{
		Sim: s, MaxLag: time.Second,
		Emit: func(string, string, []string, any) {}, Say: func(string, string) {},
		operations: map[reflect.Type]*Operation{}, jitter: s.Rand("latency"),
	}
}

// A Caller is an identity that makes calls.
type Caller struct {
	// Name is a function's name, or "admin".
	Name string
	ARN  string
	// Admin may do anything, and meets no injected faults.
	Admin      bool
	Statements []permission.Statement
	// Hops counts the invocations in the chain that led to the current one,
	// itself included. SQS passes it on, as it does the trace header.
	Hops int
	// Kill ends the caller's current invocation. It is nil outside Lambda.
	Kill func()
}

// A Call is one attempt at an operation.
type Call struct {
	Time    time.Time
	Caller  *Caller
	Service string // the IAM prefix, such as "ec2"
	Action  string // such as "ec2:DescribeImages"
	Write   bool
	// Targets name what the call was about: ARNs, unless the operation says otherwise.
	Targets []string
	// Input is the SDK's input struct, kept for writes only.
	Input any
	// Applied is set when the operation succeeded, even if the answer was lost.
	Applied bool
	// Err is what the caller was told.
	Err error
	// Stale, when a Before hook sets it, lets an eventually consistent read
	// answer from the past. Past is set when it did.
	Stale, Past bool

	service *Service
}

// A Hook sees a call, and fails it by returning an error. It must not wait.
type Hook func(*Call) error

// Before adds a hook that runs before IAM and the operation.
func (a *Account) Before(h Hook) { a.before = append(a.before, h) }

// After adds a hook that runs at the instant an operation has succeeded. Its
// error reaches the caller, and the effect stays.
func (a *Account) After(h Hook) { a.after = append(a.after, h) }

// Lag returns how long a new resource stays invisible to eventually consistent
// reads. Half of all writes are visible at once.
func (a *Account) Lag() time.Duration {
	r := a.Sim.Rand("lag")
	if r.Chance(0.5) {
		return 0
	}
	return r.Between(0, a.MaxLag)
}

// Defect records something that must fail the run even if the caller hides it.
func (a *Account) Defect(format string, args ...any) {
	defect := fmt.Sprintf(format, args...)
	for _, known := range a.Defects {
		if known == defect {
			return
		}
	}
	a.Defects = append(a.Defects, defect)
}
