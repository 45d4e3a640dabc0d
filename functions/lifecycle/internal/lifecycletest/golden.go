// Package lifecycletest builds the pods and Nodes that the lifecycle function's tests
// decide on, and compares sequences of decisions with golden files.
package lifecycletest

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the golden files in testdata")

// Start is when every test begins.
var Start = time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)

// At returns the time that lies so long after Start.
func At(elapsed time.Duration) time.Time { return Start.Add(elapsed) }

// A Sequence is the text of a golden file, with a line for each decision.
type Sequence struct{ text strings.Builder }

// Add appends a line that begins with the time since Start.
func (s *Sequence) Add(now time.Time, format string, args ...any) {
	line := fmt.Sprintf("%9s  %s", now.Sub(Start), fmt.Sprintf(format, args...))
	s.text.WriteString(strings.TrimRight(line, " ") + "\n")
}

// Check compares the sequence with the file in testdata that is named after the
// subtest. With -update it rewrites that file first.
func (s *Sequence) Check(t *testing.T) {
	t.Helper()
	path := filepath.Join("testdata", filepath.Base(t.Name())+".txt")
	if *update {
		err := os.WriteFile(path, []byte(s.text.String()), 0o644)
		if err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), s.text.String()); diff != "" {
		t.Errorf("%s differs (-want +got). If that is intended, run with -update.\n%s", path, diff)
	}
}
