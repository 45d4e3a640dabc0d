//go:build e2e

package kubelet_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// version is that of the kubelet which `make tools` installs.
const version = "1.34"

// stops end kubelet right after its validation, before it opens anything, by
// naming a path that cannot exist. A kubelet with serverTLSBootstrap, as on
// every EKS node, makes no certificate, and so passes the first.
var stops = []string{"--cert-dir=/dev/null/stop", "--client-ca-file=/dev/null/stop"}

const nobody = 65534

// A kubelet is the real binary, in a folder that any user can read.
type kubelet struct{ dir string }

func install(t *testing.T) kubelet {
	t.Helper()
	tools := cmp.Or(os.Getenv("DROVER_TOOLS"), "../../../../.tools")
	binary, err := os.ReadFile(filepath.Join(tools, "kube/bin/kubelet"))
	if err != nil {
		t.Fatalf("run `make tools` first: %v", err)
	}
	k := kubelet{dir: publicDir(t, "")}
	writePublic(t, filepath.Join(k.dir, "kubelet"), binary)
	if got := k.run(t, "--version"); !strings.Contains(got, "v"+version+".") {
		t.Fatalf("got %q, want kubelet %s", got, version)
	}
	return k
}

// publicDir is not t.TempDir, whose parent only its owner can enter.
func publicDir(t *testing.T, parent string) string {
	t.Helper()
	dir, err := os.MkdirTemp(parent, "kubelet")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	if err := os.Chmod(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	return dir
}

// writePublic sets the mode by itself, since the umask may hide the file.
func writePublic(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := errors.Join(os.WriteFile(path, data, 0o755), os.Chmod(path, 0o755)); err != nil {
		t.Fatal(err)
	}
}

// run returns what kubelet printed. It never runs as root.
func (k kubelet) run(t *testing.T, flags ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	// The stops come first, where no flag can take one as its value, and last, where they win.
	cmd := exec.CommandContext(ctx, filepath.Join(k.dir, "kubelet"), slices.Concat(stops, flags, stops)...)
	cmd.Dir = k.dir
	cmd.Env = []string{"AWS_EC2_METADATA_DISABLED=true", "GOGC=off"}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	output, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); ctx.Err() != nil || (err != nil && !exited) {
		t.Fatalf("run kubelet: %v\n%s", err, output)
	}
	return string(output)
}

// judge returns why kubelet refuses what a node gives it, or "" if it does not.
func (k kubelet) judge(t *testing.T, n node) string {
	t.Helper()
	dir := publicDir(t, k.dir)
	config := filepath.Join(dir, "config.json")
	writePublic(t, config, typed(t, n.config))
	flags := []string{"--config=" + config}
	if n.dropIn != nil {
		writePublic(t, filepath.Join(dir, "40-nodeadm.conf"), typed(t, n.dropIn))
		flags = append(flags, "--config-dir="+dir)
	}
	output := k.run(t, append(flags, n.flags...)...)
	output, _, _ = strings.Cut(output, "\ngoroutine ") // A panic's cause comes before its stack.
	lines := strings.Split(strings.TrimSpace(output), "\n")
	last := lines[len(lines)-1]
	// An unknown cipher suite fails in the same step, but before the stop.
	if strings.Contains(last, "failed to construct kubelet dependencies") && strings.Contains(last, "/dev/null") {
		return ""
	}
	reason, _, _ := strings.Cut(last, ", path: &TypeMeta")
	return cmp.Or(reason, "it printed nothing")
}

func typed(t *testing.T, fields document) []byte {
	t.Helper()
	data, err := json.Marshal(merge(document{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}, fields))
	if err != nil {
		t.Fatal(err)
	}
	return data
}
