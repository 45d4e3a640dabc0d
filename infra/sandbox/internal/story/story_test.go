package story

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

var (
	seeds    = flag.Uint64("seeds", 6, "how many plans to draw")
	first    = flag.Uint64("first", 1, "the seed of the first drawn plan")
	shrink   = flag.Bool("shrink", true, "shrink a drawn plan that fails, before it is kept")
	planFile = flag.String("plan", "", "the file that TestReplay plays")
	traces   = flag.String("traces", "", "a folder for the timeline and the calls of every run, to compare two builds")
)

const (
	knownFile    = "testdata/known.yaml"
	keptFolder   = "testdata/plans"
	failedFolder = "testdata/failed"
)

func TestMain(m *testing.M) {
	// Runs are small and short-lived, so the collector would start too often.
	debug.SetGCPercent(400)
	os.Exit(m.Run())
}

func knownFaults(t *testing.T) List {
	t.Helper()
	list, err := LoadList(knownFile)
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func load(t *testing.T, path string) Plan {
	t.Helper()
	p, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// planOf returns the plainest plan that has the actions.
func planOf(actions ...Action) Plan {
	p := Plan{Seed: 1, MaxDisrupted: nodes(1), Groups: []Group{{Name: "a", Nodes: 2, Max: 12, Batch: nodes(1)}}}
	for _, action := range actions {
		p.Steps = append(p.Steps, Step{Do: action})
	}
	return p
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// playTraced plays a plan. With -traces it keeps the run's trace, and prints its digest.
func playTraced(t *testing.T, name string, p Plan) Result {
	t.Helper()
	result := Play(p)
	if *traces != "" {
		write(t, filepath.Join(*traces, name+".txt"), strings.Join(result.Trace(), "\n")+"\n")
		fmt.Println("digest", name, result.Digest())
	}
	return result
}

func replayCommand(path string) string {
	return "go test ./infra/sandbox/internal/story -v -run TestReplay -plan " + path
}

func TestKeptPlans(t *testing.T) {
	known := knownFaults(t)
	paths, err := filepath.Glob(keptFolder + "/*")
	if err != nil {
		t.Fatal(err)
	}
	for _, fault := range known {
		for _, name := range fault.Plans {
			if !slices.Contains(paths, filepath.Join(keptFolder, name+".yaml")) {
				t.Errorf("the known fault %s lists the plan %s, which is not in %s", fault.Name, name, keptFolder)
			}
		}
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".yaml")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := load(t, path)
			result := playTraced(t, name, p)
			if err := known.CheckKept(name, p, result.Failures); err != nil {
				t.Errorf("%v\nTo see the timeline:\n  %s", err, replayCommand(path))
			}
		})
	}
}

func TestDrawnPlans(t *testing.T) { playSeeds(t, "seed-", Draw) }

// The name lets `make faults` find this test along with the one above.
func TestDrawnPlansOfSoundImages(t *testing.T) { playSeeds(t, "sound-", DrawSound) }

// playSeeds plays the plans that the flags ask for. With -v it then says in how many
// of them each known fault showed, and each occurrence came about.
func playSeeds(t *testing.T, prefix string, draw func(uint64) Plan) {
	t.Helper()
	known := knownFaults(t)
	newFailures := func(p Plan) []Failure {
		_, unexplained := known.Explain(p, Play(p).Failures)
		return unexplained
	}
	var lock sync.Mutex
	seedsShowing := map[string][]uint64{}
	occurred := map[Occurrence]int{}
	t.Cleanup(func() {
		for _, name := range slices.Sorted(maps.Keys(seedsShowing)) {
			showing := slices.Sorted(slices.Values(seedsShowing[name]))
			t.Logf("the known fault %s showed in %d of %d plans: seeds %v", name, len(showing), *seeds, showing)
		}
		for _, o := range occurrences {
			t.Logf("in %4d of %d plans %s", occurred[o], *seeds, o)
		}
	})
	for seed := *first; seed < *first+*seeds; seed++ {
		name := fmt.Sprint(prefix, seed)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := draw(seed)
			result := playTraced(t, name, p)
			shown, unexplained := known.Explain(p, result.Failures)
			lock.Lock()
			for _, fault := range shown {
				seedsShowing[fault] = append(seedsShowing[fault], seed)
			}
			for o := range result.Occurred {
				occurred[o]++
			}
			lock.Unlock()
			if len(unexplained) > 0 {
				t.Error(keep(t, filepath.Join(failedFolder, name+".yaml"), p, unexplained, newFailures))
			}
		})
	}
}

// keep writes a failing plan to a file, shrunk to what its first failure needs, and
// returns the message for whoever ran the test.
func keep(t *testing.T, path string, p Plan, failures []Failure, failuresOf func(Plan) []Failure) string {
	t.Helper()
	if *shrink {
		p = Shrink(p, func(candidate Plan) bool { return slices.ContainsFunc(failuresOf(candidate), failures[0].Like) })
	}
	headline, _, _ := strings.Cut(failures[0].String(), "\n")
	write(t, path, fmt.Sprintf("# %s\n%s", headline, p))
	var message strings.Builder
	for _, f := range failures {
		fmt.Fprintln(&message, f)
	}
	fmt.Fprintf(&message, "This plan shows the first failure. It is kept in %s, beside the test.\n%s", path, p)
	fmt.Fprintf(&message, "To see its timeline:\n  %s", replayCommand(path))
	return message.String()
}

func TestAFailingPlanIsShrunkToItsFirstFailureAndKept(t *testing.T) {
	if !*shrink {
		t.Skip("-shrink is off")
	}
	failuresOf := func(p Plan) (failures []Failure) {
		if p.Has("abort") {
			failures = append(failures, Failure{WrongBounds, "prod-a has a maximum of 9"})
		}
		return append(failures, Failure{NeverRests, "every plan has this one"})
	}
	p := planOf("release", "abort", "grow")
	path := filepath.Join(t.TempDir(), "failed", "seed-1.yaml")

	message := keep(t, path, p, failuresOf(p), failuresOf)

	if got, want := load(t, path).String(), planOf("abort").String(); got != want {
		t.Errorf("the file has\n%s\nwant\n%s", got, want)
	}
	for _, want := range []string{"wrong-bounds: prod-a", "never-rests: ", "{do: abort}", "-run TestReplay -plan " + path} {
		if !strings.Contains(message, want) {
			t.Errorf("the message lacks %q:\n%s", want, message)
		}
	}
}

// TestReplay prints one plan's timeline, and fails on any failure, known or not.
func TestReplay(t *testing.T) {
	if *planFile == "" {
		t.Skip("no -plan was given")
	}
	result := Play(load(t, *planFile))
	for _, line := range result.Timeline {
		fmt.Println(line)
	}
	for _, f := range result.Failures {
		t.Error(f)
	}
}
