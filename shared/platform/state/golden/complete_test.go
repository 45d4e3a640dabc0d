package golden_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

// declaration matches such as state.Kind[Build]{Name: "build", Format: 1}.
var declaration = regexp.MustCompile(`\bKind\[.*\]\{\s*Name:\s*"([^"]+)",\s*Format:\s*(\d+)`)

// anyDeclaration also matches one whose name or format is not written out.
var anyDeclaration = regexp.MustCompile(`\bKind\[[^{}\n()]*\]\{`)

// declaredKinds returns the format of each kind that the product's source declares.
func declaredKinds(t *testing.T) map[string]string {
	t.Helper()
	module := os.DirFS("../../../..")
	formats := map[string]string{}
	visit := func(file string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(module, file)
		matches := declaration.FindAllSubmatch(source, -1)
		for _, match := range matches {
			formats[string(match[1])] = string(match[2])
		}
		if len(anyDeclaration.FindAll(source, -1)) > len(matches) {
			t.Errorf(`%s: start each Kind with Name: "text", Format: number, so that this test finds it`, file)
		}
		return err
	}
	for _, folder := range []string{"functions", "shared"} {
		must(t, fs.WalkDir(module, folder, visit))
	}
	return formats
}

func TestEveryKindHasGoldenItemsInItsFormat(t *testing.T) {
	for kind, format := range declaredKinds(t) {
		file := "testdata/format-" + format + "/table/" + kind + ".json"
		if _, err := os.Stat(file); err != nil {
			t.Errorf("add %s, and a test that reads it with golden.Records: %v", file, err)
		}
	}
}

func TestEveryGoldenKindIsStillDeclared(t *testing.T) {
	files, err := fs.Glob(os.DirFS("testdata"), "format-*/table/*.json")
	must(t, err)
	declared := declaredKinds(t)
	for _, file := range files {
		kind := strings.TrimSuffix(path.Base(file), ".json")
		// A lease has no value, and so no Kind.
		if declared[kind] == "" && kind != "lease" {
			t.Errorf("deployed tables hold the kind %q, and nothing declares it", kind)
		}
	}
}
