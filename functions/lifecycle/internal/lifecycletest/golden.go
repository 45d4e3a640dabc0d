// Package lifecycletest builds the pods and Nodes that the lifecycle function's tests
// decide on, and compares sequences of decisions with golden files.
package lifecycletest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nodedrover/drover/functions/internal/goldentest"
)

// Start is when every test begins.
var Start = time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)

// At returns the time that lies so long after Start.
func At(elapsed time.Duration) time.Time { return Start.Add(elapsed) }

// A Sequence is the text of a golden file, with a line for each decision.
type Sequence struct{ lines []string }

// Add appends a line that begins with the time since Start.
func (s *Sequence) Add(now time.Time, format string, args ...any) {
	line := fmt.Sprintf("%9s  %s", now.Sub(Start), fmt.Sprintf(format, args...))
	s.lines = append(s.lines, strings.TrimRight(line, " "))
}

// Check compares the sequence with the test's golden file.
func (s *Sequence) Check(t *testing.T) {
	t.Helper()
	goldentest.Compare(t, s.lines)
}
