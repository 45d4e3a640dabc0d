package command

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/nodedrover/drover/infra/drover/internal/host"
	"github.com/nodedrover/drover/infra/drover/internal/tester"
)

func importCommand(h *host.Host) *cobra.Command {
	var cluster string
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Print manifests for an aws-k8s-tester file",
		Long: `Print the manifests that stand for the node groups of an aws-k8s-tester file, and
warn of each key that has no equivalent. The file may be - for standard input.
The AWS_K8S_TESTER_EKS_ADD_ON_NODE_GROUPS_* variables override it.`,
		Example: "  drover import eks.yaml > drover.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if (len(args) == 0) == (cluster == "") {
				return host.Misusef("import needs a file, or else --cluster")
			}
			return runImport(h, append(args, "")[0], cluster)
		},
	}
	cmd.Flags().StringVar(&cluster, "cluster", "", "start from aws-k8s-tester's defaults for this cluster, in place of a file")
	return cmd
}

func runImport(h *host.Host, path, cluster string) error {
	file := tester.New(cluster)
	warnings := []string{}
	if path != "" {
		const limit = 10 << 20
		data, err := readInput(h.In, path, limit)
		if err != nil {
			return err
		}
		read, problems, err := tester.Read(path, data)
		if err != nil {
			return err
		}
		for _, problem := range problems {
			warnings = append(warnings, fmt.Sprint(problem))
		}
		file = read
	}
	if err := file.Override(os.Environ()); err != nil {
		return err
	}
	result, err := file.Convert(path)
	if err != nil {
		return err
	}
	result.Warnings = append(warnings, result.Warnings...)
	for _, warning := range result.Warnings {
		h.Warnf("%s", warning)
	}
	return h.Print(result, func(w io.Writer) { fmt.Fprint(w, result.Manifests) })
}

// readInput reads a file, or standard input for -, as UTF-8 of at most limit bytes.
func readInput(from io.Reader, path string, limit int) ([]byte, error) {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		from = file
	}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(from, unicode.BOMOverride(transform.Nop)), int64(limit)+1))
	if err == nil && len(data) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d MB", path, limit>>20)
	}
	return data, err
}
