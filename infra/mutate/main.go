// Mutate measures how well a package's own tests pin its decisions. It makes
// one small change to a condition at a time, a mutant, and lists the mutants
// that the tests do not notice.
//
//	mutate [-min PERCENT] [-files REGEXP] [-parallel N] PACKAGE...
//
// Linking a test binary takes seconds, so each package is compiled once, with
// every mutant behind a run-time switch. The working tree is never written.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"runtime"

	"golang.org/x/tools/go/packages"
)

type options struct {
	minimum  float64        // the least percentage of mutants that must die
	files    *regexp.Regexp // matches the paths of the files to mutate
	parallel int
}

func main() {
	opts := options{files: regexp.MustCompile("")}
	flag.Float64Var(&opts.minimum, "min", 0, "fail if less than this `percentage` of all mutants is killed")
	flag.TextVar(opts.files, "files", regexp.MustCompile(""), "mutate only the files whose path matches this `regexp`")
	flag.IntVar(&opts.parallel, "parallel", runtime.NumCPU(), "how many mutants to test at once")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout, opts, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "mutate:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, opts options, patterns []string) error {
	if opts.parallel < 1 {
		return errors.New("-parallel must be at least 1")
	}
	pkgs, err := load(ctx, patterns)
	if err != nil {
		return err
	}
	var all score
	var summary string
	for _, pkg := range pkgs {
		mutants, err := testPackage(ctx, pkg, opts)
		if err != nil {
			return fmt.Errorf("%s: %w", pkg.PkgPath, err)
		}
		var own score
		for _, m := range mutants {
			own.add(m.outcome)
			all.add(m.outcome)
			if !m.outcome.dead() {
				fmt.Fprintln(out, m)
			}
		}
		if own.total > 0 {
			summary += fmt.Sprintf("%s: %s\n", pkg.PkgPath, own)
		}
	}
	if all.total == 0 {
		return errors.New("the chosen packages and files have no condition to mutate")
	}
	fmt.Fprintf(out, "%sin all: %s\n", summary, all)
	if all.percent() < opts.minimum {
		return fmt.Errorf("killed %.1f%% of the mutants, want at least %g%%", all.percent(), opts.minimum)
	}
	return nil
}

func load(ctx context.Context, patterns []string) ([]*packages.Package, error) {
	mode := packages.NeedName | packages.NeedFiles | packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo
	pkgs, err := packages.Load(&packages.Config{Context: ctx, Mode: mode}, patterns...)
	if err != nil {
		return nil, err
	}
	for _, pkg := range pkgs {
		if len(pkg.Errors) > 0 {
			return nil, pkg.Errors[0]
		}
	}
	return pkgs, nil
}

// A score counts mutants. Those that timed out are among the killed, and are
// shown apart because a machine that stalls can cause a timeout too.
type score struct {
	total, killed, timedOut int
}

func (s *score) add(o outcome) {
	s.total++
	if o.dead() {
		s.killed++
	}
	if o == timedOut {
		s.timedOut++
	}
}

func (s score) percent() float64 {
	return 100 * float64(s.killed) / float64(s.total)
}

func (s score) String() string {
	return fmt.Sprintf("killed %d/%d (%.1f%%), %d by timeout", s.killed, s.total, s.percent(), s.timedOut)
}
