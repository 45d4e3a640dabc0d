package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"golang.org/x/tools/go/packages"
)

//go:embed switches.go.txt
var switches string

// instrumentPackage returns the instrumented files by the paths that they stand in for, and their mutants.
func instrumentPackage(pkg *packages.Package, files *regexp.Regexp) (map[string][]byte, []mutant, error) {
	sources := map[string][]byte{
		filepath.Join(pkg.Dir, "mutate_switches.go"): []byte("package " + pkg.Name + "\n" + switches),
	}
	var mutants []mutant
	for _, file := range pkg.Syntax {
		path := pkg.Fset.File(file.Pos()).Name()
		if !files.MatchString(relative(path)) {
			continue
		}
		source, err := os.ReadFile(path)
		if err != nil {
			return nil, nil, err
		}
		sources[path], mutants = instrument(pkg, file, source, mutants)
	}
	return sources, mutants, nil
}

// compile builds the package's tests from sources. It writes no binary if the package has no tests.
func (b testBinary) compile(ctx context.Context, sources map[string][]byte) error {
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for path, source := range sources {
		standIn := filepath.Join(b.scratch, filepath.Base(path))
		if err := os.WriteFile(standIn, source, 0o600); err != nil {
			return err
		}
		overlay.Replace[path] = standIn
	}
	encoded, err := json.Marshal(overlay)
	if err != nil {
		return err
	}
	overlayPath := filepath.Join(b.scratch, "overlay.json")
	if err := os.WriteFile(overlayPath, encoded, 0o600); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "go", "test", "-c", "-vet=off", "-ldflags=-s -w", "-overlay", overlayPath, "-o", b.path())
	cmd.Dir = b.packageDir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("compile the instrumented tests: %w\n%s", err, output)
	}
	return nil
}
