//go:build e2e

// Package bed runs drover's real binaries among servers that it did not write:
// moto, AWS's Lambda emulator, and etcd with Kubernetes' control plane. What is
// here joins them, and stands in only for what moto lacks. All of it listens on
// the loopback address.
package bed

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/nodedrover/drover/functions"
)

// The account that moto serves, and the cluster in it.
const (
	Region  = "us-east-1"
	Account = "123456789012"
	Cluster = "prod"
)

// A Bed is one test's servers.
type Bed struct {
	T testing.TB
	// URL is the endpoint of every AWS service, and AWS is a configuration for it.
	URL string
	AWS aws.Config
	Dir string

	Kube   *Kube
	Queues *Queues
	Lambda *Lambda

	front *front
	ctx   context.Context
	work  sync.WaitGroup
}

// New starts the endpoint, with nothing behind it but the queues and the emulators.
func New(t testing.TB) *Bed {
	b := &Bed{T: t, Dir: t.TempDir(), ctx: t.Context(), Queues: newQueues()}
	b.Lambda = &Lambda{bed: b, slots: make(chan struct{}, concurrency), idle: map[string][]*emulator{}}
	b.front = newFront(b)
	server := httptest.NewServer(b.front)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	t.Cleanup(b.work.Wait)
	b.URL = server.URL
	b.AWS = aws.Config{Region: Region, BaseEndpoint: &b.URL, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}
	return b
}

// Root returns the repository's top folder.
func Root() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// Tool returns the path of something that `make tools` installs.
func Tool(path string) string {
	return filepath.Join(cmp.Or(os.Getenv("DROVER_TOOLS"), filepath.Join(Root(), ".tools")), path)
}

// Binaries builds the command line and the functions for this machine, once, and
// returns their folder.
var Binaries = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(Root(), "bin", "e2e-"+runtime.GOARCH)
	targets := map[string]string{"drover": "./infra/drover"}
	for _, spec := range functions.All() {
		targets[spec.Name+"/bootstrap"] = "./functions/" + spec.Name + "/bootstrap"
	}
	for output, source := range targets {
		build := exec.Command("go", "build", "-tags", "lambda.norpc", "-ldflags", "-s -w", "-o", filepath.Join(dir, output), source)
		build.Dir = Root()
		if text, err := build.CombinedOutput(); err != nil {
			return "", fmt.Errorf("build %s: %w\n%s", source, err, text)
		}
	}
	return dir, nil
})

// Must fails the test on an error.
func (b *Bed) Must(err error) {
	b.T.Helper()
	if err != nil {
		b.T.Fatal(err)
	}
}

// Get returns a call's result, and fails the test on its error: Get(call())(b).
func Get[T any](result T, err error) func(*Bed) T {
	return func(b *Bed) T {
		b.T.Helper()
		b.Must(err)
		return result
	}
}

// Env is a program's environment, in which it can find no account but the bed's.
func (b *Bed) Env(more ...string) []string {
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "AWS_") })
	return slices.Concat(inherited, []string{
		"AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_REGION=" + Region, "AWS_ENDPOINT_URL=" + b.URL,
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull, "NO_PROXY=127.0.0.1,localhost", "no_proxy=127.0.0.1,localhost",
	}, more)
}

// Run runs a program to its end, and returns its standard output.
func (b *Bed) Run(cmd *exec.Cmd) string {
	b.T.Helper()
	var stderr strings.Builder
	cmd.Env, cmd.Stderr = b.Env(cmd.Env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		b.T.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// Drover runs the command line with the manifests that were last loaded.
func (b *Bed) Drover(args ...string) string {
	b.T.Helper()
	if b.Kube != nil {
		args = append(args, "--kubeconfig", b.Kube.Kubeconfig)
	}
	return b.Run(exec.Command(filepath.Join(Get(Binaries())(b), "drover"), append(args, "-f", b.ManifestFile())...))
}

// Start starts a server and returns the way to stop it, which the end of the test
// also does. A failed test shows the end of its output.
func (b *Bed) Start(name string, cmd *exec.Cmd) (stop func(), err error) {
	path := filepath.Join(b.Dir, name+".log")
	log, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if info, err := log.Stat(); err == nil && info.Size() == 0 {
		b.T.Cleanup(func() { b.show(path) })
	}
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = b.Env(cmd.Env...), log, log, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("%w; `make tools` installs what these tests need", err)
	}
	stop = sync.OnceFunc(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // It may have ended by itself.
		_ = cmd.Wait()                                      // It was killed.
	})
	b.T.Cleanup(stop)
	return stop, nil
}

// Log returns all that a server or a function has printed.
func (b *Bed) Log(name string) string {
	return string(Get(os.ReadFile(filepath.Join(b.Dir, name+".log")))(b))
}

func (b *Bed) show(path string) {
	if text, _ := os.ReadFile(path); b.T.Failed() {
		lines := slices.DeleteFunc(strings.Split(string(text), "\n"), func(line string) bool {
			return strings.Contains(line, "RequestId: ") || strings.Contains(line, "(rapid)") || strings.Contains(line, `"_aws"`)
		})
		b.T.Logf("the end of %s:\n%.6000s", filepath.Base(path), strings.Join(lines[max(len(lines)-15, 0):], "\n"))
	}
}

// Await fails the test unless missing returns "" within the limit.
func (b *Bed) Await(limit time.Duration, missing func() string) {
	b.T.Helper()
	for start := time.Now(); ; time.Sleep(min(max(time.Since(start)/10, 10*time.Millisecond), 500*time.Millisecond)) {
		if what := missing(); what == "" {
			return
		} else if time.Since(start) > limit {
			b.T.Fatalf("after %s, %s", limit, what)
		}
	}
}

// Every runs work at once and then at each period, until the test ends.
func (b *Bed) Every(period time.Duration, work func()) {
	b.work.Go(func() {
		for b.ctx.Err() == nil {
			work()
			select {
			case <-b.ctx.Done():
			case <-time.After(period):
			}
		}
	})
}

func (b *Bed) awaitHTTP(client *http.Client, url string) {
	// Several tests' servers may be starting at once.
	b.Await(3*time.Minute, func() string {
		resp, err := client.Get(url)
		if err != nil {
			return err.Error()
		}
		if resp.Body.Close(); resp.StatusCode != http.StatusOK {
			return url + " answers " + resp.Status
		}
		return ""
	})
}

var nextPort = 20000 + os.Getpid()%100*100

var ports sync.Mutex

// address returns a free one. It lies below the ephemeral ports, so that no client
// takes it before its server has started.
func address() string {
	ports.Lock()
	defer ports.Unlock()
	for {
		nextPort++
		if l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", nextPort)); err == nil {
			defer l.Close()
			return l.Addr().String()
		}
	}
}
