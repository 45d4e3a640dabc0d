//go:build e2e

package bed

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/functions"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/manifest"
	"github.com/nodedrover/drover/shared/platform/function"
	"github.com/nodedrover/drover/shared/platform/names"
)

// concurrency is a new account's.
const concurrency = 10

// Lambda runs each function's binary under a pool of emulators, since one takes a
// single invocation at a time.
type Lambda struct {
	bed   *Bed
	slots chan struct{}
	feeds sync.Once

	mu     sync.Mutex
	config *config.Config
	all    []*emulator
	idle   map[string][]*emulator
	// only, when set, names the functions that events may reach.
	only []string
}

type emulator struct {
	function, address string
	pid               int
	stop              func()
	busy              bool
	// killed counts the function's processes that stop ended.
	killed int
}

// ManifestFile is where Load writes the manifests.
func (b *Bed) ManifestFile() string { return filepath.Join(b.Dir, "drover.yaml") }

// Load gives the functions a configuration, and ends those that have another.
func (b *Bed) Load(manifests ...string) *config.Config {
	b.T.Helper()
	b.Must(os.WriteFile(b.ManifestFile(), []byte(strings.Join(manifests, "\n---\n")), 0o600))
	cfg, _, err := manifest.Load(b.ManifestFile())
	b.Must(err)
	Get(Binaries())(b)
	l := b.Lambda
	l.mu.Lock()
	defer l.mu.Unlock()
	b.Must(os.WriteFile(filepath.Join(b.Dir, "drover.json"), Get(config.Encode(cfg))(b), 0o600))
	for _, idle := range l.idle {
		for _, e := range idle {
			e.stop()
		}
	}
	l.config, l.idle, l.all = cfg, map[string][]*emulator{}, nil
	l.feeds.Do(l.feed)
	return cfg
}

// Only keeps events from all but the named functions.
func (l *Lambda) Only(functions ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.only = functions
}

func specOf(name string) function.Spec {
	return functions.All()[slices.IndexFunc(functions.All(), func(s function.Spec) bool { return s.Name == name })]
}

func (l *Lambda) take(name string) (*emulator, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if idle := l.idle[name]; len(idle) > 0 {
		l.idle[name], idle[len(idle)-1].busy = idle[:len(idle)-1], true
		return idle[len(idle)-1], nil
	}
	binaries, _ := Binaries() // Load has seen it succeed.
	e := &emulator{function: name, address: address(), busy: true}
	cmd := exec.Command(Tool("rie/bin/aws-lambda-rie"), "--runtime-interface-emulator-address", e.address, "--runtime-api-address", address(), filepath.Join(binaries, name, "bootstrap"))
	cmd.Env = []string{
		function.EnvConfig + "=" + filepath.Join(l.bed.Dir, "drover.json"), function.EnvPartition + "=aws", function.EnvAccount + "=" + Account,
		fmt.Sprint("AWS_LAMBDA_FUNCTION_TIMEOUT=", specOf(name).Timeout.Seconds()),
	}
	for _, q := range append(events.Queues(), events.Queue{Name: events.DeadLetters}) {
		cmd.Env = append(cmd.Env, function.EnvQueue+strings.ToUpper(q.Name)+"="+l.bed.QueueURL(names.Queue(Cluster, q.Name)))
	}
	stop, err := l.bed.Start(name, cmd)
	if err != nil {
		return nil, err
	}
	e.pid, l.all = cmd.Process.Pid, append(l.all, e)
	e.stop = sync.OnceFunc(func() {
		e.killFunction()
		stop()
	})
	l.bed.T.Cleanup(e.stop)
	return e, nil
}

// Invoke runs a function once. The emulator answers a handler's error with 200.
func (l *Lambda) Invoke(name string, payload []byte) ([]byte, error) {
	reply, _, err := l.Time(name, payload)
	return reply, err
}

// Time is Invoke, and also says how long the emulator took to answer. For a new
// one that includes starting the binary.
func (l *Lambda) Time(name string, payload []byte) (reply []byte, took time.Duration, err error) {
	l.slots <- struct{}{}
	defer func() { <-l.slots }()
	e, err := l.take(name)
	if err != nil {
		return nil, 0, err
	}
	if err := e.listening(l.bed.ctx); err != nil {
		return nil, 0, err
	}
	start := time.Now()
	reply, err = e.post(l.bed.ctx, payload)
	took = time.Since(start)
	l.mu.Lock()
	defer l.mu.Unlock()
	if e.busy = false; err != nil || !slices.Contains(l.all, e) {
		e.stop()
	} else {
		l.idle[name] = append(l.idle[name], e)
	}
	if err == nil && (bytes.Contains(reply, []byte(`"errorType"`)) || bytes.Contains(reply, []byte("Task timed out"))) {
		err = fmt.Errorf("%s failed: %s", name, reply)
	}
	return reply, took, err
}

func (e *emulator) listening(ctx context.Context) error {
	for start := time.Now(); ; time.Sleep(2 * time.Millisecond) {
		conn, err := net.Dial("tcp", e.address)
		if err == nil {
			return conn.Close()
		}
		if ctx.Err() != nil || time.Since(start) > 20*time.Second {
			return err
		}
	}
}

func (e *emulator) post(ctx context.Context, payload []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+e.address+"/2015-03-31/functions/function/invocations", bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("the emulator answers %s: %s", resp.Status, reply)
	}
	return reply, err
}

// Tick invokes a function with a schedule's event.
func (l *Lambda) Tick(name string) ([]byte, error) {
	return l.Invoke(name, Event("aws.events", events.Scheduled{}))
}

// Event returns an event as EventBridge delivers it.
func Event(source string, detail events.Detail) []byte {
	body, _ := json.Marshal(detail) // Events are plain data.
	payload, _ := json.Marshal(events.Envelope{Version: "0", ID: rand.Text(), Source: source, DetailType: detail.DetailType(), Time: time.Now().UTC(), Detail: body})
	return payload
}
