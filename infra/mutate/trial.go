package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/tools/go/packages"
)

// A testBinary is one package's tests, compiled with the switches.
type testBinary struct {
	packageDir string
	scratch    string
}

func (b testBinary) path() string {
	return filepath.Join(b.scratch, "tests")
}

// testPackage returns the package's mutants, each with its outcome.
func testPackage(ctx context.Context, pkg *packages.Package, opts options) ([]mutant, error) {
	sources, mutants, err := instrumentPackage(pkg, opts.files)
	if err != nil || len(mutants) == 0 {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "mutate")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)

	binary := testBinary{packageDir: pkg.Dir, scratch: scratch}
	if err := binary.compile(ctx, sources); err != nil {
		return nil, err
	}
	if _, err := os.Stat(binary.path()); errors.Is(err, fs.ErrNotExist) {
		return mutants, nil
	}
	started := time.Now()
	reached, err := binary.baseline(ctx)
	if err != nil {
		return nil, err
	}
	// The limit is generous, since a slow run that is cut short would count as a kill.
	timeout := 3*time.Second + 5*time.Since(started)

	var group errgroup.Group
	group.SetLimit(opts.parallel)
	for id := range mutants {
		if !reached[strconv.Itoa(id)] {
			continue
		}
		group.Go(func() (err error) {
			mutants[id].outcome, err = binary.try(ctx, id, timeout)
			return err
		})
	}
	return mutants, group.Wait()
}

// baseline runs the tests with no mutant, and returns the ids of the switches that they reach.
func (b testBinary) baseline(ctx context.Context) (map[string]bool, error) {
	list := filepath.Join(b.scratch, "reached")
	if err := os.WriteFile(list, nil, 0o600); err != nil {
		return nil, err
	}
	if output, err := b.command(ctx, "MUTATE_REACHED="+list).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("the tests fail without a mutant: %w\n%s", err, output)
	}
	ids, err := os.ReadFile(list)
	if err != nil {
		return nil, err
	}
	reached := map[string]bool{}
	for id := range strings.FieldsSeq(string(ids)) {
		reached[id] = true
	}
	return reached, nil
}

func (b testBinary) try(ctx context.Context, id int, timeout time.Duration) (outcome, error) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := b.command(limited, "MUTATE_ACTIVE="+strconv.Itoa(id)).Run()
	var exit *exec.ExitError
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err == nil:
		return survived, nil
	case limited.Err() != nil:
		return timedOut, nil
	case errors.As(err, &exit):
		return killed, nil
	}
	return "", err
}

func (b testBinary) command(ctx context.Context, setting string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.path(), "-test.failfast", "-test.paniconexit0")
	cmd.Dir = b.packageDir
	// A test that crashes leaves its temporary files, so they go where they are removed.
	cmd.Env = append(cmd.Environ(), setting, "TMPDIR="+b.scratch)
	return cmd
}
