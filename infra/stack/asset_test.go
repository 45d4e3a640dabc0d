//go:build unix

package stack

import (
	"debug/elf"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"

	"github.com/nodedrover/drover/functions"
)

// cdk zips an asset's files with the modes that they have in the cloud assembly,
// and writes no entries for folders.
func TestWhatShipsToLambdaHasFixedModes(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	binaries := standIns(t, elf.EM_AARCH64)
	app, root := emptyStack(t)
	if _, err := New(root, "Drover", Props{Config: manifests(t, "prod"), Binaries: binaries}); err != nil {
		t.Fatal(err)
	}
	assembly := *app.Outdir()

	for name, want := range map[string]fs.FileMode{"bootstrap": 0o755, configFile: 0o644} {
		paths, err := filepath.Glob(filepath.Join(assembly, "asset.*", name))
		if err != nil || len(paths) == 0 {
			t.Fatalf("no asset holds %s (error: %v)", name, err)
		}
		for _, path := range paths {
			if got := modeOf(t, path); got != want {
				t.Errorf("%s ships with mode %o, want %o", name, got, want)
			}
		}
	}

	// CDK uploads nothing when its bucket has an object under the asset's hash, and
	// an earlier release may have put one there with the wrong mode.
	folder := filepath.Join(binaries, functions.All()[0].Name)
	plain := *awscdk.FileSystem_Fingerprint(&folder, nil)
	if _, err := os.Stat(filepath.Join(assembly, "asset."+plain)); err == nil {
		t.Errorf("the asset's hash is that of its content alone, so an upload with another mode would be reused")
	}
	if got := modeOf(t, filepath.Join(folder, "bootstrap")); got != 0o700 {
		t.Errorf("the user's own binary now has mode %o, want it left at 700", got)
	}
}

func modeOf(t *testing.T, path string) fs.FileMode {
	t.Helper()
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	return info.Mode().Perm()
}
