// Package apiserver serves the sandbox's cluster to real Kubernetes clients, as
// an http.RoundTripper on virtual time. A request meets the account's faults,
// the EKS token check and RBAC before it reaches an object.
package apiserver

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
)

// Prefix is the service's name in the call log. Actions are a verb and a
// resource, such as "k8s:patch nodes" and "k8s:create pods/eviction".
const Prefix = "k8s"

// dialTimeout is client-go's.
const dialTimeout = 30 * time.Second

// EKS is what the server needs to know of the cluster that it belongs to.
type EKS interface {
	Name() string
	// Groups returns the Kubernetes groups of a principal's access entry, and
	// false when it has none.
	Groups(principalARN string) ([]string, bool)
}

// A Server is the cluster's API endpoint.
type Server struct {
	// ExpectDenials stops a refusal by RBAC from counting as a defect, for a
	// test that takes rights away.
	ExpectDenials bool

	account   *wire.Account
	service   *wire.Service
	cluster   *k8s.Cluster
	journal   *journal.Journal
	eks       EKS
	downUntil time.Time
	tokens    map[string]time.Time // those that were verified, and when they were signed
	snapshots map[int]*snapshot
	lists     int
	// cache is the watch cache, which serves the lists at resource version 0.
	cache wire.Replica[[]k8s.Object]
}

// New returns the API server of a cluster.
func New(account *wire.Account, cluster *k8s.Cluster, j *journal.Journal, eks EKS) *Server {
	return &Server{
		account: account, cluster: cluster, journal: j, eks: eks,
		service: account.Service(wire.Service{
			Prefix: Prefix, Latency: 30 * time.Millisecond,
			Throttled: "TooManyRequests", Denied: "Forbidden", Internal: "InternalError",
		}),
		tokens: map[string]time.Time{}, snapshots: map[int]*snapshot{},
	}
}

// Outage makes the endpoint unreachable for d from now; zero ends an outage.
// By seed, connections are refused or time out. Nodes and pods carry on.
func (s *Server) Outage(d time.Duration) { s.downUntil = s.account.Sim.Now().Add(d) }

// Transport carries one caller's requests. An admin needs no token.
func (s *Server) Transport(caller *wire.Caller) http.RoundTripper { return transport{s, caller} }

type transport struct {
	server *Server
	caller *wire.Caller
}

// A request is an HTTP request, taken apart as the API server does.
type request struct {
	*http.Request
	caller                       *wire.Caller
	call                         *wire.Request
	groups                       []string
	body                         []byte
	verb                         string
	resource                     schema.GroupVersionResource
	namespace, name, subresource string
	kind                         *k8s.Kind
}

// An answer is a status code and the object that goes with it.
type answer struct {
	code   int
	object runtime.Object
}

func (t transport) RoundTrip(hr *http.Request) (*http.Response, error) {
	s := t.server
	r, err := parse(hr, t.caller)
	if err != nil {
		return nil, err
	}
	if s.account.Sim.Now().Before(s.downUntil) {
		return nil, s.unreachable(r)
	}
	var reply answer
	write := r.Method != http.MethodGet && !r.isAccessReview() && !r.dryRun()
	err = s.service.Do(r.Context(), t.caller, Prefix+":"+r.verb+" "+r.resourcePath(), write, func(call *wire.Request) (err error) {
		call.Targets, r.call = []string{r.URL.Path}, call
		reply, err = s.serve(r)
		return err
	})
	if r.Context().Err() != nil {
		return nil, r.Context().Err()
	}
	if fault, ok := errors.AsType[*wire.Error](err); ok {
		err = apierrors.NewGenericServerResponse(fault.Status, r.verb, r.resource.GroupResource(), r.name, fault.Message, 0, false)
		if fault.Code == s.service.Throttled {
			err = apierrors.NewTooManyRequests("Too many requests, please try again later.", 1)
		}
	}
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		reply = answer{int(refusal.ErrStatus.Code), &refusal.ErrStatus}
	} else if err != nil {
		return nil, err
	}
	return respond(r, reply)
}

