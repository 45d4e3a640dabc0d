package stack

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/nodedrover/drover/shared/platform/function"
)

const module = "github.com/nodedrover/drover"

// compile writes each function's arm64 binary to folder/FUNCTION/bootstrap. It
// builds inside drover's own module: an app that imports the construct need
// not have the Lambda runtime's packages in its go.sum.
func compile(specs []function.Spec, folder string) error {
	locate := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module)
	locate.Stderr = os.Stderr
	source, err := locate.Output()
	if err != nil {
		return fmt.Errorf("find the source of %s (or set Props.Binaries): %w", module, err)
	}
	dir := strings.TrimSpace(string(source))
	if dir == "" {
		return fmt.Errorf("%s is vendored or not downloaded, so its functions cannot be compiled: set Props.Binaries", module)
	}
	for _, spec := range specs {
		// The flags keep the bytes, and so the asset's hash, the same wherever
		// the same source is built.
		// With the old runtime's RPC mode the linker must keep every method, which doubles most binaries.
		build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-tags", "lambda.norpc", "-ldflags", "-s -w",
			"-o", filepath.Join(folder, spec.Name, "bootstrap"), "./functions/"+spec.Name+"/bootstrap")
		build.Dir = dir
		build.Env = append(os.Environ(), "GOOS=linux", "GOARCH=arm64", "CGO_ENABLED=0", "GOWORK=off")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("compile the %s function: %w\n%s", spec.Name, err, output)
		}
	}
	return nil
}

// architecture returns Lambda's name for the processor that a binary needs.
// Lambda accepts any file, and would fail only when the function is invoked.
func architecture(path string) (string, error) {
	binary, err := elf.Open(path)
	if err != nil {
		return "", fmt.Errorf("%s is not a Linux executable; `make build` writes one: %w", path, err)
	}
	defer binary.Close()
	switch binary.Machine {
	case elf.EM_AARCH64:
		return "arm64", nil
	case elf.EM_X86_64:
		return "x86_64", nil
	default:
		return "", fmt.Errorf("%s is built for %s, which Lambda does not offer", path, binary.Machine)
	}
}
