package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestRun(t *testing.T) {
	const prefix = "github.com/nodedrover/drover/infra/mutate/testdata/"
	for _, c := range []struct {
		name     string
		packages []string
		files    string
		minimum  float64
		want     string
		wantErr  string
	}{
		{
			name:     "thorough tests kill every mutant",
			packages: []string{"./testdata/awkward"},
			minimum:  100,
			want: prefix + "awkward: killed 20/20 (100.0%), 1 by timeout\n" +
				"in all: killed 20/20 (100.0%), 1 by timeout\n",
		},
		{
			name:     "weak and missing tests leave survivors",
			packages: []string{"./testdata/untested", "./testdata/weak"},
			minimum:  41,
			want: "testdata/untested/untested.go:3:34: not reached: n == 0  =>  !(n == 0)\n" +
				"testdata/weak/weak.go:4:15: not reached: ready >= desired  =>  ready > desired\n" +
				"testdata/weak/weak.go:4:29: survived: !paused  =>  true\n" +
				prefix + "untested: killed 0/1 (0.0%), 0 by timeout\n" +
				prefix + "weak: killed 2/4 (50.0%), 0 by timeout\n" +
				"in all: killed 2/5 (40.0%), 0 by timeout\n",
			wantErr: "killed 40.0% of the mutants, want at least 41%",
		},
		{
			name:     "tests that fail by themselves earn no score",
			packages: []string{"./testdata/failing"},
			wantErr:  "the tests fail without a mutant",
		},
		{
			name:     "a filter that matches no file is an error",
			packages: []string{"./testdata/weak"},
			files:    "other.go",
			wantErr:  "no condition to mutate",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			var out strings.Builder
			opts := options{minimum: c.minimum, files: regexp.MustCompile(c.files), parallel: 2}
			err := run(t.Context(), &out, opts, c.packages)
			if c.wantErr == "" && err != nil {
				t.Errorf("got the error %q, want none", err)
			}
			if c.wantErr != "" && (err == nil || !strings.Contains(err.Error(), c.wantErr)) {
				t.Errorf("got the error %v, want %q", err, c.wantErr)
			}
			if out.String() != c.want {
				t.Errorf("got:\n%swant:\n%s", &out, c.want)
			}
		})
	}
}