func (s *Server) unreachable(r *request) error {
	wait, cause := s.service.Latency, error(syscall.ECONNREFUSED)
	if s.account.Sim.Either("an unreachable API server drops packets") {
		wait, cause = dialTimeout, os.ErrDeadlineExceeded
	}
	if err := s.account.Sim.Sleep(r.Context(), wait); err != nil {
		return err
	}
	return &net.OpError{Op: "dial", Net: "tcp", Err: cause}
}

func parse(hr *http.Request, caller *wire.Caller) (*request, error) {
	r := &request{Request: hr, caller: caller}
	if hr.Body != nil {
		defer hr.Body.Close()
		var err error
		if r.body, err = io.ReadAll(hr.Body); err != nil {
			return nil, err
		}
	}
	parts := strings.Split(strings.Trim(hr.URL.Path, "/"), "/")
	switch {
	case len(parts) > 2 && parts[0] == "api":
		r.resource.Version, parts = parts[1], parts[2:]
	case len(parts) > 3 && parts[0] == "apis":
		r.resource.Group, r.resource.Version, parts = parts[1], parts[2], parts[3:]
	}
	if len(parts) > 2 && parts[0] == "namespaces" {
		r.namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	r.resource.Resource, r.name, r.subresource = parts[0], parts[1], parts[2]
	r.verb = map[string]string{
		http.MethodGet: "get", http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete",
	}[hr.Method]
	switch {
	case hr.URL.Query().Get("watch") == "true":
		r.verb = "watch"
	case r.name == "" && r.verb == "get":
		r.verb = "list"
	case r.name == "" && r.verb == "delete":
		r.verb = "deletecollection"
	}
	return r, nil
}

func (r *request) resourcePath() string {
	return strings.TrimSuffix(r.resource.Resource+"/"+r.subresource, "/")
}

func (r *request) dryRun() bool { return r.URL.Query().Has("dryRun") }

func (s *Server) serve(r *request) (answer, error) {
	if err := s.authenticate(r); err != nil {
		return answer{}, err
	}
	if r.isAccessReview() {
		return s.reviewAccess(r)
	}
	if r.resource.Version == "" {
		return answer{}, s.unmodelled(r.URL.Path)
	}
	if err := s.authorize(r); err != nil {
		return answer{}, err
	}
	if r.kind = s.cluster.Kind(r.resource); r.kind == nil || r.namespace != "" && !r.kind.Namespaced {
		return answer{}, apierrors.NewGenericServerResponse(http.StatusNotFound, r.verb, schema.GroupResource{}, "", "", 0, false)
	}
	return s.route(r)
}

func (s *Server) route(r *request) (answer, error) {
	switch {
	case r.kind == k8s.Pods && r.subresource == "eviction" && r.verb == "create":
		return s.evict(r)
	case r.subresource != "" && (r.subresource != "status" || !r.kind.HasStatus):
		return answer{}, s.unmodelled(r.resourcePath())
	}
	switch r.verb {
	case "get":
		o, err := s.find(r)
		return answer{http.StatusOK, o}, err
	case "list":
		return s.list(r)
	case "create":
		return s.create(r)
	case "update":
		return s.replace(r)
	case "patch":
		return s.patch(r)
	case "delete":
		return s.delete(r)
	}
	return answer{}, s.unmodelled(r.verb + " on " + r.resourcePath())
}

func (s *Server) find(r *request) (k8s.Object, error) {
	if o := s.cluster.Get(r.kind, r.namespace, r.name); o != nil {
		return o, nil
	}
	return nil, apierrors.NewNotFound(r.kind.GroupResource(), r.name)
}

func (s *Server) unmodelled(what string) error {
	s.account.Defect("the sandbox's Kubernetes does not model %s", what)
	return apierrors.NewBadRequest(fmt.Sprintf("the sandbox does not model %s", what))
}
