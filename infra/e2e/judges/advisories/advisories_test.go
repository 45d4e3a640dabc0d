//go:build e2e

// Package advisories_test has govulncheck look for published vulnerabilities in
// what drover is built from. It reads the copy of Go's database that the Makefile pins.
package advisories_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nodedrover/drover/infra/e2e/internal/bed"
)

// A message is one item of govulncheck's JSON output.
type message struct {
	SBOM *struct{ Modules []module }
	OSV  *struct{ ID, Summary string }
	// A finding's trace starts with the module that the advisory is about.
	Finding *struct {
		OSV   string
		Fixed string `json:"fixed_version"`
		Trace []struct{ Module, Version string }
	}
}

type module struct{ Path string }

// A report has a line for each advisory.
type report struct {
	scanned      []module
	dependencies []string
	toolchain    []string
}

// scan covers tests too. An advisory counts when its module is used at an affected
// version, even if nothing calls the faulty function today.
func scan(b *bed.Bed, dir string) report {
	b.T.Helper()
	cmd := exec.Command(bed.Tool("vuln/bin/govulncheck"), "-db", "file://"+bed.Tool("vuln/osv"),
		"-format", "json", "-scan", "package", "-test", "-tags", "e2e", "./...")
	cmd.Dir = dir
	output := json.NewDecoder(strings.NewReader(b.Run(cmd)))

	var r report
	summaries := map[string]string{}
	dependencies := map[string]bool{}
	toolchain := map[string]bool{}
	for output.More() {
		var m message
		b.Must(output.Decode(&m))
		switch {
		case m.SBOM != nil:
			r.scanned = m.SBOM.Modules
		case m.OSV != nil:
			summaries[m.OSV.ID] = m.OSV.Summary
		case m.Finding != nil:
			f := m.Finding
			in := f.Trace[0]
			line := fmt.Sprintf("%s in %s %s (fixed in %q): %s", f.OSV, in.Module, in.Version, f.Fixed, summaries[f.OSV])
			if in.Module == "stdlib" || in.Module == "toolchain" {
				toolchain[line] = true
			} else {
				dependencies[line] = true
			}
		}
	}
	r.dependencies = slices.Sorted(maps.Keys(dependencies))
	r.toolchain = slices.Sorted(maps.Keys(toolchain))
	return r
}

func TestNoDependencyHasAnAdvisory(t *testing.T) {
	r := scan(bed.New(t), bed.Root())
	for _, path := range []string{"github.com/aws/aws-lambda-go", "github.com/aws/aws-cdk-go/awscdk/v2", "k8s.io/client-go"} {
		if !slices.Contains(r.scanned, module{path}) {
			t.Errorf("govulncheck did not look at %s", path)
		}
	}
	for _, advisory := range r.dependencies {
		t.Error(advisory)
	}
	// Whoever builds drover chooses the toolchain, so its advisories are only shown.
	t.Logf("%d modules scanned; %d advisories in the Go toolchain:\n%s", len(r.scanned), len(r.toolchain), strings.Join(r.toolchain, "\n"))
}

// The control is a module that claims an old version of a real dependency. The
// dependency is an empty vendored package, so that nothing is downloaded.
func TestAnAdvisoryInADependencyIsFound(t *testing.T) {
	b := bed.New(t)
	goMod := b.File("old/go.mod", "module example.invalid/old\n\ngo 1.26\n\nrequire golang.org/x/text v0.3.5\n")
	b.File("old/old.go", "package old\n\nimport _ \"golang.org/x/text/language\"\n")
	b.File("old/vendor/modules.txt", "# golang.org/x/text v0.3.5\n## explicit\ngolang.org/x/text/language\n")
	b.File("old/vendor/golang.org/x/text/language/language.go", "package language\n")

	got := strings.Join(scan(b, filepath.Dir(goMod)).dependencies, "\n")
	if want := "GO-2021-0113 in golang.org/x/text v0.3.5"; !strings.Contains(got, want) {
		t.Errorf("got the advisories %q, want one with %q", got, want)
	}
}
